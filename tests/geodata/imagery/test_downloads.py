"""Each product as it is downloaded gives reflectance, with its clouds masked."""

import gc
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from downloads import (
    CLOUD,
    DESERT,
    EVI,
    FOREST,
    MNDWI,
    MSI,
    NDVI,
    OLI,
    as_layers,
    flags,
    landsat,
    safe,
    saved,
    sentinel,
    stac_item,
    stored,
    tagged,
    written,
)
from helpers import NORTH, WEST, fields, fresh, pixels, refusal, report, run
from osgeo import gdal
from toolbox import load

L1 = "LC09_L1TP_190028_20220209_20220209_02_T1"
MOD13 = "MOD13Q1.061__250m_16_days_{}_doy2014145000000_aid0001.tif"


def collection_1():
    name = "LE07_L1TP_190028_20150105_20161030_01_T1"
    bands = {
        f"sr_band{number}": stored(value, dtype=np.int16)
        for number, value in zip((1, 2, 3, 4, 5, 7), FOREST.values())
    }
    bands["pixel_qa"] = flags([66, 68, 80], [224, 72, 1])
    return [saved(f"{name}_{key}.tif", values) for key, values in bands.items()]


def level_1(mtl=True):
    """With the sun 30° high."""
    bands = {f"B{OLI[colour]}": stored(value / 2, 2e-5, -0.1) for colour, value in FOREST.items()}
    bands.update(QA_PIXEL=flags([21824], [22280]), SZA=stored(0.6))
    if mtl:
        lines = [f"REFLECTANCE_MULT_BAND_{n} = 2.0000E-05" for n in range(1, 10)]
        lines += [f"REFLECTANCE_ADD_BAND_{n} = -0.100000" for n in range(1, 10)]
        Path(f"{L1}_MTL.txt").write_text("\n".join(["SUN_ELEVATION = 30.0", *lines]))
    return [saved(f"{L1}_{key}.TIF", values) for key, values in bands.items()]


def hls_bands(kind):
    numbers = (2, 3, 4, 5, 6, 7) if kind == "L30" else (2, 3, 4, "8A", 11, 12)
    bands = {f"B{n}": stored(value, dtype=np.int16) for n, value in zip(numbers, FOREST.values())}
    others = ("B9", "B10", "B11") if kind == "L30" else ("B8", "B9", "B10")
    bands.update({name: stored(0.25, dtype=np.int16) for name in (*others, "SZA", "VAA")})
    return {**bands, "Fmask": flags([64, 96, 128], [66, 72, 194], np.int16)}


def hls(kind, day="2020060"):
    name = f"HLS.{kind}.T33TWM.{day}T100401.v2.0."
    return [
        saved(name + re.sub(r"^B(.)$", r"B0\1", key) + ".tif", values)
        for key, values in hls_bands(kind).items()
    ]


def hls_from_earth_engine():
    bands = hls_bands("L30")
    names = [f"T33TWM_20200229T094512_{key}" for key in bands]
    return [saved("export.tif", np.array(list(bands.values())), names=names)]


def sentinel_from_earth_engine():
    bands = {MSI[colour].replace("B0", "B"): stored(value) for colour, value in FOREST.items()}
    bands.update(SCL=flags([4], [9]), MSK_CLDPRB=flags([0, 12], [90]), QA60=flags([0], [0]))
    bands.update(MSK_CLASSI_SNOW_ICE=flags([65535], [65535]), AOT=stored(0.01))
    names = [f"20230815T095031_20230815T095630_T33TWL_{key}" for key in bands]
    return [saved("export.tif", np.array(list(bands.values())), names=names, nodata=65535)]


def modis_09():
    numbers = dict(zip(FOREST, (3, 4, 1, 2, 6, 7)))
    bands = {f"b0{numbers[c]}": stored(value, dtype=np.int16) for c, value in FOREST.items()}
    bands["state_500m"] = flags([8, 72, 11, 4104], [9, 10, 12, 1032])
    name = "MOD09A1.061_sur_refl_{}_doy2020009_aid0001.tif"
    return [saved(name.format(key), values) for key, values in bands.items()]


