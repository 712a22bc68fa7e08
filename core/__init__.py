"""The mathematics: arrays in, frozen dataclasses out. Nothing here imports qgis or osgeo."""
