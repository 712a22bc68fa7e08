"""Parameters as Processing passes them, made plain and checked."""

from __future__ import annotations

import dataclasses
import sys
from pathlib import Path
from typing import Any, TypeVar, cast

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingParameterDefinition,
    QgsProperty,
    QgsVariantUtils,
)

from ...core.errors import LandClassError, listed

Typed = TypeVar("Typed")


class Options:
    """A run's parameters that are not layers, by name."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        values: dict[str, Any],
        context: QgsProcessingContext,
    ) -> None:
        self._algorithm, self._values, self._context = algorithm, values, context

    def read(self, kind: type[Typed]) -> Typed:
        """A frozen dataclass, with the field `sample_size` from the parameter SAMPLE_SIZE.

        A field is an int, a float, a bool, a str, a Choice, a tuple of str or of a Choice, or
        another such dataclass. With `| None`, it is None where nothing was given."""
        values: dict[str, Any] = {}
        names: dict[str, Any] = {}
        for base in reversed(kind.__mro__):
            names.update(vars(sys.modules[base.__module__]))
        for field in dataclasses.fields(cast(Any, kind)):
            # Python 3.9 cannot evaluate `int | None`, so the annotation is read as text.
            annotation, _, optional = str(field.type).partition(" | ")
            name = field.name.upper()
            if dataclasses.is_dataclass(names.get(annotation)):
                values[field.name] = self.read(names[annotation])
            elif self._algorithm.parameterDefinition(name) is None:
                raise KeyError(f"{self._algorithm.name()} declares no parameter {name}")
            elif optional and self._values.get(name) is None:
                values[field.name] = None
            else:
                values[field.name] = self._converted(name, annotation, names)
        return kind(**values)

    def _converted(self, name: str, annotation: str, names: dict[str, Any]) -> Any:
        algorithm, where = self._algorithm, (self._values, name, self._context)
        if annotation == "int":
            return algorithm.parameterAsInt(*where)
        if annotation == "float":
            return algorithm.parameterAsDouble(*where)
        if annotation == "bool":
            return algorithm.parameterAsBoolean(*where)
        if annotation == "str":
            return self._text(name)
        if algorithm.parameterDefinition(name).type() == "matrix":
            return tuple(self._values[name] or ())
        if annotation == "tuple[str, ...]":
            return tuple(filter(None, dict.fromkeys(algorithm.parameterAsStrings(*where))))
        if annotation.startswith("tuple["):
            choice = names[annotation.removeprefix("tuple[").removesuffix(", ...]")]
            return tuple(map(choice, filter(None, dict.fromkeys(self._text(name).split(",")))))
        return names[annotation](algorithm.parameterAsEnumString(*where))

    def _text(self, name: str) -> str:
        value = self._values.get(name)
        if isinstance(value, list):
            return ",".join(map(str, value))
        if isinstance(value, dict):
            return "; ".join(f"{key}={item}" for key, item in value.items())
        return self._algorithm.parameterAsString(self._values, name, self._context).strip()

    def label(self, name: str) -> str:
        return self._algorithm.parameterDefinition(name).description()

    def table(self, layer_names: dict[str, str]) -> dict[str, list[str]]:
        """All that is needed to repeat the run."""
        shown = {"Algorithm": f"landclass:{self._algorithm.name()}"}
        for definition in self._algorithm.parameterDefinitions():
            name = definition.name()
            if name in layer_names:
                shown[name] = layer_names[name]
            elif not definition.isDestination():
                text = self._text(name)
                shown[name] = Path(text).name if definition.type() == "file" else text
        shown = {name: value for name, value in shown.items() if value}
        return {"Setting": list(shown), "Value": list(shown.values())}


def checked_values(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
) -> dict[str, Any]:
    """With expressions evaluated and lists flat. A model passes blanks for what was left empty,
    and checks nothing."""
    plain = dict(parameters)
    for definition in algorithm.parameterDefinitions():
        name = definition.name()
        if not definition.isDestination():
            read = _cells if definition.type() == "matrix" else _plain
            value: Any = read(parameters.get(name), context)
            if definition.type() == "enum" and value in range(len(definition.options())):
                # A model's own choice of options arrives as a number.
                value = definition.options()[int(value)]
            _check(definition, value, context)
            plain[name] = value
    return plain


def _plain(value: Any, context: QgsProcessingContext) -> Any:
    if isinstance(value, QgsProperty):
        value = value.value(context.expressionContext())[0]
    if not isinstance(value, (list, tuple)):
        return None if value in (None, "") or QgsVariantUtils.isNull(value) else value
    items = [_plain(item, context) for item in value]
    nested = [item if isinstance(item, list) else [item] for item in items if item is not None]
    return [item for part in nested for item in part] or None


def _cells(value: Any, context: QgsProcessingContext) -> list[str] | None:
    """A matrix as text, row after row. An empty cell keeps its place."""
    if not isinstance(value, (list, tuple)):
        value = str(_plain(value, context) or "").split(",")
    rows = [row if isinstance(row, (list, tuple)) else [row] for row in value]
    plain = [_plain(cell, context) for row in rows for cell in row]
    cells = ["" if cell is None else str(cell).strip() for cell in plain]
    return cells if any(cells) else None


def _check(
    definition: QgsProcessingParameterDefinition, value: Any, context: QgsProcessingContext
) -> None:
    kind, label = definition.type(), f"{definition.name()} ({definition.description()})"
    if value is None:
        if not definition.checkValueIsAcceptable(None):
            raise LandClassError(f"{label} is empty. Give it a value.")
    elif kind in ("number", "enum") and not definition.checkValueIsAcceptable(value, context):
        if kind == "enum":
            allowed = f"one of {listed(definition.options())}"
        else:
            allowed = f"a number from {definition.minimum():g} to {definition.maximum():.10g}"
        raise LandClassError(f"{label} cannot be “{value}”. Give {allowed}.")
