"""Bands and ancillary layers as the numbers that the learners take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, near_range, spread_evenly
from ..classify.privacy import rounded_range, rounded_within
from ..matmul import exact_origin, load_columns, scatter
from ..stored import ModelSize, Stored, read_array, read_number, require

_MAX_CODES = 48
_MAX_ROWS_FOR_AXES = 10_000
# In standard deviations. A fill value that lost its tag must not overflow a learner.
_MAX_STANDARD_SCORE = np.float32(1e3)
# A category then differs from another about as much as two classes do in a band.
_INDICATOR = np.float32(2)


class Predictors(NamedTuple):
    bands: Array
    """(n, d), in their own units."""
    ancillary: Array
    """(layers, n), with NaN for no value."""

    def take(self, rows: Array) -> Predictors:
        return Predictors(self.bands[rows], self.ancillary[:, rows])

    @property
    def size(self) -> int:
        return len(self.bands)

    @classmethod
    def joined(cls, parts: Sequence[Predictors]) -> Predictors:
        bands, layers = zip(*parts)
        return cls(np.vstack(bands), np.hstack(layers))

    @classmethod
    def without_layers(cls, bands: Array, layers: int) -> Predictors:
        """With no value in any of so many ancillary layers, so that the bands alone decide."""
        return cls(bands, np.full((layers, len(bands)), np.nan, np.float32))

    @classmethod
    def split(cls, values: Array, bands: int) -> Predictors:
        """From (n, bands + layers)."""
        return cls(values[:, :bands], values[:, bands:].T)


@dataclass(frozen=True)
class LayerCoding:
    """A continuous layer becomes its standardised value and whether it has one. A categorical one
    becomes an indicator for each code. A layer that tells the sites nothing becomes nothing."""

    mean: float = 0.0
    spread: float = 0.0
    low: float = 0.0
    high: float = 0.0
    codes: Array | None = None

    @classmethod
    def fit(cls, values: Array, categorical: bool) -> LayerCoding:
        known = values[np.isfinite(values)]
        if not len(known) or known.min() == known.max():
            return cls()
        if not categorical:
            low, high = rounded_range(float(known.min()), float(known.max()))
            # Of two values, the mean and the spread would give both.
            mean = rounded_within(float(known.mean()), low, high)
            return cls(mean, float(f"{known.std():.2g}"), low, high)
        codes, counts = np.unique(known, return_counts=True)
        return cls(codes=np.sort(codes[np.argsort(-counts, kind="stable")[:_MAX_CODES]]))

    @property
    def width(self) -> int:
        if self.codes is not None:
            return len(self.codes)
        return 2 if self.spread else 0

    def covers(self, values: Array) -> Array:
        if self.codes is not None:
            return np.isin(values, self.codes) | (len(self.codes) == _MAX_CODES)
        return near_range(values, self.low, self.high) | (not self.spread)

    def encode(self, values: Array, out: Array) -> None:
        if self.codes is not None:
            np.multiply(values == self.codes[:, None], _INDICATOR, out=out)
        elif self.spread:
            missing = np.isnan(values)
            standard = np.subtract(values, self.mean, dtype=float) / self.spread
            out[0] = np.where(missing, 0, standard.clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE))
            out[1] = missing * _INDICATOR

    def to_stored(self) -> Stored:
        codes = None if self.codes is None else self.codes.tolist()
        return {
            "mean": self.mean,
            "spread": self.spread,
            "low": self.low,
            "high": self.high,
            "codes": codes,
        }

    @classmethod
    def from_stored(cls, stored: Stored) -> LayerCoding:
        codes = None if stored["codes"] is None else read_array(stored, "codes", None)
        mean, spread, low, high = (
            read_number(stored, key) for key in ("mean", "spread", "low", "high")
        )
        return cls(mean, spread, low, high, codes)


@dataclass(frozen=True)
class Standardiser:
    origin: Array
    gain: Array
    """One over each band's standard deviation, and 0 for a constant band."""
    layers: Sequence[LayerCoding] = ()

    @classmethod
    def fit(cls, rows: Predictors, categorical: Sequence[bool] = ()) -> Standardiser:
        varies = np.ptp(rows.bands, axis=0) > 0
        gain = varies / np.where(varies, rows.bands.std(axis=0), 1)
        layers = [LayerCoding.fit(*layer) for layer in zip(rows.ancillary, categorical)]
        return cls(exact_origin(rows.bands.mean(axis=0)), gain, layers)

    @property
    def bands(self) -> int:
        return len(self.origin)

    @property
    def width(self) -> int:
        return self.bands + sum(layer.width for layer in self.layers)

    def features(self, rows: Predictors) -> Array:
        """(width, n) in float32: the bands, and then the layers."""
        features = np.empty((self.width, rows.size), np.float32)
        bands, start = features[: self.bands], self.bands
        with np.errstate(over="ignore", invalid="ignore"):
            load_columns(rows.bands, self.origin, bands)
            bands *= self.gain.astype(np.float32)[:, None]
        if rows.bands.dtype.kind == "f":
            np.fmax(np.fmin(bands, _MAX_STANDARD_SCORE, out=bands), -_MAX_STANDARD_SCORE, out=bands)
        for layer, values in zip(self.layers, rows.ancillary):
            layer.encode(values, features[start : start + layer.width])
            start += layer.width
        return features

    def to_stored(self) -> Stored:
        return {
            "origin": self.origin.tolist(),
            "gain": self.gain.tolist(),
            "layers": [layer.to_stored() for layer in self.layers],
        }

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize) -> Standardiser:
        layers = [LayerCoding.from_stored(layer) for layer in stored["layers"]]
        require(len(layers) == size.ancillary, "layers")
        origin, gain = (read_array(stored, key, size.bands) for key in ("origin", "gain"))
        return cls(origin, gain, layers)


def principal_axes(standard: Array, count: int | None = None) -> Array:
    """The first (count, d) of standardised bands (d, n), or all of them."""
    rows = standard.T[spread_evenly(standard.shape[1], _MAX_ROWS_FOR_AXES)]
    return np.linalg.eigh(scatter(rows))[1][:, ::-1][:, :count].T
