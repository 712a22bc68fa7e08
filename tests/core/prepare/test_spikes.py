import numpy as np
import pytest

from landclass.core.prepare.spikes import find_spikes, telling_variables


def spikes_in(step, **series):
    tracks = {name: np.array(values, float)[:, None] for name, values in series.items()}
    dates = np.arange(len(next(iter(tracks.values()))))
    spikes = find_spikes(tracks, np.zeros((len(dates), 1), bool), step * dates)
    return [date for date, pixels in enumerate(spikes) if len(pixels)]


@pytest.mark.parametrize("scale", [1, 10_000])
@pytest.mark.parametrize(
    ("step", "ndvi", "expected"),
    [
        (10, [0.8, 0.8, 0.3, 0.8, 0.8], [2]),
        (30, [0.8, 0.8, 0.05, 0.8, 0.8], [2]),
        (5, [0.8, 0.8, 0.3, 0.4, 0.55, 0.7], []),
        (16, [0.8, 0.8, 0.45, 0.8, 0.8], []),
        (30, [0.4, 0.9, 0.3, 0.85, 0.4], []),
        (10, [0.8, 0.8, -0.3, 0.8, 0.8], []),
        (10, [-0.2, -0.2, -0.5, -0.2, -0.2], []),
        (90, [0.8, 0.8, 0.05, 0.8, 0.8], []),
        (10, [0.1, 0.8, 0.8, 0.8, 0.1], []),
    ],
    ids=["cloud", "monthly", "harvest", "mowing", "two-crops", "flood", "lake", "seasons", "ends"],
)
def test_a_dip_in_a_vegetation_index(scale, step, ndvi, expected):
    assert spikes_in(step, ndvi=np.multiply(ndvi, scale)) == expected


@pytest.mark.parametrize(
    ("infrared", "expected"), [(0.5, [2]), (0.25, []), (0.05, [])], ids=["cloud", "soil", "flood"]
)
def test_a_bright_date_is_a_cloud_unless_its_infrared_falls(infrared, expected):
    red, nir = [0.04, 0.04, 0.2, 0.05, 0.04], [0.4, 0.4, infrared, 0.4, 0.4]
    assert spikes_in(10, red=red, nir=nir) == expected


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize(
    ("step", "blue", "infrared", "is_cloud"),
    [
        (5, [0.2, 0.03, 0.04], 0.45, True),
        (5, [0.11, 0.05, 0.05], 0.42, False),
        (5, [0.2, 0.03, 0.04], 0.25, False),
        (5, [0.2, 0.03, 0.1], 0.45, False),
        (30, [0.2, 0.03, 0.04], 0.45, False),
    ],
    ids=["cloud", "stubble", "soil", "shadow-beside-it", "months-apart"],
)
def test_a_bright_end_of_a_series(step, blue, infrared, is_cloud, is_last):
    order = slice(None, None, -1 if is_last else 1)
    blue, nir = [*blue, blue[-1], blue[-1]], [infrared, 0.4, 0.4, 0.4, 0.4]
    expected = [4 * is_last] if is_cloud else []
    assert spikes_in(step, blue=blue[order], nir=nir[order]) == expected


def test_a_pixel_s_series_ends_at_its_own_clear_dates():
    blue = np.array([[0.9, 0.2, 0.9, 0.03, 0.03, 0.03]]).T
    gaps = np.array([[True, False, True, False, False, False]]).T
    spikes = find_spikes({"blue": blue, "nir": np.full((6, 1), 0.4)}, gaps, 5 * np.arange(6))
    assert [len(pixels) for pixels in spikes] == [0, 1, 0, 0, 0, 0]


def test_against_a_plain_loop_over_the_clear_dates():
    rng = np.random.default_rng(0)
    values, gaps = rng.uniform(-0.2, 1, (15, 300)).astype(np.float32), rng.random((15, 300)) < 0.3
    days, expected = np.cumsum(rng.integers(3, 20, 15)), set()
    for pixel in range(300):
        clear = np.flatnonzero(~gaps[:, pixel])
        for before, date, after in zip(clear, clear[1:], clear[2:]):
            lower, wait = values[[before, after], pixel].min(), days[after] - days[date]
            share = np.interp(wait, (16, 30), (0.5, 0.2))
            is_near = max(wait, days[date] - days[before]) <= 35
            if is_near and lower > 0 and -0.1 * lower <= values[date, pixel] < share * lower:
                expected.add((date, pixel))
    spikes = enumerate(find_spikes({"ndvi": values}, gaps, days))
    assert len(expected) > 50
    assert {(date, pixel) for date, pixels in spikes for pixel in pixels} == expected


def test_only_imagery_and_vegetation_indices_tell():
    assert telling_variables(["red", "nir", "blue", "ndvi"]) == ["blue", "nir"]
    assert telling_variables(["nir", "evi"]) == ["evi"]
    assert telling_variables(["rain", "vv", "ndwi"]) == []
