"""`landclass.run`: Processing, with Python's paths, numbers, logging and errors."""

from __future__ import annotations

import logging
import os
from typing import Any

import numpy as np
import processing
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
)

from ..core.errors import LandClassError, listed
from ..processing_provider.framework.options import checked_values

_log = logging.getLogger("landclass")


class _Logged(QgsProcessingFeedback):
    def pushInfo(self, text: str) -> None:
        _log.info(text)

    def pushWarning(self, text: str) -> None:
        _log.warning(text)


def run(
    name: str,
    parameters: dict[str, Any],
    feedback: QgsProcessingFeedback | None,
    context: QgsProcessingContext | None,
) -> dict[str, Any]:
    algorithm = _algorithm(name)
    values = {key: _plain(value) for key, value in parameters.items()}
    if isinstance(algorithm, QgsProcessingModelAlgorithm):
        values = {**_model_defaults(algorithm), **values}
    _check_names(algorithm, values)
    # Processing's own check would say only that a value is incorrect.
    checked_values(algorithm, values, context or QgsProcessingContext())
    try:
        return processing.run(algorithm, values, feedback=feedback or _Logged(), context=context)
    except QgsProcessingException as error:
        message = str(error).strip()
    # QGIS turns every exception into its own, and a loop that skips failures must stop at Ctrl+C.
    if message.endswith("KeyboardInterrupt"):
        raise KeyboardInterrupt
    # Processing puts a heading of its own before what is wrong with the parameters.
    _, fault = algorithm.checkParameterValues(values, context or QgsProcessingContext())
    raise LandClassError(fault if fault and message.endswith(fault) else message)


def _algorithm(name: str) -> QgsProcessingAlgorithm:
    provider = QgsApplication.processingRegistry().providerById("landclass")
    algorithm = provider.algorithm(name.removeprefix("landclass:"))
    if algorithm is None:
        names = sorted(other.name() for other in provider.algorithms())
        raise LandClassError(f"There is no algorithm “{name}”. Choose from {listed(names, 100)}.")
    return algorithm.create()


def _model_defaults(model: QgsProcessingModelAlgorithm) -> dict[str, Any]:
    """Outside its dialog, a model fills in no defaults, and wants a name for every output."""
    return {
        definition.name(): "TEMPORARY_OUTPUT"
        if definition.isDestination()
        else definition.defaultValue()
        for definition in model.parameterDefinitions()
    }


def _check_names(algorithm: QgsProcessingAlgorithm, values: dict[str, Any]) -> None:
    """Processing would ignore a mistyped name, and run with the default."""
    names = [definition.name() for definition in algorithm.parameterDefinitions()]
    if unknown := [key for key in values if key not in names]:
        raise LandClassError(
            f"{algorithm.name()} has no parameter {listed(unknown)}. It takes {listed(names, 100)}."
        )
    for definition in algorithm.destinationParameterDefinitions():
        if not definition.flags() & Qgis.ProcessingParameterFlag.Optional and not values.get(
            definition.name()
        ):
            raise LandClassError(f"Give {definition.name()} a file name, or TEMPORARY_OUTPUT.")


def _plain(value: Any) -> Any:
    """Processing knows neither paths nor numpy's numbers."""
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    if isinstance(value, (list, tuple, range)):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
