"""Every algorithm through every interface at three sizes, and how soon each hears Cancel."""

from measure import cost, heading, ours, row, scratch, through_qgis_process
from scenes import FIELDS, classes, scene, sites, squares

# The side of the image in pixels, of the grid of polygons, and the number of sites.
SIZES = {"small": (300, 20, 40), "usual": (2200, 70, 140), "ten times": (7000, 222, 1400)}


def _cases(size):
    side, across, count = SIZES[size]
    image, cover = [scene(side)], classes(side, 0.1)
    taught = {"SITES": sites(side, count, 8), "CLASS_FIELD": "id"}
    units = {"INPUT": squares(side, across)}
    values = {**units, "FIELDS": FIELDS}
    clusters, model = scratch(f"clusters-{side}.tif"), scratch(f"model-{side}.json")
    ours("kmeansraster", 1, INPUT=image, CLUSTERS=20, OUTPUT=clusters, OUTPUT_MODEL=model)
    return {
        "kmeansraster": {"INPUT": image, "CLUSTERS": 20},
        "kmeansvector": {**units, "RASTERS": image},
        "sweepclusters": {"INPUT": image, "REPEATS": 1, **taught},
        "labelraster": {"INPUT": clusters, "IMAGE": image, **taught},
        "labelvector": {**values, "CLUSTER_FIELD": "kind", **taught},
        "bayesfusion": {"INPUT": image, **taught},
        "applymodel": {"INPUT": image, "MODEL": model},
        "regionsvector": values,
        "regionsraster": {"INPUT": image, "MEAN_SIZE": 500},
        "cleanvector": {**units, "CLASS_FIELD": "kind"},
        "cleanraster": {"INPUT": cover},
        "evaluateregions": {**values, "REGION_FIELD": "kind"},
        "accuracyraster": {"INPUT": cover, **taught},
        "accuracyvector": {**units, "MAP_FIELD": "kind", **taught},
        "samplesites": {"INPUT": cover},
        "splitsites": {"INPUT": taught["SITES"], "CLASS_FIELD": "id"},
    }


def everything():
    for size in SIZES:
        columns = (
            "`processing.run`",
            "With its report",
            "In a model; with the report",
            "`qgis_process`; with the report",
            "Longest wait for Cancel",
        )
        heading(f"First run in a fresh QGIS: {size}", "Algorithm", *columns)
        for name, parameters in _cases(size).items():
            both = parameters, {**parameters, "OUTPUT_HTML": scratch("report.html")}
            plain, reported = (ours(name, 1, **given) for given in both)
            row(
                f"`{name}`",
                cost(plain),
                cost(reported),
                "; ".join(f"{ours(name, 1, True, **given)['seconds']:.2f} s" for given in both),
                "; ".join(f"{through_qgis_process(name, **given):.2f} s" for given in both),
                f"{max(plain['deaf'], reported['deaf']):.1f} s",
            )
