"""Saved models as JSON.

Version 2 adds the kinds `supervised` and `curved-kmeans`, keys in place of the training sites'
shapes, the dates and categories of bands, and what makes confidence fall on unfamiliar pixels.
Version 3 adds the units of bands, the repair of spoilt ones, and the recipe for derived ones.
Each part reads its earlier forms too.
"""

from __future__ import annotations

import json

from ..classify.classifier import FittedModel
from ..classify.fusion import Fusion
from ..cluster.curves import CurvedCentres
from ..cluster.nearest import Centres
from ..errors import MAX_BANDS, MAX_CLUSTERS, MAX_MODEL_BYTES, LandClassError, check_limit
from ..learn.supervised import Supervised
from ..stored import DAMAGE, ModelSize, Stored, read_legend, require, write_legend
from .band_matching import BandRange
from .model import ClassModel, ClusterModel, Model
from .recipe import Recipe

FORMAT = "landclass-model"
VERSION = 3
KINDS: dict[str, tuple[type[Model], type[FittedModel]]] = {
    Centres.KIND: (ClusterModel, Centres),
    CurvedCentres.KIND: (ClusterModel, CurvedCentres),
    Fusion.KIND: (ClassModel, Fusion),
    Supervised.KIND: (ClassModel, Supervised),
}


def dumps(model: Model) -> str:
    stored = {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.classifier.KIND,
        "bands": [band.to_stored() for band in model.bands],
        "legend": write_legend(model.legend),
        "classifier": model.classifier.to_stored(),
        "ancillary": list(model.ancillary),
        "training": model.training,
        "recipe": model.recipe and model.recipe.to_stored(),
    }
    text = json.dumps(stored, ensure_ascii=False, allow_nan=False)
    remedy = "It could not be opened again, so use fewer bands or classes, or do not save it."
    check_limit(len(text.encode()), MAX_MODEL_BYTES, "bytes in the model", remedy)
    return text


def loads(data: bytes, name: str) -> Model:
    try:
        stored = json.loads(data)
        require(stored["format"] == FORMAT, "format")
        if stored["version"] > VERSION:
            raise LandClassError(
                f"“{name}” has format version {stored['version']}, and this LandClass reads up to "
                f"{VERSION}. Update the plugin."
            )
        return _model(stored)
    except DAMAGE as error:
        raise LandClassError(
            f"“{name}” is not a LandClass model, or is damaged ({error}). Save the model again."
        ) from error


def _model(stored: Stored) -> Model:
    bands = [BandRange.from_stored(band) for band in stored["bands"]]
    legend = read_legend(stored["legend"])
    ancillary = [str(name) for name in stored["ancillary"]]
    require(0 < len(bands) <= MAX_BANDS and 0 < len(legend) <= MAX_CLUSTERS, "size")
    require(stored["kind"] in KINDS, "kind")
    size = ModelSize(len(legend), len(bands), len(ancillary))
    model_type, fitted_type = KINDS[stored["kind"]]
    classifier = fitted_type.from_stored(stored["classifier"], size)
    recipe = Recipe.from_stored(stored["recipe"], len(bands)) if stored.get("recipe") else None
    return model_type(bands, legend, classifier, ancillary, stored["training"], recipe)
