from helpers import run
from usual import ZONAL, Case, Role, class_map, image, sites, units

TRAINED = {"SITES": Role.TRAINING_SITES}


def _with_model():
    given = image()
    fitted = run("kmeansraster", OUTPUT_MODEL=True, CLUSTERS=3, **given)
    return {**given, "MODEL": fitted["OUTPUT_MODEL"]}


CASES = {
    "labelraster": Case(
        lambda: {**class_map(), **sites()}, {"INPUT": Role.MAP, "IMAGE": Role.IMAGE, **TRAINED}
    ),
    "labelvector": Case(lambda: {**units(), **sites(), "CLUSTER_FIELD": "k"}, {**ZONAL, **TRAINED}),
    "classifyraster": Case(
        lambda: {**image(), **sites(), "METHOD": "gaussian"},
        {"INPUT": Role.IMAGE, "ANCILLARY": Role.OTHER, "CATEGORICAL": Role.MAP, **TRAINED},
    ),
    "classifyvector": Case(
        lambda: {**units(), **sites(), "METHOD": "gaussian"}, {**ZONAL, **TRAINED}
    ),
    "bayesfusion": Case(
        lambda: {**image(), **sites()},
        {"INPUT": Role.IMAGE, "ANCILLARY": Role.OTHER, "CATEGORICAL": Role.MAP, **TRAINED},
    ),
    "applymodel": Case(
        _with_model,
        {
            "INPUT": Role.IMAGE,
            **dict.fromkeys(("ANCILLARY", "CATEGORICAL", "FEATURES"), Role.OTHER),
        },
    ),
}
