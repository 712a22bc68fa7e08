from usual import Case, Role, image

CASES = {
    "fillgaps": Case(
        lambda: {**image(), "METHOD": "median", "BANDS_PER_DATE": 1}, {"INPUT": Role.IMAGE}
    ),
    "derivebands": Case(lambda: {**image(), "COMPONENTS": 1}, {"INPUT": Role.IMAGE}),
}
