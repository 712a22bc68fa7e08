"""Timing LandClass and its peers, each in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import time

from scenes import FOLDER, ROOT

COLUMNS = "Case", "LandClass", "Peer", "Its cost", "Lead", "Quality"
EXPORT = "r.out.gdal -c --overwrite input=result output='{}' type={}"
_VECTOR_OUTPUTS = (
    "vector",
    "sites",
    "sweepclusters",
    "evaluateregions",
    "accuracyraster",
    "exportclasses",
)
_OTHER_ENDINGS = {"maptiles": ".vrt", "mapsheet": ".pdf"}


def scratch(name):
    (FOLDER / "out").mkdir(parents=True, exist_ok=True)
    return str(FOLDER / "out" / name)


def _last_json(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def algorithm_of(case):
    """A case is named by its algorithm, and after a comma by what sets it apart."""
    return case.partition(",")[0]


def with_outputs(case, parameters):
    name = algorithm_of(case)
    ending = ".gpkg" if name.endswith(_VECTOR_OUTPUTS) else _OTHER_ENDINGS.get(name, ".tif")
    keys = ("OUTPUT_TRAIN", "OUTPUT_TEST") if name == "splitsites" else ("OUTPUT",)
    outputs = {key: scratch(f"{name}-{key.lower()}{ending}") for key in keys}
    for path in outputs.values():
        if os.path.exists(path):
            os.remove(path)
        shutil.rmtree(f"{os.path.splitext(path)[0]}_tiles", ignore_errors=True)
    return {**outputs, **parameters}


def ours(name, repeats=3, in_model=False, **parameters):
    """The best time of some runs of processing.run, and the first's peak memory above idle QGIS."""
    job = [f"landclass:{algorithm_of(name)}", with_outputs(name, parameters), repeats, in_model]
    return _last_json([sys.executable, str(ROOT / "benchmarks" / "worker.py"), json.dumps(job)])


def _outside():
    """The environment without QGIS's own libraries and data."""
    mine = ("PYTHON", "GDAL", "PROJ", "QGIS", "QT_", "CONDA", "GEOTIFF", "CPL_")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(mine)}
    return {**environment, "PATH": os.environ["PATH"].split(os.pathsep, 1)[1]}


def peer(name, *arguments, repeats=2):
    run_in = [str(ROOT / "scripts" / "in-env"), str(ROOT / "benchmarks" / "peers.yml"), "python"]
    job = json.dumps([name, arguments, repeats])
    return _last_json([*run_in, str(ROOT / "benchmarks" / "peer_worker.py"), job], env=_outside())


def program(*command, repeats=2, inside=False):
    """The best time of a command, or None if it is not installed."""
    if not shutil.which(command[0]):
        return None
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=None if inside else _outside())
        times.append(time.perf_counter() - start)
    return {"seconds": min(times)}


def grass(image, setup, timed):
    """The time of some GRASS commands, on an image imported beforehand as the group `image`."""
    stamp = scratch("grass-time")
    script = f"""set -e
        r.in.gdal -o input='{image}' output=image
        g.region raster=image.1
        i.group group=image subgroup=image input=$(g.list raster pattern='image.*' separator=comma)
        {setup}
        start=$(date +%s%N)
        {timed}
        echo $(($(date +%s%N) - start)) > '{stamp}'"""
    if not program("grass", "--tmp-location", image, "--exec", "bash", "-c", script, repeats=1):
        return None
    with open(stamp) as nanoseconds:
        return {"seconds": int(nanoseconds.read()) / 1e9}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def cost(found):
    if found is None:
        return "not installed"
    return f"{found['seconds']:.2f} s" + (f", {found['mb']:,.0f} MB" if "mb" in found else "")


def versus(case, mine, name, theirs, note=""):
    lead = f"{theirs['seconds'] / mine['seconds']:.1f}×" if theirs else ""
    row(case, cost(mine), name, cost(theirs) if name else "", lead, note)
