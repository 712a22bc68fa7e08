from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import QgsFeature, QgsGeometry, QgsVectorLayer

from ...core.arrays import Array, by_position
from ...core.errors import listed
from ...core.monitor import Monitor
from ...geodata.output.vector_writer import VectorResult
from ...geodata.sites.overlay import ShapeIndex
from ...geodata.sites.scheme import CODE_FIELD, COLOUR_FIELD, NAME_FIELD, write_scheme
from ...geodata.sites.site_pixels import SitePixels
from ...geodata.sites.sites import Sites
from ...geodata.vector.features import ORIGINAL_ID_FIELD
from ...ui import styles
from ...ui.reports.page import Page
from ...ui.text import number, tr
from ..framework import parameters as p
from ..framework.algorithm import ACCURACY, Algorithm
from ..framework.images import folder_input, image_options, read_image
from ..framework.job import Job
from ..framework.site_inputs import SITE_SHAPES, SiteOptions, read_sites, scheme_input

# A test site that is mostly a training site is a copy of it, and no test.
_MIN_KEPT_SHARE = 0.5


@dataclass(frozen=True)
class _SplitOptions:
    class_field: str
    test_share: float
    seed: int


class SplitSites(Algorithm):
    ID = "splitsites"
    TITLE = tr("Split sites into training and test sets")
    GROUP = ACCURACY
    TAGS = tr("train,test,split,holdout,validation,sites,stratified")
    HELP = tr(
        "Divides whole sites between training and testing, within each class.\n"
        "Neighbouring points of one patch stay together. A class with a single site stays in "
        "training, and a site with no class or no shape goes to neither."
    )

    def declare(self) -> list[Any]:
        return [
            p.source(
                "INPUT", tr("Sites"), tr("Points, lines or polygons of known class."), SITE_SHAPES
            ),
            p.field("CLASS_FIELD", tr("Class field"), tr("The sites' class: a name or a code.")),
            p.number(
                "TEST_SHARE",
                tr("Share for testing"),
                tr("Of each class's sites."),
                default=0.3,
                low=0.01,
                high=0.99,
            ),
            p.optional(
                p.rasters(
                    "IMAGE",
                    tr("Image to be mapped"),
                    tr("Sites that lie off it, or on nodata, are left out before the split."),
                )
            ),
            folder_input(),
            scheme_input(),
            *p.advanced(p.seed(), *image_options()),
            p.vector_output(
                "OUTPUT_TRAIN", tr("Training sites"), tr("To train the map."), main=True
            ),
            p.vector_output("OUTPUT_TEST", tr("Test sites"), tr("To assess the map."), main=True),
            p.report(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, sites, sizes = (
            job.options.read(_SplitOptions),
            read_sites(job.layers, job.options.read(SiteOptions), job.monitor, "INPUT"),
            None,
        )
        if job.layers.given("IMAGE"):
            image = read_image(job, "IMAGE").filled(job.monitor)
            sites, sample = SitePixels.of(sites, image.grid).sample(image, job.monitor)
            sites, sizes = (
                sites.compact(),
                np.bincount(sample.site, sample.weight, len(sites.classes)),
            )
        features, legend = sites.features, sites.legend
        testing = sites.split(options.test_share, options.seed, sizes)
        sites.remark_on_groups(job.monitor)
        train, test = (
            np.bincount(sites.classes[sites.used & side], minlength=len(legend))
            for side in (~testing, testing)
        )
        if np.any(test == 0):
            names = listed(f"“{name}”" for name in np.compress(test == 0, legend.names))
            job.monitor.warn(
                f"With a single site or patch, these only train and cannot be tested: {names}."
            )
        for name, side in (("OUTPUT_TRAIN", ~testing), ("OUTPUT_TEST", testing)):
            rows = np.flatnonzero(side & sites.used)
            result = VectorResult.extending(features, _added_fields(sites, rows), rows)
            if side is testing:
                result.base = _clear_of(sites, rows, sites.used & ~testing, job.monitor)
            job.outputs.vector(name, result, job.monitor)
            job.outputs.styles[name] = _style(sites, options.class_field, result)
        job.summary = f"{train.sum():,} sites are for training and {test.sum():,} for testing."
        if job.outputs.wants("OUTPUT_HTML"):
            page = Page(
                "Training and test sites",
                job.summary,
                {"training": number(train.sum()), "test": number(test.sum())},
            )
            page.table({"Class": legend.names, "Training": train, "Test": test}, legend.colours)
            job.outputs.report(page)
        return {}


def _clear_of(sites: Sites, rows: Array, training: Array, monitor: Monitor) -> list[QgsFeature]:
    """The features of those rows, each polygon less the ground that it shares with a training
    site. An assessment would otherwise leave out the whole of it for a sliver."""
    features = sites.features
    index, cleared = ShapeIndex(features.shapes, monitor, training), []
    for row in rows.tolist():
        monitor.check()
        feature, whole = QgsFeature(features.rows[row]), features.shapes[row]
        shared = [part for _, part in index.overlaps(whole)] if whole.area() > 0 else []
        if shared:
            rest = whole.difference(QgsGeometry.unaryUnion(shared))
            parts = rest.coerceToType(features.wkb_type)
            largest = max(parts, key=QgsGeometry.area, default=rest)
            if largest.area() >= _MIN_KEPT_SHARE * whole.area():
                feature.setGeometry(largest)
        cleared.append(feature)
    return cleared


def _added_fields(sites: Sites, rows: Array) -> dict[str, Any]:
    """Each site's id in the user's layer, for later messages. And any scheme, which a plain file
    can carry in no other way."""
    columns: dict[str, Any] = {ORIGINAL_ID_FIELD: sites.features.original_ids(rows)}
    if _has_own_scheme(sites):
        legend = sites.legend
        parts = {CODE_FIELD: legend.codes, NAME_FIELD: legend.names, COLOUR_FIELD: legend.colours}
        columns.update(
            {name: by_position(part, sites.classes[rows]) for name, part in parts.items()}
        )
    return {name: column for name, column in columns.items() if not sites.features.has(name)}


def _has_own_scheme(sites: Sites) -> bool:
    return bool(len(sites.scheme.legend)) and not sites.scheme.guessed


def _style(sites: Sites, field: str, result: VectorResult) -> styles.Style:
    typed = set(np.array(sites.features.column(field), object)[sites.used])
    field = result.written_as(field)
    categories = styles.categories(field, sites.legend, not typed <= set(sites.legend.values))

    def apply(layer: QgsVectorLayer) -> None:
        categories(layer)
        if _has_own_scheme(sites):
            write_scheme(layer, sites.legend, [field])

    return apply
