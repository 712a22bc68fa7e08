"""Several programs that write to one GeoPackage."""

import subprocess
import sys
from pathlib import Path

import pytest
from helpers import Log, box, fields, landscape, pixels, raster, refusal, run, vector

from landclass.geodata.database_contents import table_names
from landclass.geodata.output import databases

ANOTHER_RUN = """
from pathlib import Path
from landclass.core.monitor import SILENT
from landclass.geodata.output.locks import one_at_a_time
with one_at_a_time([Path("all.gpkg")], SILENT):
    input("holding\\n")
"""
ANOTHER_PROGRAM = """
import sqlite3
database = sqlite3.connect("all.gpkg", isolation_level=None)
database.execute("BEGIN IMMEDIATE")
input("holding\\n")
"""


@pytest.fixture
def held(request):
    vector([box(0, 0)], path="all.gpkg", n=[5])
    command, pipe = [sys.executable, "-c", request.param], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as process:
        assert process.stdout.readline() == b"holding\n"
        yield process
        process.kill()


def clustering(layer="map"):
    return {
        "INPUT": [raster(landscape()[0])],
        "CLUSTERS": 3,
        "OUTPUT": f"all.gpkg|layername={layer}",
    }


@pytest.mark.parametrize(
    "held", [ANOTHER_RUN, ANOTHER_PROGRAM], indirect=True, ids=["run", "program"]
)
def test_a_run_waits_its_turn_even_if_the_other_is_killed(held):
    class Releasing(Log):
        def pushInfo(self, text):
            super().pushInfo(text)
            if text.startswith("Waiting"):
                held.kill()
                held.wait()

    results = run("kmeansraster", Releasing(), **clustering())
    assert "Waiting for another" in results["log"]
    assert pixels(results["OUTPUT"]).max() == 3
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("held", [ANOTHER_PROGRAM], indirect=True, ids=["program"])
def test_a_lock_that_stays_is_named_as_the_cause(held, monkeypatch):
    monkeypatch.setattr(databases, "_MAX_LOCK_ATTEMPTS", 1)
    assert "keeps it locked" in refusal("kmeansraster", **clustering())


def test_quotes_in_a_layers_name_stay_text():
    name, package = "a\"b'c", vector([box(0, 0), box(1, 0)], path="all.gpkg", n=[5, 9])
    assert "has a double quote" in refusal("kmeansraster", **clustering(name))
    assert pixels(run("kmeansraster", **clustering("b'c"))["OUTPUT"]).max() == 3
    given = {"INPUT": f"{package}|layername=layer", "FIELDS": ["n"], "CLUSTERS": 2}
    for _ in range(2):
        results = run("kmeansvector", OUTPUT=f"{package}|layername={name}", **given)
        assert sorted(fields(results["OUTPUT"])["cluster"]) == [1, 2]
    assert sorted(table_names(Path(package))) == [name, "b'c", "layer", "layer_styles"]
