from usual import ZONAL, Case, Role, image, units

LINKED = {**ZONAL, "LINKS": Role.OTHER}
CASES = {
    "regionsvector": Case(lambda: {**units(), "REGIONS": 3, "REFINE": False}, LINKED),
    "zonesvector": Case(lambda: {**units(), "MIN_SIZE": 5}, {**LINKED, "CENTRES": Role.OTHER}),
    "regionsraster": Case(
        lambda: {**image(), "REGIONS": 3}, {"INPUT": Role.IMAGE, "ZONES": Role.OTHER}
    ),
    "evaluateregions": Case(lambda: {**units(), "REGION_FIELD": "k"}, LINKED),
}
