"""Change straight from images, where what changed is known."""

import numpy as np
import pytest
from helpers import (
    NORTH,
    WEST,
    box,
    fields,
    landscape,
    legend_of,
    named_pixels,
    nodata_of,
    pixels,
    raster,
    refusal,
    report,
    run,
    stripe_sites,
    vector,
)
from scipy import ndimage

from landclass.geodata.raster import stack

TEXTURE = ndimage.gaussian_filter(np.random.default_rng(9).normal(0, 14, (3, 60, 60)), (0, 1, 1))
FOREST, URBAN, WATER = np.array([[50, 80, 40], [90, 130, 70], [140, 170, 110]])[:, :, None]


def scene(seed, *changes):
    """The striped landscape on one date. Each change is a mask and the colour that it gets."""
    image = landscape(noise=1, seed=seed)[0] + TEXTURE
    for mask, colour in changes:
        image[:, mask] = colour + TEXTURE[::-1, mask]
    return image.astype(np.float32)


def area(column, row, width, height):
    mask = np.zeros((60, 60), bool)
    mask[row : row + height, column : column + width] = True
    return mask


CLEARING, SPECK = area(3, 40, 8, 6), area(12, 52, 1, 2)


def with_sites():
    return {"SITES": stripe_sites(), "CLASS_FIELD": "cover", "METHOD": "gaussian"}


def between(before, after, **options):
    return run("changeimages", BEFORE=[raster(before)], AFTER=[raster(after)], **options)


def test_without_sites_under_another_gain_and_a_shift(monkeypatch):
    later = 3 * scene(1, (CLEARING | SPECK, WATER)) + 500
    later = np.pad(later, [(0, 0), (1, 0), (0, 0)], "edge")[:, :-1]
    outputs = {"OUTPUT_CONFIDENCE": True, "OUTPUT_HTML": True, "OUTPUT_STRATA": True}
    whole = between(scene(0), later, **outputs)
    assert np.array_equal(pixels(whole["OUTPUT"])[:-1], 1 + (CLEARING | SPECK)[:-1])
    assert not pixels(whole["OUTPUT"])[-1].any()
    assert legend_of(whole["OUTPUT"]) == {1: "unchanged", 2: "changed"}
    assert pixels(whole["OUTPUT_CONFIDENCE"])[:-1].min() >= 0.5
    assert named_pixels(whole["OUTPUT_STRATA"])[38:41, 5].tolist() == [
        *["near change"] * 2,
        "changed",
    ]
    assert "moved by +0 columns and -1 rows" in report(whole)
    truth = raster(1 + (CLEARING | SPECK).astype(np.uint8))
    assert run("accuracyraster", INPUT=whole["OUTPUT"], REFERENCE=truth)["OVERALL"] == 1

    monkeypatch.setattr(stack, "BLOCK_PIXELS", 100)
    in_blocks = between(scene(0), later, **outputs)
    assert np.array_equal(*(pixels(result["OUTPUT_CONFIDENCE"]) for result in (whole, in_blocks)))


def test_identical_images_have_no_change_however_poor_the_classifier():
    noisy = landscape(noise=40)[0]
    results = between(noisy, noisy, **with_sites(), OUTPUT_BEFORE=True, OUTPUT_AFTER=True)
    assert results["CHANGED_HA"] == 0 and results["CV_OVERALL"] < 0.9
    assert np.array_equal(pixels(results["OUTPUT_BEFORE"]), pixels(results["OUTPUT_AFTER"]))


def test_a_site_that_was_cleared_does_not_train_the_later_date():
    cleared = area(0, 0, 15, 18) | SPECK
    outputs = dict.fromkeys(("OUTPUT_AFTER", "OUTPUT_CONFIDENCE", "OUTPUT_HTML"), True)
    results = between(scene(0), scene(1, (cleared, URBAN)), **with_sites(), **outputs, MIN_PATCH=3)
    assert np.array_equal(named_pixels(results["OUTPUT"]) == "forest → urban", cleared & ~SPECK)
    assert set(named_pixels(results["OUTPUT_AFTER"])[SPECK]) == {"forest"}
    assert pixels(results["OUTPUT_CONFIDENCE"])[SPECK].max() < 0.5
    assert "<td>175</td>" in report(results)


def test_later_sites_add_a_class_and_a_cloud_costs_only_its_own_date():
    cloud = area(40, 30, 10, 10)
    burn = vector([box(4, 41, 3, 3), box(8, 41, 2, 4)], kind=["burn", "burn"])
    results = between(
        scene(0),
        scene(1, (CLEARING | SPECK, np.array([[120], [40], [130]])), (cloud, 250)),
        **with_sites(),
        SITES_AFTER=burn,
        FIELD_AFTER="kind",
        EXCLUDE_BAND=1,
        EXCLUDE_AFTER=[raster(cloud.astype(np.uint8), names=["cloud"])],
        OUTPUT_BEFORE=True,
    )
    assert np.array_equal(named_pixels(results["OUTPUT"]) == "forest → burn", CLEARING | SPECK)
    assert np.array_equal(pixels(results["OUTPUT"]) == nodata_of(results["OUTPUT"]), cloud)
    assert set(named_pixels(results["OUTPUT_BEFORE"]).ravel()) == {"forest", "urban", "water"}


