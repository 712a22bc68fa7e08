"""Which files make one tile, and which tiles make one scene."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ...core.prepare.words import is_measure
from .files import TileFile, meaning
from .footprints import Lattices, areas, bounds, grid_over, hull, shared_areas

Item = TypeVar("Item")

# Landsat's scenes of one place shift a little from date to date. Neighbours share far less.
_MIN_SHARED_AREA = 0.9
# A scene is surveyed over its whole rectangle, which should not be mostly empty.
_MAX_HULL_RATIO = 5


@dataclass(eq=False)
class Tile:
    image: list[TileFile]
    others: dict[str, list[TileFile]] = field(default_factory=dict)
    """Its masks and ancillary layers, by parameter."""

    @property
    def name(self) -> str:
        names = [file.name for file in self.image]
        if len(names) == 1:
            return names[0]
        common = os.path.commonprefix(names)
        return common[: max(0, *map(common.rfind, " _-."))].strip(" _-.") or names[0]

    @property
    def files(self) -> list[TileFile]:
        return [*self.image, *(file for files in self.others.values() for file in files)]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _day(file: TileFile) -> float | None:
    days = {band.label.day for band in file.bands}
    return days.pop() if len(days) == 1 else None


class Catalogue:
    """`scene_bands` is the number of bands that a model of a single date needs. Files of one place
    that have as many on each of several days are then tiles of their own, and no series."""

    def __init__(
        self, image: Sequence[TileFile], scene_bands: int | None, monitor: Monitor
    ) -> None:
        self.lattices, self._monitor = Lattices(), monitor
        self._others: dict[str, Sequence[TileFile]] = {}
        self._shared: set[TileFile] = set()
        self.tiles: list[Tile] = []
        for files in grouped(image, lambda file: self.lattices.crs(file.grid)):
            for place in self._by_place(files):
                days = grouped(place, _day)
                counts = [sum(len(file.bands) for file in day) for day in days]
                apart = scene_bands and all(map(_day, place)) and min(counts) >= scene_bands
                self.tiles += map(Tile, days if apart else [place])

    def _by_place(self, files: Sequence[TileFile]) -> list[list[TileFile]]:
        boxes = bounds([file.grid for file in files])
        sizes, firsts = areas(boxes), np.empty_like(boxes)
        places: list[list[TileFile]] = []
        for file, box, size in zip(files, boxes, sizes):
            self._monitor.check()
            known = firsts[: len(places)]
            same = shared_areas(known, box) >= _MIN_SHARED_AREA * np.maximum(areas(known), size)
            if same.any():
                places[int(same.argmax())].append(file)
            else:
                firsts[len(places)] = box
                places.append([file])
        return places

    def add(self, role: str, files: Sequence[TileFile]) -> None:
        """Each belongs to the tile that has its extent, or else serves all that it covers."""
        self._others[role] = files
        owned = [(tile, file) for tile in self.tiles for file in tile.image]
        boxes = bounds([file.grid for _, file in owned])
        for file in files:
            self._monitor.check()
            pixel = np.abs(file.grid.transform)[[1, 2, 4, 5]].max()
            near = np.flatnonzero(np.abs(boxes - bounds([file.grid])).max(axis=1) < pixel)
            crs = self.lattices.crs(file.grid)
            owners = [owned[at] for at in near if self.lattices.crs(owned[at][1].grid) == crs]
            owners = [owner for owner in owners if _day(owner[1]) == _day(file)] or owners
            for tile in dict.fromkeys(tile for tile, _ in owners):
                tile.others.setdefault(role, []).append(file)
            if not owners:
                self._shared.add(file)

    def remove(self, is_unfit: Callable[[Tile], bool], why: str) -> list[tuple[str, str]]:
        """Gives the name of each tile that goes, with the reason."""
        removed = [(tile.name, why) for tile in self.tiles if is_unfit(tile)]
        self.tiles = [tile for tile in self.tiles if not is_unfit(tile)]
        return removed

    def scenes(self) -> list[list[Tile]]:
        """Tiles with the same bands and dates, and pixels that coincide."""
        return [part for alike in grouped(self.tiles, self._kind) for part in _compact(alike)]

    def _kind(self, tile: Tile) -> Hashable:
        roles = {"": tile.image, **tile.others}.items()
        return tuple(
            (role, *(self._bands(file, len(files)) for file in files)) for role, files in roles
        )

    def _bands(self, file: TileFile, among: int) -> Hashable:
        """A lone file's name tells its place, and not what it measures."""
        named = among > 1
        return (
            self.lattices.of(file.grid),
            file.has_mask,
            tuple(
                (
                    band.description,
                    band.label.variable if named or is_measure(band.label.variable) else "",
                    band.label.day,
                    meaning(band),
                )
                for band in file.bands
            ),
        )

    def layers(self, scene: Sequence[Tile]) -> dict[str, list[list[TileFile]]]:
        """For each parameter the scene's masks or ancillary layers, each as its files, in the
        order given."""
        by_role, shared = {}, {file: [file] for file in self._covering(scene)}
        for role, files in self._others.items():
            layers = [list(alike) for alike in zip(*(tile.others.get(role, []) for tile in scene))]
            known = {**shared, **{layer[0]: layer for layer in layers}}
            by_role[role] = [known[file] for file in files if file in known]
        return by_role

    def require_use(self, scenes: Sequence[Sequence[Tile]]) -> None:
        if unused := self._shared.difference(*map(self._covering, scenes)):
            file = unused.pop()
            raise LandClassError(
                f"“{file.name}” ({file.grid.extent}) overlaps none of the tiles. "
                "Check its CRS, or leave it out."
            )

    def _covering(self, scene: Sequence[Tile]) -> Iterator[TileFile]:
        """The shared rasters that have some of the scene's rectangle."""
        grids = [tile.image[0].grid for tile in scene]
        whole = grid_over(grids, grids[0])
        for file in self._shared:
            self._monitor.check()
            if whole.share_within(file.grid) or file.grid.share_within(whole):
                yield file


def _compact(tiles: list[Tile]) -> list[list[Tile]]:
    """Scattered tiles are halved across their longer side until each part is well filled."""
    boxes = bounds([tile.image[0].grid for tile in tiles])
    whole = hull(boxes)
    if areas(whole) <= _MAX_HULL_RATIO * areas(boxes).sum():
        return [tiles]
    axis = int(np.argmax(whole[2:] - whole[:2]))
    centres = boxes[:, axis] + boxes[:, axis + 2]
    first = centres < (centres.min() + centres.max()) / 2
    if not first.any():
        return [tiles]
    halves = ([tile for tile, side in zip(tiles, first) if side == half] for half in (True, False))
    return [part for half in halves for part in _compact(half)]