def modis_13():
    paths = [
        tagged(saved(MOD13.format(f"{c}_reflectance"), stored(FOREST[c], dtype=np.int16)), 10_000)
        for c in ("blue", "red", "nir")
    ]
    return [*paths, saved(MOD13.format("pixel_reliability"), flags([0, 1, 2], [3], np.int16))]


def planet():
    name = "20230815_095031_12_2479_3B_{}_clip.tif"
    names = ["coastal_blue", "blue", "green_i", "green", "yellow", "red", "rededge", "nir"]
    values = [0.2, FOREST["blue"], 0.2, FOREST["green"], 0.2, FOREST["red"], 0.2, FOREST["nir"]]
    image = saved(name.format("AnalyticMS_SR_8b"), np.array(list(map(stored, values))), names=names)
    snow = flags([0, 1], [0])
    usable = [~CLOUD & (snow == 0), snow, *[0 * snow] * 3, CLOUD, 90 + 0 * snow, 2 * CLOUD]
    return [image, saved(name.format("udm2"), np.array(usable, np.uint8))]


PRODUCTS = {
    "Landsat Collection 2": landsat,
    "named by colour": lambda: landsat(band="{colour}"),
    "without SR": lambda: landsat(band="B{n}"),
    "Collection 1": collection_1,
    "Level 1": level_1,
    "SAFE": lambda: sorted(map(str, safe().rglob("*.jp2"))),
    "Sentinel-2 before 2022": lambda: sentinel("20210601", 0),
    "too dark to have an offset": lambda: sentinel("20230601", 0),
    "its baseline in the folder's name": lambda: sentinel(
        "20230601", -0.1, "S2A_MSIL2A_20230601T100401_N0509_R122_T33TWM_20230601T124759/"
    ),
    "Earth Search": lambda: sorted(map(str, Path(stac_item(applied=True)).parent.glob("*.tif"))),
    "Sentinel-2 from Earth Engine": sentinel_from_earth_engine,
    "HLS L30": lambda: hls("L30"),
    "HLS S30": lambda: hls("S30"),
    "HLS from Earth Engine": hls_from_earth_engine,
    "MODIS 09": modis_09,
    "MODIS 13": modis_13,
    "PlanetScope": planet,
}


def assert_is_forest(bands, prefix=""):
    expected = {"NDVI": NDVI, "EVI": EVI, "MNDWI": MNDWI}
    for name in {"NDVI", "EVI"} | (expected.keys() & bands.keys()):
        assert np.array_equal(np.isnan(bands[prefix + name]), CLOUD), name
        assert bands[prefix + name][~CLOUD] == pytest.approx(expected[name], abs=2e-3), name


@pytest.mark.parametrize("product", PRODUCTS)
def test_a_product_by_path_as_layers_and_as_its_folder(product):
    paths = PRODUCTS[product]()
    for given in (paths, as_layers(paths), [str(Path().absolute())]):
        assert_is_forest(written("derivebands", given))


PACKED = {
    "a tar": lambda: shutil.make_archive("scene", "tar", Path(landsat()[0]).parent),
    "a zip": lambda: shutil.make_archive("scene", "zip", ".", safe().name),
    "an XML": lambda: str(safe() / "MTD_MSIL2A.xml"),
    "an MTL": lambda: level_1() and f"{L1}_MTL.txt",
    "an item": stac_item,
    "an item whose offset is applied": lambda: stac_item(applied=True),
}


@pytest.mark.parametrize("kind", PACKED)
def test_one_path_for_a_whole_product(kind):
    assert_is_forest(written("derivebands", [PACKED[kind]()]))


def test_modis_13_has_one_fill_for_reflectance_and_another_for_indices():
    values = np.full((20, 20), 500, np.int16)
    values[5, 5:7] = -1000, -3000
    red = saved(MOD13.format("red_reflectance"), np.maximum(values, -1000))
    ndvi = saved(MOD13.format("NDVI"), values)
    for path, expected in ((red, [np.nan, np.nan, 0.05]), (ndvi, [-0.1, np.nan, 0.05])):
        (band,) = written("fillgaps", [path]).values()
        np.testing.assert_allclose(band[5, 5:8], expected, rtol=1e-6)