def test_another_sensor_on_a_coarser_grid():
    later = scene(1, (area(4, 40, 8, 6), WATER))[:2].reshape(2, 30, 2, 30, 2).mean(axis=(2, 4))
    later = raster(later, transform=(WEST, 60, 0, NORTH, 0, -60))
    results = run("changeimages", BEFORE=[raster(scene(0))], AFTER=[later])
    assert np.mean((pixels(results["OUTPUT"]) == 2) != area(4, 40, 8, 6)) < 0.003


FELLED_LATER, FLOODED, OVERGROWN = area(3, 30, 6, 5), area(12, 32, 5, 5), area(25, 45, 6, 6)


def over_years(**options):
    years = {
        2021: [(FLOODED, WATER), (CLEARING, URBAN)],
        2022: [(CLEARING | FELLED_LATER, URBAN), (OVERGROWN, FOREST)],
        2023: [(CLEARING | FELLED_LATER, URBAN), (OVERGROWN, FOREST)],
    }
    later = [
        raster(scene(year, *changes), names=[f"{year}-06-01 {c}" for c in ("red", "green", "blue")])
        for year, changes in years.items()
    ]
    return run("changeimages", BEFORE=[raster(scene(0))], AFTER=later, OUTPUT_YEAR=True, **options)


@pytest.mark.parametrize("sites", [dict, with_sites])
def test_each_change_gets_its_year(sites):
    expected = 2021 * CLEARING + 2022 * (FELLED_LATER | OVERGROWN)
    assert np.array_equal(pixels(over_years(**sites())["OUTPUT_YEAR"]), expected)


def test_flips_are_doubted_and_changes_can_be_forbidden():
    forest, urban, water = 1, 2, 3
    usual = pixels(over_years(**with_sites(), OUTPUT_YEARLY=True)["OUTPUT_YEARLY"])
    assert np.all(usual[:, FLOODED] == forest) and np.all(usual[1:, OVERGROWN] == forest)
    options = {"KEEP_FLIPS": True, "FORBIDDEN": "Urban->forest", "OUTPUT_YEARLY": True}
    results = over_years(**with_sites(), **options, OUTPUT_TABLE=True)
    yearly = pixels(results["OUTPUT_YEARLY"])
    assert np.all([water, forest, forest] == yearly[:, FLOODED].T)
    assert np.all(yearly[:, OVERGROWN] == yearly[0, OVERGROWN]) and np.all(
        yearly[:, CLEARING] == urban
    )
    assert "urban → forest" not in fields(results["OUTPUT_TABLE"])["name"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"CLASSES": "forest", "OUTPUT_AFTER": True}, "(SITES): CLASSES, OUTPUT_AFTER"),
        ({"OUTPUT_YEAR": True}, "has no date"),
        ({"KEEP_FLIPS": True}, "spans several years"),
        ({"EXCLUDE_BUFFER": 2}, "No cloud mask is in use"),
        ({"MIN_CLEAR": 20}, "Neither image is a time series"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(options, message):
    images = {"BEFORE": [raster(scene(0))], "AFTER": [raster(scene(1))]}
    assert message in refusal("changeimages", **images, **options)


def test_a_forbidden_change_must_name_classes():
    images = {"BEFORE": [raster(scene(0))], "AFTER": [raster(scene(1))], **with_sites()}
    assert "“town->forest” is not" in refusal("changeimages", **images, FORBIDDEN="town->forest")


def test_folders_and_a_year_under_cloud(tmp_path):
    def save(folder, year, *changes):
        (tmp_path / folder).mkdir(exist_ok=True)
        path = tmp_path / folder / f"scene_{year}0601.tif"
        raster(scene(year, *changes), np.nan, names=["red", "green", "blue"], path=path)

    save("earlier", 2020)
    save("later", 2021, (CLEARING, np.nan))
    save("later", 2022, (CLEARING, URBAN), (FLOODED, np.nan))
    folders = {"FOLDER_BEFORE": str(tmp_path / "earlier"), "FOLDER_AFTER": str(tmp_path / "later")}
    years = run("changeimages", **folders, **with_sites(), OUTPUT_YEAR=True)["OUTPUT_YEAR"]
    assert np.array_equal(pixels(years), np.where(FLOODED, nodata_of(years), 2022 * CLEARING))


def test_the_later_image_has_its_own_bands_and_dates():
    later = np.vstack([scene(1), scene(2, (CLEARING, WATER))])
    options = {"BANDS_AFTER": "1, 2, 4, 5", "DATES_AFTER": "2021-06-01, 2022-06-01"}
    results = between(scene(0), later, **options, OUTPUT_YEAR=True)
    assert np.array_equal(pixels(results["OUTPUT_YEAR"]), 2022 * CLEARING)


def test_taizhou(data):
    before, after, truth = (
        str(data / "taizhou-change" / f"{name}.tif")
        for name in ("landsat7_2000", "landsat7_2003", "truth")
    )
    mapped, truth = (
        pixels(run("changeimages", BEFORE=[before], AFTER=[after])["OUTPUT"]),
        pixels(truth),
    )
    assert np.mean(mapped[truth == 1] == 2) < 0.005 and np.mean(mapped[truth == 2] == 2) > 0.88
