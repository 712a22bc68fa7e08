"""The panel: how soon the preview follows a click, and what “Where next?” saves."""

import json
import subprocess
import sys
from dataclasses import replace

import labelled
import numpy as np
from measure import heading, row, scratch
from osgeo import gdal
from scenes import DATA, ROOT, compressed, scene, series, sites

import landclass

GUIDED, RANDOM = (12, 24), (12, 24, 48)
SEEDS = range(100, 104)


def preview_delay():
    columns = "Click, whole scene", "Click, zoomed in", "Full classifier", "Zooming in"
    heading(
        "The Train page's preview: median (worst) delay",
        "Case",
        *columns,
        "Where next?",
        "Opening",
        "Memory",
    )
    cases = {
        "7,000² × 6, 40 sites": (scene(7000), sites(7000, 40, 8)),
        "The same, compressed": (compressed(7000), sites(7000, 40, 8)),
        "7,000² × 6, 1,400 sites": (scene(7000), sites(7000, 1400, 8)),
        "2,000² × 48 cloudy dates, 40 sites": (series(2000), sites(2000, 40, 8)),
    }
    for case, given in cases.items():
        command = [sys.executable, str(ROOT / "benchmarks" / "panel_worker.py"), *given]
        found = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
        clicks = (
            f"{np.median(found[key]):.2f} s ({max(found[key]):.2f})" for key in ("whole", "close")
        )
        once = (f"{found[key]:.1f} s" for key in ("full", "zoom", "next", "open"))
        row(case, *clicks, *once, f"{found['mb']:,.0f} MB")


class Analyst:
    """Clicks with the growing tool at its defaults, and reads the class from the reference. Ground
    that the reference leaves blank is never clicked."""

    def __init__(self, image, truth):
        from landclass.core.monitor import Monitor
        from landclass.core.train.growing import RADIUS, TOLERANCE
        from landclass.geodata.raster.pixel_sample import spot_values
        from landclass.geodata.train import learning, patches
        from landclass.ui.panel.reading import Reading

        self.image, self.truth, self.monitor = image, truth.ravel(), Monitor(threads=2)
        self.reading = Reading(image)
        self.stack = stack = self.reading.image(self.monitor, filled=True)
        self.grower = patches.Grower(stack, spot_values(stack), TOLERANCE, RADIUS)
        self.values, self.scene = (
            learning.SiteValues(stack),
            learning.scene_sample(stack, self.monitor),
        )
        known = self.truth[self.scene.pixels] > 0
        self.known = replace(
            self.scene, values=self.scene.values[known], pixels=self.scene.pixels[known]
        )

    def begin(self, rng):
        """With a click in each class."""
        from qgis.core import QgsVectorLayer

        self.layer, self.suggested = QgsVectorLayer("Polygon?field=code:integer", "", "memory"), []
        self.layer.setCrs(self.stack.grid.crs.to_qgis())
        for code in np.unique(self.truth[self.truth > 0]):
            self.click(rng.choice(np.flatnonzero(self.truth == code)))

    def click(self, pixel):
        from qgis.core import QgsFeature

        from landclass.core.geometry.runs import Window

        site = QgsFeature(self.layer.fields())
        site["code"] = int(self.truth[pixel])
        site.setGeometry(
            self.grower.shape_at(Window(*divmod(int(pixel), self.stack.grid.width), 1, 1))
        )
        self.layer.dataProvider().addFeature(site)

    def at_random(self, rng):
        return rng.choice(self.known.pixels)

    def where_next(self, rng):
        from qgis.core import QgsCoordinateTransformContext

        from landclass.geodata.sites.sites import Sites
        from landclass.geodata.train.learning import fit_quickly
        from landclass.geodata.vector.features import Features, FeatureSource

        monitor = self.monitor
        features = Features(FeatureSource.of(self.layer), QgsCoordinateTransformContext(), monitor)
        sample = self.values.sample(Sites.read(features, "code", monitor), monitor)
        fit = fit_quickly(*sample, self.scene.values, monitor)
        self.suggested.append(self.grower.suggest(fit, self.known, self.suggested, monitor)[0])
        return self.known.pixels[self.suggested[-1]]

    def accuracy(self):
        given = {"SITES": self.layer, "CLASS_FIELD": "code", "OUTPUT": scratch("clicked.tif")}
        mapped = gdal.Open(landclass.run("classifyraster", **self.image, **given)["OUTPUT"])
        truth = self.truth[self.truth > 0]
        right = mapped.ReadAsArray().ravel()[self.truth > 0] == truth
        return 100 * right.mean(), 100 * np.mean([right[truth == one].mean() for one in set(truth)])


def _simulate(name, image, truth):
    landclass.start()
    analyst = Analyst(image, truth)
    title = f"{name}: overall / class-mean accuracy in percent, after further clicks"
    heading(title, "Clicks", *map(str, RANDOM))
    ways = {"Where next?": (analyst.where_next, GUIDED), "At random": (analyst.at_random, RANDOM)}
    for way, (choose, marks) in ways.items():
        found = []
        for seed in SEEDS:
            analyst.begin(rng := np.random.default_rng(seed))
            for count in range(1, marks[-1] + 1):
                analyst.click(choose(rng))
                found += [analyst.accuracy()] if count in marks else []
        found = np.reshape(found, (len(SEEDS), len(marks), 2))
        errors = found[:, :, 0].std(axis=0, ddof=1) / len(SEEDS) ** 0.5
        cells = [f"{a:.1f} ± {e:.1f} / {b:.1f}" for (a, b), e in zip(found.mean(axis=0), errors)]
        row(way, *cells, *[""] * (len(RANDOM) - len(marks)))


def where_next_carolina():
    _simulate(
        "North Carolina", {"INPUT": labelled.carolina_dense().image}, labelled.carolina_reference()
    )


def where_next_pines():
    folder = DATA / "indian-pines"
    truth = gdal.Open(str(folder / "truth.tif")).ReadAsArray()
    _simulate("Indian Pines", {"INPUT": [str(folder / "aviris.tif")]}, truth)


def where_next_slovenia():
    task = labelled.slovenia()
    truth = sum(tested for _, tested in task.trials[:5])
    _simulate("Slovenia", {"INPUT": task.image, **task.options}, truth)


def interface_cases(given):
    merges = scratch("merges.csv")
    with open(merges, "w") as file:
        file.write("class,merged\n3,open land\n4,open land\n")
    corrections = {"AREAS": given.with_sites["SITES"], "TO_FIELD": "id"}
    return {"recoderaster": {"INPUT": given.cover, "MERGE": merges, **corrections}}


PARTS = [preview_delay, where_next_carolina, where_next_pines, where_next_slovenia]
