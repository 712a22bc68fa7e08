"""The images to which the models in tests/stored/imagery were fitted. They must never change."""

import numpy as np

from . import CLOUD, OLI, SIDE, flags, safe, saved

_ROWS, _COLUMNS = np.indices((SIDE, SIDE))
_BORDER = _ROWS + _COLUMNS < 7


def _band(number):
    """From 0.02 to 0.5, in a pattern of its own."""
    return 0.02 + 0.03 * ((_ROWS * (number + 2) + _COLUMNS * (2 * number + 1)) % 17)


def landsat():
    name = "LC08_L2SP_190028_20200105_20220101_02_T1"
    return [
        saved(f"{name}_SR_B{n}.TIF", ((_band(n) + 0.2) / 2.75e-5).astype(np.uint16), nodata=0)
        for n in OLI.values()
    ]


def sentinel():
    folder = safe(cover={"red": _band(1), "nir": _band(2)})
    return sorted(map(str, folder.rglob("*_B0[48]_*.jp2")))


def hls():
    """Given by path, all its files were called HLS, and Fmask was taken for a band."""
    name = "HLS.L30.T33TWM.2020060T100401.v2.0"
    bands = {f"B0{n}": (_band(n) * 1e4).astype(np.int16) for n in (3, 4, 5)}
    bands["Fmask"] = flags([64], [66], np.uint8)
    return [saved(f"{name}.{key}.tif", values) for key, values in bands.items()]


def sorted_series():
    """Listed as 1, 10, 11, 2, which was taken for the order of time. The fifth date is empty."""
    paths = []
    for number in range(1, 12):
        hidden = np.roll(CLOUD, 3 * number, axis=0) | (number == 5)
        values = np.where(hidden, np.nan, _band(number)).astype(np.float32)
        paths.append(saved(f"ndvi_{number}.tif", values))
    return sorted(paths)


def border():
    """Of 0, in two bands whose nodata tag is another number."""
    image = np.array([_band(1), _band(2)]) * 1e4 * ~_BORDER
    return [saved("border.tif", image.astype(np.uint16), nodata=65535)]
