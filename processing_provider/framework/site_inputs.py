"""Training and test sites: their parameters, and reading them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from qgis.core import Qgis

from ...core.monitor import Monitor
from ...core.stored import Stored
from ...geodata.sites.overlay import Overlay
from ...geodata.sites.scheme import Scheme
from ...geodata.sites.sites import Sites
from ...geodata.sites.training_record import field_entries, stored_record
from ...geodata.vector.features import Features
from ...ui.palettes import coloured
from ...ui.text import tr
from . import parameters as p
from .layers import Layers

SITE_SHAPES = (*p.POINTS_OR_POLYGONS, Qgis.ProcessingSourceType.VectorLine)


@dataclass(frozen=True)
class SiteOptions:
    class_field: str


@dataclass(frozen=True)
class RecordOptions:
    embed_sites: bool

    def record(self, sites: Sites, cross_validated: float, monitor: Monitor) -> Stored:
        """What a raster or a saved model keeps of the sites that trained it."""
        return stored_record(sites, cross_validated, self.embed_sites, monitor)

    def entries(
        self, units: Features, laid: Overlay, cross_validated: float, monitor: Monitor
    ) -> list[str]:
        """The same for a polygon map: each feature's entry in the field `taught_by`."""
        return field_entries(units, laid, cross_validated, embed=self.embed_sites, monitor=monitor)


def scheme_input() -> p.Parameter:
    (table,) = p.advanced(
        p.table(
            "SCHEME",
            tr("Class scheme"),
            tr(
                "A table with the columns code, name and, if you like, colour. Without it they "
                "come from the sites' own fields or style, where those have them."
            ),
        )
    )
    return table


def site_inputs(label: str, required: bool = False) -> list[p.Parameter]:
    layer = p.source(
        "SITES", label, tr("Points, lines or polygons of known class, in any CRS."), SITE_SHAPES
    )
    column = p.field(
        "CLASS_FIELD", tr("Class field"), tr("The sites' class: a name or a code."), "SITES"
    )
    given = [layer, column] if required else [p.optional(layer), p.optional(column)]
    return [*given, scheme_input()]


def read_sites(
    layers: Layers,
    options: SiteOptions,
    monitor: Monitor,
    name: str = "SITES",
    expected: Collection[object] = (),
    unlabelled: str | None = "have no class",
) -> Sites:
    """The last two are as for `Sites.of_rows`."""
    sites = Sites.read(
        features=layers.features(name),
        field=options.class_field,
        monitor=monitor,
        scheme=scheme_for(layers, name),
        expected=expected,
        unlabelled=unlabelled,
    )
    return replace(sites, legend=coloured(sites.legend, layers.colours(name)))


def scheme_for(layers: Layers, name: str) -> Scheme:
    """The table, or else what is kept with that layer."""
    return layers.scheme() if layers.given("SCHEME") else layers.own_scheme(name)


def training_inputs(required: bool = False) -> list[p.Parameter]:
    embed = p.flag(
        "EMBED_SITES",
        tr("Put the sites' shapes into the outputs"),
        tr(
            "Whoever gets the map or the model can then see where the sites are. Unticked, they "
            "hold only a key, and the shapes stay in your QGIS profile."
        ),
        default=False,
    )
    return [*site_inputs(tr("Training sites"), required), *p.advanced(embed)]
