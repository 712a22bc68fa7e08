"""A map sheet, as a QGIS print layout."""
