"""Run by the desktop: times each job of LANDCLASS_BATCH in the batch dialog, until its layers are
on the map, and writes the seconds back to that file."""

import json
import os
import sys
import time
import traceback
from pathlib import Path

from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis import utils
from qgis.core import QgsApplication, QgsProcessingOutputLayerDefinition, QgsProject
from qgis.PyQt.QtCore import QTimer


def seconds(name, parameters):
    project = QgsProject.instance()
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"landclass:{name}")
    main = "OUTPUT" if "OUTPUT" in parameters else "OUTPUT_TRAIN"
    parameters[main] = QgsProcessingOutputLayerDefinition(parameters[main], project)
    dialog = BatchAlgorithmDialog(algorithm)
    dialog.show()
    ended = []
    dialog.createSummaryTable = lambda results, errors: ended.append(errors)
    start = time.perf_counter()
    dialog.execute([parameters])
    while not ended:
        QgsApplication.processEvents()
        time.sleep(0.005)
    taken = time.perf_counter() - start
    if ended[0] or not project.count():
        raise RuntimeError(f"{name} failed: {ended[0]}")
    project.removeAllMapLayers()
    dialog.close()
    return taken


def main():
    path = Path(os.environ["LANDCLASS_BATCH"])
    utils.loadPlugin("landclass")
    utils.startPlugin("landclass")
    jobs = json.loads(path.read_text())
    path.write_text(json.dumps({case: seconds(*job) for case, job in jobs.items()}))
    os._exit(0)


def fail(*error):
    """The desktop would show a dialog, and wait."""
    traceback.print_exception(*error, file=sys.__stderr__)
    os._exit(1)


sys.excepthook = fail
QTimer.singleShot(0, main)
