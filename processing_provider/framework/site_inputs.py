"""Training and test sites: their parameters, and reading them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from qgis.core import Qgis

from ...core.stored import Stored
from ...geodata.sites.overlay import Overlay
from ...geodata.sites.scheme import HEADERS, NO_SCHEME, Scheme, scheme_of_table
from ...geodata.sites.sites import Sites
from ...geodata.sites.training_record import field_entries, stored_record
from ...geodata.vector.features import Features
from ...ui.palettes import coloured
from ...ui.text import tr
from . import parameters as p
from .job import Job

SITE_SHAPES = (*p.POINTS_OR_POLYGONS, Qgis.ProcessingSourceType.VectorLine)


@dataclass(frozen=True)
class SiteOptions:
    class_field: str


@dataclass(frozen=True)
class RecordOptions:
    embed_sites: bool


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


def given_scheme(job: Job) -> Scheme:
    """Not every algorithm that reads a saved model declares one."""
    if "SCHEME" not in job.inputs.sources:
        return NO_SCHEME
    return scheme_of_table(job.layers.table("SCHEME", *HEADERS))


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
    job: Job,
    name: str = "SITES",
    expected: Collection[object] = (),
    unlabelled: str | None = "have no class",
) -> Sites:
    """The last two are as for `Sites.of_rows`."""
    sites = Sites.read(
        features=job.layers.features(name),
        field=job.options.read(SiteOptions).class_field,
        monitor=job.monitor,
        scheme=scheme_for(job, name),
        expected=expected,
        unlabelled=unlabelled,
    )
    return replace(sites, legend=coloured(sites.legend, job.inputs.colours[name]))


def scheme_for(job: Job, name: str) -> Scheme:
    """The table, or else what is kept with that layer."""
    if job.layers.given("SCHEME"):
        return given_scheme(job)
    return job.inputs.schemes.get(name, NO_SCHEME)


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


def training_record(job: Job, sites: Sites, cross_validated: float) -> Stored:
    """What a raster or a saved model keeps of the sites that trained it."""
    return stored_record(
        sites, cross_validated, job.options.read(RecordOptions).embed_sites, job.monitor
    )


def training_entries(job: Job, units: Features, laid: Overlay, cross_validated: float) -> list[str]:
    """The same for a polygon map: each feature's entry in the field `taught_by`."""
    embed = job.options.read(RecordOptions).embed_sites
    return field_entries(units, laid, cross_validated, embed=embed, monitor=job.monitor)
