"""Why a result has an edge between two variables, or has none. `explain` and the report share these sentences."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from causalweave.errors import InputError
from causalweave.formatting import first_few, two_decimals
from causalweave.graph.graph import Edge, Pair, by_pair
from causalweave.graph.paths import NodePath, OpenPathFinder
from causalweave.notices import notices_about
from causalweave.queries.conditions import experimental_evidence
from causalweave.queries.glossary import ASCII_MARKS, ASSOCIATION, CURVE, SOURCES, SUPPORTS, describe_answer
from causalweave.queries.rows import refuse_set_aside
from causalweave.result.independence_tests import PairTest
from causalweave.result.provenance import Provenance
from causalweave.result.records import DOUBTFUL, Beliefs, LlmCdRecord
from causalweave.result.result import Result
from causalweave.result.summary_graph import between_columns

_MOST_PATHS, _MOST_ANSWERS = 3, 4
_DIRECTIONS = {
    "data": f"The data settled its direction: {SOURCES['data']}.",
    "knowledge": "Your knowledge, on this pair or on others, settled its direction.",
    "prior": f"Its direction is only likely: {SOURCES['prior']}.",
}


def explain(result: Result, a: str, b: str) -> str:
    """A paragraph on one pair: its edge or the lack of one, the knowledge, the tests and the language model."""
    if a == b:
        raise InputError(f"Name two different variables, not {a!r} twice.")
    for name in (a, b):
        refuse_set_aside(result, name)
    explainer, edge = PairExplainer(result), result.graph.edge(a, b)
    if result.series and {a, b}.isdisjoint(result.series.columns):
        return f"{a} and {b} are both known before the present step. The graph holds only the edges into that step."
    if lagged := [x for x in result.edges if x is not edge and explainer.lag_between(x, a, b)]:
        same_step = (
            _about_edge(explainer, edge) if edge else [f"There is no edge between {a} and {b} in the same step."]
        )
        sentences = [*(line for x in lagged for line in _about_edge(explainer, x)), *same_step]
        return " ".join(filter(None, [*sentences, *explainer.model_answer(a, b)]))
    evidence = _knowledge_and_tests(result, explainer.test(a, b), a, b)
    if edge is None:
        sentences = [f"There is no edge between {a} and {b}.", *evidence, *explainer.why_no_edge(a, b)]
    else:
        sentences = [*_about_edge(explainer, edge), *evidence]
    if result.beliefs:
        sentences += _sampled_answers(result.beliefs, a, b)
    else:
        sentences += _decisions(result.record, a, b) if result.record else explainer.model_answer(a, b)
    return " ".join(filter(None, sentences))


class PairExplainer(Provenance):
    """Sentences about any pair of one result's variables. `symbols` says how marks are written."""

    def __init__(self, result: Result, symbols: Mapping[str, str] = ASCII_MARKS) -> None:
        super().__init__(result)
        self._symbols = symbols
        self._doubtful, self._associations = by_pair(result.doubtful), by_pair(result.associations)
        self._disagreements = by_pair(result.disagreements)

    def why_linked(self, edge: Edge) -> str:
        """What says that the link exists. Empty where that goes without saying, or was not stored."""
        result, said = self._result, self.answer_on(edge.a, edge.b)
        if edge.support is None or (edge.support == "data" and result.expert is None):
            return ""
        if edge.support == "expert" and result.beliefs:
            return "The language model's answer keeps this link in the graph; the last batch does not show it."
        if edge.support == "expert" and result.traits.weighs_expert and not (said and said.arrow):
            return "The link follows from the language model's answers on other pairs; it is not a finding in the data."
        return f"{SUPPORTS[edge.support].capitalize()}."

    def why_this_direction(self, edge: Edge) -> str:
        """What settled the edge's marks, or why they are open."""
        if self.contested(edge):
            return "Its direction is open: the language model and the data point opposite ways."
        if edge.source is None:
            return "Its direction is open."
        if (series := self._result.series) and edge.a not in series.columns:
            lag = series.split(edge.a)[1]
            return f"Its direction is that of time: the cause comes {series.clock.after(lag)} earlier." if lag else ""
        kinds = {x.kind for x in notices_about(self._result.warnings, [edge.a])}
        if "calendar" in kinds or (series and edge.a in series.dated):
            return f"Its direction is assumed: {edge.a} looks like calendar time, which nothing causes."
        if "constant within conditions" in kinds and edge.source != "knowledge":
            return f"Its direction is assumed: {edge.a} has one value in each condition, so it comes first."
        cut = any(x.kind == "threshold" for x in notices_about(self._result.warnings, [edge.b]))
        if cut and self._result.traits.gives_probabilities and edge.source != "knowledge":
            return f"Its direction is that of a definition: {edge.b} is set by a threshold."
        constant = self._result.units.constant if self._result.units else ()
        if edge.source == "prior" and (edge.a in constant) != (edge.b in constant):
            why = "is constant within each unit, so it comes first" if edge.a in constant else "comes before the target"
            return f"Its direction is assumed, and the data cannot confirm it: {edge.a} {why}."
        if edge.rests_on:
            return f"Its direction rests on a curve, on this link or on one nearby: {CURVE}."
        if edge.source == "data" and edge.support == "expert":
            return "If the link exists at all, this is the direction that fits the data."
        if edge.source == "data" and edge.mark == "-->" and (evidence := experimental_evidence(self._result, edge)):
            return f"The data settled its direction. {evidence}"
        if edge.source != "expert":
            return _DIRECTIONS[edge.source]
        if not self.derived(edge):
            return "The language model gave this direction."
        said = self.answer_on(edge.a, edge.b)
        own = "gave the reverse" if said and said.arrow == (edge.b, edge.a) else "did not settle this pair itself"
        return f"The language model {own}. The direction follows from {self.forcing_answers(edge)}."

    def lag_between(self, edge: Edge, a: str, b: str) -> bool:
        """Whether the edge joins these two columns of a series, at any lag."""
        series = self._result.series
        return series is not None and between_columns(series, edge.a, edge.b) in ((a, b), (b, a))

    def forcing_answers(self, edge: Edge) -> str:
        """A phrase that names the answers from which a derived edge's marks follow."""
        answers = [self._short_answer(a, b) for a, b in edge.follows_from]
        if not answers:
            return "its answers on other pairs"
        return f"its answer{'s' * (len(answers) > 1)} {first_few(answers, _MOST_ANSWERS)}"

    def why_no_edge(self, a: str, b: str) -> Iterator[str]:
        """How probable an edge is, and which paths could account for an association between the two."""
        pair, result = frozenset((a, b)), self._result
        stored = self._associations.get(pair) or self._doubtful.get(pair)
        if pair in self._associations:
            yield f"They are associated: {ASSOCIATION}."
        if stored and stored.probability is not None:
            yield f"The probability of a direct link is {two_decimals(stored.probability)}."
        elif result.record and pair & set(result.record.dropped):
            return
        elif self.test(a, b) is None and result.knowledge.constraints([a, b]).allowed.any():
            if not result.traits.gives_probabilities or pair in self._unjudged:
                yield (
                    "The table could not judge this pair: one of the two never varies or follows from a third column, "
                    "or few rows have a value for both. A warning names the columns."
                )
                return
            unless = ", unless a warning says that the pair could not be judged" if result.unjudged is None else ""
            yield f"The probability of a direct link is below {DOUBTFUL}{unless}."
        yield self._open_paths(a, b)

    def model_answer(self, a: str, b: str) -> Iterator[str]:
        """The answer and its outcome, for a method that asks once about a pair."""
        if said := self.answer_on(a, b):
            words = describe_answer(said.answer, said.a, said.b, self._symbols)
            yield f"The language model answered: {words}." if said.answer else "The language model abstained."
            yield self.answer_outcome(a, b)
        elif self._result.expert:
            yield "The language model was not asked about this pair."

    def answer_outcome(self, a: str, b: str) -> str:
        """Whether the model's answer on a pair was ignored, overruled or followed. Empty if nothing disputes it."""
        if (said := self.answer_on(a, b)) is None or said.answer is None:
            return ""
        pair = frozenset((said.a, said.b))
        if self._result.expert and self._result.expert.set_aside:
            return "This answer did not count: all of the language model's answers were set aside."
        if not self.counted(said):
            return "This answer did not count."
        if pair not in self._disagreements or frozenset((a, b)) in self._associations:
            return ""
        if self._disagreements[pair].overruled:
            return "The final graph goes against this answer."
        return "The final graph follows this answer, where the data alone does not."

    def test(self, a: str, b: str) -> PairTest | None:
        return self._result.tests.pairs.get((min(a, b), max(a, b))) if self._result.tests else None

    @cached_property
    def _path_finder(self) -> OpenPathFinder:
        return OpenPathFinder(self._result.graph)

    @cached_property
    def _unjudged(self) -> set[Pair]:
        return set(map(frozenset, self._result.unjudged or ()))

    def _open_paths(self, a: str, b: str) -> str:
        if self._result.series:
            return "Two series with no edge may still be associated, through their pasts or other columns."
        if paths := self._path_finder.open_paths(a, b, _MOST_PATHS):
            return f"In the graph, an association between them can pass along {'; '.join(map(self._path, paths))}."
        if frozenset((a, b)) in self._associations:
            return "No path in the graph accounts for the association, which points to a hidden cause."
        return "The graph has no chain or common cause between them, so it implies no association."

    def _path(self, path: NodePath) -> str:
        """A path written out, with its common cause or its mediators if all of its edges are arrows."""
        marks = [self._path_finder.marks[x][y] for x, y in pairwise(path)]
        written = path[0] + "".join(f" {self._symbols[mark]} {x}" for mark, x in zip(marks, path[1:], strict=True))
        if not set(marks) <= {"-->", "<--"}:
            return written
        if len(set(marks)) > 1:
            return f"{written} (common cause: {path[marks.index('-->')]})"
        return f"{written} (mediator{'s' * (len(path) > 3)}: {', '.join(path[1:-1])})"

    def _short_answer(self, a: str, b: str) -> str:
        said = self.answer_on(a, b)
        if said and said.arrow:
            return describe_answer(said.answer, said.a, said.b, self._symbols)
        if said and said.answer in ("none", "hidden"):
            return f"on {a} and {b} ({describe_answer(said.answer, a, b)})"
        return f"on {a} and {b}"


