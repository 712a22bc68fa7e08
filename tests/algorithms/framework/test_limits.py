"""Input past a limit is refused before any real work, and in little memory."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, cells, landscape, point, raster, stripe_sites, text_file, vector

# Each of these runs would need gigabytes, or a pass over a trillion pixels, if it were let start.
SCRIPT = """
import json, os, resource, sys
import helpers, landclass
landclass.start()
helpers.run("kmeansraster", INPUT=[helpers.raster([[1, 2]])])
with open("/proc/self/statm") as sizes:
    used = int(sizes.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000,) * 2)
messages = [helpers.refusal(name, **given) for name, given in json.load(sys.stdin)]
print(json.dumps(messages), flush=True)
os._exit(0)
"""


def vast(bands):
    """A million pixels a side, all of them 0 and so like a border."""
    inside = '<VRTRasterBand dataType="Byte"/>' * bands
    size = 'rasterXSize="1000000" rasterYSize="1000000"'
    return [text_file(f"<VRTDataset {size}>{inside}</VRTDataset>", ".vrt")]


def sparse_file(ending, size):
    os.truncate(path := text_file("", ending), size)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_each_limit_is_refused_under_a_memory_cap():
    image, sites = [raster(landscape()[0])], {"SITES": stripe_sites(), "CLASS_FIELD": "cover"}
    names = [f"class {number}" for number in range(501)]
    many = {"SITES": vector([point(1, 1)] * 501, cover=names), "CLASS_FIELD": "cover"}
    fifty = {"SITES": vector([point(1, 1)] * 51, cover=names[:51]), "CLASS_FIELD": "cover"}
    ids = cells(k=np.arange(2025).reshape(45, 45))
    ids = {
        "INPUT": ids,
        "FIELDS": ["k"],
        "CLUSTER_FIELD": "k",
        "REGION_FIELD": "k",
        "MAP_FIELD": "k",
    }
    pairs = {"INPUT": vector([point(1, 1)] * 999, k=np.arange(999) % 500), "REGION_FIELD": "k"}
    cases = [
        ("kmeansraster", {"INPUT": vast(1001)}, "limit is 1,000."),
        ("kmeansraster", {"INPUT": vast(3), "CLUSTERS": 2001}, "CLUSTERS"),
        ("kmeansraster", {"INPUT": vast(3), "SAMPLE_SIZE": 10**9}, "limit is 200,000,000."),
        ("kmeansraster", {"INPUT": vast(3), "BANDS": "1-2000000000"}, "limit is 1,000."),
        ("sweepclusters", {"INPUT": vast(3), "CLUSTER_COUNTS": "2-2000000000"}, "limit is 400."),
        ("sweepclusters", {"INPUT": vast(3), "CLUSTER_COUNTS": "2-200"}, "limit is 400."),
        ("sweepclusters", {"INPUT": vast(3), "SAMPLE_SIZES": "900000000"}, "limit is 200,000,000."),
        ("sweepclusters", {"INPUT": vast(3), **many}, "limit is 500."),
        ("bayesfusion", {"INPUT": vast(3), **many}, "limit is 500."),
        ("bayesfusion", {"INPUT": vast(1000), **fifty}, "limit is 50,000,000."),
        ("bayesfusion", {"INPUT": vast(400), "OUTPUT_MODEL": True, **fifty}, "limit is 8,000,000."),
        ("regionsraster", {"INPUT": vast(3)}, "limit is 250,000,000."),
        (
            "applymodel",
            {"INPUT": image, "MODEL": sparse_file(".json", 10**10)},
            "limit is 100,000,000.",
        ),
        ("labelvector", {**ids, **sites}, "limit is 2,000."),
        ("evaluateregions", ids, "limit is 500."),
        ("evaluateregions", {**pairs, "RASTERS": [raster(np.ones((200, 9, 9)))]}, "is 20,000,000."),
        ("accuracyvector", {**ids, **sites}, "limit is 500."),
    ]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        input=json.dumps([case[:2] for case in cases]),
        env={
            **os.environ,
            "PYTHONPATH": os.pathsep.join([str(ROOT / "tests" / "support"), *sys.path]),
        },
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert not done.returncode, done.stderr
    for (*_, expected), message in zip(cases, json.loads(done.stdout.splitlines()[-1])):
        assert expected in message
