"""The panel's chart of band values."""

import numpy as np

from landclass.ui.panel.charts import LineChart
from landclass.ui.text import short_names


def test_names_lose_what_they_all_share():
    names = [f"LC08_L2SP_224078_20200518_SR_B{number} reflectance" for number in (2, 3, 10)]
    assert short_names(names) == ["B2", "B3", "B10"]
    assert short_names(["red", "red edge", "NDVI"]) == ["red", "red edge", "NDVI"]


def test_an_index_beside_reflectance_gets_an_axis_of_its_own():
    chart, colours = LineChart(""), ["#000000"] * 2
    chart.show_lines(
        ["red", "ndvi", "nir"], np.array([[400, 0.8, 3500], [900, -0.1, 700]]), colours
    )
    assert [(axis[0], round(axis[-1], 9)) for axis in chart.axes] == [(0, 3500), (-0.2, 0.8)]
    chart.show_lines(["red", "nir"], np.array([[400, 3500], [900, 700]]), colours)
    assert len(chart.axes) == 1
