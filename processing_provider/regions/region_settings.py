"""The settings of regions of features: as given, as core takes them, and for the panel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...core.choices import Choice
from ...core.errors import LandClassError
from ...core.geometry.graph import Linkage
from ...core.regions.hierarchy import RegionOptions
from ...core.regions.islands import Thresholds
from ...core.regions.limits import SizeLimits
from ...core.regions.refinement import DEFAULT_COMPACTNESS
from ...geodata.output.vector_writer import VectorResult
from ...geodata.panel_state.made_from import RegionOrigin
from ...geodata.vector.units import GraphOptions
from ...geodata.vector.variables import Variables
from . import shared, unit_inputs
from .shared import ThresholdOptions
from .unit_inputs import LinkOptions, NeighbourOptions, TotalOptions


class Weighting(Choice):
    EQUAL = "equal"
    AREA = "area"
    FIELD = "field"


class SizeMeasure(Choice):
    COUNT = "count"
    HECTARES = "hectares"
    FIELD = "field"


@dataclass(frozen=True)
class _Method:
    """What the panel needs to repeat a run, beside the values, the linkage and the graph."""

    regions: int
    max_distance: float | None
    subregions: int | None
    min_size: float
    max_size: float | None
    compactness: float
    seed: int
    clean: bool
    refine: bool
    keep_cut: bool
    cleanup: ThresholdOptions
    links: LinkOptions


@dataclass(frozen=True)
class RegionSettings:
    method: _Method
    linkage: Linkage
    neighbours: NeighbourOptions
    weighting: Weighting
    weight_field: str
    min_size_by: SizeMeasure
    size_field: str
    within_field: str
    cleanup_field: str
    totals: TotalOptions
    surrogates: int
    reruns: int
    drop_fields: tuple[str, ...]


def graph_options(given: RegionSettings, written_as: Callable[[str], str] = str) -> GraphOptions:
    """`written_as` gives a field's name in the layer that the options are for."""
    return given.neighbours.graph_options(
        weight=unit_inputs.chosen_measure(
            given.weighting, written_as(given.weight_field), "WEIGHTING", "WEIGHT_FIELD"
        ),
        size=unit_inputs.chosen_measure(
            given.min_size_by, written_as(given.size_field), "MIN_SIZE_BY", "SIZE_FIELD"
        ),
        within=written_as(given.within_field),
    )


def region_options(given: RegionSettings) -> RegionOptions:
    method = given.method
    sizes = SizeLimits(method.min_size, method.max_size or np.inf)
    if not (method.refine or method.keep_cut or sizes.bind):
        is_set = method.compactness != DEFAULT_COMPACTNESS
        shared.refuse_unused("while the borders are not refined (REFINE)", COMPACTNESS=is_set)
    if method.max_distance is None and 0 < (method.subregions or 0) < method.regions:
        raise LandClassError(
            f"SUBREGIONS is their number in all, so it cannot be {method.subregions:,} where there "
            f"are {method.regions:,} regions. Give a greater number."
        )
    clean = method.clean and not method.keep_cut
    return RegionOptions(
        regions=method.regions,
        linkage=given.linkage,
        clean=clean,
        refine=method.refine,
        thresholds=method.cleanup.thresholds(Thresholds(), clean),
        sizes=sizes,
        compactness=method.compactness,
        subregions=method.subregions or 0,
        seed=method.seed,
    )


def region_origin(
    given: RegionSettings,
    variables: Variables,
    result: VectorResult,
    count: int,
    layers: dict[str, str],
) -> RegionOrigin:
    """`layers` has the name of the layer that was given for each parameter."""
    links = replace(given.method.links, id_field=result.written_as(given.method.links.id_field))
    settings = {
        **vars(given.method),
        **vars(given.method.cleanup),
        **vars(links),
        "nodata": given.neighbours.nodata,
    }
    if given.cleanup_field:
        settings["cleanup_field"] = result.names["cleanup"]
    parameters = {
        name.upper(): str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in settings.items()
        if isinstance(value, (str, int, float)) and value != ""
    }
    return RegionOrigin(
        fields=variables.fields_in(result),
        coded=variables.coded_in(result),
        weights=variables.weights_in(result),
        linkage=given.linkage,
        regions=count,
        graph_options=graph_options(given, result.written_as),
        parameters=parameters,
        results={
            name: result.names[name] for name in result.columns if name not in variables.columns
        },
        layers={name: layers[name] for name in ("LINKS", "MASK") if name in layers},
    )
