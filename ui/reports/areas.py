"""The report of a map's class areas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array, distinct, ratio
from ...core.deliver.areas import ZoneAreas
from ...core.legend import Legend
from ..text import UNDEFINED, hectares, percent
from .page import Page

_MAX_ZONES_SHOWN = 60


def areas_summary(total: float, codes: Array) -> str:
    return f"{hectares(total)} ha in {len(codes):,} {'class' if len(codes) == 1 else 'classes'}."


def areas_report(name: str, summary: str, legend: Legend, areas: Array, picture: str) -> Page:
    """`areas` is each class's hectares on the whole map."""
    largest, shares = int(areas.argmax()), areas / areas.sum()
    figures = {
        "ha on the whole map": hectares(areas.sum()),
        f"is {legend.names[largest]}, the largest class": percent(shares[largest]),
    }
    page, has_colours = Page(f"Class areas of “{name}”", summary, figures), all(legend.colours)
    page.map(picture, legend if has_colours else None)
    page.section(
        "The whole map",
        "Areas are on the ellipsoid. They are as mapped, so they hold the map's errors: for "
        "adjusted areas with confidence intervals, draw sample points and assess the map.",
    )
    columns = {
        "Class": legend.names,
        "Code": legend.codes,
        "Hectares": map(hectares, areas),
        "Share": map(percent, shares),
    }
    page.table(columns, legend.colours if has_colours else ())
    return page


def add_zones(page: Page, names: Sequence[Any], zone_areas: ZoneAreas, legend: Legend) -> None:
    zones = np.arange(len(names))
    if len(zones) > _MAX_ZONES_SHOWN:
        # Of a whole country's districts, only a few may lie on the map.
        zones = distinct(zone_areas.zone)[:_MAX_ZONES_SHOWN]
    shown = np.isin(zone_areas.zone, zones)
    codes, rows = distinct(zone_areas.code[shown]), [names[zone] for zone in zones.tolist()]
    areas = np.zeros((len(rows), len(codes)))
    cells = (
        np.searchsorted(zones, zone_areas.zone[shown]),
        np.searchsorted(codes, zone_areas.code[shown]),
    )
    areas[cells] = zone_areas.hectares[shown]
    note = "In hectares. A pixel or polygon on a border counts by the part that lies in the zone."
    if len(names) > len(rows):
        note += (
            f" These are the first {len(rows)} zones on the map; the table has all {len(names):,}."
        )
    page.section("Each zone", note)
    page.matrix(
        ("Zone", "Class"),
        rows=[UNDEFINED if name is None else str(name) for name in rows],
        columns=[legend.names[place] for place in np.searchsorted(legend.codes, codes)],
        values=areas,
        shade=0.8 * ratio(areas, areas.sum(axis=1, keepdims=True)),
        style=hectares,
        totals=True,
    )
