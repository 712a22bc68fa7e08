"""Regions: speed and memory beside the peers, file to file."""

import numpy as np
from measure import COLUMNS, EXPORT, cost, grass, heading, ours, peer, row, scratch, versus
from osgeo import gdal, ogr
from scenes import DATA, FIELDS, communes, full_scene

# Each layer's fields, its field of people, and the least that a zone must have.
BOSTON = "boston-tracts/boston_tracts.gpkg", "CMEDV CRIM RM AGE LSTAT BB", "POP", 50_000
NY8 = "ny8-tracts/NY8_bna_utm18.gpkg", "PEXPOSURE PCTAGE65P PCTOWNHOME", "POP8", 20_000
COUNTIES = "nat-counties/natregimes.shp", "HR90 RD90 PS90 UE90 DV90 MA90", "PO90", 500_000


def polygons():
    heading("Regions from polygons", *COLUMNS)
    theirs = peer("regions.ward", communes(1), FIELDS, 20, scratch("peer.gpkg"))
    plain = {"CLEAN": False, "REFINE": False}
    for case, change in {
        "35,228 communes, plain merge": plain,
        "With default settings": {},
    }.items():
        mine = ours("regionsvector", 2, INPUT=communes(1), FIELDS=FIELDS, REGIONS=20, **change)
        note = f"R² {mine['R2']:.4f} against {theirs['R2']:.4f}"
        versus(case, mine, "geopandas, libpysal, scikit-learn", theirs, note)
    for case, change in {
        "352,280 polygons, plain merge": plain,
        "352,280, default settings": {},
    }.items():
        mine = ours("regionsvector", 1, INPUT=communes(10), FIELDS=FIELDS, REGIONS=20, **change)
        versus(case, mine, "", None, f"Cancel waits up to {mine['deaf']:.1f} s")


def geoda():
    heading("Regions against GeoDa: queen, z-scores, no clean-up, no compactness", *COLUMNS)
    sets = {
        "guerry/Guerry.shp": ("Crm_prs Crm_prp Litercy Donatns Infants Suicids", (5, 10)),
        "nat-counties/natregimes.shp": ("HR90 RD90 PS90 UE90 DV90 MA90", (10, 50)),
    }
    for name, (fields, counts) in sets.items():
        for count in counts:
            path = str(DATA / name)
            mine = ours(
                "regionsvector",
                1,
                INPUT=path,
                FIELDS=fields.split(),
                REGIONS=count,
                CONTIGUITY="queen",
                CLEAN=False,
                COMPACTNESS=0,
            )
            theirs = peer("regions.geoda", path, fields.split(), count, repeats=1)
            note = f"R² {mine['R2']:.4f} against {theirs['R2']:.4f} ({theirs['method']})"
            versus(
                f"{name.split('/')[0]}, {count}", mine, "pygeoda, all methods tried", theirs, note
            )


def _checked(name, layer, **options):
    """Our run, with its quality as the peers' libraries measure it on the written layer. Every
    unit counts there, and counts equally."""
    path, fields, size, _ = layer
    sized = {"SIZE_FIELD": size, "WEIGHTING": "equal"} if name == "zonesvector" else {}
    mine = ours(
        name, 2, **{"INPUT": str(DATA / path), "FIELDS": fields.split(), **sized, **options}
    )
    found = peer("regions.quality", mine["OUTPUT"], mine["FIELD"], fields.split(), size, repeats=1)
    if found["pieces"] != found["count"] or found["smallest"] < options.get("MIN_SIZE", 0):
        raise AssertionError(f"{name} broke a limit on {path}: {found}")
    return {**found, "seconds": mine["seconds"], "mb": mine["mb"], "path": mine["OUTPUT"]}


def _absorbed(path):
    with ogr.Open(path) as store:
        fates = [feature["cleanup"] for feature in store.GetLayer(0)]
    return f"{fates.count('island') + fates.count('barrier')} of {len(fates):,} units absorbed"


def _compared(mine, theirs):
    return (
        f"{mine['count']} against {theirs['count']}; "
        f"R² {mine['R2']:.3f} against {theirs['R2']:.3f}; "
        f"compactness {mine['compactness']:.3f} against {theirs['compactness']:.3f}"
    )


def shapes():
    heading("Ten regions with default settings: rook", *COLUMNS)
    guerry = "guerry/Guerry.shp", "Crm_prs Crm_prp Litercy Donatns Infants Suicids", "Pop1831", 0
    layers = {"Guerry": guerry, "Boston": BOSTON, "NY8": NY8, "Counties": COUNTIES}
    for case, layer in layers.items():
        theirs = peer(
            "regions.redcap", str(DATA / layer[0]), layer[1].split(), 10, scratch("peer.gpkg")
        )
        mine = _checked("regionsvector", layer)
        note = f"{_compared(mine, theirs)}; {_absorbed(mine['path'])}"
        versus(case, mine, "pygeoda, REDCAP", theirs, note)


