"""What classifying pixels and classifying features share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array, by_position
from ...core.errors import MAX_COVARIANCES, LandClassError, check_limit
from ...core.learn import diagnostics
from ...core.learn.importance import groups_by_band, groups_by_date, importance
from ...core.learn.members import Method
from ...core.learn.training import Trained, TrainingOptions
from ...core.legend import Legend
from ...core.models import model_file
from ...core.models.model import Model
from ...core.monitor import Monitor
from ...core.prepare.band_names import BandLabel
from ...geodata.output.vector_writer import VectorResult
from ...geodata.sites.sites import Sites
from ...ui import styles
from ...ui.reports import classifier as report
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.layers import Layers
from ..framework.outputs import Outputs
from .training import Priors, read_priors

_LOOKS = Legend((1, 2), ("looks mislabelled", "looks right"), True, ("#d55e00", "#0072b2"))


@dataclass(frozen=True)
class SupervisedOptions:
    method: Method
    priors: Priors
    threshold: float
    seed: int


def method_input() -> p.Parameter:
    return p.choice(
        "METHOD",
        tr("Method"),
        tr(
            "auto pools a random forest, a neural network and maximum likelihood (gaussian), each "
            "weighted by cross-validation. angle is the spectral angle mapper."
        ),
        Method,
    )


def results() -> list[Any]:
    return [
        p.vector_output(
            "OUTPUT_SITES",
            tr("Sites to check"),
            tr("The sites, with those that look mislabelled first, and the class they look like."),
        ),
        p.table_output(
            "OUTPUT_TABLE", tr("Class table"), tr("Each class's cross-validated rates and area.")
        ),
        p.model_output(),
        p.report(),
        *p.validation_results(),
    ]


def check_size(method: Method, classes: int, bands: int) -> None:
    if method is Method.ANGLE and bands < 2:
        raise LandClassError("A spectral angle needs two bands or more. Choose another method.")
    if method in (Method.AUTO, Method.GAUSSIAN):
        # There is a set of them for each fold.
        what, remedy = "covariances (classes × bands²)", "Choose fewer bands, or the forest."
        check_limit(classes * bands**2, MAX_COVARIANCES // 5, what, remedy)


def training_options(
    options: SupervisedOptions, layers: Layers, legend: Legend, in_sites: Array, monitor: Monitor
) -> TrainingOptions:
    """`in_sites` is each class's pixels in the sites."""
    priors = read_priors(options.priors, layers, legend, in_sites, monitor)
    return TrainingOptions(options.method, priors, threshold=options.threshold, seed=options.seed)


def finish(
    outputs: Outputs,
    trained: Trained,
    sites: Sites,
    model: Model,
    *,
    labels: Sequence[BandLabel],
    hectares: Array,
    picture: Callable[[], str],
    monitor: Monitor,
) -> dict[str, Any]:
    """Every output but the map. `labels` are those of the bands or variables."""
    score, legend, doubts = trained.validated, sites.legend, diagnostics.site_doubts(trained)
    if outputs.wants("OUTPUT_MODEL"):
        outputs.text("OUTPUT_MODEL", model_file.dumps(model))
    if outputs.wants("OUTPUT_SITES"):
        _write_sites(outputs, sites, doubts, monitor)
    columns = {
        "class": legend.values,
        "sites": np.bincount(sites.classes[sites.used]),
        "prior": trained.classifier.priors,
        "producers": score.producers,
        "users": score.users,
        "f1": score.f1,
        "confused_with": by_position([*legend.values, None], score.confused_with),
        "area_ha": hectares if hectares.any() else np.full(len(legend), np.nan),
    }
    outputs.table("OUTPUT_TABLE", columns)
    if outputs.wants("OUTPUT_HTML"):
        page = report.classifier_report(trained, legend, hectares, picture())
        if np.isfinite(score.overall):
            ids = sites.features.original_ids(np.arange(len(sites.features)))
            report.add_doubtful_sites(page, doubts, legend, sites.classes, ids)
            report.add_methods(
                page, trained, legend, diagnostics.compare_methods(trained, monitor.span(0, 0.4))
            )
            grouped = {
                "band": groups_by_band(labels, model.ancillary),
                "date": groups_by_date(labels),
            }
            for (noun, groups), start in zip(grouped.items(), (0.4, 0.7)):
                if len(groups) > 1:
                    part = monitor.span(start, start + 0.3)
                    report.add_importance(page, noun, importance(trained, groups, part))
            report.add_reliability(page, trained.reliability)
        outputs.report(page)
    return {"CV_OVERALL": score.overall, "CV_CLASS_MEAN": score.class_mean}


def _write_sites(
    outputs: Outputs, sites: Sites, doubts: diagnostics.SiteDoubts, monitor: Monitor
) -> None:
    order = doubts.order[sites.used[doubts.order]]
    doubt = doubts.doubt[order]
    verdict = np.select([doubt > 0, doubt <= 0], [0, 1], -1)
    columns = {
        "rank": np.arange(len(order)) + 1,
        "looks_like": by_position(sites.legend.values, doubts.looks_like[order]),
        "own_prob": doubts.own[order],
        "doubt": doubt,
        "check": by_position(_LOOKS.names, verdict),
    }
    result = VectorResult.extending(sites.features, columns, order)
    outputs.vector("OUTPUT_SITES", result, monitor.cancel_only())
    style = styles.categories(result.names["check"], _LOOKS, bool(np.any(verdict < 0)))
    outputs.styles["OUTPUT_SITES"] = style
