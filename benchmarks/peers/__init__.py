"""The peers' side of each benchmark. A function does the timed work, and gives another that
works out its figures."""

import numpy as np
import rasterio


def pixel_rows(path):
    with rasterio.open(path) as source:
        return source.read().reshape(source.count, -1).T, source.profile


def valid_rows(path):
    """The pixels that have data, as float32, and where they lie."""
    with rasterio.open(path) as source:
        image, profile = source.read().reshape(source.count, -1), source.profile
    valid = np.ones(image.shape[1], bool)
    if profile["nodata"] is not None:
        valid = (image != profile["nodata"]).all(axis=0)
    rows = np.empty((np.count_nonzero(valid), len(image)), np.float32)
    done = 0
    for start in range(0, image.shape[1], 65_536):
        # In pieces, which is the quickest way that we found to turn the bands into rows.
        part = image[:, start : start + 65_536].compress(valid[start : start + 65_536], axis=1)
        rows[done : done + part.shape[1]] = part.T
        done += part.shape[1]
    return rows, valid, profile
