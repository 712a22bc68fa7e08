"""Small, valid inputs for every algorithm. Each subject's module lists its own in `CASES`."""

import pkgutil
from importlib import import_module

from qgis.core import QgsApplication

CASES = {
    name: case
    for module in pkgutil.iter_modules(__path__)
    for name, case in import_module(f"cases.{module.name}").CASES.items()
}
NAMES = list(CASES)
WITH_LAYERS = [name for name in NAMES if name != "mapsheet"]


def inputs(name):
    return CASES[name].make()


def all_outputs(name):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"landclass:{name}")
    return {output.name(): True for output in algorithm.destinationParameterDefinitions()}