@pytest.mark.parametrize("parameter", ["INPUT", "FOLDER"])
def test_a_zip_is_left_as_it_was(parameter):
    """QGIS appends a band's statistics to the archive if that band is ever opened as a layer."""
    name = "download/S2A_MSIL2A_20230823T095559_N0509_R122_T33TWL_20230823T124759"
    archive = Path(shutil.make_archive(name, "zip", ".", safe().name)).absolute()
    given = {"INPUT": [str(archive)], "FOLDER": str(archive.parent)}[parameter]
    before = archive.read_bytes()
    run("kmeansraster", CLUSTERS=1, **{parameter: given})
    gc.collect()
    assert archive.read_bytes() == before
    assert list(archive.parent.iterdir()) == [archive]


def test_bands_inside_a_zip_and_behind_vrts_keep_their_offset():
    folder = safe(cover=DESERT)
    archive = shutil.make_archive("scene", "zip", ".", folder.name)
    files = [next(folder.rglob(f"*{band}*.jp2")) for band in ("B04", "B08")]
    zipped = [f"/vsizip/{archive}/{file.relative_to(folder.parent)}" for file in files]
    gdal.BuildVRT(stack := fresh(".vrt"), list(map(str, files)), separate=True).Close()
    gdal.Translate(nested := fresh(".vrt"), stack, options="-srcwin 0 0 3 3").Close()
    for given in (zipped, [stack], [nested]):
        ndvi = written("derivebands", given, INDICES=["ndvi"])["NDVI"]
        assert ndvi[0, 0] == pytest.approx(0.08 / 0.68, abs=1e-4)


def test_landsat_and_sentinel_2_of_both_baselines_make_one_series():
    folders = [Path(landsat("20211220")[0]).parent, safe("20220110", 0), safe("20230201")]
    bands = written("derivebands", list(map(str, folders)), INDICES=["ndvi", "evi"])
    for day in ("2021-12-20", "2022-01-10", "2023-02-01"):
        assert_is_forest(bands, f"{day} ")


def test_hls_of_both_sensors_keeps_the_bands_that_both_have():
    made = run("fillgaps", INPUT=[*hls("L30"), *hls("S30", "2020070")], METHOD="median")
    assert pixels(made["OUTPUT"])[:, 0, 0] == pytest.approx(list(FOREST.values()))
    assert "broadnir (not in all scenes)" in made["log"]


def test_an_offset_that_nothing_states_stops_only_the_runs_that_it_would_change():
    before, after = sentinel("20211201", 0, cover=DESERT), sentinel("20220301", -0.1, cover=DESERT)
    assert pixels(run("kmeansraster", INPUT=after, CLUSTERS=1)["OUTPUT"])[~CLOUD].all()
    for name, given in (("derivebands", after), ("kmeansraster", before + after)):
        assert re.search("offset to -0.1 .* or to 0", refusal(name, INPUT=given))
    bands = written("derivebands", before + after, INDICES=["ndvi"], REFLECTANCE_OFFSET=-0.1)
    assert [band[0, 0] for band in bands.values()] == pytest.approx([0.08 / 0.68] * 2, abs=1e-4)
    composite = run("fillgaps", INPUT=after)["OUTPUT"]
    assert "offset to -0.1" in refusal("derivebands", INPUT=[composite], INDICES=["ndvi"])


def test_a_vrt_of_two_baselines_is_refused():
    folders = safe("20210601", 0), safe(column=20)
    tiles = [str(next(folder.rglob("*B04*.jp2"))) for folder in folders]
    gdal.BuildVRT(mosaic := fresh(".vrt"), tiles).Close()
    assert "different units" in refusal("kmeansraster", INPUT=[mosaic])


def test_level_1_without_its_mtl_gives_ratios_but_no_evi():
    paths = level_1(mtl=False)
    bands = written("derivebands", paths)
    assert "EVI" not in bands
    assert bands["NDVI"][~CLOUD] == pytest.approx(NDVI, abs=2e-3)
    assert "MTL" in refusal("derivebands", INPUT=paths, INDICES=["evi"])


