"""Parameters as Processing passes them, made plain and checked."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingParameterDefinition,
    QgsProperty,
    QgsVariantUtils,
)

from ..core.errors import LandClassError, listed


def settled(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
) -> dict[str, Any]:
    """With expressions evaluated and lists flat. A model passes blanks for what was left empty,
    and checks nothing."""
    plain = dict(parameters)
    for definition in algorithm.parameterDefinitions():
        name = definition.name()
        if not definition.isDestination():
            value = _plain(parameters.get(name), context)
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
