from usual import Case, Role, class_map

CASES = {
    "mapsheet": Case(class_map, {"INPUT": Role.MAP, "ASSESSMENT": Role.OTHER}),
    "exportclasses": Case(class_map, {"INPUT": Role.MAP, "ZONES": Role.OTHER}),
}
