"""Accuracy: speed and memory beside the peers, file to file."""

import contextlib
import sys
import tempfile

import numpy as np
from measure import COLUMNS, heading, ours, program, row, scratch, versus
from scenes import ROOT, classes, sites

import landclass


def accuracy():
    heading("Accuracy", *COLUMNS)
    mapped, truth = classes(7000, 0.1), classes(7000, 0)
    command = (
        "otbcli_ComputeConfusionMatrix",
        "-in",
        mapped,
        "-ref",
        "raster",
        "-ref.raster.in",
        truth,
    )
    theirs = program(*command, "-out", scratch("otb.csv"))
    versus(
        "Two 7,000² rasters",
        ours("accuracyraster", INPUT=mapped, REFERENCE=truth),
        "Orfeo Toolbox",
        theirs,
    )
    for case, layer in {
        "100,000 points": sites(7000, 100_000, 0),
        "10,000 polygons": sites(7000, 10_000, 12),
    }.items():
        versus(case, ours("accuracyraster", INPUT=mapped, SITES=layer, CLASS_FIELD="id"), "", None)


def coverage():
    landclass.start()
    sys.path.insert(0, str(ROOT / "tests" / "support"))
    from simulated import bounds

    def cell(coverage, width):
        return f"{np.min(coverage):.1%} to {np.max(coverage):.1%}; {100 * np.mean(width):.1f}"

    rare = "Producer's accuracy of a rare class", "Its area"
    heading("Coverage and width of the 95% bounds", "Reference", "Map", "Overall accuracy", *rare)
    for count in bounds.SITE_COUNTS:
        for accuracy in (0.82, 0.97):
            cases = [bounds.with_polygons(count, like, accuracy) for like in bounds.LIKENESSES]
            row(f"{count} polygon sites", f"{accuracy:.1%}", cell(*np.transpose(cases)), "", "")
    for count in bounds.POINT_COUNTS:
        for accuracy in bounds.ACCURACIES:
            cases = [bounds.with_points(count, kind, accuracy, 500) for kind in bounds.DESIGNS]
            row(f"{count} points", f"{accuracy:.1%}", *(cell(*of) for of in np.transpose(cases)))


def zone_coverage():
    landclass.start()
    sys.path.insert(0, str(ROOT / "tests" / "support"))
    from simulated import bounds

    zones = (f"Zone of {share:.0%}" for share in bounds.ZONE_SHARES)
    heading("Lowest coverage and mean width of the areas by zone", "Strata", *zones)
    for name, by_zone in {"Classes": False, "Zones and classes": True}.items():
        cells = zip(*bounds.with_zones(by_zone))
        row(name, *(f"{coverage.min():.1%}; {width.mean():.0%}" for coverage, width in cells))


def target_class():
    landclass.start()
    sys.path.insert(0, str(ROOT / "tests" / "support"))
    from simulated.change import DESIGNS, assessed

    heading("Coverage and width of the bounds on forest loss", "Design", "Default", "TARGET_CLASS")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for design in DESIGNS:
            outcomes = (
                assessed(design, landscapes=20, samples=10, TARGET_CLASS=target)
                for target in (None, "forest loss")
            )
            row(design, *(f"{each.covered:.1%}; {each.width:.0%}" for each in outcomes))


def interface_cases(given):
    return {
        "accuracyraster": {"INPUT": given.cover, **given.with_sites},
        "accuracyvector": {**given.units, "MAP_FIELD": "kind", **given.with_sites},
        "samplesites": {"INPUT": given.cover},
        "splitsites": {"INPUT": given.with_sites["SITES"], "CLASS_FIELD": "id"},
    }


PARTS = [accuracy, coverage, zone_coverage, target_class]
