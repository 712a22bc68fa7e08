"""Writing layers that can have millions of rows, as those come and without holding them."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsFeatureSink, QgsGeometry

from ...core.monitor import Monitor
from ..output.geopackage_rows import EMPTY_LAYER, RowSource, fill_geopackage
from ..output.vector_writer import VectorResult
from ..vector.tables import guard_formula

_ROWS_AT_A_TIME = 500


class BulkResult(VectorResult):
    """`like` gives the fields and the kind of shape."""

    def __init__(self, like: VectorResult, count: int, source: RowSource) -> None:
        super().__init__({}, (), like.wkb_type, like.crs, (), like.fields)
        self.count, self._source = count, source
        self._has_shapes = like.wkb_type != Qgis.WkbType.NoGeometry

    def write(self, path: Path, layer: str, monitor: Monitor) -> None:
        """In the two commonest formats QGIS makes only the empty layer, since adding the rows
        directly is several times as fast as making each a feature."""
        empty = VectorResult({}, (), self.wkb_type, self.crs, (), self.fields)
        if path.suffix.lower() == ".gpkg":
            empty.write(path, EMPTY_LAYER, monitor)
            fill_geopackage(path, layer, self._source, monitor)
        elif path.suffix.lower() == ".csv" and not self._has_shapes:
            empty.write(path, layer, monitor)
            with path.open("a", encoding="utf-8", newline="") as file:
                table = csv.writer(file, lineterminator=os.linesep)
                for rows in self._rows(monitor, for_spreadsheet=True):
                    table.writerows(rows)
        else:
            super().write(path, layer, monitor)

    def _rows(self, monitor: Monitor, for_spreadsheet: bool) -> Iterator[list[tuple[Any, ...]]]:
        guarded = cache(lambda text: text and guard_formula(text))
        texts = [
            at for at, field in enumerate(self.fields, self._has_shapes) if not field.isNumeric()
        ]
        with closing(self._source(None, monitor)) as batches:
            for batch, _ in batches:
                for start in range(0, len(batch[0]), _ROWS_AT_A_TIME):
                    monitor.check()
                    columns = [column[start : start + _ROWS_AT_A_TIME] for column in batch]
                    for at in texts if for_spreadsheet else ():
                        columns[at] = list(map(guarded, columns[at]))
                    yield list(zip(*columns))

    def fill(self, sink: QgsFeatureSink, monitor: Monitor, for_spreadsheet: bool = False) -> None:
        # A sink copies what it is given, and making these anew would take as long as writing.
        features, shape = [QgsFeature() for _ in range(_ROWS_AT_A_TIME)], QgsGeometry()
        for rows in self._rows(monitor, for_spreadsheet):
            for feature, row in zip(features, rows):
                if self._has_shapes:
                    shape.fromWkb(row[0])
                    feature.setGeometry(shape)
                feature.setAttributes(list(row[self._has_shapes :]))
            if not sink.addFeatures(features[: len(rows)], QgsFeatureSink.Flag.FastInsert):
                raise OSError(sink.lastError() or "a feature was refused")
