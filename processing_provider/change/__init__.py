"""Change between dates."""

from .change_raster import ChangeRaster

ALGORITHMS = (ChangeRaster,)
