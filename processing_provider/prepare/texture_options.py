"""From an image and the user's settings to its bands of texture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ...core.prepare.texture import Measure, Texture
from ...geodata.prepare.derived import NewBands, texture_bands
from ...geodata.raster.image import choose_bands
from ...geodata.raster.stack import Stack
from ...geodata.raster.survey import transects
from ...ui.text import tr
from ..framework import parameters as p

_PERCENTILES = (2, 98)


@dataclass(frozen=True)
class TextureOptions:
    texture: tuple[Measure, ...] = ()
    window: int = 5
    texture_bands: str = ""
    levels: int = 16
    grey_min: float | None = None
    grey_max: float | None = None


def declarations() -> list[p.Parameter]:
    return [
        p.integer("WINDOW", tr("Texture window, in pixels"), tr("Its side, odd."), 5, 3, 51),
        p.text(
            "TEXTURE_BANDS",
            tr("Bands for texture"),
            tr("Such as 4, counted among the bands in use. Empty is all."),
        ),
        p.integer("LEVELS", tr("Grey levels"), tr("For co-occurrence."), 16, 2, 64),
        *(
            p.number(
                name,
                label,
                tr("Empty is the band's 2nd or 98th percentile. Set both to compare scenes."),
                None,
                -1e38,
                1e38,
            )
            for name, label in (("GREY_MIN", tr("Darkest grey")), ("GREY_MAX", tr("Lightest grey")))
        ),
    ]


def bands(stack: Stack, options: TextureOptions, monitor: Monitor) -> list[NewBands]:
    if not options.texture:
        if options != TextureOptions():
            raise LandClassError(
                "The window, bands and grey levels for texture would have no effect, because no "
                "Texture is chosen. Choose one, or leave them as they were."
            )
        return []
    if not options.window % 2:
        raise LandClassError(
            f"A window of {options.window} pixels has no centre. Give an odd number."
        )
    chosen = choose_bands(stack, options.texture_bands)
    parts, ranges = [], []
    for key, seen in zip(chosen.keys, transects(chosen, monitor)):
        known, place = seen[~np.isnan(seen)], stack.keys.index(key)
        low, high = np.percentile(known.astype(float), _PERCENTILES) if len(known) else (0, 1)
        if low == high:
            low, high = known.min(), known.max()
        low = float(low) if options.grey_min is None else options.grey_min
        high = float(high) if options.grey_max is None else options.grey_max
        if low > high:
            raise LandClassError(f"The darkest grey, {low:g}, is above the lightest, {high:g}.")
        texture = Texture(options.texture, options.window, options.levels, low, high)
        parts.append(texture_bands(stack.names[place], place, texture, monitor))
        ranges.append(f"{low:.8g} to {high:.8g} in “{stack.names[place]}”")
    if set(options.texture) - {Measure.MEAN, Measure.SPREAD}:
        monitor.info(f"The grey levels span {', '.join(ranges)}.")
    return parts
