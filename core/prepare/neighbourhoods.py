"""Sums over a moving window, which use up an image's margin, and buffers."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Array


def sums_along(image: Array, length: int, axis: int) -> Array:
    """The sums of every `length` consecutive values along an axis of an image. Spans are doubled,
    so the order of additions is the same wherever a block begins, unlike a running sum's."""

    def part(values: Array, start: int, count: int) -> Array:
        return values[:, start : start + count] if axis else values[start : start + count]

    count = image.shape[axis] - length + 1
    parts, done, span = [], 0, 1
    while span <= length:
        if length & span:
            parts.append(part(image, done, count))
            done += span
        if 2 * span <= length:
            left = image.shape[axis] - span
            image = part(image, 0, left) + part(image, span, left)
        span *= 2
    return sum(parts[1:], parts[0])


def box_sums(image: Array, height: int, width: int) -> Array:
    return sums_along(sums_along(image, height, 0), width, 1)


def buffered(mask: Array, radius: int) -> Array:
    """For masks (..., rows, columns): the pixels within a distance of one that is set. The shape
    stays the same."""
    rows = mask.shape[-2]
    padded = np.pad(mask, [(0, 0)] * (mask.ndim - 2) + [(radius, radius)] * 2)
    within = np.zeros_like(mask)
    wide, reach = padded[..., radius : padded.shape[-1] - radius].copy(), 0
    for away in range(radius, -1, -1):
        while reach < math.isqrt(radius**2 - away**2):
            reach += 1
            for start in (radius - reach, radius + reach):
                wide |= padded[..., start : start + mask.shape[-1]]
        for start in (radius - away, radius + away):
            within |= wide[..., start : start + rows, :]
    return within
