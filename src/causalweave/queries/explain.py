"""Why a result joins two variables, or does not. `explain`, the terminal and the report share these sentences."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from causalweave.errors import InputError
from causalweave.expert.questions.edge_type import mirrored
from causalweave.formatting import first_few, two_decimals
from causalweave.graph.graph import Edge, Pair, by_pair
from causalweave.graph.paths import NodePath, OpenPathFinder
from causalweave.queries.glossary import ASSOCIATION, PLAIN, SOURCES, SUPPORTS, describe_answer, sentence
from causalweave.result.expert_report import PairAnswer
from causalweave.result.independence_tests import PairTest
from causalweave.result.records import Beliefs, LlmCdRecord

if TYPE_CHECKING:
    from causalweave.result.result import Result
_LISTED = 0.05
"""weave lists every pair whose probability is this or more."""
_MOST_PATHS, _MOST_ANSWERS, _MOST_REMARKS = 3, 4, 5
_DIRECTIONS = {
    "data": f"The data settled its direction: {SOURCES['data']}.",
    "knowledge": "Your knowledge, on this pair or on others, settled its direction.",
    "prior": f"Its direction is only likely: {SOURCES['prior']}.",
}


def doubtful_edges(result: "Result") -> list[Edge]:
    """Likeliest first, and without the associations, which no view shows as edges."""
    associated = by_pair(result.associations)
    edges = (edge for pair, edge in by_pair(result.doubtful).items() if pair not in associated)
    return sorted(edges, key=lambda edge: -(edge.probability or 0))


class PairExplainer:
    """The account of each of a result's pairs, in parts. `symbols` says how marks are written."""

    def __init__(self, result: "Result", symbols: Mapping[str, str] = PLAIN) -> None:
        self._result, self._symbols = result, symbols
        self._answers = by_pair(result.expert.answers if result.expert else ())
        self._doubtful, self._associations = by_pair(result.doubtful), by_pair(result.associations)
        self._disagreements = by_pair(result.disagreements)
        self._histograms = by_pair(result.beliefs.histograms if result.beliefs else ())

    def link(self, edge: Edge) -> str:
        """What says that the link exists. Empty where that goes without saying, or was not stored."""
        if edge.support == "data" and self._result.expert is None:
            return ""
        if edge.support == "expert" and self._result.beliefs:
            return "The language model's answer keeps this link in the graph; the last batch does not show it."
        said = self._answers.get(frozenset((edge.a, edge.b)))
        if edge.support == "expert" and self._result.method == "weave" and not (said and said.arrow):
            return "The link follows from the language model's answers on other pairs; it is not a finding in the data."
        return sentence(SUPPORTS[edge.support]) if edge.support else ""

    def direction(self, edge: Edge) -> str:
        """What settled the edge's marks, or why they are open."""
        if self.contested(edge):
            return "Its direction is open: the language model and the data point opposite ways."
        if edge.source is None:
            return "Its direction is open."
        if edge.source == "data" and edge.support == "expert":
            return "If the link exists at all, this is the direction that fits the data."
        if edge.source != "expert":
            return _DIRECTIONS[edge.source]
        if not self.derived(edge):
            return "The language model gave this direction."
        said = self._answers.get(frozenset((edge.a, edge.b)))
        own = "gave the reverse" if said and said.arrow == (edge.b, edge.a) else "did not settle this pair itself"
        return f"The language model {own}. The direction follows from {self.forcing(edge)}."

    def derived(self, edge: Edge) -> bool:
        """Whether the model is the source of marks that it did not give."""
        if edge.source != "expert" or self._result.record:  # LLM-CD derives no arrow from another
            return False
        if edge.follows_from:
            return True
        said = self._answers.get(frozenset((edge.a, edge.b)))
        if said is None or not self.counted(said):
            return True
        if said.answer == "unsure" and (heard := self._histograms.get(frozenset((edge.a, edge.b)))) and heard.top:
            return edge.mark != (heard.top if heard.a == edge.a else mirrored(heard.top))  # it has a circle
        return said.answer != "hidden" if edge.mark == "<->" else said.arrow != (edge.a, edge.b)

    def forcing(self, edge: Edge) -> str:
        """The answers from which a derived edge's marks follow."""
        answers = [self._in_short(a, b) for a, b in edge.follows_from]
        if not answers:
            return "its answers on other pairs"
        return f"its answer{'s' * (len(answers) > 1)} {first_few(answers, _MOST_ANSWERS)}"

    def contested(self, edge: Edge) -> bool:
        """Whether an open edge has one arrow from the data and the other from the model."""
        said = self._answers.get(frozenset((edge.a, edge.b)))
        if edge.source or not (said and said.arrow and self.counted(said)):
            return False
        alone = self._result.data_only.edge(edge.a, edge.b)
        return alone is not None and alone.mark in ("-->", "o->") and (alone.b, alone.a) == said.arrow

    def remarks(self) -> Iterator[str]:
        """What a table of the edges would hide: arrows that the model did not give, and edges open for a conflict."""
        derived = [edge for edge in self._result.edges if self.derived(edge)]
        for edge in derived[:_MOST_REMARKS]:
            yield f"{edge.a} {self._symbols[edge.mark]} {edge.b}: {self.direction(edge)}"
        if rest := derived[_MOST_REMARKS:]:
            yield f"{len(rest):,} more like these follow from answers on other pairs. `explain` names them."
        yield self.conflicts()

    def conflicts(self) -> str:
        """Empty where no edge is contested."""
        pairs = first_few([f"{edge.a} and {edge.b}" for edge in self._result.edges if self.contested(edge)], 6, "; ")
        return pairs and f"Left open, since the language model and the data point opposite ways: {pairs}."

    def counted(self, said: PairAnswer) -> bool:
        """A result stored without `counted` knows only whether all of the answers were set aside."""
        return said.counted is not False and not (self._result.expert and self._result.expert.set_aside)

    def fate(self, a: str, b: str) -> str:
        """What became of the model's answer on a pair. Empty where there is nothing to remark."""
        pair = frozenset((a, b))
        said, dispute = self._answers.get(pair), self._disagreements.get(pair)
        if said is None or said.answer is None:
            return ""
        if self._result.expert and self._result.expert.set_aside:
            return "This answer did not count: all of its answers were set aside."
        if not self.counted(said):
            return "This answer did not count."
        if dispute is None or pair in self._associations:
            return ""
        if dispute.overruled:
            return "The final graph goes against this answer."
        return "The final graph follows this answer, where the data alone does not."

    def absence(self, a: str, b: str) -> Iterator[str]:
        """For a pair with no edge: how probable one is, and what accounts for any association."""
        pair, result = frozenset((a, b)), self._result
        weighed = self._associations.get(pair) or self._doubtful.get(pair)
        if pair in self._associations:
            yield f"They are associated: {ASSOCIATION}."
        if weighed and weighed.probability is not None:
            yield f"The probability of a direct link is {two_decimals(weighed.probability)}."
        elif result.record and pair & set(result.record.dropped):
            return
        elif self.test(a, b) is None and result.knowledge.constraints([a, b]).allowed.any():
            if result.method != "weave" or pair in self._unjudged:
                yield (
                    "The table could not judge this pair: one of the two never varies or is a copy of a third column, "
                    "or they are seldom filled together. A warning names the columns."
                )
                return
            unless = ", unless a warning says that the pair could not be judged" if result.unjudged is None else ""
            yield f"The probability of a direct link is below {_LISTED}{unless}."
        yield self._paths(a, b)

    def test(self, a: str, b: str) -> PairTest | None:
        return self._result.tests.pairs.get((min(a, b), max(a, b))) if self._result.tests else None

    def answer(self, a: str, b: str) -> Iterator[str]:
        """weave's one answer on the pair."""
        if said := self._answers.get(frozenset((a, b))):
            words = describe_answer(said.answer, said.a, said.b, self._symbols)
            yield f"The language model answered: {words}." if said.answer else "The language model abstained."
            yield self.fate(a, b)
        elif self._result.expert:
            yield "The language model was not asked about this pair."

    @cached_property
    def _connections(self) -> OpenPathFinder:
        return OpenPathFinder(self._result.graph)

    @cached_property
    def _unjudged(self) -> set[Pair]:
        return set(map(frozenset, self._result.unjudged or ()))

    def _paths(self, a: str, b: str) -> str:
        if paths := self._connections.open_paths(a, b, _MOST_PATHS):
            return f"In the graph, an association between them can pass along {'; '.join(map(self._path, paths))}."
        if frozenset((a, b)) in self._associations:
            return "No path in the graph accounts for the association, which points to a hidden cause."
        return "The graph has no chain or common cause between them, so it implies no association."

    def _path(self, path: NodePath) -> str:
        marks = [self._connections.marks[x][y] for x, y in pairwise(path)]
        written = path[0] + "".join(f" {self._symbols[mark]} {x}" for mark, x in zip(marks, path[1:], strict=True))
        if not set(marks) <= {"-->", "<--"}:
            return written
        if len(set(marks)) > 1:
            return f"{written} (common cause: {path[marks.index('-->')]})"
        return f"{written} (mediator{'s' * (len(path) > 3)}: {', '.join(path[1:-1])})"

    def _in_short(self, a: str, b: str) -> str:
        said = self._answers.get(frozenset((a, b)))
        if said and said.arrow:
            return describe_answer(said.answer, said.a, said.b, self._symbols)
        denial = said and said.answer in ("none", "hidden")
        return f"on {a} and {b}" + (f" ({describe_answer(said.answer, a, b)})" if said and denial else "")