@pytest.mark.parametrize("scale", [1, 10_000])
def test_a_product_that_was_converted_already_is_not_converted_again(scale):
    paths = [
        saved(f"LC08_L2SP_190028_20200105_20220101_02_T1_SR_B{OLI[colour]}.tif", values)
        for colour in ("red", "nir")
        for values in [np.full((9, 9), FOREST[colour] * scale, np.float32)]
    ]
    assert written("derivebands", paths, INDICES=["ndvi"])["NDVI"] == pytest.approx(NDVI)


def test_colours_of_unknown_scale_give_ratios_unless_they_may_be_landsats_numbers():
    plain = [saved("plain.tif", [stored(FOREST[colour]) for colour in FOREST], names=FOREST)]
    assert written("derivebands", plain)["NDVI"][0, 0] == pytest.approx(NDVI)
    assert "Reflectance: scale" in refusal("derivebands", INPUT=plain, INDICES=["evi"])
    numbers = [stored(FOREST[colour], 2.75e-5, -0.2) for colour in FOREST]
    like_landsat = [saved("other.tif", numbers, names=FOREST)]
    assert "0.0000275" in refusal("derivebands", INPUT=like_landsat, INDICES=["ndvi"])


def test_wavelengths_give_colours():
    lengths = {440: 0.9, 480: 0.02, 560: 0.05, 640: 0.9, 662: 0.03, 780: 0.9, 850: 0.3, 1600: 0.14}
    names = [f"band {at} ({length} Nanometers)" for at, length in enumerate(lengths, 1)]
    image = np.array([np.full((9, 9), value) for value in lengths.values()], np.float32)
    bands = written("derivebands", [saved("cube.tif", image, names=names)])
    assert [bands[name][0, 0] for name in ("EVI", "MNDWI")] == pytest.approx([EVI, MNDWI])


@pytest.mark.parametrize("names", ["A{:02}", "B{:02}"], ids=["AlphaEarth", "a look-alike"])
def test_embeddings_are_decoded(names):
    values = np.broadcast_to(np.arange(-126, 127, 4)[:, None, None], (64, 4, 4)).astype(np.int8)
    values[:, 0, 0] = -128
    bottom_up = WEST, 10, 0, NORTH, 0, 10
    path = saved("x.tiff", values, names=map(names.format, range(64)), transform=bottom_up)
    with gdal.Open(path, gdal.GA_Update) as dataset:
        for number in range(1, 65):
            dataset.GetRasterBand(number).SetNoDataValue(-128)
    table = fields(run("kmeansraster", INPUT=[path], CLUSTERS=1, OUTPUT_TABLE=True)["OUTPUT_TABLE"])
    means = [column[0] for name, column in table.items() if name.startswith("mean_")]
    expected = values[:, 1, 1].astype(float)
    decoded = np.sign(expected) * (expected / 127.5) ** 2
    assert means == pytest.approx(decoded if names[0] == "A" else expected, abs=1e-6)


def test_radar_joins_an_optical_series_and_its_border_is_fill():
    backscatter = np.full(CLOUD.shape, 300, np.uint16)
    backscatter[0] = 0
    radar = saved("s1a-iw-grd-vv-20200107t050505-030000-001.tiff", backscatter)
    bands = written("fillgaps", [*landsat(), *landsat("20200121"), radar], METHOD="median")
    assert list(bands) == [*FOREST, "s1a-iw-grd-vv-20200107t050505-030000-001"]
    assert np.isnan(bands["red"][0]).all()


def test_bands_are_chosen_by_name_or_by_their_number_in_a_scene():
    landsat(), landsat("20200121")
    for bands in ("red, B5", "3-4"):
        composite = written("fillgaps", ["."], BANDS=bands, METHOD="median")
        assert list(composite) == ["red", "nir"]
    assert "no band yellow" in refusal("fillgaps", INPUT=["."], BANDS="red, yellow")


def test_a_composite_arrives_in_true_colours():
    (layer,) = load("fillgaps", ["OUTPUT"], INPUT=[str(safe())], METHOD="median")[1].values()
    shown = map(layer.dataProvider().bandDescription, layer.renderer().usesBands())
    assert list(shown) == ["red", "green", "blue"]


