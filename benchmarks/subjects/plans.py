"""Zones in practice: rates, several limits, cut edges, revised plans, centres and stability."""

import shutil
from pathlib import Path

import numpy as np
from measure import cost, heading, ours, row, scratch
from osgeo import gdal, ogr
from scenes import DATA

NY8 = str(DATA / "ny8-tracts/NY8_utm18.gpkg")
COUNTIES = str(DATA / "nat-counties/natregimes.shp")
# The number of districts, and the fewest cut edges at ±0.5% that Validi and Buchanan proved.
STATES = {
    "AL_county": (7, 55),
    "IA_county": (4, 33),
    "MS_county": (4, 34),
    "OK_county": (5, 40),
    "NE_tract": (3, 44),
}


def _columns(path, *names):
    with ogr.Open(path) as store:
        return np.array(
            [[feature[name] for name in names] for feature in store.GetLayer(0)], float
        ).T


def cut_edges():
    heading("Cut edges at ±0.5%", "State", "Districts", "Proven fewest", "LandClass", "Time")
    for state, (count, fewest) in STATES.items():
        equal = {"SIZE_FIELD": "pop", "GOAL": "equal", "ZONES": count, "SIZE_TOLERANCE": 0.5}
        mine = ours(
            "zonesvector",
            1,
            INPUT=str(DATA / f"us-districting/{state}.gpkg"),
            **equal,
            COMPACTNESS_BY="cut_edges",
        )
        row(state, count, fewest, mine["CUT_EDGES"], cost(mine))


def rates_and_limits():
    heading("Rates, several limits and stability", "Case", "Result", "Time")
    spain = {
        "INPUT": str(DATA / "spain-municipalities/municipalities.gpkg"),
        "FIELDS": ["SMR"],
        "SIZE_FIELD": "exp",
        "MIN_SIZE": 50,
    }
    for weighting in ("size", "equal"):
        mine = ours(
            "zonesvector",
            1,
            **spain,
            WEIGHTING=weighting,
            RATE_COUNT="obs",
            RATE_BASE="exp",
            OUTPUT_ZONES=scratch("outlines.gpkg"),
        )
        mean, rate = _columns(mine["OUTPUT_ZONES"], "mean_SMR", "rate")
        off = np.count_nonzero(np.abs(mean / rate - 1) > 0.2)
        row(f"Spain, weighting {weighting}", f"{off} of {len(rate)} means over 20% off", cost(mine))
    mine = ours(
        "zonesvector", 1, INPUT=NY8, SIZE_FIELD="POP8", MIN_SIZE=20_000, LIMITS=["Cases", 10, ""]
    )
    row("NY8, 20,000 people and 10 cases", f"{mine['ZONE_COUNT']} zones", cost(mine))
    fields = ["PEXPOSURE", "PCTAGE65P", "PCTOWNHOME"]
    mine = ours("regionsvector", 1, INPUT=NY8, FIELDS=fields, SIZE_FIELD="POP8", RERUNS=10)
    row("NY8, ten regions, ten reruns", f"{mine['STABILITY']:.0%} of the people stay", cost(mine))


def _with_noise(path, field, noise):
    """A copy of a layer, with each size changed at random by about that share."""
    copy, rng = scratch("revised.gpkg"), np.random.default_rng(0)
    with ogr.Open(shutil.copy(path, copy), 1) as store:
        layer = store.GetLayer(0)
        layer.StartTransaction()
        for feature in list(layer):
            feature[field] = round(feature[field] * (1 + noise * rng.normal()))
            layer.SetFeature(feature)
        layer.CommitTransaction()
    return copy


def _revised(case, change, old, path, **settings):
    mine = ours("zonesvector", 1, INPUT=path, START_FIELD="zone", **settings)
    shares = (f"{mine[name]:.2%}" for name in ("MOVED_SHARE", "MOVED_BOUND"))
    row(case, change, f"{mine['ZONE_COUNT']} of {old['ZONE_COUNT']}", *shares, cost(mine))


def revision():
    heading("Mending a plan", "Plan", "Change", "Zones", "Moved", "Bound", "Time")
    plans = {
        "NY8, most of 20,000": (NY8, "POP8", {"MIN_SIZE": 20_000}),
        "Counties, 20 equal to 1%": (
            COUNTIES,
            "PO90",
            {"GOAL": "equal", "ZONES": 20, "SIZE_TOLERANCE": 1},
        ),
        "Counties, most of 500,000": (COUNTIES, "PO90", {"MIN_SIZE": 500_000}),
    }
    for case, (path, size, goal) in plans.items():
        plan = scratch("plan.gpkg")
        Path(plan).unlink(missing_ok=True)
        old = ours("zonesvector", 1, INPUT=path, SIZE_FIELD=size, OUTPUT=plan, **goal)
        for noise in (0.01, 0.05):
            changed = _with_noise(plan, size, noise)
            _revised(case, f"Noise of {noise:.0%}", old, changed, SIZE_FIELD=size, **goal)
        if "MIN_SIZE" in goal:
            raised = 1.04 * goal["MIN_SIZE"]
            _revised(case, "A minimum 4% higher", old, plan, SIZE_FIELD=size, MIN_SIZE=raised)


def territories():
    heading(
        "Territories round the largest county of each large state",
        "Case",
        "Sizes",
        "Compactness",
        "Time",
    )
    for count, label, limit in (
        (15, "equal to 5%", {"GOAL": "equal"}),
        (30, "at most 12 million", {"MAX_SIZE": 12e6}),
    ):
        centres = scratch(f"centres-{count}.gpkg")
        query = (
            "SELECT ST_PointOnSurface(geometry), MAX(PO90) FROM natregimes "
            "GROUP BY STATE_NAME ORDER BY SUM(PO90) DESC LIMIT "
        )
        gdal.VectorTranslate(
            centres,
            COUNTIES,
            SQLStatement=query + str(count),
            SQLDialect="sqlite",
            geometryType="POINT",
        ).Close()
        mine = ours("zonesvector", 1, INPUT=COUNTIES, SIZE_FIELD="PO90", CENTRES=centres, **limit)
        sizes = f"{mine['SMALLEST']:,.0f} to {mine['LARGEST']:,.0f}"
        row(f"{count} centres, {label}", sizes, f"{mine['MEAN_COMPACTNESS']:.3f}", cost(mine))


PARTS = [cut_edges, rates_and_limits, revision, territories]
