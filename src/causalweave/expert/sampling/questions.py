"""What NLPSCM and its baselines ask, and what an expert may answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias, get_args, runtime_checkable

from causalweave.expert.questions import Subject
from causalweave.expert.usage import Usage
from causalweave.graph.graph import Edge
from causalweave.progress import Progress

EdgeType: TypeAlias = Literal["-->", "<--", "<->", "o->", "<-o", "o-o", "---", "none"]
EDGE_TYPES: tuple[EdgeType, ...] = get_args(EdgeType)
"""Each reads from a to b."""
_MIRRORED: dict[EdgeType, EdgeType] = {"-->": "<--", "<--": "-->", "o->": "<-o", "<-o": "o->"}


def mirrored(kind: EdgeType) -> EdgeType:
    """The same edge, read from b to a."""
    return _MIRRORED.get(kind, kind)


@dataclass(frozen=True)
class EdgeQuestion:
    """Which of the eight types of edge joins a and b?"""

    a: Subject
    b: Subject
    sample: int = 0
    """Another number gives a fresh answer, and the same number the same answer."""
    graph: tuple[Edge, ...] = ()
    """The graph so far."""
    correlation: float | None = None
    """Of the two columns, for the one baseline that shows it."""


@dataclass(frozen=True)
class TripletQuestion:
    """Which arrows run among these three?"""

    members: tuple[Subject, Subject, Subject]


@dataclass(frozen=True)
class ConfounderQuestion:
    """What unmeasured thing causes both a and b?"""

    a: Subject
    b: Subject
    sample: int = 0
    graph: tuple[Edge, ...] = ()
    candidates: tuple[Subject, ...] = ()
    """The user's. Where there are any, the answer is one of their names."""


@dataclass(frozen=True)
class PriorQuestion:
    """How is this unmeasured cause distributed, and how does it correlate with each of its children?"""

    latent: Subject
    children: tuple[Subject, ...]


@dataclass(frozen=True)
class Belief:
    mean: float
    sd: float
    correlations: tuple[float | None, ...]
    """One for each child."""


class Sampler(Protocol):
    """Each method takes a batch, and gives None where the expert abstains. The caller keeps to its own budget."""

    @property
    def way(self) -> str:
        """How the probabilities were obtained."""

    @property
    def usage(self) -> Usage: ...

    @property
    def notices(self) -> list[str]: ...

    def edge_types(self, questions: Sequence[EdgeQuestion]) -> list[EdgeType | None]: ...

    def triplets(self, questions: Sequence[TripletQuestion]) -> list[list[tuple[str, str]] | None]:
        """The (cause, effect) names of each one's arrows."""

    def confounders(self, questions: Sequence[ConfounderQuestion]) -> list[str | None]: ...

    def priors(self, questions: Sequence[PriorQuestion]) -> list[Belief | None]: ...


@runtime_checkable
class Sampling(Protocol):
    """An expert with a sampler of its own."""

    def sampler(self, context: str, seed: int, progress: Progress) -> Sampler: ...
