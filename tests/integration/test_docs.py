"""The manual's snippets run, and the names and links in it exist."""

import re

import pytest
from helpers import ROOT, pixels
from manual import example_files, snippets
from qgis.core import QgsApplication

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_python_snippets(capsys):
    example_files()
    for snippet in snippets("python"):
        exec(snippet, {})
    assert capsys.readouterr().out.startswith("1.0 ")
    assert (pixels("map.vrt") == pixels("classes.tif")).all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_names_and_commands_exist(page):
    text = page.read_text("utf-8")
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ]
    algorithms = QgsApplication.processingRegistry().providerById("landclass").algorithms()
    names = {
        item.name()
        for one in algorithms
        for item in (*one.parameterDefinitions(), *one.outputDefinitions())
    }
    others = {
        "ALGORITHMS",
        "ARGS",
        "KINDS",
        "LANDCLASS",
        "LANDCLASS_AS_WINDOWS",
        "LANDCLASS_ENVS",
        "LANDCLASS_MAPPING_UNIT",
        "LANDCLASS_RECIPE",
        "LANDCLASS_TEST_DATA",
        "QGIS_CUSTOM_CONFIG_PATH",
        "SOURCE",
    }
    assert set(re.findall(r"`([A-Z][A-Z_0-9]+)[`=]", text)) <= names | others
    if page.name.startswith("tutorial"):
        assert set(re.findall(r"\*\*(\w[^*]+)\*\*", text)) <= {
            one.displayName() for one in algorithms
        }
    for target in re.findall(r"(?:`|^)make (\w+)", text, re.M):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
