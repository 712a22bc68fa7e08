"""The values that describe each feature: their parameters, and reading them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.arrays import Array
from ...core.cluster.variable_scaling import ruling_outliers
from ...core.errors import LandClassError, listed
from ...core.monitor import Monitor
from ...core.scaling import ScalingMethod
from ...geodata.imagery.description import ImageOptions, Purpose
from ...geodata.imagery.image import Image
from ...geodata.raster.stack import Stack
from ...geodata.vector import zonal
from ...geodata.vector.features import Features
from ...geodata.vector.variables import Variables
from ...ui.text import tr
from . import parameters as p
from .images import folder_input, image_options, read_image
from .job import Job
from .options import Options

_WEIGHT = re.compile(r"\s*([^=]+?)\s*=\s*(\d+[.,]?\d*|\.\d+)\s*(?:[,;\n]\s*|$)")
_MIN_WEIGHT, _MAX_WEIGHT = 1e-6, 1e6


@dataclass(frozen=True)
class FieldOptions:
    fields: tuple[str, ...]
    category_fields: tuple[str, ...]

    @property
    def chosen(self) -> list[str]:
        return list(dict.fromkeys(self.fields + self.category_fields))


@dataclass(frozen=True)
class NodataOption:
    nodata: float | None


@dataclass(frozen=True)
class ScalingOptions:
    scaling: ScalingMethod
    variable_weights: str

    @property
    def weights(self) -> dict[str, float]:
        text, weights, start = self.variable_weights, {}, 0
        while start < len(text):
            entry = _WEIGHT.match(text, start)
            weight = float(entry[2].replace(",", ".")) if entry else -1
            if not entry or (weight and not _MIN_WEIGHT <= weight <= _MAX_WEIGHT):
                raise LandClassError(
                    f"“{text[start:]}” is not a list of weights. Write them as income=2; "
                    "soil=0.5, with numbers from 0 to a million."
                )
            weights[entry[1].strip('"')], start = weight, entry.end()
        return weights


def variable_inputs() -> list[p.Parameter]:
    return [
        p.fields("FIELDS", tr("Fields"), tr("Numbers or categories that describe each feature.")),
        p.optional(
            p.rasters(
                "RASTERS",
                tr("Rasters"),
                tr("Each band's area-weighted mean in a feature is used like a field."),
            )
        ),
        *p.advanced(
            folder_input(),
            p.fields(
                "CATEGORY_FIELDS",
                tr("Coded fields"),
                tr("Fields whose numbers stand for categories, such as a code for the soil."),
            ),
            *image_options(),
        ),
    ]


def scaling_inputs() -> list[p.Parameter]:
    return [
        p.choice(
            "SCALING",
            tr("Scaling"),
            tr(
                "standardize gives each variable the same spread, none keeps their units, and "
                "range maps each onto 0 to 1. For skewed values, robust goes by the quartiles and "
                "pulls outliers in, and rank uses only the order."
            ),
            ScalingMethod,
        ),
        *p.advanced(
            p.text(
                "VARIABLE_WEIGHTS",
                tr("Weights of variables"),
                tr(
                    "Such as income=2; soil=0.5. The others have 1. With 2 a field or band counts "
                    "as if it were given twice, and with 0 it only describes the result."
                ),
            )
        ),
    ]


def has_variables(job: Job, reads_other_fields: bool = False) -> bool:
    """Where there are none, the settings for reading them are refused. NODATA is not, if it
    applies to other fields, such as one of sizes."""
    if job.options.read(FieldOptions).chosen or job.layers.given("RASTERS"):
        return True
    settings = ["MASK", "VARIABLE_WEIGHTS", *([] if reads_other_fields else ["NODATA"])]
    given = [name for name in settings if job.inputs.given.get(name)]
    _refuse_idle(job.options, given + _raster_settings(job), "fields or rasters")
    return False


def _raster_settings(job: Job) -> list[str]:
    """The settings that were given, and that apply to rasters alone."""
    settings = [name for name in job.options.read(ImageOptions).changed() if name != "NODATA"]
    return [*settings, *filter(job.layers.given, ["EXCLUDE_RASTER"])]


def _refuse_idle(options: Options, names: Sequence[str], needed: str) -> None:
    if names:
        settings = listed(f"{name} ({options.label(name)})" for name in names)
        raise LandClassError(
            f"{settings} would have no effect, because no {needed} are chosen. "
            "Choose some, or leave that out."
        )


def read_variables(
    job: Job,
    features: Features,
    monitor: Monitor,
    fate: str = "They are kept, with a NULL result",
    spread: bool = False,
    partial: bool = False,
) -> Variables:
    """FIELDS and the means of RASTERS, each raster taken on its own grid."""
    stacks = [part.filled(job.monitor) for part in raster_parts(job, "RASTERS", Purpose())]
    # The classifiers declare no weights.
    is_weighted = job.inputs.given.get("VARIABLE_WEIGHTS")
    options = zonal.VariableOptions(
        coded=job.options.read(FieldOptions).category_fields,
        weights=job.options.read(ScalingOptions).weights if is_weighted else {},
        partial=partial,
        spread=spread,
    )
    return masked_variables(
        job, features, job.options.read(FieldOptions).chosen, stacks, fate, monitor, options
    )


def masked_variables(
    job: Job,
    features: Features,
    fields: Sequence[str],
    stacks: Sequence[Stack],
    fate: str,
    monitor: Monitor,
    options: zonal.VariableOptions,
) -> Variables:
    """`variables_of`, with NODATA and MASK applied to the fields as they were to the stacks."""
    if fields and not stacks:
        _refuse_idle(job.options, _raster_settings(job), "rasters")
    mask = job.layers.features("MASK") if job.layers.given("MASK") else None
    options = replace(options, nodata=job.options.read(NodataOption).nodata, mask=mask)
    return zonal.variables_of(features, fields, stacks, fate, monitor, options)


def remark_on_outliers(
    features: Features,
    variables: Variables,
    labels: Array,
    options: ScalingOptions,
    monitor: Monitor,
) -> None:
    """`labels` is each feature's cluster, region or zone, or -1."""
    method, used = options.scaling, variables.weighted
    rows = variables.valued & (labels >= 0)
    if method in (ScalingMethod.ROBUST, ScalingMethod.RANK) or not rows.any():
        return
    scaled = variables.scaled(method, rows)[rows]
    for place, outliers in ruling_outliers(scaled, labels[rows], ~used.is_category).items():
        monitor.warn(
            f"“{used.names[place]}” is so skewed that a few outliers rule it, and tend to take a "
            f"group for themselves: ids {features.ids(rows.nonzero()[0][outliers])}. Check their "
            "values, or set the scaling to rank or robust."
        )


def raster_parts(job: Job, name: str, purpose: Purpose) -> list[Image]:
    """The chosen bands of some rasters, as an image for each grid."""
    if not job.layers.given(name):
        return []
    return read_image(job, name, replace(purpose, is_in_parts=True)).parts()
