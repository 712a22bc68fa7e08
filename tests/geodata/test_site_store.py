"""The training sites that are kept in the profile."""

import numpy as np
import pytest

from landclass.geodata import site_store


@pytest.fixture(autouse=True)
def empty_store(monkeypatch, tmp_path):
    monkeypatch.setattr(site_store, "folder", lambda: tmp_path / "store")


def keep(shapes, crs="a CRS"):
    return site_store.keep({"sites": site_store.pack(shapes), "crs": crs})


def kept(key):
    return sorted(site_store.unpack(site_store.fetch(key)["sites"]))


def stored_bytes():
    return sum(path.stat().st_size for path in site_store.folder().iterdir())


def test_an_edit_costs_its_own_size_and_every_version_stays_exact():
    rng = np.random.default_rng(0)
    layers = [[rng.bytes(100) for _ in range(500)] for _ in range(2)]
    versions = {keep(shapes): list(shapes) for shapes in layers}
    whole = stored_bytes()
    for edit in range(40):
        shapes = layers[edit % 2]
        del shapes[rng.integers(len(shapes))]
        shapes += [rng.bytes(100), shapes[0]]
        versions[keep(shapes)] = list(shapes)
    assert stored_bytes() < 1.2 * whole
    for key, shapes in versions.items():
        assert kept(key) == sorted(shapes)
        assert keep(shapes) == key


def test_a_long_run_of_edits_starts_afresh(monkeypatch):
    monkeypatch.setattr(site_store, "_MAX_EDITS", 3)
    shapes = [bytes([number]) for number in range(30)]
    for count in range(20, 30):
        assert kept(keep(shapes[:count])) == shapes[:count]


def test_a_set_whose_base_is_lost_is_unknown_until_it_is_kept_again():
    shapes = [bytes([number]) for number in range(30)]
    base, edited = keep(shapes[:-1]), keep(shapes)
    assert site_store.fetch(keep(shapes, "another CRS"))["crs"] == "another CRS"
    site_store.path_of(base).unlink()
    assert site_store.fetch(edited) is None
    assert kept(keep(shapes)) == shapes
