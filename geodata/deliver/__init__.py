"""Class maps as tables of areas and as polygons."""
