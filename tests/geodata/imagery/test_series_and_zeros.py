"""What is a series and in which order; what is filled; and which zeros are values."""

from pathlib import Path

import numpy as np
import pytest
from downloads import as_layers, saved, written
from helpers import box, fields, fresh, pixels, raster, refusal, run, vector
from osgeo import gdal
from seasons import DAYS, SIZE, clouds, greenness, interpolated, named

VALUES, HIDDEN = greenness(), clouds()
HOLED = np.where(HIDDEN, np.float32("nan"), VALUES)
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
SEA = np.add.outer(np.arange(SIZE), np.arange(SIZE)) < 40


def mean_under(layers, **options):
    parcel = vector([box(0, 0, SIZE, SIZE)])
    table = fields(
        run("kmeansvector", INPUT=parcel, RASTERS=layers, CLUSTERS=1, **options)["OUTPUT"]
    )
    return [table[name][0] for name in table if name.startswith("mean_")]


@pytest.mark.parametrize(
    "names", [[f"ndvi_{n}" for n in range(1, 13)], [f"ndvi_{month}" for month in MONTHS]]
)
def test_a_sorted_listing_is_put_in_the_order_of_time(names):
    paths = sorted(saved(f"{name}.tif", band) for name, band in zip(names, HOLED))
    for given in (paths, as_layers(paths), ["."]):
        bands = written("fillgaps", given)
        assert list(bands) == names
        expected = interpolated(VALUES, HIDDEN, np.arange(12))
        assert np.array(list(bands.values())) == pytest.approx(expected, abs=1e-6)


def test_dates_in_the_folders_names():
    paths = [saved(f"{day}/ndvi.tif", band) for day, band in zip(named(), HOLED)]
    bands = written("fillgaps", paths[::-1])
    assert list(bands) == [f"{day} ndvi" for day in named()]
    assert np.array(list(bands.values())) == pytest.approx(interpolated(VALUES, HIDDEN), abs=1e-6)


NEVER_FILLED = {
    "covariates": [f"bio_{n}" for n in range(1, 5)],
    "components": [f"PC{n}" for n in range(1, 5)],
    "percentiles": [f"NDVI_{n}" for n in (10, 25, 50, 90)],
    "yields": [f"{crop}_yield_{year}" for crop in ("maize", "soy") for year in (2019, 2020)],
    "rain": named(DAYS[:4], pattern="rain_{:%Y%m%d}"),
    "tree cover": named(DAYS[:4], pattern="tree_cover_{:%Y-%m-%d}"),
}


@pytest.mark.parametrize("kind", NEVER_FILLED)
def test_what_is_not_imagery_is_not_filled_unasked(kind):
    image = HOLED[:4].copy()
    image[:, :9] = VALUES[:4, :9]
    names = NEVER_FILLED[kind]
    separate = [saved(f"{name}.tif", band) for name, band in zip(names, image)]
    for layers in (separate, [raster(image, names=names)]):
        made = run("kmeansraster", INPUT=layers)
        assert np.array_equal(pixels(made["OUTPUT"]) == 0, np.isnan(image).any(axis=0))
        assert "of the ground that had data gets no result" in made["log"]
    if kind in ("rain", "tree cover"):
        assert not np.isnan(pixels(run("fillgaps", INPUT=separate)["OUTPUT"])).any()
    else:
        assert "state its Dates" in refusal("fillgaps", INPUT=separate)


def test_where_names_do_not_tell_and_it_matters_the_run_asks():
    assert "state Dates as none" in refusal("kmeansraster", INPUT=[raster(HOLED)])
    unknown = named(pattern="kenya_{:%Y%m%d}")
    assert "whether it is imagery" in refusal("kmeansraster", INPUT=[raster(HOLED, names=unknown)])
    for image, options in ((VALUES, {}), (HOLED, {"MIN_CLEAR": 15})):
        made = run("kmeansraster", INPUT=[raster(image, names=unknown)], **options)
        assert pixels(made["OUTPUT"]).all()


