"""Imports run one way, and the plugin needs only what QGIS ships."""

import ast
import sys

import pytest
from helpers import ROOT

LAYERS = ["core", "geodata", "ui", "processing_provider", "plugin"]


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
                assert module in outside | sys.stdlib_module_names, path
                assert module != "scipy" or node not in tree.body, f"{path} slows QGIS's start"
