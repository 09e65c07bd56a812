"""Completes a finished result: what supports each edge, and which of the expert's answers counted."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from causalweave.graph.graph import Graph, Pair, Support, by_pair
from causalweave.result.expert_report import ExpertReport
from causalweave.result.provenance import Provenance, marks_of_edge
from causalweave.result.result import Result

_ASSERTING = {("skeleton", "dependent"), ("orientation", "keep"), ("orientation", "reverse")}
"""LLM-CD's answers that say a link exists. A choice between two directions does not."""


def with_support(result: Result) -> Result:
    """Fill in `support`, `counted` and `follows_from` wherever the method has not."""
    result = replace(result, expert=result.expert and _with_counted(result, result.expert))
    required, asserted = set(map(frozenset, result.knowledge.required)), set(_asserted(result))
    unseen = set(_not_shown_by_data(result))
    # To weave, a model that scores statements says only which of two directions is likelier.
    compares_only = result.traits.weighs_expert and result.expert is not None and result.expert.way == "statements"

    def support(pair: Pair, with_expert: bool) -> Support:
        if pair in required:
            return "knowledge"
        if not (with_expert and pair in asserted):
            return "data"
        return "expert" if pair in unseen else "data" if compares_only else "both"

    def supported(graph: Graph, with_expert: bool) -> Graph:
        edges = [replace(x, support=x.support or support(frozenset((x.a, x.b)), with_expert)) for x in graph.edges]
        return Graph(graph.nodes, tuple(edges))

    result = replace(result, graph=supported(result.graph, True), data_only=supported(result.data_only, False))
    result = replace(result, graph=Graph(result.graph.nodes, tuple(map(Provenance(result).credited, result.edges))))
    return _with_forcing_answers(result) if result.expert else result


def _with_counted(result: Result, expert: ExpertReport) -> ExpertReport:
    """Mark the answers that counted. The report holds LLM-CD's first answer on each edge, or NLPSCM's commonest."""
    used: dict[Pair, bool] = {}
    for said in result.record.decisions if result.record else ():
        if said.step == "orientation":
            used.setdefault(frozenset(said.about), said.accepted)
    if result.beliefs:
        used = {pair: x.status == "promoted" for pair, x in by_pair(result.beliefs.histograms).items()}
    answers = (
        replace(x, counted=used.get(frozenset((x.a, x.b)))) if x.answer and x.counted is None else x
        for x in expert.answers
    )
    return replace(expert, answers=tuple(answers))


def _asserted(result: Result) -> Iterator[Pair]:
    """The pairs that the model says are linked, in an answer that counted."""
    if result.record:
        said = (x for x in result.record.decisions if x.accepted and (x.step, x.answer) in _ASSERTING)
        yield from (frozenset(x.about) for x in said)
    elif result.beliefs:
        promoted = (x for x in result.beliefs.histograms if x.status == "promoted" and x.top != "none")
        yield from by_pair(promoted)
    elif result.expert and not result.expert.set_aside:
        yield from by_pair(x for x in result.expert.answers if x.arrow and x.counted is not False)


def _not_shown_by_data(result: Result) -> Iterator[Pair]:
    """The edges that the data does not show. In LLM-CD, those that the model kept against a test."""
    decisions = result.record.decisions if result.record else ()
    overturned = {(x.round, frozenset(x.about)) for x in decisions if x.step == "skeleton" and x.change}
    for pair, edge in by_pair(result.edges).items():
        if not result.data_only.edge(edge.a, edge.b) and (not result.record or (edge.round, pair) in overturned):
            yield pair


def _with_forcing_answers(result: Result) -> Result:
    """Find the answers from which each derived mark follows, where the method has not named them.

    The orientation rules carry a mark from an edge to its neighbours, so the chain of changed edges leads back to them.
    """
    provenance, before, after = Provenance(result), by_pair(result.data_only.edges), by_pair(result.edges)
    changed: dict[str, set[Pair]] = {name: set() for name in result.graph.nodes}
    for pair in before.keys() | after.keys():
        if marks_of_edge(before.get(pair)) != marks_of_edge(after.get(pair)):
            for name in pair:
                changed[name].add(pair)
    answers = by_pair(x for x in (result.expert.answers if result.expert else ()) if x.answer and provenance.counted(x))
    given = {pair for pair in answers if pair not in after or not provenance.derived(after[pair])}
    decisions = result.record.decisions if result.record else ()
    given |= {frozenset(x.about) for x in decisions if x.step == "skeleton" and x.change}
    edges = (
        replace(x, follows_from=_nearest(pair, changed, given)) if provenance.derived(x) and not x.follows_from else x
        for pair, x in after.items()
    )
    return replace(result, graph=Graph(result.graph.nodes, tuple(edges)))


def _nearest(start: Pair, changed: Mapping[str, set[Pair]], given: Collection[Pair]) -> tuple[tuple[str, str], ...]:
    """The `given` answers nearest to `start`, by breadth-first search over the changed edges."""
    seen, frontier = {start}, {start}
    while frontier:
        frontier = {pair for near in frontier for name in near for pair in changed[name]} - seen
        if found := sorted((min(pair), max(pair)) for pair in frontier if pair in given):
            return tuple(found)
        seen |= frontier
    return ()
