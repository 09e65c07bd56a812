"""The records inside a result: weave's checks, a study's batches, LLM-CD's rounds and NLPSCM's answer counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from causalweave.expert.questions.edge_type import EdgeType
from causalweave.graph.graph import Edge, Graph

SHOWN = 0.5
"""An edge is in the graph from this probability up."""
DOUBTFUL = 0.05
"""An edge that is not shown is listed as doubtful from this probability up."""
DIRECTED = 0.8
"""An edge is drawn as an arrow from this `direction` up."""


@dataclass(frozen=True)
class Assumption:
    """One assumption of weave's score, checked on the table."""

    name: str
    """Such as "linear relations" or "independent rows"."""
    held: bool | None
    """None if the check could not be run on this table."""
    severity: float
    """How badly it failed, from 0 to 1."""
    finding: str
    """A sentence on what the check found."""
    action: str
    """A sentence on what was done about it."""
    columns: tuple[str, ...] = ()
    """The columns on which it failed, worst first."""


@dataclass(frozen=True)
class Units:
    """The units, such as patients or firms, within which the relations were found."""

    column: str
    count: int
    fewest_rows: int
    most_rows: int
    single: int
    """How many units have one row. They say nothing about relations within units."""
    constant: tuple[str, ...]
    """The columns that are constant within each unit. Their links were judged on one row for each unit."""


@dataclass(frozen=True)
class Association:
    """Two variables that the data links and the expert says are not cause and effect. The graph has no edge there."""

    a: str
    b: str
    probability: float
    """The probability that one directly causes the other, despite the denial."""


@dataclass(frozen=True)
class Condition:
    """One of the experiments that the rows come from."""

    label: str
    rows: int
    targets: tuple[str, ...] = ()
    """The variables that the user says it set."""
    shifting: tuple[str, ...] = ()
    """The other variables that differ here from their usual way, even given their causes."""


@dataclass(frozen=True, kw_only=True)
class Batch:
    """One batch of a study, and what it changed in the graph."""

    number: int
    name: str
    """The name of the batch's file, without the folder."""
    date: str
    rows: int
    edges: int
    """The number of edges in the graph after this batch."""
    added: tuple[Edge, ...]
    removed: tuple[Edge, ...]
    changed: tuple[Edge, ...]
    """Edges with other marks than before, as they are now."""
    questions: int
    """The number of questions put to the model: pairs for weave, single samples for NLPSCM."""
    calls: int
    cost: float | None = None
    """The cost of the calls in US dollars, or None if it is not known."""
    entropy: float | None
    """The mean entropy of NLPSCM's histograms, in nats."""
    shifting: tuple[str, ...]
    """The variables that weave finds to shift, over the batches so far."""
    settings: tuple[str, ...]
    """The flags whose values changed with this batch."""


def edge_changes(before: Graph | None, after: Graph) -> dict[str, tuple[Edge, ...]]:
    """A `Batch`'s added, removed and changed edges, with their marks alone."""
    old, new = (
        {frozenset((x.a, x.b)): _marks_only(x) for x in (graph.edges if graph else ())} for graph in (before, after)
    )
    return {
        "added": tuple(edge for pair, edge in new.items() if pair not in old),
        "removed": tuple(edge for pair, edge in old.items() if pair not in new),
        "changed": tuple(edge for pair, edge in new.items() if old.get(pair, edge) != edge),
    }


def _marks_only(edge: Edge) -> Edge:
    a, b = (edge.a, edge.b) if edge.mark in ("-->", "o->") else sorted((edge.a, edge.b))
    return Edge(a, b, edge.mark)


@dataclass(frozen=True, kw_only=True)
class Decision:
    """One question that LLM-CD put to the model, and what came of it."""

    round: int
    step: str
    about: tuple[str, ...]
    """The pair, or the members of the cycle."""
    question: str
    answer: str | None
    """None where the model abstained."""
    confidence: float | None
    uncertainty: float | None
    stability: float | None
    """The û of Eq. 13. None for a local model."""
    accepted: bool
    reason: str | None
    """Why it was not accepted: "abstained", "uncertain" or "knowledge"."""
    change: str | None
    """What the answer changed, compared with the data's own verdict."""

    def __str__(self) -> str:
        said = "No answer" if self.answer is None else f"{self.answer} (uncertainty {self.uncertainty:.2f})"
        outcome = {"uncertain": ", too uncertain to use", "knowledge": ", overruled by your knowledge"}
        return (
            f"Round {self.round}: {self.question} {said}{outcome.get(self.reason or '', '')}"
            f"{f': {self.change}' if self.change else ''}."
        )


@dataclass(frozen=True)
class StepUsage:
    """What one step of LLM-CD used over all rounds. Replies from the cache take no calls, tokens or money."""

    step: str
    questions: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In US dollars. None where the price is not known."""


@dataclass(frozen=True)
class RoundRecord:
    """One round of LLM-CD. Its edges are added to the union of the earlier rounds."""

    number: int
    rows: int
    edges: int
    """The number of edges that PC found in this round's rows."""
    added: int
    """How many of them were new to the union."""
    weakest: tuple[str, ...]
    """The arrows removed from cycles as their weakest, because the model gave no usable answer."""
    refused: tuple[str, ...]
    """The arrows left out because they would have closed a cycle with earlier rounds' arrows."""
    parents: tuple[str, ...]
    """The target's parents in the union so far, and its neighbours whose direction is open."""


@dataclass(frozen=True, kw_only=True)
class LlmCdRecord:
    """What a run of LLM-CD did."""

    dropped: tuple[str, ...]
    """The variables that screening left out."""
    rounds: tuple[RoundRecord, ...]
    stopped: str | None
    """Why there were fewer rounds than were asked for."""
    decisions: tuple[Decision, ...]
    usage: tuple[StepUsage, ...]


Status: TypeAlias = Literal["open", "promoted", "waiting", "refused"]


@dataclass(frozen=True)
class Histogram:
    """NLPSCM's count of the model's answers on one pair, each read from a to b."""

    a: str
    b: str
    counts: Mapping[EdgeType, int] = field(default_factory=dict)
    abstained: int = 0
    passed: int | None = None
    """The batch in which the commonest answer passed the promotion threshold."""
    status: Status = "open"
    """An answer that has passed is promoted, waits for the data to link the pair, or is refused as a contradiction."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def top(self) -> EdgeType | None:
        return max(self.counts, key=self.counts.__getitem__, default=None)


@dataclass(frozen=True)
class Confounder:
    """The names suggested for the hidden cause of a and b, and the prior for the commonest."""

    a: str
    b: str
    names: Mapping[str, int] = field(default_factory=dict)
    """How often each name was suggested, commonest first."""
    abstained: int = 0
    prior_for: str | None = None
    """The name that `mean`, `sd` and `correlations` describe."""
    mean: float | None = None
    sd: float | None = None
    correlations: tuple[float | None, ...] = ()

    @property
    def name(self) -> str | None:
        return next(iter(self.names), None)


@dataclass(frozen=True)
class Beliefs:
    """Everything that the model has told NLPSCM over a study's batches."""

    histograms: tuple[Histogram, ...] = ()
    confounders: tuple[Confounder, ...] = ()
