"""From two images, or two faulty maps, to the adjusted area of loss."""

import numpy as np
import pytest
from helpers import COVERS, fields, landscape, pixels, raster, report, stripe_sites
from qgis.core import QgsProject
from simulated.change import assessed
from toolbox import legend_rows, load

OUTPUTS = ["change", "transitions", "earlier_map", "later_map", "sample_points"]


@pytest.fixture(autouse=True)
def empty_project():
    yield
    QgsProject.instance().clear()


def change_model(before, after, sites, field, **options):
    given = {"IMAGE_BEFORE": [before], "IMAGE_AFTER": [after], "change_report": "report.html"}
    given.update(SITES_BEFORE=sites, FIELD_BEFORE=field)
    results, layers = load("Change between two images", OUTPUTS, **given, **options)
    return report({"OUTPUT_HTML": results["change_report"]}), layers


def test_the_bounds_hold_the_true_loss_where_the_mapped_loss_is_far_off():
    found = assessed("With a buffer", landscapes=2, samples=8)
    assert found.covered >= 14 / 16
    assert found.adjusted == pytest.approx(1, abs=0.1)
    assert found.mapped > 1.3
    assert found.width < 1


def test_the_model_finds_a_clearing_in_another_season():
    before, after = landscape(seed=0)[0], landscape(seed=1)[0]
    after[:, 40:50, :10] = after[:, 40:50, 25:35]
    later = {"SITES_AFTER": stripe_sites(), "FIELD_AFTER": "cover"}
    text, layers = change_model(
        raster(before), raster(after // 2), stripe_sites(), "cover", **later
    )
    table = fields(layers["Transitions"])
    assert (table["name"][-1], table["pixels"][-1]) == ("forest → urban", pytest.approx(100, 0.05))
    assert list(legend_rows(layers["Change"])) == table["name"]
    assert list(legend_rows(layers["Later map"])) == list(COVERS)
    assert "near change" in fields(layers["Sample points"])["stratum"]
    assert "decided together" in text


def test_chiapas_from_two_images_to_the_report(data):
    before, after = map(str, sorted((data / "chiapas-landsat7").glob("LE7*_stack.tif")))
    sites = str(data / "chiapas-landsat7" / "training_data.shp")
    options = {"BANDS": "1-7", "CLOUDS_AFTER": [after], "CLOUD_BAND": 8, "CLASSES": "forest"}
    options.update(MIN_PATCH=0.5, TARGET_CLASS="forest loss")
    text, layers = change_model(before, after, sites, "class", **options)
    cloud = np.isin(pixels(after)[7], (2, 4))
    assert np.array_equal(pixels(layers["Change"].source()) == 0, cloud)
    assert f"<b>{cloud.sum() * 0.09 / 0.9996**2:,.0f}</b>ha of cloud" in text
    table = fields(layers["Transitions"])
    hectares = dict(zip(table["name"], table["area_ha"]))
    assert 0 < hectares["forest gain"] + hectares["forest loss"] < 0.03 * sum(hectares.values())
    assert {"forest loss", "near change"} <= set(fields(layers["Sample points"])["stratum"])
