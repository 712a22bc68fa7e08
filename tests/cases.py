"""Small, valid inputs for every algorithm."""

from helpers import box, landscape, raster, run, stripe_sites, vector

NAMES = [
    "kmeansraster",
    "kmeansvector",
    "labelraster",
    "labelvector",
    "sweepclusters",
    "bayesfusion",
    "applymodel",
    "regionsvector",
    "regionsraster",
    "cleanraster",
    "cleanvector",
    "evaluateregions",
    "accuracyraster",
    "accuracyvector",
    "samplesites",
    "splitsites",
]


def inputs(name):
    image, truth = landscape()
    if name.endswith("vector") or name == "evaluateregions":
        shapes = [box(10 * (i % 6), 10 * (i // 6), 10, 10) for i in range(36)]
        layer = vector(shapes, k=truth[::10, ::10].ravel() + 1, v=image[0, ::10, ::10].ravel())
        columns = dict.fromkeys(("CLUSTER_FIELD", "MAP_FIELD", "REGION_FIELD"), "k")
        found = {"INPUT": layer, "FIELDS": ["v"], "REFINE": False, **columns}
    elif name in ("labelraster", "cleanraster", "accuracyraster", "samplesites"):
        found = {"INPUT": raster(truth + 1)}
    else:
        found = {"INPUT": [raster(image)], "CLUSTER_COUNTS": "2,3", "SAMPLE_SIZES": "200"}
    sites = stripe_sites(classes=(1, 2, 3))
    if name == "applymodel":
        found["MODEL"] = run("kmeansraster", OUTPUT_MODEL=True, CLUSTERS=3, **found)["OUTPUT_MODEL"]
    if name == "splitsites":
        found["INPUT"] = sites
    field = "k" if name == "cleanvector" else "cover"
    return {**found, "SITES": sites, "CLASS_FIELD": field, "CLUSTERS": 3, "REGIONS": 3}


def all_outputs(name):
    from qgis.core import QgsApplication

    algorithm = QgsApplication.processingRegistry().algorithmById(f"landclass:{name}")
    return {output.name(): True for output in algorithm.destinationParameterDefinitions()}
