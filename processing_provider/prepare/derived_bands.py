"""Derived bands as parameters: of the algorithm that writes them, and of those that compute them
as they read."""

from __future__ import annotations

from dataclasses import dataclass

from ...core.errors import MAX_BANDS, LandClassError
from ...core.models.recipe import Recipe
from ...core.monitor import Monitor
from ...core.prepare.components import Components
from ...core.prepare.indices import Index
from ...core.prepare.texture import Measure
from ...geodata.imagery.description import Purpose
from ...geodata.imagery.image import Image
from ...geodata.prepare import derived, recipes
from ...geodata.prepare.index_plan import index_plan, require_indices
from ...geodata.raster.stack import Stack
from ...ui.text import tr
from ..framework import parameters as p
from . import texture_options
from .texture_options import TextureOptions


@dataclass(frozen=True)
class DerivedOptions:
    indices: tuple[Index, ...]
    components: int
    textures: TextureOptions

    @property
    def purpose(self) -> Purpose:
        return Purpose(needs_reflectance=bool(self.indices))


def kinds() -> list[p.Parameter]:
    return [
        p.several("INDICES", tr("Indices"), tr("In a series, for each date."), Index),
        p.several("TEXTURE", tr("Texture"), tr("Of each band, in a moving window."), Measure),
        p.integer(
            "COMPONENTS",
            tr("Number of principal components"),
            tr("Of all the bands in use."),
            0,
            0,
            MAX_BANDS,
        ),
    ]


def added_inputs() -> list[p.Parameter]:
    """For an algorithm that adds them to the image's own bands."""
    return p.advanced(*kinds(), *texture_options.declarations())


def fitted_components(stack: Stack, count: int, standardize: bool, monitor: Monitor) -> Components:
    if count > len(stack.bands):
        raise LandClassError(
            f"{stack.title} has {len(stack.bands)} bands in use, and so no more components."
        )
    return derived.fit_components(stack, count, standardize, monitor)


def with_added_bands(
    image: Image, stack: Stack, options: DerivedOptions, monitor: Monitor
) -> tuple[Stack, Recipe | None]:
    """The image's filled stack with any bands that were asked for. And the recipe for a model: of
    those, or else of the image's bands that came from a raster of derived ones."""
    require_indices(image, options.indices)
    parts = [index_plan(stack.labels, options.indices, monitor).bands()] if options.indices else []
    parts += texture_options.bands(stack, options.textures, monitor)
    if options.components:
        components = fitted_components(stack, options.components, True, monitor.without_progress())
        parts.append(derived.component_bands(components, monitor))
    if parts:
        return recipes.with_derived(stack, parts, monitor)
    return stack, recipes.recorded_recipe(image, stack)
