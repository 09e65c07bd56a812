"""One account of each edge: what it claims, who decided it and what to doubt.

The picture, the report's panel and tables, the terminal and `explain` all read it, so they cannot disagree.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from causalweave.formatting import first_few, two_decimals
from causalweave.graph.graph import Edge, by_pair
from causalweave.notices import notices_about
from causalweave.queries.conditions import experimental_evidence
from causalweave.queries.glossary import ASCII_MARKS, DECIDERS, SUPPORTS, Decider, describe_answer, describe_mark
from causalweave.result.independence_tests import PairTest
from causalweave.result.provenance import Provenance, marks_of_edge
from causalweave.result.records import DIRECTED
from causalweave.result.result import Result

_MOST_ANSWERS = 4
_LEANING = 0.65
_UNSURE, _WEAK_TEST = 0.7, 0.01
"""A link is called uncertain below this probability, or where its weakest test has a larger p-value than this."""


@dataclass(frozen=True)
class EdgeAccount:
    edge: Edge
    written: str
    """Such as "a → b"."""
    claim: str
    """What the marks say, such as "a directly causes b"."""
    decider: Decider
    """Who or what decided the direction."""
    link: str
    """A sentence on what says that the link exists. Empty where that goes without saying, or was not stored."""
    direction: str
    """A sentence or two on how the direction was decided, or why it is open."""
    doubts: tuple[str, ...]
    """Short reasons to doubt the edge."""
    forced_by: str = ""
    """For a direction that follows from the language model's answers on other pairs, a phrase that names them."""

    @property
    def label(self) -> str:
        """The decider, for a narrow column in the terminal."""
        return "" if self.decider == "open" else self.decider

    @property
    def decided_by(self) -> str:
        return DECIDERS[self.decider].name + (f", through {self.forced_by}" if self.forced_by else "")


def chance_as_drawn(edge: Edge) -> float | None:
    """The probability of all that the edge claims: its link and, for an arrow, its direction too."""
    if edge.probability is None or edge.direction is None or edge.mark != "-->":
        return edge.probability
    return edge.probability * edge.direction


def declared_confounded(edge: Edge) -> bool:
    """Whether the edge stands for an unmeasured cause that the user's knowledge names."""
    return edge.mark == "<->" and edge.support == "knowledge"


def data_alone(result: Result) -> Result:
    """The result as it stood before the language model was asked."""
    unasked = replace(result, graph=result.data_only, expert=None, beliefs=None, record=None)
    return replace(unasked, doubtful=(), associations=(), disagreements=())


