"""Change between dates."""

from .change_images import ChangeImages
from .change_raster import ChangeRaster

ALGORITHMS = (ChangeImages, ChangeRaster)
