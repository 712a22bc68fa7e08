"""The package, installed by pip outside the checkout, and run with nothing set up."""

import configparser
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import COVERS, ROOT, landscape, named_pixels, raster, stripe_sites

pytestmark = pytest.mark.slow

OFFLINE = ["--quiet", "--no-index", "--no-build-isolation", "--no-cache-dir"]
LAYERS = {"core", "geodata", "ui", "processing_provider", "plugin"}
SCRIPT = """
import landclass
landclass.run(
    "classifyraster", INPUT=["scene.tif"], SITES="sites.gpkg", CLASS_FIELD="cover", OUTPUT="map.tif"
)
landclass.run(
    "Unsupervised land-cover map", IMAGE=["scene.tif"], SITES="sites.gpkg", CLASS_FIELD="cover",
    land_cover="by-model.tif", class_accuracy="accuracy.csv",
)
print(landclass.__file__)
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, under another name than the package's."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("source")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "-q"], ["add", "--all"], ["commit", "-qm", "All"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "pip", "wheel", *OFFLINE, "--no-deps", "--wheel-dir", folder]
    subprocess.run([*build, repository], check=True)
    (built,) = folder.iterdir()
    return built


def test_the_wheel_has_the_plugins_version_and_files(wheel):
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    assert wheel.name == f"landclass-{metadata['general']['version']}-py3-none-any.whl"
    inside = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.*")]
    wanted = {path.relative_to(ROOT).as_posix() for path in inside if path.suffix != ".pyc"}
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert names == {
        f"landclass/{name}"
        for name in (*wanted, "__init__.py", "estimators.py", "metadata.txt", "icon.svg")
    }


def test_the_estimators_run_from_the_wheel_with_only_numpy_and_scipy(wheel):
    install = [sys.executable, "-m", "pip", "install", *OFFLINE, "--no-deps", "--target", "site"]
    subprocess.run([*install, wheel], check=True)
    manual = (ROOT / "docs" / "estimators.md").read_text("utf-8")
    script = "import sys; sys.modules.update(qgis=None, osgeo=None, PyQt5=None, sklearn=None)\n"
    script += "".join(re.findall("```python\n(.*?)```", manual, re.S))
    printed = subprocess.check_output([sys.executable, "-c", script], cwd="site", text=True)
    assert printed.splitlines() == re.findall(r"^print.*  # (.*)", script, re.M)


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_installed_package_classifies_a_scene(source, wheel, repository, tmp_path):
    # As in a notebook's kernel on a server: nothing is activated, and there is no display.
    bare = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "PROJ_NETWORK": "OFF"}
    create = [sys.executable, "-m", "venv", "--system-site-packages", "--without-pip"]
    subprocess.run([*create, "--copies" if source == "wheel" else "--symlinks", "venv"], check=True)
    python = tmp_path / "venv" / "bin" / "python"
    target = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    subprocess.run([python, "-m", "pip", "install", *OFFLINE, target], env=bare, check=True)
    image, truth = landscape()
    raster(image, path="scene.tif")
    stripe_sites(path="sites.gpkg")
    loaded = subprocess.check_output([python, "-c", SCRIPT], env=bare, text=True)
    assert tmp_path / "venv" in Path(loaded.strip()).parents
    assert list(
        tmp_path.glob(".local/share/QGIS/QGIS?/profiles/default/landclass/training-sites/*")
    )
    for name in ("map.tif", "by-model.tif"):
        assert named_pixels(name).tolist() == [[COVERS[at] for at in row] for row in truth]
