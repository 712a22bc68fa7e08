"""A cloud that no mask marks does not decide a pixel's class."""

import csv

import numpy as np
import pytest
from helpers import fields, named_pixels, pixels, raster, report, run, text_file


@pytest.mark.parametrize("fast", ["no", "yes"])
def test_sinops_evergreen_forest_is_not_soy(data, fast):
    folder = data / "sinop-modis"
    dates = sorted(map(str, folder.glob("*.jp2")))
    sites = {"SITES": str(folder / "points.gpkg"), "CLASS_FIELD": "label"}
    result = run("classifyraster", INPUT=dates, **sites, FAST=fast, OUTPUT_HTML=True)
    evergreen = np.all([pixels(dates[month]) > 7_500 for month in (0, 9, 10, 11)], axis=0)
    assert np.mean(named_pixels(result["OUTPUT"])[evergreen] == "Soy_Corn") < 0.05
    assert "Which dates matter" in report(result) and "2014-07-28" in report(result)


def test_a_saved_model_classifies_parcels_with_a_clouded_date(data):
    with open(data / "matogrosso-samples" / "samples.csv") as file:
        rows = list(csv.DictReader(file))
    names = [f"ndvi_{date:02}" for date in range(1, 24, 2)]

    def table(chosen, clouded=False):
        lines = [",".join([*names, "label"])]
        for row in chosen:
            versions = [{**row, name: "0.05"} for name in names] if clouded else [row]
            lines += [",".join(one[name] for name in (*names, "label")) for one in versions]
        return text_file("\n".join(lines))

    training, tested = ([row for row in rows if (row["fold"] < "3") == side] for side in (0, 1))
    trained = run(
        "classifyvector",
        INPUT=table(training),
        FIELDS=names,
        KNOWN_FIELD="label",
        OUTPUT_MODEL=True,
    )

    def accuracy(layer):
        given = {"FEATURES": layer, "MODEL": trained["OUTPUT_MODEL"], "OUTPUT_FEATURES": True}
        columns = fields(run("applymodel", **given)["OUTPUT_FEATURES"])
        return np.mean(np.equal(columns["class"], columns["label"]))

    assert accuracy(table(tested, clouded=True)) > accuracy(table(tested)) - 0.03


def test_filling_a_series_removes_a_missed_cloud_and_keeps_a_harvest_and_a_flood():
    names = [f"NDVI 2024-06-{day:02}" for day in range(1, 31, 5)]
    pixel_series = [
        [0.8, 0.8, 0.1, 0.7, 0.8, 0.8],
        [0.8, 0.8, 0.2, 0.3, 0.4, 0.5],
        [0.8, 0.8, -0.3, 0.8, 0.8, 0.8],
    ]
    values = np.array(pixel_series, np.float32).T[:, None]
    image = [raster(values, names=names)]
    filled = pixels(run("fillgaps", INPUT=image)["OUTPUT"])
    assert filled[2, 0] == pytest.approx([0.75, 0.2, -0.3])
    assert np.array_equal(np.delete(filled, 2, axis=0), np.delete(values, 2, axis=0))
    assert np.array_equal(pixels(run("fillgaps", INPUT=image, KEEP_SPIKES=True)["OUTPUT"]), values)