class EdgeExplainer(Provenance):
    """Gives the account of any edge of one result. `symbols` writes the marks, and `chance` the probabilities."""

    def __init__(
        self, result: Result, symbols: Mapping[str, str] = ASCII_MARKS, chance: Callable[[float], str] = two_decimals
    ) -> None:
        super().__init__(result)
        self._symbols, self._chance = symbols, chance
        self._disagreements, self._accounts = by_pair(result.disagreements), dict[Edge, EdgeAccount]()

    def account(self, edge: Edge) -> EdgeAccount:
        if edge not in self._accounts:
            own = self.credited(edge)
            decider, direction = self._direction(own)
            forced_by = self._forcing_answers(own) if decider == "expert" and self.derived(own) else ""
            told = self.claim(own), decider, self._link(own), direction, tuple(self._doubts(own, decider)), forced_by
            self._accounts[edge] = EdgeAccount(own, self.written(own), *told)
        return self._accounts[edge]

    def written(self, edge: Edge) -> str:
        return f"{edge.a} {self._symbols[edge.mark]} {edge.b}"

    def claim(self, edge: Edge) -> str:
        series = self._result.series
        cause, lag = series.split(edge.a) if series else (edge.a, 0)
        later = f", {series.clock.after(lag)} later" if series and lag else ""
        return f"{describe_mark(edge.mark, self._result.dag is None, cause, edge.b)}{later}"

    def test(self, a: str, b: str) -> PairTest | None:
        return self._result.tests.pairs.get((min(a, b), max(a, b))) if self._result.tests else None

    def allows(self, a: str, b: str) -> bool:
        """Whether the user's knowledge allows the arrow a → b."""
        return self._allowed[self._index[a]][self._index[b]]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self._result.graph.nodes)}

    @cached_property
    def _allowed(self) -> list[list[bool]]:
        return self._result.knowledge.constraints(self._result.graph.nodes).allowed.tolist()

    @cached_property
    def _required(self) -> set[tuple[str, ...]]:
        return set(map(tuple, self._result.knowledge.required))

    def _link(self, edge: Edge) -> str:
        result, said = self._result, self.answer_on(edge.a, edge.b)
        if (edge.round or 1) > 1:
            return f"It was found in round {edge.round}, among the rows that the predictor missed."
        if edge.support is None or declared_confounded(edge):
            return ""
        if edge.support == "data" and result.expert is None:
            return "The data shows the link."
        if edge.support == "expert" and result.beliefs:
            return "The language model's answer keeps this link in the graph; the last batch does not show it."
        if edge.support == "expert" and result.traits.weighs_expert and not (said and said.arrow):
            return "The link follows from the language model's answers on other pairs; it is not a finding in the data."
        if edge.support in ("both", "data") and not result.data_only.edge(edge.a, edge.b):
            if edge.support == "both":
                return "The data shows signs of the link, and the language model says that it exists."
            return "The data shows this link only once the language model's answers on other pairs are counted."
        return f"{SUPPORTS[edge.support].capitalize()}."

    def _direction(self, edge: Edge) -> tuple[Decider, str]:
        if edge.source is None:
            return "open", self._why_open(edge)
        if edge.support != "knowledge" and (by_design := self._by_design(edge)):
            return by_design
        if edge.source == "knowledge":
            return "knowledge", self._by_knowledge(edge)
        if edge.source == "expert":
            return "expert", self._by_model(edge)
        if edge.rests_on:
            return "curve", f"Its direction rests on a curve, on this link or on one nearby: {DECIDERS['curve'].why}."
        if edge.source == "prior":
            swayed = marks_of_edge(edge) != marks_of_edge(self._result.data_only.edge(edge.a, edge.b))
            when = ", and only once the language model's answers are counted" * swayed
            return "prior", f"Its direction is only likely{when}: {DECIDERS['prior'].why}."
        if not self._result.data_only.edge(edge.a, edge.b):
            return "data", "If the link exists at all, this is the direction that fits the data."
        if edge.mark == "-->" and (evidence := experimental_evidence(self._result, edge)):
            return "data", f"The data settled its direction. {evidence}"
        return "data", f"The data settled its direction: {DECIDERS['data'].why}."

    def _why_open(self, edge: Edge) -> str:
        if self.contested(edge):
            return "Its direction is open: the language model and the data point opposite ways."
        before = self._result.data_only.edge(edge.a, edge.b)
        if before and before.source:
            lost = f"The data alone gives {self.written(before)}"
            return f"Its direction is open. {lost}, but that is no longer sure once the language model is counted."
        if {(edge.a, edge.b), (edge.b, edge.a)} & set(self._result.tests.conflicts if self._result.tests else ()):
            return "Its direction is open: the tests contradict each other."
        if edge.direction is not None and max(edge.direction, 1 - edge.direction) >= _LEANING:
            likelier = self.written(Edge(edge.a, edge.b) if edge.direction > 0.5 else Edge(edge.b, edge.a))
            return f"Its direction is open: {likelier} is likelier, but an arrow needs {self._chance(DIRECTED)}."
        return "Its direction is open."

    def _by_design(self, edge: Edge) -> tuple[Decider, str] | None:
        """A direction that follows from how the table is built, and that no witness gave."""
        result, series = self._result, self._result.series
        if series and edge.a not in series.columns:
            lag = series.split(edge.a)[1]
            earlier = f"the cause comes {series.clock.after(lag)} earlier" if lag else "nothing causes time itself"
            return "time", f"Its direction is that of time: {earlier}."
        kinds = {x.kind for x in notices_about(result.warnings, [edge.a])}
        if "calendar" in kinds or (series and edge.a in series.dated):
            return "assumed", f"Its direction is assumed: {edge.a} looks like calendar time, which nothing causes."
        if edge.source == "knowledge":
            return None
        if "constant within conditions" in kinds:
            return "assumed", f"Its direction is assumed: {edge.a} has one value in each condition, so it comes first."
        cut = any(x.kind == "threshold" for x in notices_about(result.warnings, [edge.b]))
        if cut and result.traits.gives_probabilities:
            return "assumed", f"Its direction is that of a definition: {edge.b} is set by a threshold."
        constant = result.units.constant if result.units else ()
        if edge.source == "prior" and (edge.a in constant) != (edge.b in constant):
            why = "is constant within each unit, so it comes first" if edge.a in constant else "comes before the target"
            return "assumed", f"Its direction is assumed, and the data cannot confirm it: {edge.a} {why}."
        return None

    def _by_knowledge(self, edge: Edge) -> str:
        if declared_confounded(edge):
            return "Your knowledge says that they share an unmeasured cause, so their association shows no arrow."
        if (edge.a, edge.b) in self._required:
            return "Your knowledge sets its direction."
        if not self.allows(edge.b, edge.a):
            return f"Your knowledge settled its direction, by ruling out that {edge.b} causes {edge.a}."
        return "Its direction follows from your knowledge of other pairs."

    def _by_model(self, edge: Edge) -> str:
        said = self.answer_on(edge.a, edge.b)
        if self.derived(edge):
            reverse = said and said.arrow == (edge.b, edge.a)
            own = "gave the reverse" if reverse else "did not settle this pair itself"
            return f"The language model {own}. The direction follows from {self._forcing_answers(edge)}."
        if self.broke_a_cycle(edge):
            return "The language model chose this direction, when asked how to break a cycle."
        before = self._result.data_only.edge(edge.a, edge.b)
        leaned = marks_of_edge(before) == marks_of_edge(edge)
        return "The language model gave this direction." + " The data alone only leans this way." * leaned

    def _forcing_answers(self, edge: Edge) -> str:
        answers = [self._short_answer(a, b) for a, b in edge.follows_from]
        if not answers:
            return "its answers on other pairs"
        return f"its answer{'s' * (len(answers) > 1)} {first_few(answers, _MOST_ANSWERS)}"

    def _short_answer(self, a: str, b: str) -> str:
        said = self.answer_on(a, b)
        if said and said.arrow:
            return describe_answer(said.answer, said.a, said.b, self._symbols)
        if said and said.answer in ("none", "hidden"):
            return f"on {a} and {b} ({describe_answer(said.answer, a, b)})"
        return f"on {a} and {b}"

    def _doubts(self, edge: Edge, decider: Decider) -> Iterator[str]:
        said, test = self.answer_on(edge.a, edge.b), self.test(edge.a, edge.b)
        before, dispute = (
            self._result.data_only.edge(edge.a, edge.b),
            self._disagreements.get(frozenset((edge.a, edge.b))),
        )
        if edge.support == "expert":
            yield "the data does not show this link"
        elif (edge.round or 1) > 1:
            yield "found only in a selection of the rows"
        elif edge.probability is not None and edge.probability < _UNSURE:
            yield "the link is uncertain"
        elif edge.probability is None and edge.support != "knowledge" and test and (test.p_value or 0) > _WEAK_TEST:
            yield "the link is weak in the data"
        if before and before.mark in ("-->", "o->") and edge.mark in ("-->", "o->") and before.a != edge.a:
            yield "the data alone points the other way"
        elif decider in ("expert", "prior", "assumed", "curve") and edge.support != "expert":
            yield "the data cannot confirm the direction"
        if self.contested(edge) or (dispute and dispute.overruled and said and self.counted(said)):
            yield "the language model disagrees"