def explain(result: "Result", a: str, b: str) -> str:
    if a == b:
        raise InputError(f"Name two different variables, not {a!r} twice.")
    for name in (a, b):
        if name in result.set_aside:
            raise InputError(f"The column {name!r} was set aside. To use it, give it a type in the variables file.")
    accounts, edge = PairExplainer(result), result.graph.edge(a, b)
    heard = _decisions(result.record, a, b) if result.record else accounts.answer(a, b)
    if result.beliefs:
        heard = _beliefs(result.beliefs, a, b)
    if edge is None:
        found = [f"There is no edge between {a} and {b}.", *_evidence(result, accounts, a, b), *accounts.absence(a, b)]
    else:
        found = [*_about_edge(result, accounts, edge), *_evidence(result, accounts, a, b)]
    return " ".join(filter(None, [*found, *heard]))


def _about_edge(result: "Result", accounts: PairExplainer, edge: Edge) -> Iterator[str]:
    yield f"The graph has {edge}."
    yield accounts.link(edge)
    if edge.probability is not None:
        yield f"The probability of a direct link is {two_decimals(edge.probability)}."
    yield accounts.direction(edge)
    if (edge.round or 1) > 1:
        yield f"It was found in round {edge.round}, among the rows that the predictor missed."


def _evidence(result: "Result", accounts: PairExplainer, a: str, b: str) -> Iterator[str]:
    """The knowledge and the tests."""
    edge, rules = result.graph.edge(a, b), result.knowledge.constraints([a, b])
    if not rules.allowed.any():
        yield "The knowledge forbids this edge."
    elif rules.required.any() and not (edge and edge.support == "knowledge"):
        yield "The knowledge requires this edge."
    if dropped := sorted({a, b}.intersection(result.record.dropped if result.record else ())):
        yield f"Screening dropped {' and '.join(dropped)}, so the pair was not tested."
    elif test := accounts.test(a, b):
        late = edge is not None and (edge.round or 1) > 1
        where = "Round 1, on all the training rows: " if late else "In the last batch: " if result.beliefs else ""
        yield f"{where}{test}"


def _decisions(record: LlmCdRecord, a: str, b: str) -> Iterator[str]:
    for decision in record.decisions:
        if {a, b} <= set(decision.about) and (decision.step != "screening" or {a, b} & set(record.dropped)):
            yield str(decision)
    for one in record.rounds:
        if {f"{a} -> {b}", f"{b} -> {a}"} & set(one.refused):
            yield f"Round {one.number}'s arrow was left out, since it would close a cycle with earlier ones."


def _beliefs(beliefs: Beliefs, a: str, b: str) -> Iterator[str]:
    yield from (str(histogram) for histogram in beliefs.histograms if {histogram.a, histogram.b} == {a, b})
    for confounder in beliefs.confounders:
        if {confounder.a, confounder.b} == {a, b} and confounder.names:
            names = ", ".join(f"{name} ({count})" for name, count in confounder.names.items())
            yield f"As their hidden cause it suggested: {names}."
