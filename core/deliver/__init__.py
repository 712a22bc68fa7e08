"""Class maps as areas and polygons."""