def lakes():
    heading(
        "Lakes: ten regions of a year of NDVI",
        "Units",
        "R²",
        "Removed",
        "July NDVI at Des Moines",
        "Time",
    )
    image = [str(DATA / "north-america-ndvi/ndvi_monthly_conus.tif")]
    grid = str(DATA / "north-america-ndvi/half_degree_grid.gpkg")
    cases = {
        "Half-degree cells": ("regionsvector", {"INPUT": grid, "RASTERS": image}),
        "Pixels": ("regionsraster", {"INPUT": image}),
    }
    for case, (name, given) in cases.items():
        mine = ours(name, 1, **given, OUTPUT_REGIONS=scratch("outlines.gpkg"))
        with ogr.Open(mine["OUTPUT_REGIONS"]) as store:
            layer = store.GetLayer(0)
            layer.SetSpatialFilter(ogr.CreateGeometryFromWkt("POINT (-93.6 41.6)"))
            july = layer.GetNextFeature()["mean_ndvi.7"]
        removed = f"{mine['ISLANDS_REMOVED']} islands, {mine['BARRIERS_REMOVED']} barriers"
        row(case, f"{mine['R2']:.3f}", removed, f"{july:,.0f}", cost(mine))


def zones():
    heading("Zones: rook", *COLUMNS)
    for case, layer in {"Boston": BOSTON, "NY8": NY8, "Counties": COUNTIES}.items():
        path, fields, size, least = layer
        job = str(DATA / path), fields.split(), size, least, scratch("peer.gpkg")
        mine, theirs = (
            _checked("zonesvector", layer, MIN_SIZE=least),
            peer("regions.geoda_max_p", *job),
        )
        versus(f"{case}, most of {least:,}", mine, "pygeoda", theirs, _compared(mine, theirs))
        held = _checked("zonesvector", layer, MIN_SIZE=least, ZONES=theirs["count"])
        versus("Held to its count", held, "pygeoda", theirs, _compared(held, theirs))
        # On the counties spopt gives no answer within minutes.
        if layer is not COUNTIES:
            theirs = peer("regions.spopt_max_p", *job, repeats=1)
            versus(f"{case}, most of {least:,}", mine, "spopt", theirs, _compared(mine, theirs))
    for case, layer, count in (("Boston", BOSTON, 10), ("Counties", COUNTIES, 20)):
        for label, values in (("with fields", {}), ("without", {"FIELDS": None})):
            mine = _checked(
                "zonesvector", layer, GOAL="equal", ZONES=count, SIZE_TOLERANCE=2, **values
            )
            note = f"within {mine['spread']:.1%}; compactness {mine['compactness']:.3f}"
            versus(f"{case}, {count} equal, {label}", mine, "", None, note)


def many_zones():
    heading("Zones of many units", *COLUMNS)
    for copies in (1, 10):
        goals = {
            "most of 30 units": {"MIN_SIZE": 30},
            f"{100 * copies:,} equal": {"GOAL": "equal", "ZONES": 100 * copies},
        }
        for case, goal in goals.items():
            mine = ours("zonesvector", 1, INPUT=communes(copies), FIELDS=FIELDS, **goal)
            note = (
                f"{mine['ZONE_COUNT']:,} zones; compactness {mine['MEAN_COMPACTNESS']:.3f}; "
                f"Cancel waits up to {mine['deaf']:.1f} s"
            )
            versus(f"{35_228 * copies:,} communes, {case}", mine, "", None, note)


def _seam_ratio(path, tile=384):
    """How much commoner region borders are on the internal tiles' edges than elsewhere."""
    labels = gdal.Open(path).ReadAsArray()
    rates = [(part[1:] != part[:-1]).mean(axis=1) for part in (labels, labels.T)]
    # The scene is mirrored, and no border lies on a mirror's axis. Medians ignore those few rows.
    return np.mean([np.median(rate[tile - 1 :: tile]) / np.median(rate) for rate in rates])


def pixels():
    heading("Regions from rasters", *COLUMNS)
    image, result = full_scene(2000), scratch("grass.tif")
    timed = "i.segment group=image output=result threshold=0.05 minsize=20 memory=4000\n"
    theirs = grass(image, "", timed + EXPORT.format(result, "Int32"))
    quality = (
        peer("regions.r_squared", image, result, repeats=1)
        if theirs
        else {"regions": 44_000, "R2": np.nan}
    )
    exact = peer("regions.exact_ward", full_scene(700), 500, repeats=1)
    for label, clean in (("default clean-up", True), ("no clean-up", False)):
        usual = {"SCALING": "none", "CLEAN": clean}
        mine = ours("regionsraster", 2, INPUT=[image], REGIONS=quality["regions"], **usual)
        note = f"R² {mine['R2']:.3f} against {quality['R2']:.3f}"
        versus(
            f"2,000² × 6, {quality['regions']:,} regions, {label}",
            mine,
            "GRASS i.segment",
            theirs,
            note,
        )
        mine = ours("regionsraster", 2, INPUT=[full_scene(700)], REGIONS=500, **usual)
        note = f"R² {mine['R2']:.4f} against {exact['R2']:.4f}"
        versus(f"700² × 6, 500 regions, {label}", mine, "higra, exact Ward", exact, note)
    mine = ours("regionsraster", 1, INPUT=[full_scene(7000)], REGIONS=100_000)
    note = f"borders on tile edges {_seam_ratio(mine['OUTPUT']):.2f} of elsewhere"
    versus("7,000² × 6, 100,000 regions", mine, "", None, note)


def interface_cases(given):
    return {
        "regionsvector": given.values,
        "zonesvector": {**given.values, "MIN_SIZE": 30},
        "regionsraster": {"INPUT": given.image, "MEAN_SIZE": 500},
        "evaluateregions": {**given.values, "REGION_FIELD": "kind"},
    }


PARTS = [polygons, geoda, shapes, lakes, zones, many_zones, pixels]