def _about_edge(explainer: PairExplainer, edge: Edge) -> Iterator[str]:
    yield f"The graph has {edge}."
    yield explainer.why_linked(edge)
    if edge.probability is not None:
        yield f"The probability of a direct link is {two_decimals(edge.probability)}."
    yield explainer.why_this_direction(edge)
    if (edge.round or 1) > 1:
        yield f"It was found in round {edge.round}, among the rows that the predictor missed."


def _knowledge_and_tests(result: Result, test: PairTest | None, a: str, b: str) -> Iterator[str]:
    edge, rules = result.graph.edge(a, b), result.knowledge.constraints([a, b])
    if not rules.allowed.any():
        yield "The knowledge forbids this edge."
    elif rules.required.any() and not (edge and edge.support == "knowledge"):
        yield "The knowledge requires this edge."
    if dropped := sorted({a, b}.intersection(result.record.dropped if result.record else ())):
        yield f"Screening dropped {' and '.join(dropped)}, so the pair was not tested."
    elif test:
        late = edge is not None and (edge.round or 1) > 1
        where = "Round 1, on all the training rows: " if late else "In the last batch: " if result.beliefs else ""
        yield f"{where}{test}"


def _decisions(record: LlmCdRecord, a: str, b: str) -> Iterator[str]:
    """LLM-CD's questions and answers that concern the pair."""
    for decision in record.decisions:
        if {a, b} <= set(decision.about) and (decision.step != "screening" or {a, b} & set(record.dropped)):
            yield str(decision)
    for one in record.rounds:
        if {f"{a} -> {b}", f"{b} -> {a}"} & set(one.refused):
            yield f"Round {one.number}'s arrow was left out, since it would close a cycle with earlier ones."


def _sampled_answers(beliefs: Beliefs, a: str, b: str) -> Iterator[str]:
    """NLPSCM's histogram of answers on the pair, and the names suggested for its hidden cause."""
    yield from (str(histogram) for histogram in beliefs.histograms if {histogram.a, histogram.b} == {a, b})
    for confounder in beliefs.confounders:
        if {confounder.a, confounder.b} == {a, b} and confounder.names:
            names = ", ".join(f"{name} ({count})" for name, count in confounder.names.items())
            yield f"As their hidden cause the language model suggested: {names}."
