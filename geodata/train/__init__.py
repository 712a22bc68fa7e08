"""Sites that are drawn, and a classifier that follows them, as the analyst works."""
