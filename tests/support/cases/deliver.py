import numpy as np
from helpers import raster
from usual import TRUTH, Case, Role, class_map

MAPS = {"INPUT": Role.MAP, "AFTER": Role.MAP}

CASES = {
    "changeraster": Case(
        lambda: {**class_map(), "AFTER": raster(np.roll(TRUTH, 3, 1) + 1), "MIN_PATCH": 3}, MAPS
    ),
    "mapsheet": Case(class_map, {"INPUT": Role.MAP, "ASSESSMENT": Role.OTHER}),
    "exportclasses": Case(class_map, {"INPUT": Role.MAP, "ZONES": Role.OTHER}),
}
