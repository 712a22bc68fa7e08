"""Imports run one way, and the plugin needs only what QGIS ships."""

import ast
import re
import sys
from collections import defaultdict

import pytest
from helpers import ROOT

LAYERS = ["core", "geodata", "ui", "processing_provider", "plugin"]
# A subject imports only those before it, and the loose files of its layer, which import no subject.
SUBJECTS = {
    "core": (
        "geometry prepare imagery accuracy classify cluster learn models train regions "
        "zones cleanup deliver change"
    ),
    "geodata": (
        "raster vector output scenes imagery prepare sites accuracy deliver "
        "change tiles train panel_state"
    ),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports(layer):
    outside = {"numpy", "scipy"} | (set() if layer == "core" else {"qgis", "osgeo", "processing"})
    for path in (ROOT / layer).rglob("*.py"):
        tree, depth = ast.parse(path.read_text(encoding="utf-8")), len(path.relative_to(ROOT).parts)
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.level:
                if node.level == depth:
                    assert LAYERS.index(node.module.split(".")[0]) < LAYERS.index(layer), path
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                module = (getattr(node, "module", None) or node.names[0].name).split(".")[0]
                if module in ("distributed", "cloudpickle"):
                    assert node not in tree.body, f"{path} needs Dask to load"
                    continue
                if module == "sklearn":
                    assert path.name == "estimator.py" and node not in tree.body, path
                    continue
                assert module in outside | sys.stdlib_module_names, path
                assert module != "scipy" or node not in tree.body, f"{path} slows QGIS's start"


def imported_modules(path):
    """What a file imports from the plugin, each as the parts of its name."""
    parts = path.relative_to(ROOT).parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = [*parts[: -node.level], *(node.module.split(".") if node.module else ())]
            yield from ([*package, alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", SUBJECTS)
def test_subjects_import_one_way(layer):
    rank = {subject: place for place, subject in enumerate(SUBJECTS[layer].split())}
    assert {path.parent.name for path in (ROOT / layer).glob("*/*.py")} <= set(rank)
    backwards = [
        (path, ".".join(module))
        for path in (ROOT / layer).rglob("*.py")
        for module in imported_modules(path)
        if module[0] == layer and rank.get(module[1], -1) > rank.get(path.parent.name, -1)
    ]
    assert not backwards


def test_the_estimators_import_only_core():
    assert {module[0] for module in imported_modules(ROOT / "estimators.py")} == {"core"}


def test_a_public_class_name_has_one_meaning():
    homes = defaultdict(list)
    layers = (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py"))
    for path in (*layers, *ROOT.glob("*.py")):
        for name in re.findall(r"^class ([A-Z]\w*)", path.read_text(encoding="utf-8"), re.M):
            homes[name].append(str(path.relative_to(ROOT)))
    assert not {name: paths for name, paths in homes.items() if len(paths) > 1}


def test_every_core_module_is_tested_without_qgis():
    """Only those tests run on Windows Python and on the oldest libraries."""
    imported = set()
    for path in (ROOT / "tests" / "core").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                imported |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    paths = (path.relative_to(ROOT) for path in (ROOT / "core").rglob("[!_]*.py"))
    assert not {".".join(("landclass", *path.with_suffix("").parts)) for path in paths} - imported


def test_no_folder_is_crowded():
    folders = {path.parent for top in (*LAYERS, "tests") for path in (ROOT / top).rglob("*.py")}
    sizes = {folder: len(list(folder.glob("[!_]*.py"))) for folder in folders}
    assert not {folder: size for folder, size in sizes.items() if size > 17}


def test_no_test_imports_from_another():
    for path in (ROOT / "tests").rglob("*.py"):
        assert not re.search(r"^\s*(from|import) test_", path.read_text(encoding="utf-8"), re.M), (
            path
        )
