from usual import Case, Role, class_map, sites, units

CODES = (1, 2, 3)
ASSESSED = {
    "SITES": Role.TEST_SITES,
    "REFERENCE": Role.MAP,
    "TRAINING_SITES": Role.OTHER,
    "ZONES": Role.OTHER,
}

CASES = {
    "accuracyraster": Case(
        lambda: {**class_map(), **sites(CODES)},
        {**ASSESSED, **dict.fromkeys(("INPUT", "SECOND_MAP", "STRATA"), Role.MAP)},
    ),
    "accuracyvector": Case(
        lambda: {**units(), **sites(CODES), "MAP_FIELD": "k"},
        {**ASSESSED, "INPUT": Role.POLYGONS, "SECOND_MAP": Role.OTHER, "STRATA": Role.OTHER},
    ),
    "samplesites": Case(
        lambda: {**class_map(), "COUNT": 30},
        {"INPUT": Role.MAP, "TRAINING_SITES": Role.OTHER, "ZONES": Role.OTHER},
    ),
    "splitsites": Case(
        lambda: {"INPUT": sites()["SITES"], "CLASS_FIELD": "cover"},
        {"INPUT": Role.OTHER, "IMAGE": Role.OTHER},
    ),
}
