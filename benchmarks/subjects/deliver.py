"""Change, class areas and polygons: speed and memory beside the peers, file to file."""

import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import COLUMNS, grass, heading, ours, program, row, scratch, versus
from osgeo import gdal
from scenes import DATA, ROOT, classes, squares, taizhou

import landclass


def _absent(name, ending):
    for part in Path(scratch("")).glob(f"{name}.*"):
        part.unlink()
    return scratch(f"{name}.{ending}")


def _placed(name, source, **options):
    gdal.Translate(path := scratch(name), source, creationOptions=["TILED=YES"], **options).Close()
    return path


def change():
    heading("Change", *COLUMNS)
    before, after = classes(7000, 0), classes(7000, 0.1)
    gdal.BuildVRT(both := scratch("dates.vrt"), [before, after], separate=True).Close()
    # Without its import and export, which ours includes.
    theirs = grass(both, "", "r.cross input=image.1,image.2 output=result; r.stats -a -l result")
    west, size, _, north, _, _ = gdal.Open(after).GetGeoTransform()
    corners = [west + 100 * size, north - 50 * size, west + 7100 * size, north - 7050 * size]
    cases = {
        "Two 7,000² maps": {},
        "The later one shifted by 100 pixels": {
            "AFTER": _placed("shifted.tif", after, outputBounds=corners)
        },
        "With a smallest patch and a buffer": {
            "MIN_PATCH": 6,
            "OUTPUT_STRATA": scratch("strata.tif"),
        },
    }
    given = {"INPUT": before, "AFTER": after, "OUTPUT_TABLE": scratch("transitions.csv")}
    for case, options in cases.items():
        mine = ours("changeraster", **{**given, **options})
        versus(case, mine, "GRASS r.cross, r.stats", theirs)
    large = {**given, "INPUT": classes(22136, 0), "AFTER": classes(22136, 0.1)}
    versus("Two 22,136² maps, ten times the pixels", ours("changeraster", 1, **large), "", None)


def class_polygons():
    heading("Polygons", *COLUMNS)
    cases = {
        "Land cover, 7,000²": (classes(7000, 0), "gpkg"),
        "With 10% speckle": (classes(7000, 0.1), "gpkg"),
        "Land cover, as a Shapefile": (classes(7000, 0), "shp"),
    }
    for case, (path, ending) in cases.items():
        target = _absent("polygons", ending)
        theirs = program("gdal_polygonize", "-q", path, target, repeats=1, inside=True)
        mine = ours("exportclasses", 1, INPUT=path, OUTPUT_POLYGONS=_absent("polygons", ending))
        versus(case, mine, "gdal_polygonize", theirs, f"{mine['POLYGON_COUNT']:,} polygons")
    given = {"INPUT": classes(7000, 0), "OUTPUT_POLYGONS": _absent("polygons", "gpkg")}
    versus(
        "Land cover, simplified by a pixel", ours("exportclasses", 1, **given, SIMPLIFY=1), "", None
    )


def _valid_communes(crs):
    """QGIS would stop at an invalid one."""
    path = _absent(f"communes-{crs}", "gpkg")
    options = f"-makevalid -nlt MULTIPOLYGON -t_srs EPSG:{crs}"
    gdal.VectorTranslate(path, DATA / "france-communes" / "communes.gpkg", options=options).Close()
    return path


def zone_areas():
    heading("Areas by zone, on a 7,000² map", *COLUMNS)
    cover, corners = classes(7000, 0.1), [60_000, 7_150_000, 1_260_000, 5_950_000]
    france = _placed("france.tif", cover, outputSRS="EPSG:2154", outputBounds=corners)
    cases = {
        "35,344 squares": (cover, squares(7000, 188)),
        "35,228 communes": (france, _valid_communes(2154)),
        "The communes in another CRS": (france, _valid_communes(4326)),
    }
    for case, (path, zones) in cases.items():
        given = {"INPUT_RASTER": path, "INPUT_VECTOR": zones, "OUTPUT": _absent("counts", "gpkg")}
        job = json.dumps(["native:zonalhistogram", given, 2, False])
        done = subprocess.check_output([sys.executable, ROOT / "benchmarks" / "worker.py", job])
        mine = ours("exportclasses", 2, INPUT=path, ZONES=zones)
        versus(case, mine, "QGIS zonal histogram", json.loads(done.splitlines()[-1]))


def change_coverage():
    landclass.start()
    sys.path.insert(0, str(ROOT / "tests" / "support"))
    from simulated.change import DESIGNS, assessed

    columns = "Bounds hold the true loss", "Mapped loss", "Adjusted loss", "Width of the bounds"
    heading("Forest loss in 500 samples of 500 points, against the truth", "Design", *columns)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for design in DESIGNS:
            found = assessed(design, landscapes=20, samples=25)
            row(design, f"{found.covered:.1%}", *(f"{share:.0%}" for share in found[1:]))


def interface_cases(given):
    return {
        "changeraster": {"INPUT": classes(given.side, 0), "AFTER": given.cover},
        "changeimages": {
            "BEFORE": [taizhou(given.side, 2000)],
            "AFTER": [taizhou(given.side, 2003)],
        },
        "exportclasses": {"INPUT": given.cover, "ZONES": given.units["INPUT"]},
    }


PARTS = [change, class_polygons, zone_areas, change_coverage]
