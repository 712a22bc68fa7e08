from pathlib import Path

import numpy as np
import pytest
from helpers import raster
from osgeo import gdal

from landclass.geodata.vrt_files import (
    computes_values,
    files_behind,
    unchanged_sources,
    vrt_sources,
)
from landclass.geodata.xml_tree import parse_xml


@pytest.fixture
def image():
    return raster(np.ones((2, 3, 4), np.uint8), 0, path="a & <b>.tif")


def translated(source, name, options=""):
    gdal.Translate(str(Path(name).absolute()), source, options=options).Close()
    return gdal.Open(str(Path(name).absolute()))


def test_sources_have_their_band_path_and_window(image):
    assert vrt_sources(translated(image, "part.vrt", "-b 2 -srcwin 1 0 3 2")) == [
        (1, image, (1, 0, 3, 2, 0, 0, 3, 2), 2, True)
    ]
    assert vrt_sources(gdal.Open(image)) == []


@pytest.mark.parametrize("change", ["-scale 0 1 0 2", "-b 2 -b 1", "-ot Int16", "-outsize 2 2"])
def test_a_vrt_that_changes_anything_does_not_stand_for_its_file(image, change):
    assert unchanged_sources(translated(image, "changed.vrt", change)) == []


def test_a_scale_computes_values_and_a_choice_of_bands_does_not(image):
    assert computes_values(translated(image, "scaled.vrt", "-scale 0 1 0 2"))
    assert not computes_values(translated(image, "chosen.vrt", "-b 2"))


def test_words_in_metadata_change_nothing(image):
    assert unchanged_sources(translated(image, "same.vrt", "-mo note=subClass")) == [image]


def test_files_are_found_behind_nested_and_warped_vrts(image):
    inner = translated(image, "inner.vrt").GetDescription()
    gdal.Warp(warped := str(Path("warped.vrt").absolute()), inner, dstSRS="EPSG:4326").Close()
    gdal.BuildVRT("outer.vrt", [warped]).Close()
    assert {image, inner, warped} <= set(files_behind(gdal.Open("outer.vrt")))


@pytest.mark.parametrize("start", ["", '<?xml version="1.0"?>\n', "<!-- <c/> -->"])
def test_xml_survives_a_round_trip(start):
    root = parse_xml(f'{start}<a k="&quot;" e=""><b>1 &lt; 2</b><b/></a>')
    assert (root.attributes, root.findtext("b")) == ({"k": '"', "e": ""}, "1 < 2")
    assert parse_xml(root.xml()) == root