def test_the_log_and_the_report_open_with_what_was_understood():
    folders = [str(safe()), str(safe("20220601"))]
    made = run("kmeansraster", INPUT=folders, CLUSTERS=1, OUTPUT_HTML=True)
    subjects = [line.partition(":")[0] for line in made["log"].splitlines()[:7]]
    assert subjects == ["Scenes", "Dates", "Bands", "Units", "Clouds", "Grid", "Left out"]
    assert "value × 0.0001 − 0.1 [from the product's XML]" in made["log"]
    assert re.search(r"Left out: .*coastal \(of the air.*AOT \(quality", made["log"])
    assert report(made).index("as it was understood") < report(made).index("<h2>")
    assert "12% of the ground that had data gets no result" in made["log"]


def test_a_rerun_passes_over_what_was_saved_among_the_scenes():
    folder = Path(landsat()[0]).parent
    for name in ("kmeansraster", "derivebands", "fillgaps"):
        run(name, FOLDER=str(folder), OUTPUT=str(folder / f"{name}.tif"))
    assert list(written("fillgaps", [str(folder)])) == list(FOREST)
    band = str(next(folder.glob("*_B4.TIF")))
    assert "would overwrite the input" in refusal("fillgaps", FOLDER=str(folder), OUTPUT=band)


def test_a_model_of_a_vrt_of_tiles_maps_the_tiles():
    folders = [safe(), safe(tile="T33TWM", cover=DESERT, row=20)]
    mosaics = [fresh(".vrt") for _ in range(2)]
    for mosaic, band in zip(mosaics, ("B04", "B08")):
        gdal.BuildVRT(mosaic, [str(next(own.rglob(f"*{band}*.jp2"))) for own in folders]).Close()
    fitted = run("kmeansraster", INPUT=mosaics, CLUSTERS=3, OUTPUT_MODEL=True)
    model = json.loads(Path(fitted["OUTPUT_MODEL"]).read_text())
    assert [band["unit"] for band in model["bands"]] == ["reflectance"] * 2
    made = run("maptiles", INPUT=list(map(str, folders)), MODEL=fitted["OUTPUT_MODEL"])
    clouds = np.vstack([CLOUD, CLOUD])
    assert np.array_equal(pixels(made["OUTPUT"]), pixels(fitted["OUTPUT"]) * ~clouds)


def test_each_real_landsat_download_gives_the_ndvi_of_its_mtl(data):
    for product in sorted((data / "products" / "landsat-c2").iterdir()):
        root = f"/vsitar/{product}" if product.is_file() else product
        prefix = "B" if product.is_file() else "SR_B"
        scale, offset = (2e-5, -0.1) if product.is_file() else (2.75e-5, -0.2)
        numbers = (4, 5) if product.name.startswith("LC") else (3, 4)
        red, nir = (
            pixels(f"{root}/{product.stem}_{prefix}{n}.TIF") * scale + offset for n in numbers
        )
        clear = pixels(f"{root}/{product.stem}_QA_PIXEL.TIF") & 31 == 0
        ndvi = written("derivebands", [str(product)], INDICES=["ndvi"])["NDVI"]
        assert np.isnan(ndvi[~clear]).all()
        assert np.isfinite(ndvi[clear]).mean() > 0.99
        expected = ((nir - red) / (nir + red)).clip(-1, 1)
        assert np.nanmax(abs(ndvi - expected)) < 1e-4
    assert "too far apart" in refusal("kmeansraster", INPUT=[str(product.parent)])


@pytest.mark.slow
def test_the_real_catalog_is_one_map_of_both_tiles(data):
    folder = str(data / "products" / "sentinel2-stac")
    made = run("kmeansraster", INPUT=[folder], OUTPUT_MODEL=True)
    whole = pixels(made["OUTPUT"])
    assert whole.shape == (1749, 915)
    assert (whole > 0).mean() > 0.99
    tiles = pixels(run("maptiles", FOLDER=folder, MODEL=made["OUTPUT_MODEL"])["OUTPUT"])
    assert (tiles > 0).mean() > 0.99
