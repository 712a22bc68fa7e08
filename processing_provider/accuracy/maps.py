"""The maps that are sampled or assessed, and the sites that trained them."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import Qgis, QgsProcessingParameterMapLayer

from ...core.accuracy.matching import Merges
from ...core.errors import MAX_CLASSES, LandClassError
from ...core.legend import ClassKey, class_key
from ...core.monitor import Monitor
from ...geodata.accuracy.maps import Map, PolygonMap
from ...geodata.accuracy.training_sites import TrainingSites
from ...geodata.raster.class_raster import ClassRaster
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.layers import Layers
from ..framework.site_inputs import SITE_SHAPES


def map_inputs(help_text: str) -> list[p.Parameter]:
    """INPUT as a raster, or as polygons with MAP_FIELD."""
    kinds = [Qgis.ProcessingSourceType.Raster, *p.POLYGONS]
    layer = QgsProcessingParameterMapLayer("INPUT", tr("Map"), None, False, kinds)
    # Typed, since QGIS crashes when the layer of a list of fields is a raster.
    field = p.text(
        "MAP_FIELD",
        tr("Map's class field"),
        tr("For polygons. Empty is the field that they are coloured by, or else class."),
    )
    return [p.helped(layer, help_text), field]


def read_map(
    layers: Layers, field: str, monitor: Monitor, most: int | None = MAX_CLASSES
) -> ClassRaster | PolygonMap:
    """That of `map_inputs`. It may have at most so many classes; a raster any number with None."""
    if not field:
        return named_raster(layers, "INPUT", most)
    features = layers.features("INPUT")
    features.require_shapes()
    if not features.hectares.any():
        raise LandClassError(f"“{features.name}” has no polygons, so its classes have no area.")
    monitor.info(f"The map's classes are those of the field “{field}”.")
    return PolygonMap(features, field, monitor, layers.scheme().legend, most or MAX_CLASSES)


def named_raster(layers: Layers, name: str, most: int | None = MAX_CLASSES) -> ClassRaster:
    """A code that the file does not name gets its name from the layer's style or the scheme."""
    raster = layers.class_raster(name, most)
    if not raster.encoding.record:
        raster = raster.named_by(layers.own_scheme(name).legend)
    return raster.named_by(layers.scheme().legend)


def training_parameters(exclude_help: str) -> list[p.Parameter]:
    layer = p.source(
        "TRAINING_SITES",
        tr("Sites that trained the map"),
        tr("Needed only for a map from another tool, or from another QGIS profile."),
        SITE_SHAPES,
    )
    exclude = p.flag("EXCLUDE_TRAINING", tr("Leave out sites that trained the map"), exclude_help)
    return p.advanced(p.optional(layer), exclude)


def training_sites(layers: Layers, maps: Sequence[Map], monitor: Monitor) -> TrainingSites:
    given = layers.features("TRAINING_SITES") if layers.given("TRAINING_SITES") else None
    return TrainingSites(maps, given, layers.transform_context, monitor)


def read_merges(layers: Layers, sides: tuple[str, str] = ("map", "reference")) -> Merges:
    """The table MERGE, whose column side may hold either of those words."""
    if not layers.given("MERGE"):
        return Merges()
    table = layers.table("MERGE", ["class", "merged"])
    chosen_sides = table.text("side") if "side" in table.header else [""] * len(table.rows)
    renames: dict[str, dict[ClassKey | None, str]] = {side: {} for side in sides}
    for row, (name, merged, side) in enumerate(
        zip(*map(table.text, ("class", "merged")), chosen_sides)
    ):
        if side.lower() not in (*renames, "both", ""):
            raise table.fault(
                row, f"“{side}” is no side. Write {' or '.join(sides)}, or leave it empty."
            )
        if merged and not name:
            raise table.fault(row, f"no class is given to merge into “{merged}”. Fill it in.")
        chosen = [renames[side.lower()]] if side.lower() in renames else list(renames.values())
        for new_names in chosen if merged else ():
            if class_key(new_names.setdefault(class_key(name), merged)) != class_key(merged):
                raise table.fault(row, f"“{name}” is merged into two classes. Keep one.")
    return Merges(*renames.values())
