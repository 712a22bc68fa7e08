"""Catalogs and their assets on a server, which here is our own on the loopback."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from downloads import CLOUD, NDVI, stac_item, written
from helpers import ROOT, box, refusal, report, run, vector
from osgeo import gdal


@pytest.fixture
def address():
    """Of the current folder. It is a process of its own, for some of GDAL's calls hold the GIL."""
    script = ROOT / "tests" / "support" / "downloads" / "server.py"
    with subprocess.Popen(
        [sys.executable, str(script)], stdout=subprocess.PIPE, text=True
    ) as server:
        yield f"http://127.0.0.1:{server.stdout.readline().strip()}"
        server.kill()
    gdal.VSICurlClearCache()


def requested():
    log = Path("requests.log")
    return {Path(line).name for line in log.read_text().split()} if log.exists() else set()


def remote_item(address, day="2023-08-15", **place):
    """In a folder of its own, away from its assets."""
    name = f"S2A_33TWL_{day.replace('-', '')}_0_L2A"
    item = Path(stac_item(day, address=f"{address}/{name}/", **place))
    Path("items").mkdir(exist_ok=True)
    return str(item.rename(Path("items", f"{name}.json")).absolute())


def test_only_the_needed_assets_are_read_and_failures_are_retried(address):
    item = remote_item(f"{address}/flaky")
    made = run("derivebands", INPUT=[item], INDICES=["ndvi"])
    assert "read from 127.0.0.1" in made["log"]
    assert requested() == {"B04.tif", "B08.tif", "SCL.tif"}
    ndvi = written("derivebands", [item], INDICES=["ndvi"])["NDVI"]
    assert np.array_equal(np.isnan(ndvi), CLOUD)
    assert ndvi[~CLOUD] == pytest.approx(NDVI, abs=1e-4)


def test_a_remote_catalog_within_a_mask(address):
    near, far = (remote_item(address, day) for day in ("2023-08-15", "2023-08-20"))
    document = json.loads(Path(far).read_text())
    document.update(bbox=[100, 0, 101, 1], assets={"red": {"href": f"{address}/far.tif"}})
    Path(far).write_text(json.dumps(document))
    links = [{"rel": "item", "href": f"items/{Path(item).name}"} for item in (near, far)]
    catalog = {"type": "Catalog", "stac_version": "1.0.0", "links": links}
    Path("catalog.json").write_text(json.dumps(catalog))
    bands = written(
        "fillgaps", [f"{address}/catalog.json"], BANDS="red", MASK=vector([box(0, 0, 4, 3)])
    )
    assert bands["red"] == pytest.approx(np.full((3, 4), 0.03), abs=1e-6)
    assert {name for name in requested() if name.endswith(".tif")} == {"B04.tif", "SCL.tif"}


def test_an_asset_that_stays_away_is_named_without_its_key(address):
    item = Path(remote_item(address))
    item.write_text(item.read_text().replace(".tif", ".tif?sig=hush"))
    made = run("kmeansraster", INPUT=[str(item)], CLUSTERS=1, OUTPUT_HTML=True)
    assert "hush" not in made["log"] + report(made)
    item.write_text(item.read_text().replace("B04.tif", "gone.tif"))
    message = refusal("kmeansraster", INPUT=[str(item)])
    assert "L2A red” could not be read" in message
    assert "hush" not in message


def test_files_beside_an_item_and_folders_need_no_network(address):
    item = stac_item(address=f"{address}/elsewhere/")
    folder = Path(item).parent
    vrt = gdal.Translate("", str(folder / "B04.tif"), format="VRT").GetMetadata("xml:VRT")[0]
    remote = vrt.replace(str(folder), f"/vsicurl/{address}")
    (folder / "view.vrt").write_text(remote)
    (folder / "escaped.vrt").write_text(
        remote.replace("/vsi", "&#47;vsi").replace("://", "&#58;//")
    )
    for given in (item, str(folder)):
        ndvi = written("derivebands", [given], INDICES=["ndvi"])["NDVI"]
        assert ndvi[~CLOUD] == pytest.approx(NDVI, abs=1e-4)
    (folder / "disguised.tif").write_text(remote)
    assert "disguised” could not be read" in refusal("kmeansraster", INPUT=[str(folder)])
    assert not requested()


def test_an_item_collection_takes_each_items_own_copies(address):
    items = [
        json.loads(Path(stac_item(day, address=f"{address}/elsewhere/")).read_text())
        for day in ("2023-08-15", "2023-08-20")
    ]
    Path("search.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    assert list(written("derivebands", ["search.json"], INDICES=["ndvi"])) == [
        "2023-08-15 NDVI",
        "2023-08-20 NDVI",
    ]
    assert not requested()
