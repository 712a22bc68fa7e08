"""Every algorithm through every interface at three sizes, and how soon each hears Cancel."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import subjects
from measure import algorithm_of, cost, heading, ours, row, scratch, with_outputs
from osgeo import ogr
from scenes import FIELDS, FOLDER, ROOT, classes, scene, series, sites, squares, taizhou

# The side of the image in pixels, of the grid of polygons, and the number of sites.
SIZES = {"small": (300, 20, 40), "usual": (2200, 70, 140), "ten times": (7000, 222, 1400)}
_PROFILE = FOLDER / "profile"
_WITH_PLUGIN = {
    **os.environ,
    "QGIS_PLUGINPATH": str(ROOT / ".cache" / "plugins"),
    "QGIS_CUSTOM_CONFIG_PATH": str(_PROFILE),
}
_SCRIPT = "import json, sys, landclass; landclass.run(sys.argv[1], **json.load(sys.stdin))"


def _cases(size):
    side, across, count = SIZES[size]
    units = {"INPUT": squares(side, across)}
    given = SimpleNamespace(
        side=side,
        image=[scene(side)],
        cover=classes(side, 0.1),
        with_sites={"SITES": sites(side, count, 8), "CLASS_FIELD": "id"},
        units=units,
        values={**units, "FIELDS": FIELDS},
    )
    makers = [one.interface_cases for one in subjects.modules() if hasattr(one, "interface_cases")]
    cases = {name: case for make in makers for name, case in make(given).items()}
    return dict(sorted({**cases, **_further_cases(given)}.items()))


def _further_cases(given):
    """Settings that make an algorithm do other work than its defaults do."""
    side, parcels = given.side, {**given.units, "MAP_FIELD": "kind"}
    districts = {"ZONES": squares(side, 5), "ZONE_FIELD": "kind"}
    sample, plan = scratch(f"sample-{side}.gpkg"), scratch(f"plan-{side}.gpkg")
    for path in (sample, plan):
        Path(path).unlink(missing_ok=True)
    ours("samplesites", 1, INPUT=given.cover, OUTPUT=sample)
    with ogr.Open(sample, update=True) as points:
        points.ExecuteSQL(f'UPDATE "sample-{side}" SET reference = stratum')
    ours("zonesvector", 1, **given.values, MIN_SIZE=30, OUTPUT=plan)
    pair = {"BEFORE": [taizhou(side, 2000)], "AFTER": [taizhou(side, 2003)]}
    cloudy = {"INPUT": [series(side // 3)], "SITES": sites(side // 3, 40, 3), "CLASS_FIELD": "id"}
    answers = {"SITES": sample, "CLASS_FIELD": "reference"}
    return {
        "accuracyraster, by zone": {"INPUT": given.cover, **answers, **districts},
        "changeimages, with sites": {**pair, **given.with_sites},
        "classifyraster, cloudy series": cloudy,
        "exportclasses, of polygons": parcels,
        "mapsheet": {"INPUT": given.cover, "TITLE": "Land cover"},
        "mapsheet, of polygons": {**parcels, "TITLE": "Parcels"},
        "samplesites, by zone": {"INPUT": given.cover, **districts},
        "samplesites, of polygons": parcels,
        "samplesites, systematic": {"INPUT": given.cover, "DESIGN": "systematic"},
        "zonesvector, revised": {"INPUT": plan, "START_FIELD": "zone", "MIN_SIZE": 31},
    }


def _seconds(*command, given=None, **environment):
    start = time.perf_counter()
    options = {"env": {**_WITH_PLUGIN, **environment}, "capture_output": True, "text": True}
    subprocess.run(command, input=json.dumps(given), check=True, timeout=3600, **options)
    return time.perf_counter() - start


def _in_batch_dialog(cases):
    path = Path(scratch("batch.json"))
    jobs = {name: (algorithm_of(name), with_outputs(name, case)) for name, case in cases.items()}
    path.write_text(json.dumps(jobs))
    desktop = "qgis", "--nologo", "--noversioncheck", "--profiles-path", _PROFILE
    script = "--code", ROOT / "benchmarks" / "batch_worker.py"
    _seconds("xvfb-run", "-a", *desktop, *script, QT_QPA_PLATFORM="xcb", LANDCLASS_BATCH=str(path))
    return json.loads(path.read_text())


def _through_interfaces(size):
    """For each algorithm, the seconds with its report, and then through each other interface."""
    report = {"OUTPUT_HTML": scratch("report.html")}
    cases = _cases(size)
    settings = _PROFILE / "profiles" / "default" / "QGIS"
    settings.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "scripts" / "offline.ini", settings / "QGIS3.ini")
    _seconds("qgis_process", "plugins", "enable", "landclass")
    batch, found = _in_batch_dialog(cases), {}
    for name, case in cases.items():
        algorithm = algorithm_of(name)
        command = "qgis_process", "run", f"landclass:{algorithm}", "-"
        found[name] = [
            ours(name, 1, **case, **report)["seconds"],
            ours(name, 1, True, **case)["seconds"],
            batch[name],
            _seconds(sys.executable, "-c", _SCRIPT, algorithm, given=with_outputs(name, case)),
            _seconds(*command, given={"inputs": with_outputs(name, case)}),
        ]
    return found


def everything():
    interfaces = "With report", "Model", "Batch", "`landclass.run`", "`qgis_process`"
    sizes = [size.capitalize() for size in SIZES]
    heading("Every algorithm and interface", "Algorithm", *sizes, "Cancel", *interfaces)
    plain = [{name: ours(name, 1, **case) for name, case in _cases(size).items()} for size in SIZES]
    for name, seconds in _through_interfaces("usual").items():
        small, usual, large = runs = [of_size[name] for of_size in plain]
        row(
            f"`{name}`",
            *(f"{one['seconds']:.2f}" for one in (small, usual)),
            cost(large),
            f"{max(one['deaf'] for one in runs):.1f}",
            *(f"{one:.2f}" for one in seconds),
        )
