"""Results for a client."""

from .export_classes import ExportClasses

ALGORITHMS = (ExportClasses,)
