"""What assessing a map against sites and against a raster share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from qgis.core import QgsCoordinateTransformContext

from ...core.accuracy.matching import MatchedClasses, Merges, Side, match_classes
from ...core.accuracy.result import VERDICTS
from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.legend import UNCLASSIFIED, Legend, class_key
from ...core.monitor import Monitor
from .maps import Map
from .reporting_zones import ReportingZones
from .training_sites import TrainingSites


@dataclass(frozen=True)
class AssessmentOptions:
    merges: Merges
    training: TrainingSites
    exclude_training: bool
    with_errors: bool
    context: QgsCoordinateTransformContext
    zones: ReportingZones | None = None

    def leaves_out(self, in_training: Array, tested: Array) -> bool:
        """Whether there is a training part to leave out, and anything would remain."""
        return bool(self.exclude_training and in_training.any() and tested.any())

    def independent(self, training_share: float) -> bool | None:
        """None if that is unknown."""
        if training_share:
            return False
        return True if self.training.are_known else None


def matched(thematic: Map, reference: Side, merges: Merges, monitor: Monitor) -> MatchedClasses:
    mapped = Side(f"“{thematic.name}”", thematic.legend)
    return match_classes(
        mapped, reference, merges, shown=thematic.hectares[:-1] > 0, monitor=monitor
    )


def _class_that_is_nodata(thematic: Map, legend: Legend) -> int | None:
    """The position of the reference's class whose code is the map's nodata value."""
    place = legend.positions().get(class_key(thematic.nodata)) if not legend.made_up else None
    # A map that names its classes is matched by name, and its nodata value is then no obstacle.
    if place is None or class_key(legend.names[place]) in thematic.legend.positions():
        return None
    return place


def refuse_hidden_class(thematic: Map, legend: Legend, lost: Array, sites: Array) -> None:
    """Of each class's `sites`, so many are `lost` where the map has no data. If that is most of the
    class whose code is the nodata value, the map shows that class and its tag hides it. Every error
    of mapping other ground as that class would then go uncounted. Our own maps have no such tag."""
    place = _class_that_is_nodata(thematic, legend)
    if place is not None and not thematic.record and 2 * lost[place] > sites[place]:
        raise LandClassError(
            f"The reference class {legend.names[place]} is the nodata value of “{thematic.name}”, "
            f"and the map has no data at {int(lost[place]):,} of its sites. If it is a real class, "
            "untick the nodata value in the layer's properties. If not, filter those sites out."
        )


def remark_on_nodata(
    thematic: Map, legend: Legend, lost: Array, noun: str, monitor: Monitor
) -> None:
    place = _class_that_is_nodata(thematic, legend)
    if place is not None and lost[place]:
        monitor.warn(
            f"The reference class {legend.names[place]} is the nodata value of "
            f"“{thematic.name}”, so the map cannot show it: {int(lost[place]):,} of its {noun} lie "
            "on nodata and are left out. If it is a real class, untick the nodata value in the "
            "layer's properties."
        )


def error_columns(legend: Legend, mapped: Array, right: Array) -> dict[str, Array]:
    """`right` is the share of each site that the map gets right."""
    grade = np.select([right >= least for least in VERDICTS.values()], range(len(VERDICTS)))
    return {
        "mapped": np.array([*legend.names, UNCLASSIFIED])[mapped],
        "right": right,
        "verdict": np.array(list(VERDICTS))[grade],
    }
