"""The project property that tells the panel what a result was made from."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Union

from qgis.core import QgsMapLayer

from ...core.geometry.graph import Contiguity, Linkage
from ...core.scaling import ScalingMethod
from ...core.stored import DAMAGE, Stored, read_number
from ..vector.units import GraphOptions

PROPERTY = "landclass/made_from"
VERSION = 3


@dataclass(frozen=True)
class ClusterOrigin:
    values: dict[str, Any]
    """The labelling algorithm's parameters that give it the values that were clustered."""
    cluster_field: str = ""
    """Empty for a raster."""

    def to_stored(self) -> Stored:
        return {"cluster_field": self.cluster_field, "values": self.values}

    @classmethod
    def from_stored(cls, stored: Stored) -> ClusterOrigin:
        return cls(dict(stored["values"]), str(stored.get("cluster_field", "")))


@dataclass(frozen=True)
class RegionOrigin:
    fields: Sequence[str] = ()
    linkage: Linkage = Linkage.WARD
    regions: int = 10
    graph_options: GraphOptions = GraphOptions()
    parameters: dict[str, Any] = field(default_factory=dict)
    """The run's other parameters, as text. Version 1 has none."""
    coded: Sequence[str] = ()
    """The fields that hold categories."""
    weights: dict[str, float] = field(default_factory=dict)
    """Of the fields that do not have 1."""
    results: dict[str, str] = field(default_factory=dict)
    """The field that each of the run's columns got, such as region_2. From version 3 on."""
    layers: dict[str, str] = field(default_factory=dict)
    """The names of the layers that were given as LINKS and MASK."""

    def to_stored(self) -> Stored:
        options = self.graph_options
        return {
            "fields": list(self.fields),
            "linkage": self.linkage.value,
            "regions": self.regions,
            "recipe": {
                "scaling": options.scaling.value,
                "contiguity": options.contiguity.value,
                "tolerance": options.tolerance,
                "weight": options.weight,
                "size": options.size,
                "within": options.within,
            },
            "parameters": self.parameters,
            "coded": list(self.coded),
            "weights": self.weights,
            "results": self.results,
            "layers": self.layers,
        }

    @classmethod
    def from_stored(cls, stored: Stored) -> RegionOrigin:
        saved = stored["recipe"]
        options = GraphOptions(
            scaling=ScalingMethod(saved["scaling"]),
            contiguity=Contiguity(saved["contiguity"]),
            tolerance=saved["tolerance"],
            weight=str(saved["weight"]),
            size=str(saved["size"]),
            within=str(saved.get("within", "")),
        )
        weights = stored.get("weights", {})
        return cls(
            stored["fields"],
            Linkage(stored["linkage"]),
            int(stored["regions"]),
            options,
            dict(stored.get("parameters", {})),
            [str(name) for name in stored.get("coded", ())],
            {name: read_number(weights, name, least=0) for name in dict(weights)},
            *(
                {str(key): str(name) for key, name in dict(stored.get(part, {})).items()}
                for part in ("results", "layers")
            ),
        )


Origin = Union[ClusterOrigin, RegionOrigin]


def write_origin(layer: QgsMapLayer, origin: Origin) -> None:
    layer.setCustomProperty(PROPERTY, json.dumps({"version": VERSION, **origin.to_stored()}))


def read_origin(layer: QgsMapLayer) -> Origin | None:
    """None if there is none that this version can read. The panel then asks the user."""
    try:
        stored = json.loads(layer.customProperty(PROPERTY, "{}"))
        if stored.get("version", 1) > VERSION:
            return None
        return (RegionOrigin if "recipe" in stored else ClusterOrigin).from_stored(stored)
    except DAMAGE:
        return None
