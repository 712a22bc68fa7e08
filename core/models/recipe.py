"""How a model's bands are made from those of the raw image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import MAX_BANDS
from ..stored import Stored, read_array, require
from .band_matching import BandRange
from .derivations import DERIVATIONS, Derivation


@dataclass(frozen=True)
class Recipe:
    sources: Sequence[BandRange]
    """The raw image's bands."""
    derivations: Sequence[Derivation]
    picks: Sequence[int]
    """Each resulting band's place among the sources, followed by all the derivations' bands."""

    @classmethod
    def adding(cls, sources: Sequence[BandRange], derivations: Sequence[Derivation]) -> Recipe:
        """The sources, and then all that is derived from them."""
        count = len(sources) + sum(derivation.count for derivation in derivations)
        return cls(sources, derivations, range(count))

    @property
    def reach(self) -> int:
        return max(derivation.reach for derivation in self.derivations)

    def to_stored(self) -> Stored:
        return {
            "sources": [band.to_stored() for band in self.sources],
            "derivations": [{"kind": part.KIND, **part.to_stored()} for part in self.derivations],
            "picks": list(self.picks),
        }

    @classmethod
    def from_stored(cls, stored: Stored, bands: int) -> Recipe:
        """One that gives so many bands."""
        sources = [BandRange.from_stored(band) for band in stored["sources"]]
        derivations = [
            DERIVATIONS[part["kind"]].from_stored(part, len(sources))
            for part in stored["derivations"]
        ]
        count = len(cls.adding(sources, derivations).picks)
        picks = read_array(stored, "picks", bands, least=0)
        require(derivations and picks.max() < count <= 2 * MAX_BANDS, "recipe")
        return cls(sources, derivations, [int(pick) for pick in picks])
