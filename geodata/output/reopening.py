"""Whether an output will open in QGIS, in its own CRS."""

from __future__ import annotations

from collections.abc import Mapping

from qgis.core import QgsDataProvider, QgsProviderRegistry, QgsVectorLayer

from ...core.errors import LandClassError, listed
from ..crs import Crs
from ..database_contents import Reference, table_names
from ..errors import writing
from ..locations import Location
from .databases import layer_crss, rasters_take_vector_crs


def require_shared_crs(new: Mapping[Location, tuple[bool, Crs]]) -> None:
    """Refuse layers that would make a GeoPackage's rasters open in a wrong CRS, or in none.
    `new` says of each whether it is a raster, and gives its CRS."""
    for path in {location.path for location in new if location.ending == ".gpkg"}:
        added = {location.layer_name: new[location] for location in new if location.path == path}
        with writing(path):
            exists = path.is_file() and path.stat().st_size
            kept = layer_crss(path) if exists else ({}, {})
            rasters, vectors = (_others(layers, added) for layers in kept)
            if not rasters and not any(is_raster for is_raster, _ in added.values()):
                continue
            if not rasters_take_vector_crs():
                return
        everything = {**rasters, **vectors, **{name: crs for name, (_, crs) in added.items()}}
        for name, (_, crs) in added.items():
            differing = [f"“{other}”" for other in everything if not _same(everything[other], crs)]
            if differing:
                raise LandClassError(
                    f"“{name}” has another CRS than {listed(differing)} in {path.name}, and this "
                    "version of GDAL would then open the GeoPackage's rasters in a wrong CRS. "
                    "Save rasters as GeoTIFFs (.tif), or choose another GeoPackage."
                )


def _others(layers: Mapping[str, Reference], replaced: Mapping[str, object]) -> dict[str, Crs]:
    gone = {name.casefold() for name in replaced}
    return {
        name: Crs.of_gdal(reference)
        for name, reference in layers.items()
        if name.casefold() not in gone
    }


def _same(crs: Crs, other: Crs) -> bool:
    return crs.agrees_with(other) or crs.to_qgis() == other.to_qgis()


def watch_for_changes(database: Location) -> None:
    """Call before adding to a database. While a layer of it is open without a layer name, QGIS
    keeps the list of layers that it read then, and cannot load a new one. It notices a change only
    to a file that it has once opened afresh by name, which the option here forces."""
    if database.ending == ".gpkg" and database.path.is_file() and database.path.stat().st_size:
        with writing(database.path):
            names = table_names(database.path)
        for name in names[:1]:
            uri = f"{database.path}|layername={name}|option:LIST_ALL_TABLES=YES"
            QgsVectorLayer(uri, "", "ogr", QgsVectorLayer.LayerOptions(False))


def require_opens(uri: str, is_raster: bool, crs: Crs, shown_as: Location) -> None:
    """Open a written layer as QGIS will. Only a raster's CRS is compared, because a vector
    format may keep none, or one of its own."""
    if is_raster:
        # A whole layer would work out statistics for its first style.
        options = QgsDataProvider.ProviderOptions()
        layer = QgsProviderRegistry.instance().createProvider("gdal", uri, options)
        # PyQt hears of a provider's end on the main thread, too late: by then the next one may
        # have its address, and would be taken for deleted.
        layer.disconnect()
    else:
        layer = QgsVectorLayer(uri, "", "ogr", QgsVectorLayer.LayerOptions(False))
    valid, opened_in = layer.isValid(), Crs.of(layer.crs())
    # An error's traceback would keep the layer, and so its file, open.
    del layer
    if not valid:
        problem = "QGIS cannot open it"
    elif is_raster and crs.wkt and not (opened_in.wkt and _lies_alike(opened_in, crs)):
        problem = "QGIS opens it in another CRS"
    else:
        return
    advice = "a GeoTIFF (.tif)" if is_raster else "a new GeoPackage"
    raise LandClassError(f"{shown_as} was written, but {problem}. Save it as {advice}.")


def _lies_alike(crs: Crs, other: Crs) -> bool:
    """A format may rename the parts of a CRS, which moves nothing."""
    return _same(crs, other) or crs.to_qgis().toProj() == other.to_qgis().toProj()
