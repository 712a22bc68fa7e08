"""Classification: speed and memory beside the peers, file to file."""

from measure import COLUMNS, EXPORT, grass, heading, ours, peer, scratch, versus
from osgeo import gdal
from scenes import FIELDS, scene, sites, squares


def forest(image, training, field="id", folds=0):
    burnt = scratch("burnt.tif")
    options = {"bandList": [1], "scaleParams": [[0, 1, 0, 0]], "outputType": gdal.GDT_Byte}
    with gdal.Translate(burnt, image, noData="none", **options) as blank:
        gdal.Rasterize(blank, training, attribute=field)
    return peer("classify.forest_map", image, burnt, scratch("forest.tif"), folds, repeats=1)


def classifier():
    heading("Classify an image", *COLUMNS)
    for case, (image, training) in {
        "7,000² × 6, 3,000 points": (scene(7000), sites(7000, 3000, 0)),
        "300² × 6, 40 sites": (scene(300), sites(300, 40, 8)),
        "1,000² × 200, 3,000 points": (scene(1000, 200), sites(1000, 3000, 0)),
        "2,000² × 6, 100,000 training pixels": (scene(2000), sites(2000, 400, 16)),
    }.items():
        mine = ours("classifyraster", 2, INPUT=[image], SITES=training, CLASS_FIELD="id")
        versus(case, mine, "scikit-learn forest", forest(image, training))
    given = {"INPUT": squares(7000, 317), "SITES": sites(7000, 3000, 0), "CLASS_FIELD": "id"}
    for case, values in {
        "8 fields": {"FIELDS": FIELDS},
        "7,000² × 6": {"RASTERS": [scene(7000)]},
    }.items():
        versus(f"100,000 parcels, {case}", ours("classifyvector", 1, **given, **values), "", None)


def maximum_likelihood(image, training):
    setup = f"""v.in.ogr -o input='{training}' output=sites
        v.to.rast input=sites output=sites use=attr attribute_column=id
        i.gensig trainingmap=sites group=image subgroup=image signaturefile=signatures"""
    timed = "i.maxlik group=image subgroup=image signaturefile=signatures output=result\n"
    return grass(image, setup, timed + EXPORT.format(scratch("grass.tif"), "Byte"))


def fusion():
    heading("Bayes fusion", *COLUMNS)
    image, training = scene(7000), sites(7000, 140, 8)
    theirs = maximum_likelihood(image, training)
    for case, change in {
        "7,000² × 6, 7 classes": {},
        "Neighbours on": {"NEIGHBOURS": "yes"},
        "Neighbours off": {"NEIGHBOURS": "no"},
    }.items():
        mine = ours("bayesfusion", INPUT=[image], SITES=training, CLASS_FIELD="id", **change)
        versus(case, mine, "GRASS i.maxlik", theirs)


def interface_cases(given):
    clusters, model = scratch("clusters.tif"), scratch("model.json")
    ours("kmeansraster", 1, INPUT=given.image, CLUSTERS=20, OUTPUT=clusters, OUTPUT_MODEL=model)
    return {
        "labelraster": {"INPUT": clusters, "IMAGE": given.image, **given.with_sites},
        "labelvector": {**given.values, "CLUSTER_FIELD": "kind", **given.with_sites},
        "classifyraster": {"INPUT": given.image, **given.with_sites},
        "classifyvector": {**given.values, **given.with_sites},
        "bayesfusion": {"INPUT": given.image, **given.with_sites},
        "applymodel": {"INPUT": given.image, "MODEL": model},
    }


PARTS = [classifier, fusion]
