import base64
import re

import numpy as np
from helpers import cells, raster, report, run
from qgis.PyQt.QtGui import QImage


def picture(page):
    return QImage.fromData(base64.b64decode(re.search('base64,([^"]+)', page)[1]))


def test_a_map_is_as_wide_as_the_page_and_in_the_legends_colours():
    image = raster(np.tile(np.repeat([0, 1, 9], 500), (40, 1)), nodata=0)
    drawn = picture(report(run("kmeansraster", INPUT=[image], CLUSTERS=2, OUTPUT_HTML=True)))
    assert drawn.width() == 760 and drawn.pixelColor(100, 5).alpha() == 0
    assert [drawn.pixelColor(x, 5).name() for x in (400, 700)] == ["#0072b2", "#e69f00"]


def test_regions_are_numbered_where_they_lie():
    layer = cells(v=[[9, 9, 0, 0]])
    page = report(run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=2, OUTPUT_HTML=True))
    left = {n: float(x) for x, n in re.findall(r'<b style="left:([\d.]+)%[^>]*>(\d)', page)}
    assert 0 < left["2"] < 50 < left["1"] < 100


def test_grey_features_are_in_the_legend():
    layer = cells(v=[[9, 0, np.nan]])
    assert "No result" in report(run("kmeansvector", INPUT=layer, FIELDS=["v"], OUTPUT_HTML=True))
