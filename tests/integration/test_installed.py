"""The zip, unpacked into a clean profile, in qgis_process and in the real desktop."""

import configparser
import json
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from cases import inputs
from helpers import ROOT, box, landscape, pixels, raster, stripe_sites, vector, with_outputs
from manual import example_files, snippets
from usual import sites

SETTINGS = (ROOT / "scripts" / "offline.ini").read_text()


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """As `make zip` builds it, but from the working tree."""
    if not (ROOT / ".git").exists():
        pytest.skip("the zip is built from a git checkout")
    folder = tmp_path_factory.mktemp("zip")
    environment = {**os.environ, "GIT_INDEX_FILE": str(folder / "index")}

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=ROOT, env=environment, text=True)

    git("add", "--all")
    git(
        "archive",
        "--prefix=landclass/",
        f"--output={folder}/landclass.zip",
        git("write-tree").strip(),
    )
    return zipfile.ZipFile(folder / "landclass.zip")


@pytest.fixture
def environment(archive, tmp_path):
    profile = tmp_path / "profiles" / "default"
    archive.extractall(profile / "python" / "plugins")
    (profile / "QGIS").mkdir()
    (profile / "QGIS" / "QGIS3.ini").write_text(SETTINGS)
    clean = {key: value for key, value in os.environ.items() if key != "QGIS_PLUGINPATH"}
    return {**clean, "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path)}


def test_the_zip_meets_the_repositorys_rules(archive):
    paths = [Path(name) for name in archive.namelist()]
    assert {path.parts[0] for path in paths} == {"landclass"}
    assert not {"tests", "benchmarks", "examples", "scripts"} & {p.parts[1] for p in paths[1:]}
    assert {path.suffix for path in paths} <= {"", ".py", ".txt", ".md", ".svg", ".png", ".model3"}
    metadata = configparser.ConfigParser()
    metadata.read_string(archive.read("landclass/metadata.txt").decode())
    required = "name qgisMinimumVersion description about version author email repository tracker"
    assert all(metadata["general"][key] for key in required.split())
    assert {"landclass/LICENSE", f"landclass/{metadata['general']['icon']}"} <= set(
        archive.namelist()
    )


def test_qgis_process_runs_the_main_path(environment):
    def process(*arguments, **options):
        return subprocess.run(
            ["qgis_process", *arguments], env=environment, text=True, capture_output=True, **options
        )

    def run(name, **changes):
        parameters = json.dumps({"inputs": with_outputs(name, {**inputs(name), **changes})})
        return process("run", f"landclass:{name}", "-", input=parameters)

    def results(name, **changes):
        return json.loads(run(name, **changes).stdout)["results"]

    process("plugins", "enable", "landclass", check=True)
    clusters = results("kmeansraster")
    assert clusters["SSE"] > 0
    classes = results("labelraster", INPUT=clusters["OUTPUT"], RULE="area")
    accuracy = results("accuracyraster", INPUT=classes["OUTPUT"], **sites())
    assert (accuracy["OVERALL"], accuracy["INDEPENDENT"]) == (1, False)
    assert results("regionsvector")["REGION_COUNT"] == 3
    failed = run("kmeansraster", INPUT=[raster([[0]], 0)])
    assert failed.returncode
    assert "has no pixel to work on" in failed.stderr
    assert "Traceback" not in failed.stderr


def in_the_desktop(job, environment, folder):
    """What the job saw. It must raise no error, and unloading must leave nothing behind."""
    if not shutil.which("xvfb-run"):
        pytest.skip("needs xvfb-run")
    support = ROOT / "tests" / "support"
    environment.update(
        QT_QPA_PLATFORM="xcb",
        LANDCLASS_DESKTOP_TEST=str(folder),
        LANDCLASS_DESKTOP_JOB=job,
        LANDCLASS_DESKTOP_SUPPORT=str(support),
    )
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24"]
    desktop = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", str(folder)]
    script = ["--code", str(support / "desktop_script.py")]
    subprocess.run([*screen, *desktop, *script], env=environment, timeout=300)
    seen = json.loads(Path("seen.json").read_text())
    assert seen["errors"] == []
    assert seen["after"] == seen["before"]
    return seen


@pytest.mark.slow
def test_from_a_bare_scene_to_an_accuracy_report_in_the_panel(environment, tmp_path, data):
    seen = in_the_desktop("olinda", {**environment, "LANDCLASS_TEST_DATA": str(data)}, tmp_path)
    assert seen["tolerance"] > 0.6
    assert [column[0] for column in seen["doubts"]] == ["water", "woodland"]
    assert (seen["sites"], seen["on_disk"]) == (["4", "4", "4"], 13)
    assert seen["flicker"]
    assert seen["legend"] == ["water", "woodland", "built-up"]
    assert seen["offered"] == [["cleanraster", True], ["exportclasses", True]]
    assert seen["shown_while_interpreting"] == ["Olinda"]
    overall = re.search(r"[\d.]+(?=%)", seen["figures"])[0]
    assert float(overall) > 80
    assert f"{overall}%" in Path(seen["report"]).read_text("utf-8")
    assert sum(map(int, seen["more"])) > 45
    steps = [name.removeprefix("landclass:") for name in seen["history"]]
    assert steps == ["classifyraster", "samplesites", "accuracyraster"]
    for kind in ("canvas items", "map tools", "shortcuts", "threads"):
        assert seen["loaded"][kind] > seen["before"][kind]


@pytest.mark.slow
def test_closing_the_project_or_the_plugin_under_a_busy_page(environment, tmp_path):
    dates = [f"NDVI 2024-0{month}-01" for month in range(1, 7)]
    raster([*landscape()[0], *landscape(seed=1)[0]], names=dates, path="series.tif")
    shutil.copy(stripe_sites(), "sites.gpkg")
    seen = in_the_desktop("interrupted", environment, tmp_path)
    assert seen["interrupted"] == [[True, True]] * 3
    assert seen["loaded"]["tasks"] == 1
    assert sorted(path.stem for path in tmp_path.glob("series classes*.tif")) == [
        "series classes",
        "series classes confidence",
    ]


def test_the_desktop_loads_runs_and_unloads_it(environment, tmp_path):
    raster(landscape()[0], path="image.tif")
    shutil.copy(vector([box(20 * i, 0, 20, 60) for i in range(3)], size=[1, 2, 9]), "units.gpkg")
    seen = in_the_desktop("toolbox", environment, tmp_path)
    assert "LandClass" in seen["loaded"]["toolbox"]
    assert seen["legend"] == ["3 clusters – image", "Cluster 1", "Cluster 2", "Cluster 3"]
    assert (seen["panel_rows"], seen["editable"]) == (3, True)
    assert seen["panel_keeps"] > 0.9
    assert seen["tree_fields"] == ["size"]


def test_the_manuals_shell_commands(environment):
    example_files()
    for snippet in snippets("sh"):
        subprocess.run(["sh", "-e", "-c", snippet], env=environment, check=True)
    assert pixels("scene-clusters.tif").max() == 20
