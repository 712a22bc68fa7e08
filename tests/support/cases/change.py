import numpy as np
from helpers import landscape, raster
from usual import HOLE, IMAGE, TRUTH, Case, Role, class_map, sites


def two_images():
    later = landscape(seed=1)[0]
    later[:, 44:54, :10] = later[:, 44:54, 25:35]
    dated = [f"2024-03-01 {colour}" for colour in ("red", "green", "blue")]
    return {
        "BEFORE": [raster(IMAGE)],
        "AFTER": [raster(later * ~HOLE, 0, names=dated)],
        **sites(),
        "METHOD": "gaussian",
    }


CASES = {
    "changeimages": Case(
        two_images,
        {
            "BEFORE": Role.IMAGE,
            "SITES": Role.TRAINING_SITES,
            **dict.fromkeys(("AFTER", "SITES_AFTER", "EXCLUDE_AFTER"), Role.OTHER),
        },
    ),
    "changeraster": Case(
        lambda: {**class_map(), "AFTER": raster(np.roll(TRUTH, 3, 1) + 1), "MIN_PATCH": 3},
        {"INPUT": Role.MAP, "AFTER": Role.MAP},
    ),
}
