"""Bringing mapped tiles of several CRSs onto one grid, so that no ground is counted twice."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array
from qgis.core import QgsCoordinateReferenceSystem

from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.geometry.runs import Window, tiles
from ...core.monitor import Monitor
from ..crs import Crs, warp_options
from ..errors import writing
from ..locations import Location
from ..output.raster_writer import write_rasters
from ..output.staging import Staged, commit
from ..raster.encoding import Encoding
from ..raster.grid import Grid
from .catalogue import grouped
from .footprints import Footprints, Lattices, grid_over, hull, shared_areas, window_of
from .store import digest
from .vrt import mosaic_xml

WORLD_CRS = "EPSG:6933"
"""An equal-area one, for tiles that lie too far apart for any of their own."""
# Between two tiles, of the ground that a unit of the CRS's area covers.
_MAX_AREA_RATIO = 1.5
_PIECE_SIDE = 4096
_POINTS_ALONG_SIDE = 17


def common_lattice(grids: Sequence[Grid], crs: Crs | None) -> Grid:
    """A grid with the map's pixels: the finest of the CRS that has the most tiles, unless another
    `crs` is asked for or that one would distort the rest."""
    groups = grouped(grids, Lattices().axes)
    largest: list[Grid] = max(groups, key=len)
    finest = min(largest, key=_pixel_size)
    if crs is None and len(groups) > 1 and not _distorts_little(finest.crs, grids):
        crs = Crs.of(QgsCoordinateReferenceSystem(WORLD_CRS))
    if crs is None:
        return finest
    if not finest.crs.wkt:
        raise LandClassError("The tiles have no CRS, so the map cannot be put into another.")
    if in_crs := [grid for grid in grids if grid.crs.agrees_with(crs)]:
        return min(in_crs, key=_pixel_size)
    areas = np.array([_pixel_area(grid, crs) for grid in grids])
    if not (areas > 0).all():
        raise LandClassError(
            "Some tiles lie outside the CRS that was chosen for the map. Choose another, or none."
        )
    side = float(f"{np.sqrt(areas.min()):.2g}")
    return Grid(1, 1, (0, side, 0, 0, 0, -side), crs)


def map_grid(grids: Sequence[Grid], lattice: Grid) -> Grid:
    """The least grid with the lattice's pixels that holds all the tiles."""
    boxes = []
    for group in grouped(grids, Lattices().axes):
        if _is_aligned(group[0], lattice):
            boxes += list(Footprints(group, lattice).boxes)
        else:
            boxes += [_footprint(grid, lattice) for grid in group]
    return lattice.part(window_of(hull(np.array(boxes))))


def _is_aligned(grid: Grid, lattice: Grid) -> bool:
    """Whether they have one CRS and their rows run alike, which is all that a VRT can join."""
    lattices = Lattices()
    return lattices.axes(grid) == lattices.axes(lattice)


def _pixel_size(grid: Grid) -> float:
    return abs(grid.transform[1]) + abs(grid.transform[4])


def _mesh_in(grid: Grid, crs: Crs) -> tuple[Array, Array]:
    """The x and y (rows, columns) of points spread over a grid, out to its edges."""
    steps = np.linspace(0, 1, _POINTS_ALONG_SIDE)
    columns, rows = np.meshgrid(steps * grid.width, steps * grid.height)
    x, y = grid.crs.transform(*grid.to_map(columns.ravel(), rows.ravel()), crs)
    return x.reshape(rows.shape), y.reshape(rows.shape)


def _pixel_area(grid: Grid, crs: Crs) -> float:
    """In the units of another CRS. NaN if part of the grid has no place in that."""
    (x_down, x_across), (y_down, y_across) = map(np.gradient, _mesh_in(grid, crs))
    cell_area = np.median(np.abs(x_across * y_down - x_down * y_across))
    return float(cell_area) * (_POINTS_ALONG_SIDE - 1) ** 2 / grid.size


def _distorts_little(crs: Crs, grids: Sequence[Grid]) -> bool:
    scales = np.array([_pixel_area(grid, crs) / grid.mean_hectares for grid in grids])
    return bool(scales.max() <= _MAX_AREA_RATIO * scales.min())


def on_lattice(
    files: Mapping[Path, Grid], lattice: Grid, encoding: Encoding, monitor: Monitor
) -> dict[Path, Grid]:
    """The files that make up the map, each to be drawn over those before it. Tiles with the
    lattice's CRS and axes come last, as they are. The others give way to reprojected pieces."""
    lattices, own, pieces = Lattices(), {}, {}
    for paths in grouped(files, lambda path: lattices.axes(files[path])):
        group = {path: files[path] for path in paths}
        if _is_aligned(group[paths[0]], lattice):
            own.update(group)
        else:
            pieces.update(_reprojected(group, lattice, encoding, monitor))
    return {**pieces, **own}


def _footprint(grid: Grid, lattice: Grid) -> Array:
    """The lattice's least row and column round a grid of any CRS, and then the greatest."""
    columns, rows = lattice.to_pixels(*_mesh_in(grid, lattice.crs))
    first, last = np.floor([rows.min(), columns.min()]), np.ceil([rows.max(), columns.max()])
    return np.append(first, last).astype(np.int64)


def _reprojected(
    files: Mapping[Path, Grid], lattice: Grid, encoding: Encoding, monitor: Monitor
) -> dict[Path, Grid]:
    """Each piece is cut from the mosaic of the tiles, and not from one of them, so that no pixel
    can fall between two. It is named by a digest of them, and so is kept for a rerun."""
    paths = list(files)
    boxes = np.array([_footprint(grid, lattice) for grid in files.values()])
    whole = window_of(hull(boxes))

    def piece(square: Window) -> dict[Path, Grid]:
        corner = np.array([square.row + whole.row, square.column + whole.column])
        box = np.append(corner, corner + square.shape)
        sources = {paths[at]: files[paths[at]] for at in np.flatnonzero(shared_areas(boxes, box))}
        if not sources:
            return {}
        grid = lattice.part(window_of(box))
        name = f"reprojected.{digest(grid, [source.name for source in sources])}.tif"
        path = paths[0].with_name(name)
        if not path.is_file():
            values = _warped(sources, grid, encoding)
            staged = Staged(Location(path), is_raster=True)
            try:
                blocks = [(Window(0, 0, *grid.shape), [values])]
                write_rasters([(staged.path, encoding)], grid, blocks)
                commit([staged], lambda _: nullcontext(), monitor.cancel_only())
            finally:
                staged.discard()
        return {path: grid}

    squares = list(tiles(*whole.shape, _PIECE_SIDE, _PIECE_SIDE))
    return {path: grid for part in monitor.map(piece, squares) for path, grid in part.items()}


def _warped(files: Mapping[Path, Grid], onto: Grid, encoding: Encoding) -> Array:
    """(rows, columns), each from the pixel under its centre."""
    grids = list(files.values())
    mosaic = mosaic_xml(grid_over(grids, min(grids, key=_pixel_size)), encoding, files)
    values = np.full(onto.shape, encoding.nodata, encoding.dtype)
    folder = next(iter(files)).parent
    with writing(folder), gdal.Open(mosaic) as source, gdal_array.OpenArray(values) as target:
        target.SetGeoTransform(onto.transform)
        target.SetProjection(onto.crs.wkt)
        gdal.Warp(target, source, options=f"-r near -ovr NONE{warp_options()}")
    return values
