"""Change between dates: the evidence for it in images, and what became what."""
