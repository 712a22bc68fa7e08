"""Results for a client."""

from .export_classes import ExportClasses
from .map_sheet import MapSheet

ALGORITHMS = (ExportClasses, MapSheet)
