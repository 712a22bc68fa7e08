from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...core.errors import MAX_BANDS, LandClassError, check_limit, listed
from ...core.prepare.components import Components
from ...core.prepare.indices import Index
from ...core.prepare.over_time import Statistic
from ...core.prepare.series import tracks
from ...core.scaling import ScalingMethod
from ...geodata.imagery.description import Purpose
from ...geodata.imagery.series import clear_dates, filled
from ...geodata.prepare import derived, recipes
from ...geodata.prepare.index_plan import allowed_indices, colours_of, index_plan, require_indices
from ...geodata.raster.stack import Stack
from ...ui.reports.imagery import derived_report
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import PREPARE, Algorithm
from ..framework.images import image_inputs, image_options, read_image
from ..framework.job import Job
from . import derived_bands, texture_options
from .derived_bands import DerivedOptions

_USUAL_STATISTICS = (Statistic.P10, Statistic.MEDIAN, Statistic.P90, Statistic.AMPLITUDE)
_USUAL_COMPONENTS = 3


@dataclass(frozen=True)
class DeriveOptions(DerivedOptions):
    scaling: ScalingMethod
    statistics: tuple[Statistic, ...]


class DeriveBands(Algorithm):
    ID = "derivebands"
    TITLE = tr("Indices, texture and other derived bands")
    GROUP = PREPARE
    TAGS = tr("ndvi,evi,index,texture,glcm,haralick,pca,principal components,percentile,phenology")
    HELP = tr(
        "Writes named bands that help to tell covers apart: spectral indices, texture, principal "
        "components, and statistics over time.\n"
        "Give the result to any other algorithm, alone or beside the image. With nothing chosen "
        "you get the indices that the bands allow, or else a series' statistics, or else three "
        "components."
    )

    def declare(self) -> list[Any]:
        return [
            *image_inputs(),
            *derived_bands.kinds(),
            p.several(
                "STATISTICS",
                tr("Statistics over time"),
                tr("Over the clear dates: of the indices if any are chosen, else of the bands."),
                Statistic,
            ),
            *p.advanced(
                *texture_options.declarations(),
                p.choice(
                    "SCALING",
                    tr("Scaling for the components"),
                    tr("standardize gives each band the same spread, and none keeps its units."),
                    (ScalingMethod.STANDARDIZE, ScalingMethod.NONE),
                ),
            ),
            *image_options(),
            p.raster_output("OUTPUT", tr("Derived bands"), tr("Each band has its name.")),
            p.report(),
            p.result("BAND_COUNT", tr("Bands written")),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(DeriveOptions), job.monitor
        wanted, count, statistics = options.indices, options.components, options.statistics
        needs_all_bands = bool(options.textures.texture or count)
        is_default = not (wanted or needs_all_bands or statistics)
        purpose = Purpose(
            colours=() if needs_all_bands else colours_of(wanted),
            needs_reflectance=bool(wanted) or is_default,
            fills_gaps=bool(statistics),
        )
        if needs_all_bands:
            job.layers.workspace.expect_second_pass()
        image = read_image(job, purpose=purpose)
        if is_default:
            wanted = tuple(allowed_indices(image.labels))
            statistics = _USUAL_STATISTICS if tracks(image.labels) and not wanted else ()
            count = 0 if wanted or statistics else min(_USUAL_COMPONENTS, len(image.bands))
            needed = [
                at for at, label in enumerate(image.labels) if label.variable in colours_of(wanted)
            ]
            image = image.taking(needed) if wanted else image
        if statistics and not tracks(image.labels):
            raise LandClassError(
                f"Statistics over time need a time series, but the bands of {image.title} look "
                "like one date. State its Dates, or its Bands for each date."
            )
        require_indices(image, wanted)
        stack = gappy = image.mask_clouds(monitor)
        if not (wanted or options.textures.texture or count):
            stack = derived.statistic_stack(gappy, None, statistics, image.min_clear)
            return _write(job, stack, [derived.own_bands(stack.names, stack.labels)], wanted, None)

        if tracks(image.labels):
            dates = clear_dates(gappy, image.gap_shares(gappy, monitor), monitor)
            stack = filled(gappy, dates, image.min_clear, image.despiked)
        parts = [index_plan(stack.labels, wanted, monitor).bands()] if wanted else []
        parts += texture_options.bands(stack, options.textures, monitor)
        if statistics:
            # From every date given, for the clear pixels of a dropped one count too.
            plan = index_plan(gappy.labels, wanted, monitor.without_info()) if wanted else None
            over_time = derived.statistic_stack(gappy, plan, statistics, image.min_clear)
            parts.append(derived.bands_beside(over_time))
        total = count + sum(len(part.names) for part in parts)
        check_limit(total, MAX_BANDS, "bands to write", "Choose fewer, or fewer dates.")
        components = None
        if count:
            standardize = options.scaling is ScalingMethod.STANDARDIZE
            components = derived_bands.fitted_components(
                stack, count, standardize, monitor.span(0, 0.3)
            )
            parts.append(derived.component_bands(components, monitor))
        recipe = recipes.recipe_record(image, stack, parts)
        return _write(job, stack, parts, wanted, components, recipe)


def _write(
    job: Job,
    stack: Stack,
    parts: list[derived.NewBands],
    indices: Sequence[Index],
    components: Components | None,
    recipe: str = "",
) -> dict[str, Any]:
    encoding, monitor = derived.encoding_for(parts), job.monitor.span(0.3 if components else 0, 1)
    names = encoding.band_names
    blocks = derived.computed_blocks(stack, parts, monitor)
    job.outputs.rasters({"OUTPUT": replace(encoding, recipe=recipe)}, stack.grid, blocks)
    if job.outputs.wants("OUTPUT_HTML"):
        job.outputs.report(derived_report(names, indices, components, stack.names))
    job.summary = f"{len(names)} bands: {listed(names)}."
    return {"BAND_COUNT": len(names)}