COVER = np.random.default_rng(0).integers(40, 100, (3, SIZE, SIZE)).astype(np.uint8) * ~SEA
TRUE_ZEROS = {
    "tagged covers": lambda: [
        saved(f"{n}.tif", COVER[at], nodata=255) for at, n in enumerate("abc")
    ],
    "separate files": lambda: [saved(f"{n}.tif", COVER[at]) for at, n in enumerate("abc")],
    "a tagged stack": lambda: [raster(COVER, 255)],
    "terrain": lambda: [raster(COVER.astype(np.int16), names=["elevation", "slope", "aspect"])],
    "a dated series": lambda: [raster(COVER, names=named(DAYS[:3], pattern="treecover_{:%Y%m%d}"))],
}


@pytest.mark.parametrize("kind", TRUE_ZEROS)
def test_true_zeros_stay(kind):
    assert mean_under(TRUE_ZEROS[kind]()) == pytest.approx(COVER.mean(axis=(1, 2)))


def test_a_clear_cut_stays_and_a_black_border_of_separate_colours_is_asked_about():
    cover = np.full((4, SIZE, SIZE), 80, np.int16)
    cover[2:, 5:15, 5:15] = 0
    series = [raster(cover, names=named(DAYS[:4]), path="tree_cover.tif")]
    assert mean_under(series) == pytest.approx(cover.mean(axis=(1, 2)))
    colours = [saved(f"{name}.tif", band) for name, band in zip(("red", "green", "blue"), COVER)]
    assert "set the Nodata value to 0" in refusal("kmeansraster", INPUT=colours)
    assert mean_under(colours, NODATA=0) == pytest.approx(COVER[:, ~SEA].mean(axis=1))


def test_an_empty_band_is_left_out_and_one_with_a_single_value_is_not():
    image = VALUES[:4].copy()
    image[1] = np.nan
    made = run("kmeansraster", INPUT=[raster(image)], OUTPUT_MODEL=True)
    assert pixels(made["OUTPUT"]).all()
    assert "Left out: band 2 (empty)" in made["log"]
    again = run("applymodel", INPUT=[raster(image)], MODEL=made["OUTPUT_MODEL"])
    assert np.array_equal(pixels(again["OUTPUT"]), pixels(made["OUTPUT"]))
    image[1, 7, 7] = 1
    assert np.count_nonzero(pixels(run("kmeansraster", INPUT=[raster(image)])["OUTPUT"])) == 1


@pytest.mark.parametrize(
    ("axis", "calendar", "last"),
    [
        ("time", "standard", "2021-01-31"),
        ("t", "noleap", "2021-02-01"),
        ("t", "360_day", "2021-02-07"),
    ],
)
def test_the_dates_of_a_netcdf_variable(axis, calendar, last):
    if not gdal.GetDriverByName("netCDF"):
        pytest.skip("this GDAL has no netCDF driver")
    with gdal.Open(raster(VALUES[:3]), gdal.GA_Update) as dataset:
        dataset.SetMetadata(
            {
                "NETCDF_DIM_EXTRA": f"{{{axis}}}",
                f"NETCDF_DIM_{axis}_DEF": "{3,6}",
                f"NETCDF_DIM_{axis}_VALUES": f"{{0,48,{396 * 24}}}",
                f"{axis}#units": "hours since 2020-01-01 00:00:00",
                f"{axis}#calendar": calendar,
            }
        )
        dataset.GetRasterBand(1).SetMetadataItem("NETCDF_VARNAME", "ndvi")
        gdal.GetDriverByName("netCDF").CreateCopy(path := fresh(".nc"), dataset).Close()
    assert f"3 dates from 2020-01-01 to {last}" in run("kmeansraster", INPUT=[path])["log"]


def test_the_real_scene_with_empty_bands(data):
    image = [str(Path(data, "potsdam-enmap", "enmap.tif"))]
    made = run("derivebands", INPUT=image, INDICES=["ndvi"], COMPONENTS=1)
    assert "band 130" in made["log"].partition("Left out")[2]
    assert 0.2 < np.nanmean(pixels(made["OUTPUT"])[0]) < 0.8
