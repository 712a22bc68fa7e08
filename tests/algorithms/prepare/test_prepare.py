"""What `fillgaps` and `derivebands` write."""

import numpy as np
import pytest
from downloads import written
from helpers import clouds_file, pixels, raster, refusal, report, run
from scipy import ndimage
from seasons import DAYS, clouds, greenness, interpolated, named
from usual import HOLE, IMAGE

from landclass.geodata.raster import stack

VALUES, HIDDEN = greenness(), clouds()
HOLED = np.where(HIDDEN, np.float32("nan"), VALUES)
REFLECTANCE = np.random.default_rng(0).integers(200, 1500, (6, 20, 20)) / 10_000
TILES = ["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16"]


def image_of(bands):
    return np.array(list(bands.values()))


def test_a_series_on_its_own_dates_and_at_a_step():
    options = {"DATES": ",".join(named()), "EXCLUDE_RASTER": clouds_file(HIDDEN)}
    own = written("fillgaps", [raster(VALUES)], **options)
    assert list(own) == named()
    assert image_of(own) == pytest.approx(interpolated(VALUES, HIDDEN), abs=1e-6)
    regular, days = written("fillgaps", [raster(VALUES)], STEP=30, **options), range(5, 346, 30)
    assert list(regular) == named(days)
    assert image_of(regular) == pytest.approx(interpolated(VALUES, HIDDEN, DAYS, days), abs=1e-6)


def test_median_composites():
    names = [f"{day}_{colour}" for day in named() for colour in ("red", "nir")]
    image = [raster(np.stack([HOLED, 2 * HOLED], axis=1).reshape(24, 30, 30), names=names)]
    whole = written("fillgaps", image, METHOD="median")
    assert list(whole) == ["red", "nir"]
    assert whole["nir"] == pytest.approx(2 * np.nanmedian(HOLED, axis=0))
    halves = written("fillgaps", image, METHOD="median", STEP=180)
    assert halves["2021-07-04 red"] == pytest.approx(np.nanmedian(HOLED[7:], axis=0))


def test_a_single_date_is_no_series():
    image = [raster(IMAGE, names=["red", "green", "blue"])]
    assert "look like one date" in refusal("fillgaps", INPUT=image)
    assert "State its Dates" in refusal(
        "fillgaps", INPUT=[raster(HOLED)], BANDS_PER_DATE=1, STEP=10
    )


@pytest.mark.parametrize(
    ("values", "names", "options"),
    [
        (REFLECTANCE, "Blue Green Red NIR SWIR1 SWIR2", {}),
        (REFLECTANCE * 10_000, "B2 B3 B4 B8 B11 B12", {"SENSOR": "sentinel2"}),
        ((REFLECTANCE + 0.2) / 2.75e-5, " ".join(f"LC09_SR_B{n}" for n in range(2, 8)), {}),
        (REFLECTANCE * 10_000, "", {"SENSOR": "landsat7"}),
        (
            REFLECTANCE * 50 + 5,
            "",
            {"SENSOR": "landsat8", "REFLECTANCE_SCALE": 0.02, "REFLECTANCE_OFFSET": -0.1},
        ),
    ],
)
def test_indices(values, names, options):
    blue, green, red, nir, swir1, swir2 = REFLECTANCE
    expected = {
        "NDVI": (nir - red) / (nir + red),
        "EVI": 2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1),
        "NDWI": (green - nir) / (green + nir),
        "MNDWI": (green - swir1) / (green + swir1),
        "NDBI": (swir1 - nir) / (swir1 + nir),
        "NBR": (nir - swir2) / (nir + swir2),
        "SAVI": 1.5 * (nir - red) / (nir + red + 0.5),
    }
    found = written("derivebands", [raster(values, names=names.split())], **options)
    assert list(found) == list(expected)
    assert image_of(found) == pytest.approx(image_of(expected), abs=1e-5)


def test_an_index_stays_within_bounds_or_is_nodata():
    image = raster([[[0.01, 0, -0.01]], [[-0.009, 0, 0.01]]], nodata=9, names=["red", "nir"])
    found = written("derivebands", [image], INDICES=["ndvi"], NODATA=9)["NDVI"]
    assert np.array_equal(found, [[-1, np.nan, np.nan]], equal_nan=True)


def test_a_composite_of_landsat_keeps_its_units():
    names = [f"LC08_L2SP_{day}_SR_B{n}" for day in (20200101, 20200201) for n in (4, 5)]
    stored = np.tile((REFLECTANCE[2:4] + 0.2) / 2.75e-5, (2, 1, 1))
    composite = run("fillgaps", INPUT=[raster(stored, names=names)], METHOD="median")["OUTPUT"]
    red, nir = REFLECTANCE[2:4]
    found = written("derivebands", [composite], INDICES="ndvi")
    assert found["NDVI"] == pytest.approx((nir - red) / (nir + red), abs=1e-5)


def test_an_index_whose_bands_are_unknown_is_refused():
    assert "Choose the Sensor" in refusal("derivebands", INPUT=[raster(IMAGE)], INDICES=["ndvi"])


def test_texture_crosses_blocks_and_skips_nodata(monkeypatch):
    image = [raster(IMAGE * ~HOLE, 0, options=TILES)]
    options = {"TEXTURE": ["mean", "entropy"], "TEXTURE_BANDS": "2"}
    whole = written("derivebands", image, **options)
    sums, counts = (
        ndimage.uniform_filter(1.0 * one * ~HOLE, 5, mode="constant") for one in (IMAGE[1], 1)
    )
    assert whole["band 2 mean"][~HOLE] == pytest.approx(sums[~HOLE] / counts[~HOLE])
    assert np.array_equal(np.isnan(whole["band 2 entropy"]), HOLE)
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 256)
    pieces = written("derivebands", image, **options)
    assert np.array_equal(image_of(pieces), image_of(whole), equal_nan=True)


@pytest.mark.parametrize("scaling", ["standardize", "none"])
def test_principal_components(scaling):
    image = [raster(np.where(HOLE, 0, IMAGE + np.int32(10**7)), 0)]
    made = run("derivebands", INPUT=image, COMPONENTS=2, SCALING=scaling, OUTPUT_HTML=True)
    rows = IMAGE[:, ~HOLE].T - IMAGE[:, ~HOLE].mean(axis=1)
    rows /= rows.std(axis=0) if scaling == "standardize" else 1
    loadings = np.linalg.svd(rows, full_matrices=False)[2][:2]
    loadings *= np.sign([max(row, key=abs) for row in loadings])[:, None]
    assert pixels(made["OUTPUT"])[:, ~HOLE] == pytest.approx(loadings @ rows.T, abs=1e-4)
    assert all(f"{value:.4f}" in report(made) for value in loadings.ravel())


def test_statistics_of_an_index_count_clear_dates_only():
    names = [f"{day}_{colour}" for day in named() for colour in ("red", "nir")]
    image = np.stack([1 - HOLED, 1 + HOLED], axis=1).reshape(24, 30, 30) / 2
    options = {"INDICES": ["ndvi"], "STATISTICS": ["p10", "p25", "p90", "peak"]}
    found = written("derivebands", [raster(image, names=names)], **options)
    assert found["2021-01-20 NDVI"] == pytest.approx(interpolated(VALUES, HIDDEN)[1], abs=1e-6)
    assert found["NDVI p90"] == pytest.approx(np.nanpercentile(HOLED, 90, axis=0), abs=1e-6)
    assert np.array_equal(found["NDVI peak"], DAYS[np.nanargmax(HOLED, axis=0)])
