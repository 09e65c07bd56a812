"""All that a result holds about each pair of variables, gathered for the page."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from causalweave.graph.graph import Edge
from causalweave.report.graph_views import Pair, pair_of
from causalweave.result.expert_report import Disagreement, PairAnswer
from causalweave.result.independence_tests import PairTest
from causalweave.result.records import Association, Confounder, Decision, Histogram
from causalweave.result.result import Result


@dataclass
class PairEvidence:
    number: int = 0
    """What the page's edges and links know it by."""
    a: str = ""
    b: str = ""
    edge: Edge | None = None
    doubtful: Edge | None = None
    association: Association | None = None
    alone: Edge | None = None
    """The edge before the model was heard."""
    test: PairTest | None = None
    conflict: bool = False
    required: tuple[str, str] | None = None
    ruled_out: tuple[tuple[str, str], ...] = ()
    """The arrows that the knowledge does not allow."""
    answer: PairAnswer | None = None
    disagreement: Disagreement | None = None
    histogram: Histogram | None = None
    confounder: Confounder | None = None
    decisions: list[Decision] = field(default_factory=list)
    history: list[tuple[int, str, Edge]] = field(default_factory=list)
    """Each batch that added, changed or removed the edge."""


def gather(result: Result) -> dict[Pair, PairEvidence]:
    """For every pair that has an edge in some view, or an answer. A denial that nothing disputes is not enough."""
    found: dict[Pair, PairEvidence] = defaultdict(PairEvidence)
    singles: dict[str, Iterable[Edge | Association | Disagreement | Histogram | Confounder]] = {
        "edge": result.edges,
        "doubtful": result.doubtful,
        "association": result.associations,
        "alone": result.data_only.edges,
        "disagreement": result.disagreements,
        "histogram": result.beliefs.histograms if result.beliefs else (),
        "confounder": result.beliefs.confounders if result.beliefs else (),
    }
    for slot, items in singles.items():
        for item in items:
            setattr(found[frozenset((item.a, item.b))], slot, item)
    for batch in result.batches:
        for kind in ("added", "changed", "removed"):
            for edge in getattr(batch, kind):
                found[pair_of(edge)].history.append((batch.number, kind, edge))
    _add_decisions(found, result.record.decisions if result.record else ())
    for said in result.expert.answers if result.expert else ():
        if (pair := frozenset((said.a, said.b))) in found or said.answer not in ("none", None):
            found[pair].answer = said
    _add_tests_and_knowledge(found, result)
    return dict(found)


def _add_decisions(found: dict[Pair, PairEvidence], decisions: Iterable[Decision]) -> None:
    """A question about a cycle goes to each edge around it."""
    for decision in decisions:
        members = decision.about
        around = map(frozenset, zip(members, members[1:] + members[:1], strict=True))
        for pair in dict.fromkeys(around):
            if len(pair) == 2 and (decision.step != "screening" or pair in found):
                found[pair].decisions.append(decision)


def _add_tests_and_knowledge(found: dict[Pair, PairEvidence], result: Result) -> None:
    place = {name: at for at, name in enumerate(result.graph.nodes)}
    rules = result.knowledge.constraints(result.graph.nodes)
    conflicts = set(map(frozenset, result.tests.conflicts if result.tests else ()))
    for number, (pair, one) in enumerate(found.items()):
        a, b = sorted(pair)
        one.number, one.a, one.b, one.conflict = number, a, b, pair in conflicts
        one.test = result.tests.pairs.get((a, b)) if result.tests else None
        arrows = {(x, y): (place[x], place[y]) for x, y in ((a, b), (b, a))}
        one.required = next((arrow for arrow, at in arrows.items() if rules.required[at]), None)
        one.ruled_out = tuple(arrow for arrow, at in arrows.items() if not rules.allowed[at])
