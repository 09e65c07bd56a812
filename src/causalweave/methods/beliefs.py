"""What NLPSCM has heard from the model over a study's life, as a result keeps it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from causalweave.expert.questions.edge_type import EdgeType, mirrored

Status: TypeAlias = Literal["open", "promoted", "waiting", "refused"]


@dataclass(frozen=True)
class Histogram:
    """The answers on one pair, each read from a to b."""

    a: str
    b: str
    counts: Mapping[EdgeType, int] = field(default_factory=dict)
    abstained: int = 0
    passed: int | None = None
    """The batch in which its top bin passed the threshold."""
    status: Status = "open"
    """One that has passed is promoted, waits for the data to link the pair, or is refused for a contradiction."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def top(self) -> EdgeType | None:
        return max(self.counts, key=self.counts.__getitem__, default=None)

    def _written(self, kind: EdgeType) -> str:
        if kind in ("<--", "<-o"):
            return f"{self.b} {mirrored(kind)} {self.a}"
        return "no edge" if kind == "none" else f"{self.a} {kind} {self.b}"

    def __str__(self) -> str:
        commonest = sorted(self.counts.items(), key=lambda item: -item[1])
        said = ", ".join(f"{self._written(kind)} ({count})" for kind, count in commonest)
        outcome = {
            "open": "No answer has passed the threshold.",
            "promoted": "The first is promoted to knowledge.",
            "waiting": "The first has passed the threshold, but too few batches link the pair.",
            "refused": "The first was refused: it contradicts the knowledge, or would close a cycle.",
        }
        return f"The model answered: {said}. {outcome[self.status]}" if said else "The model abstained."


@dataclass(frozen=True)
class Confounder:
    """The names suggested for the hidden cause of a and b, and the prior for the commonest."""

    a: str
    b: str
    names: Mapping[str, int] = field(default_factory=dict)
    """Commonest first."""
    abstained: int = 0
    prior_for: str | None = None
    """The name about which the model was asked for the next three."""
    mean: float | None = None
    sd: float | None = None
    correlations: tuple[float | None, ...] = ()

    @property
    def name(self) -> str | None:
        return next(iter(self.names), None)


@dataclass(frozen=True)
class Beliefs:
    histograms: tuple[Histogram, ...] = ()
    confounders: tuple[Confounder, ...] = ()
