"""Maps and images of several dates on one grid, and the maps of their change."""
