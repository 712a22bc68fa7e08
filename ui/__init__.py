"""What a person looks at: the panel, reports, charts and palettes."""
