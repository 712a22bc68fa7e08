"""Assessing the map on the answers so far, and adding the points that a wanted error needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import QgsMapLayer, QgsProcessingContext, QgsProject
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import (
    QDoubleSpinBox,
    QHeaderView,
    QLabel,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ....core.arrays import Array
from ....core.errors import LandClassError
from ....core.legend import Legend
from ....core.monitor import SILENT
from ....geodata.accuracy.interpretation import REFERENCE, Point, Strata, add_points, stratum_titles
from ....geodata.accuracy.sample_design import STRATUM_CLASS
from ....geodata.vector.features import Features, FeatureSource
from ...text import between, number, percent, tr
from ..files import new_path
from ..page import PanelPage
from ..running import add_to_history
from ..widgets import RowTable, plain_label, side_by_side
from .surroundings import sampled_zones

_DEFAULT_MARGIN = 3.0


def features_of(layer: QgsMapLayer) -> Features:
    return Features(FeatureSource.of(layer), QgsProject.instance().transformContext(), SILENT)


def _figures(results: dict[str, Any], points: list[Point]) -> list[str]:
    bounds = between(results["OVERALL_LOW"], results["OVERALL_HIGH"])
    text = tr("Overall accuracy: {}, and with 95% confidence {}.")
    sentences = [text.format(percent(results["OVERALL"]), bounds)]
    if results["OVERALL"] is None:
        sentences = [tr("Most classes have no answer yet, so there is no overall accuracy.")]
    blank = [point for point in points if not point.answer]
    unsure = sum(point.unsure for point in blank)
    if len(blank) > unsure:
        sentences.append(tr("{} points are not answered yet.").format(len(blank) - unsure))
    if unsure:
        text = tr("{} unsure points have no class and are left out. Give each your best guess.")
        sentences.append(text.format(unsure))
    # Those not reached yet come in random order, but the hard ones are more often wrong.
    if unsure and results["UNANSWERED"]:
        text = tr("If the map is wrong at every point with no class, its accuracy is {}.")
        sentences.append(text.format(percent(results["OVERALL_WORST"])))
    if results["INTERPRETER_AGREEMENT"] is not None:
        text = tr("The two interpreters agreed on {}.")
        sentences.append(text.format(percent(results["INTERPRETER_AGREEMENT"])))
    return sentences


class AssessmentBox(QWidget):
    def __init__(
        self, page: PanelPage, sampled: Callable[[], dict[str, Any]], added: Callable[[], None]
    ) -> None:
        """`sampled` gives the parameters for the map that the points were drawn on."""
        super().__init__()
        self._page, self._sampled, self._added = page, sampled, added
        self.strata: Strata | None = None
        self.report: Path | None = None
        self._names: list[str] = []
        self.figures, self.advice = plain_label(tr("Press Assess at any time.")), plain_label()
        self.open_report = QPushButton(tr("Open the report"))
        self.margin = QDoubleSpinBox()
        self.margin.setRange(0.2, 30)
        self.margin.setDecimals(1)
        self.margin.setSingleStep(0.5)
        self.margin.setPrefix("±")
        self.margin.setSuffix(tr(" points"))
        self.margin.setValue(_DEFAULT_MARGIN)
        self.margin.setToolTip(tr("Half the width of the 95% interval of the overall accuracy."))
        self.table = RowTable([tr("Stratum"), tr("Answered"), tr("Right"), tr("More")], [0], 4)
        self.table.setWordWrap(True)
        self.table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.add = QPushButton()
        self._details = QWidget()
        details, column = QVBoxLayout(self._details), QVBoxLayout(self)
        details.setContentsMargins(0, 0, 0, 0)
        details.addWidget(self.open_report)
        details.addLayout(side_by_side(QLabel(tr("Wanted error")), self.margin))
        for widget in (self.table, self.advice, self.add):
            details.addWidget(widget, widget is self.table)
        self._details.hide()
        column.addWidget(self.figures)
        column.addWidget(self._details, 1)
        self.open_report.clicked.connect(
            lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.report)))
        )
        self.margin.valueChanged.connect(lambda _: self._advise())
        self.add.clicked.connect(page.tried(self._add))

    def assess(self, name: str, given: dict[str, Any], legend: Legend, points: list[Point]) -> None:
        """`given` has the parameters for the map."""
        page, report = self._page, new_path(f"{name} accuracy", ".html")
        algorithm = "accuracyvector" if "MAP_FIELD" in given else "accuracyraster"
        parameters = {
            **given,
            **sampled_zones(features_of(page.layer)),
            "SITES": page.layer.id(),
            "CLASS_FIELD": REFERENCE,
            "OUTPUT": "TEMPORARY_OUTPUT",
            "OUTPUT_ERRORS": "TEMPORARY_OUTPUT",
            "OUTPUT_HTML": str(report),
        }

        def show(results: dict[str, Any], context: QgsProcessingContext) -> None:
            errors, self.report = context.getMapLayer(results["OUTPUT_ERRORS"]), report
            sample = features_of(page.layer)
            self.strata = Strata.of(sample, features_of(errors))
            self._names = stratum_titles(sample, legend)
            self.figures.setText(" ".join([*_figures(results, points), *page.warnings]))
            self._details.show()
            self._advise()

        add_to_history(algorithm, parameters, page.run(algorithm, parameters, show))

    def _to_draw(self, strata: Strata) -> Array:
        return np.maximum(strata.more(self.margin.value() / 100) - strata.waiting, 0)

    def _advise(self) -> None:
        if not (strata := self.strata):
            return
        more, new = strata.more(self.margin.value() / 100), int(self._to_draw(strata).sum())
        columns = (list(map(number, part)) for part in (strata.answered, strata.right, more))
        self.table.fill(list(zip(self._names, *columns)))
        text = tr("That error takes about {} more answers.").format(number(more.sum()))
        if drawn := more.sum() - new:
            text += " " + tr("{} of those points are already drawn.").format(number(drawn))
        self.advice.setText(text if more.any() else tr("The answers so far reach that error."))
        self.add.setText(tr("Add {} points").format(number(new)))
        self.add.setVisible(new > 0)

    def _add(self) -> None:
        """A second sample of the same strata gives them, less any pixel that is in both."""
        if not (strata := self.strata):
            return
        page, counts = self._page, self._to_draw(strata)
        sample = features_of(page.layer)
        zones = sampled_zones(sample)
        if sample.has(STRATUM_CLASS) and not zones:
            raise LandClassError(tr("Add the zones that this sample was drawn in to the project."))
        fullest = max(Counter(sample.column("stratum")).values())
        parameters = {
            **self._sampled(),
            **zones,
            "COUNT": 1,
            "MIN_PER_CLASS": int(counts.max()) + fullest,
            "SEED": len(sample),
            "OUTPUT": "TEMPORARY_OUTPUT",
        }

        def take(results: dict[str, Any], context: QgsProcessingContext) -> None:
            spare = features_of(context.getMapLayer(results["OUTPUT"]))
            added = add_points(page.layer, features_of(page.layer), spare, strata, counts)
            self.strata = replace(strata, waiting=strata.waiting + counts)
            self._advise()
            self._added()
            page.status.setText(tr("{} points were added.").format(number(added)))

        page.run("samplesites", parameters, take)
