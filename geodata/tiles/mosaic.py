"""Files with like bands and coinciding pixels, read as one layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from osgeo import gdal

from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.geometry.pixels import ALL, Chosen, taken
from ...core.geometry.runs import Window
from ...core.imagery.untagged_fill import MARKERS
from ..raster.blocks import Blocks
from ..raster.gaps import gaps_of
from ..raster.grid import Grid
from ..raster.layer import RasterLayer
from .files import FileOpener, TileFile
from .footprints import Footprints, box_of, grid_over, overlapping, within

Values = tuple[Array, "Array | None"]


class Mosaic:
    """Stands in for a `RasterLayer`, under the first file's name. Where files overlap, a pixel
    comes from the last one in which it is not blank.

    If it is `forgiving`, what cannot be read is hidden and the file is noted as damaged."""

    def __init__(
        self,
        files: Sequence[TileFile],
        reader: FileOpener,
        forgiving: bool = False,
        nodata: float | None = None,
    ) -> None:
        self.files, self._reader, self._forgiving, first = files, reader, forgiving, files[0]
        self.name, self.path, self.bands = first.name, first.source.uri, first.bands
        self.pixel_bytes = first.layer.pixel_bytes
        self._grids = [file.grid for file in files]
        self.grid = grid_over(self._grids, first.grid)
        self._own = Footprints(self._grids, self.grid)
        self._footprints = {self.grid: self._own}
        self.blocks = first.layer.blocks
        if len(files) > 1:
            rows, columns = (tuple(sorted(set(at.tolist()))) for at in self._own.boxes.T[:2])
            self.blocks = Blocks(self.blocks.height, self.blocks.width, rows, columns)
        self._dtype = np.result_type(*{band.dtype for band in self.bands})
        white = np.iinfo(self._dtype).max if self._dtype.kind != "f" else 0
        self._fills: list[float] = [0, white, *MARKERS] if nodata is None else [nodata]
        # Between untagged files lie zeros, as in a VRT, so that they join the files' own borders.
        self._hides_holes = first.has_mask or first.bands[0].tag is not None

    def dataset(self) -> gdal.Dataset:
        return self._reader.layer(self.files[0]).dataset()

    def read(self, numbers: list[int], window: Window, chosen: Chosen = ALL) -> Values:
        def piece(place: int, part: Window, chosen: Chosen = ALL) -> Values:
            own = within(part, self._own.window(place))
            return self._guarded(
                place, numbers, lambda layer: layer.read(numbers, own, chosen), own, chosen
            )

        parts = self._own.meeting(window)
        if list(parts.values()) == [window]:
            return piece(*parts.popitem(), chosen)
        values, hidden = self._joined(numbers, window, parts, piece, self._hides_holes)
        return taken(values, chosen), hidden[chosen] if hidden.any() else None

    def read_onto(self, grid: Grid, numbers: list[int], window: Window) -> tuple[Array, Array]:
        def piece(place: int, part: Window) -> Values:
            return self._guarded(
                place, numbers, lambda layer: layer.read_onto(grid, numbers, part), part
            )

        if len(self.files) == 1:
            # Only a raster that all tiles share can have another CRS than they.
            values, hidden = piece(0, window)
            return values, np.zeros(values.shape[1], bool) if hidden is None else hidden
        if grid not in self._footprints:
            self._footprints[grid] = Footprints(self._grids, grid)
        return self._joined(numbers, window, self._footprints[grid].meeting(window), piece, True)

    def _guarded(
        self,
        place: int,
        numbers: list[int],
        read: Callable[[RasterLayer], Values],
        part: Window,
        chosen: Chosen = ALL,
    ) -> Values:
        try:
            return read(self._reader.layer(self.files[place]))
        except LandClassError as error:
            if not self._forgiving:
                raise
            self._reader.damaged.setdefault(self.files[place], str(error))
        hidden = np.ones(part.height * part.width, bool)[chosen]
        return np.zeros((len(numbers), len(hidden)), self._dtype), hidden

    def _joined(
        self,
        numbers: list[int],
        window: Window,
        parts: dict[int, Window],
        piece: Callable[[int, Window], Values],
        hides_holes: bool,
    ) -> tuple[Array, Array]:
        values = np.zeros((len(numbers), *window.shape), self._dtype)
        hidden = np.full(window.shape, hides_holes)
        unseen, wanting = np.ones((2, *window.shape), bool)
        contested = overlapping(np.array([box_of(part) for part in parts.values()]))
        for (place, part), is_contested in reversed(list(zip(parts.items(), contested))):
            inside = part.slices(window)
            if not wanting[inside].any():
                continue
            new, new_hidden = piece(place, part)
            own_hidden = np.zeros(new.shape[1], bool) if new_hidden is None else new_hidden
            taking: Array | bool = True
            if is_contested:
                filled = ~(own_hidden | self._is_blank(numbers, new)).reshape(part.shape)
                taking = unseen[inside] | (wanting[inside] & (filled | hidden[inside]))
                unseen[inside] = False
                wanting[inside] &= ~filled
            np.copyto(values[(slice(None), *inside)], new.reshape(-1, *part.shape), where=taking)
            np.copyto(hidden[inside], own_hidden.reshape(part.shape), where=taking)
        return values.reshape(len(numbers), -1), hidden.ravel()

    def _is_blank(self, numbers: list[int], values: Array) -> Array:
        """The pixels that have nodata, or one of the usual fills, in every band."""
        bands = [self.bands[number - 1] for number in numbers]
        blank = np.ones(values.shape[1], bool)
        for band, row in zip(bands, values):
            (gap,) = gaps_of([band], row[None], False)[1]
            is_fill = np.logical_or.reduce([row == fill for fill in self._fills])
            blank &= is_fill if gap is None else is_fill | gap
            if not blank.any():
                break
        return blank
