"""Saved models as JSON, and whether one fits the image that it is applied to."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .errors import MAX_BANDS, MAX_CLUSTERS, MAX_MODEL_BYTES, LandClassError, check_limit, listed
from .fusion import Fusion
from .gaussians import Gaussians
from .histograms import Histogram
from .legend import Legend
from .nearest import Centres
from .scaling import Summary

FORMAT = "landclass-model"
VERSION = 1

_UNNAMED = re.compile(r"(.* )?band \d+")
_GROSS = 30


@dataclass(frozen=True)
class BandRange:
    name: str
    low: float
    high: float
    mean: float


@dataclass(frozen=True)
class Model:
    bands: list[BandRange]
    legend: Legend
    classifier: Centres | Fusion
    ancillary: Sequence[str] = ()
    """The names of the ancillary layers, the continuous ones first."""
    training: dict[str, Any] | None = None


def bands_of(names: Sequence[str], summary: Summary) -> list[BandRange]:
    columns = summary.low.tolist(), summary.high.tolist(), summary.mean.tolist()
    return [BandRange(*band) for band in zip(names, *columns)]


def dumps(model: Model) -> str:
    kind = "kmeans" if isinstance(model.classifier, Centres) else "bayes"
    stored = {"format": FORMAT, "version": VERSION, "kind": kind, **_fields(model)}
    text = json.dumps(stored, default=_fields, ensure_ascii=False, allow_nan=False)
    remedy = "It could not be opened again, so use fewer bands or classes, or do not save it."
    check_limit(len(text.encode()), MAX_MODEL_BYTES, "bytes in the model", remedy)
    return text


def _fields(item: Any) -> Any:
    if isinstance(item, np.ndarray):
        return item.tolist()
    return {name: getattr(item, name) for name in item.__dataclass_fields__}


def loads(data: bytes, name: str) -> Model:
    try:
        stored = json.loads(data)
        _require(stored["format"] == FORMAT, "format")
        if stored["version"] > VERSION:
            raise LandClassError(
                f"“{name}” has format version {stored['version']}, and this LandClass reads up to "
                f"{VERSION}. Update the plugin."
            )
        return _model(stored)
    except (ValueError, KeyError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise LandClassError(
            f"“{name}” is not a LandClass model, or is damaged ({error}). Save the model again."
        ) from error


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"bad {part}")


def _array(stored: dict[str, Any], key: str, *shape: int | None, least: float = -1e38) -> Array:
    array = np.array(stored[key], float)
    _require(
        array.ndim == len(shape) and array.size and np.all((array >= least) & (array < 1e38)), key
    )
    _require(all(size in (None, found) for size, found in zip(shape, array.shape)), key)
    return array


def read_legend(stored: dict[str, Any]) -> Legend:
    codes, names, colours = (tuple(stored[key]) for key in ("codes", "names", "colours"))
    _require(len(set(codes)) == len(codes) == len(names) == len(colours), "legend")
    _require(all(type(code) is int and abs(code) < 2**31 - 2 for code in codes), "codes")
    _require(all(isinstance(name, str) for name in names), "names")
    _require(all(re.fullmatch("#[0-9a-f]{6}", colour) for colour in colours), "colours")
    return Legend(codes, names, bool(stored["made_up"]), colours)


def _model(stored: dict[str, Any]) -> Model:
    bands = [
        BandRange(str(band["name"]), *(float(_array(band, key)) for key in ("low", "high", "mean")))
        for band in stored["bands"]
    ]
    legend, part = read_legend(stored["legend"]), stored["classifier"]
    _require(0 < len(bands) <= MAX_BANDS and 0 < len(legend) <= MAX_CLUSTERS, "size")
    if stored["kind"] == "kmeans":
        _require(part["distance"] in ("euclidean", "cityblock"), "distance")
        means, scale = (
            _array(part, "means", len(legend), len(bands)),
            _array(part, "scale", len(bands), least=1e-38),
        )
        return Model(bands, legend, Centres(means, scale, part["distance"]))
    _require(stored["kind"] == "bayes", "kind")
    ancillary = [str(name) for name in stored["ancillary"]]
    fusion = _fusion(part, len(legend), len(bands), len(ancillary))
    return Model(bands, legend, fusion, ancillary, stored["training"])


def _fusion(part: dict[str, Any], classes: int, bands: int, ancillary: int) -> Fusion:
    _require(part["rule"] in ("gaussian", "product", "vote"), "rule")
    gaussians = None
    if part["rule"] == "gaussian":
        shapes = {"means": (bands,), "whiteners": (bands, bands), "log_norms": ()}
        gaussians = Gaussians(
            *(_array(part["gaussians"], key, classes, *s) for key, s in shapes.items())
        )
    histograms = []
    for one in part["histograms"]:
        shares = _array(one, "shares", classes, None, least=0)
        codes = None if one["codes"] is None else _array(one, "codes", shares.shape[1])
        low, width = float(_array(one, "low")), float(_array(one, "width", least=1e-300))
        histograms.append(Histogram(shares, low, width, codes))
    _require(len(histograms) == ancillary + (0 if gaussians else bands), "histograms")
    return Fusion(
        part["rule"],
        _array(part, "priors", classes, least=0),
        gaussians,
        tuple(histograms),
        bool(part["neighbours"]),
        float(_array(part, "temperature", least=1)),
        float(_array(part, "threshold", least=0)),
    )


def match_bands(wanted: Sequence[str], present: Sequence[str], what: str) -> list[int]:
    """The position among those present of each band that the model wants: by name where all the
    names are there, and otherwise in order."""
    if set(wanted) <= set(present):
        return [present.index(name) for name in wanted]
    moved = [
        name
        for place, name in enumerate(wanted)
        if name in present and present.index(name) != place and not _UNNAMED.fullmatch(name)
    ]
    if len(wanted) != len(present) or moved:
        raise LandClassError(
            f"The model needs {len(wanted)} {what} ({listed(wanted)}), but was given "
            f"{len(present)} ({listed(present) or 'none'}). Give it the same ones."
        )
    return list(range(len(wanted)))


def check_ranges(bands: Sequence[BandRange], sample: Array) -> None:
    """Refuse values in other units. A tile of nothing but water or cloud must still pass, so it
    takes most of the bands, or one that is far too large."""
    low, high, mean = np.array([(band.low, band.high, band.mean) for band in bands]).T
    middle, largest = np.median(sample, axis=0), np.abs(sample.astype(float)).max(axis=0)
    reach = 3 * (high - low)
    too_large = (np.abs(middle) > _GROSS * np.maximum(-low, high)) & (high > low)
    odd = (largest * _GROSS < np.abs(mean)) | (middle < low - reach) | (middle > high + reach)
    if too_large.any() or odd.mean() > 0.5:
        band = int(np.argmax(too_large if too_large.any() else odd))
        raise LandClassError(
            f"The model learnt “{bands[band].name}” in the range {low[band]:.6g} to "
            f"{high[band]:.6g}, but here it runs from {sample[:, band].min():.6g} to "
            f"{sample[:, band].max():.6g}. Convert the image to the same units, or fit a new model."
        )
