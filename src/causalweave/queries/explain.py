"""Why a result has an edge between two variables, or has none. `explain` and the report share these sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

from causalweave.errors import InputError
from causalweave.formatting import counted, percent
from causalweave.graph.graph import Edge, Pair, by_pair
from causalweave.graph.paths import NodePath, OpenPathFinder
from causalweave.notices import behind_factors
from causalweave.queries.accounts import EdgeExplainer, declared_confounded
from causalweave.queries.glossary import (
    ASSOCIATION,
    HISTOGRAM_STATUSES,
    describe_answer,
    describe_edge_type,
    plain_model_name,
)
from causalweave.queries.rows import refuse_set_aside
from causalweave.result.expert_report import ExpertReport, PairAnswer
from causalweave.result.records import DOUBTFUL, Association, Confounder, Decision
from causalweave.result.result import Result
from causalweave.result.summary_graph import between_columns

MOST_PATHS = 3
PATHS = "In the graph, an association between them can pass along {paths}."
_FROM_DATA = "What the data says"
_Pairing = TypeVar("_Pairing", bound=Edge | Association)


def explain(result: Result, a: str, b: str) -> str:
    """A paragraph on one pair: its edge or the lack of one, the knowledge, the data and the language model."""
    if a == b:
        raise InputError(f"Name two different variables, not {a!r} twice.")
    for name in (a, b):
        refuse_set_aside(result, name)
    explainer, edge = PairExplainer(result), result.graph.edge(a, b)
    if result.series and {a, b}.isdisjoint(result.series.columns):
        return f"{a} and {b} are both known before the present step. The graph holds only the edges into that step."
    edges = explainer.edges_between(a, b) or ([edge] if edge else [])
    sentences = [line for x in edges for line in _about_edge(explainer, x)]
    evidence = explainer.evidence(a, b)
    if not edges:
        sentences = [f"There is no edge between {a} and {b}.", *evidence.pop(_FROM_DATA, ())]
        sentences += [*explainer.why_no_edge(a, b), explainer.paths(a, b)]
    elif edge is None:
        sentences.append(f"There is no edge between {a} and {b} in the same step.")
    sentences += [line for lines in evidence.values() for line in lines]
    return " ".join(filter(None, sentences))


def _about_edge(explainer: "PairExplainer", edge: Edge) -> Iterator[str]:
    account = explainer.account(edge)
    yield from (f"The graph has {account.written}.", account.link)
    if edge.probability is not None and not declared_confounded(edge):
        yield explainer.probability(edge.probability)
    yield account.direction


class PairExplainer(EdgeExplainer):
    """Sentences about any pair of one result's variables. On a series, two columns stand for all of their lags."""

    def columns_of(self, a: str, b: str) -> Pair:
        series = self._result.series
        return frozenset((series and between_columns(series, a, b)) or (a, b))

    def edges_between(self, a: str, b: str) -> list[Edge]:
        return self._edges.get(frozenset((a, b)), [])

    def associated(self, a: str, b: str) -> bool:
        return frozenset((a, b)) in self._associations

    def answer_disputed(self, a: str, b: str) -> bool:
        return frozenset((a, b)) in self._disagreements

    def probability(self, probability: float) -> str:
        return f"The probability of a direct link is {self._chance(probability)}."

    def why_no_edge(self, a: str, b: str) -> list[str]:
        """What kept the edge out of the final graph."""
        pair, result = frozenset((a, b)), self._result
        if not (self.allows(a, b) or self.allows(b, a)):
            return ["Your knowledge forbids this edge."]
        if dropped := sorted(pair & self._dropped):
            return [
                f"Screening dropped {' and '.join(dropped)} as irrelevant to the target, so the pair was not tested."
            ]
        if pair in self._associations:
            likeliest = max(x.probability for x in self._associations[pair])
            return [f"They are associated: {ASSOCIATION}.", self.probability(likeliest)]
        if pair in self._doubtful:
            likeliest = max(x.probability or 0 for x in self._doubtful[pair])
            return [self.probability(likeliest), "An edge is drawn only if it is more likely than not."]
        if pair in self._data_edges:
            return ["The data alone links them, but not once the language model's answers are counted."]
        test = self.test(a, b)
        if self._through_factors(a, b):
            return ["Hidden factors account for any association between them, so a direct link could not be judged."]
        if pair in self._unjudged or (test is None and not result.traits.gives_probabilities):
            return [
                "The table could not judge this pair: one of the two never varies or follows from a third column, "
                "or few rows have a value for both. So it is unknown whether they are linked."
            ]
        if test and test.outcome != "dependent":
            return ["The data shows no direct link." if test.outcome == "independent" else "The data cannot tell."]
        if not result.traits.gives_probabilities:
            return ["The tests link them, but the edge was removed later."]
        unless = ", unless a warning says that the pair could not be judged" if result.unjudged is None else ""
        return [f"The probability of a direct link is below {self._chance(DOUBTFUL)}{unless}."]

    def paths(self, a: str, b: str) -> str:
        """The paths that could account for an association between two variables with no edge."""
        found = self.path_finder.open_paths(a, b, MOST_PATHS) if self._result.series is None else []
        return PATHS.format(paths="; ".join(map(self._path, found))) if found else self.without_paths(a, b)

    def without_paths(self, a: str, b: str) -> str:
        """What stands for `paths` where there are none."""
        if self._result.series:
            return "Two series with no edge may still be associated, through their pasts or other columns."
        if self._through_factors(a, b):
            return "They may be associated through the hidden factors, which the graph does not draw."
        if self.associated(a, b):
            return "No path in the graph accounts for the association, which points to a hidden cause."
        return "The graph has no chain or common cause between them, so it implies no association."

    def _through_factors(self, a: str, b: str) -> bool:
        return frozenset((a, b)) in self._unjudged and bool({a, b} & behind_factors(self._result.warnings))

    def evidence(self, a: str, b: str) -> dict[str, list[str]]:
        """What each witness says of the pair, whatever the graph has, under headings. None is empty."""
        found = {
            _FROM_DATA: self._from_data(a, b),
            "What the language model says": self._from_model(a, b),
            "Your knowledge": self._from_knowledge(a, b),
            "Batch by batch": self._history.get(frozenset((a, b)), ()),
        }
        return {heading: kept for heading, lines in found.items() if (kept := list(filter(None, lines)))}

    def notable_pairs(self) -> set[Pair]:
        """The pairs that have an edge in some graph, or come near to one."""
        return {*self._edges, *self._data_edges, *self._doubtful, *self._associations, *self._history}

    def answer_outcome(self, a: str, b: str) -> str:
        """Whether the model's answer on a pair was ignored, overruled or followed. Empty if nothing disputes it."""
        if (said := self.answer_on(a, b)) is None or said.answer is None:
            return ""
        pair = frozenset((said.a, said.b))
        if self._result.expert and self._result.expert.set_aside:
            return "This answer did not count: all of the language model's answers were set aside."
        if not self.counted(said):
            return "This answer did not count."
        if pair not in self._disagreements or pair in self._associations:
            return ""
        if self._disagreements[pair].overruled:
            return "The final graph goes against this answer."
        return "The final graph follows this answer, where the data alone does not."

    @cached_property
    def path_finder(self) -> OpenPathFinder:
        return OpenPathFinder(self._result.graph)

    def _from_data(self, a: str, b: str) -> Iterator[str]:
        result, pair = self._result, frozenset((a, b))
        if result.expert:
            alone = "The last batch alone" if result.traits.tests_last_batch else "The data alone"
            alone = f"With your knowledge, {alone.lower()}" if result.knowledge else alone
            for edge in self._data_edges.get(pair, ()):
                how = "" if edge.probability is None else f", with probability {self._chance(edge.probability)}"
                yield f"{alone} gives {self.written(edge)}{how}{', and no direction' * (edge.source is None)}."
            if pair not in self._data_edges and (pair in self._edges or pair in self._associations):
                hinted = pair in self._associations or any(x.support in ("both", "data") for x in self._edges[pair])
                signs = hinted and result.traits.weighs_expert
                yield f"{alone} {'shows signs of a link, but too few for an edge' if signs else 'gives no edge'}."
        where = "In the last batch: " if result.traits.tests_last_batch else "In round 1: " if result.record else ""
        if test := self.test(a, b):
            yield f"{'In the same step: ' if result.series else where}{test}"
        for edge in self.edges_between(a, b):
            if {edge.a, edge.b} != pair and (test := self.test(edge.a, edge.b)):
                yield f"For {self.written(edge)}: {test}"

    def _from_model(self, a: str, b: str) -> Iterator[str]:
        pair, said = frozenset((a, b)), self.answer_on(a, b)
        if self._result.expert is None:
            return
        decisions = [*self._decisions.get(pair, ())]
        decisions += [x for name in sorted(pair & self._dropped) for x in self._decisions.get(frozenset([name]), ())]
        if decisions:
            yield from map(str, decisions)
        elif (histogram := self._histograms.get(pair)) and histogram.counts:
            counts = sorted(histogram.counts.items(), key=lambda item: -item[1])
            answers = (f"{describe_edge_type(histogram.a, x, histogram.b, self._symbols)} ({n})" for x, n in counts)
            yield f"Asked {counted(histogram.total, 'time')}, the language model answered: {', '.join(answers)}."
            yield f"Its commonest answer was {HISTOGRAM_STATUSES[histogram.status]}."
        elif said and said.answer:
            who = "Taken together, the experts" if self._witnesses else "The language model"
            yield f"{who} answered: {self._answer(said)}."
        else:
            yield f"The language model {'gave no answer on' if said else 'was not asked about'} this pair."
        for witness, given in self._witnesses:
            if (own := given.get(self.columns_of(a, b))) and own.answer:
                unused = ", which did not count" * (witness.set_aside or own.counted is False)
                yield f"{plain_model_name(witness.model)}: {self._answer(own)}{unused}."
        if said and (self.counted(said) or not (decisions or pair in self._histograms)):
            yield self.answer_outcome(a, b)
        for one in self._result.record.rounds if self._result.record else ():
            if {f"{a} -> {b}", f"{b} -> {a}"} & set(one.refused):
                yield f"Round {one.number}'s arrow was left out, since it would close a cycle with earlier ones."
        if (confounder := self._confounders.get(pair)) and confounder.names:
            names = ", ".join(f"{name} ({count})" for name, count in confounder.names.items())
            yield f"As their hidden cause the language model suggested: {names}."

    def _answer(self, said: PairAnswer) -> str:
        sure = said.probability is not None and said.answer != "unsure"
        return (
            describe_answer(said.answer, said.a, said.b, self._symbols) + f" ({percent(said.probability)} sure)" * sure
        )

    def _from_knowledge(self, a: str, b: str) -> Iterator[str]:
        arrows = {(x, y): self.written(Edge(x, y)) for x, y in sorted([(a, b), (b, a)])}
        if required := [text for arrow, text in arrows.items() if arrow in self._required]:
            yield f"Your knowledge requires {required[0]}."
        elif len(forbidden := [text for arrow, text in arrows.items() if not self.allows(*arrow)]) == 1:
            yield f"Your knowledge rules out {forbidden[0]}."
        if any({*pair} == {a, b} for pair in self._result.knowledge.confounded):
            yield "Your knowledge says that something unmeasured causes both."

    def _path(self, path: NodePath) -> str:
        """A path written out, with its common cause if all of its edges are arrows."""
        marks = [self.path_finder.marks[x][y] for x, y in pairwise(path)]
        written = path[0] + "".join(f" {self._symbols[mark]} {x}" for mark, x in zip(marks, path[1:], strict=True))
        return f"{written} (common cause: {path[marks.index('-->')]})" if set(marks) == {"-->", "<--"} else written

    def _indexed(self, items: Iterable[_Pairing]) -> dict[Pair, list[_Pairing]]:
        """Each item under its own pair and, on a series, under its two columns too."""
        found = defaultdict(list)
        for item in items:
            for pair in {frozenset((item.a, item.b)), self.columns_of(item.a, item.b)}:
                found[pair].append(item)
        return dict(found)

    @cached_property
    def _edges(self) -> dict[Pair, list[Edge]]:
        return self._indexed(self._result.edges)

    @cached_property
    def _data_edges(self) -> dict[Pair, list[Edge]]:
        return self._indexed(self._result.data_only.edges)

    @cached_property
    def _doubtful(self) -> dict[Pair, list[Edge]]:
        return self._indexed(self._result.doubtful)

    @cached_property
    def _associations(self) -> dict[Pair, list[Association]]:
        return self._indexed(self._result.associations)

    @cached_property
    def _witnesses(self) -> list[tuple[ExpertReport, dict[Pair, PairAnswer]]]:
        return [(x, by_pair(x.answers)) for x in (self._result.expert.witnesses if self._result.expert else ())]

    @cached_property
    def _unjudged(self) -> set[Pair]:
        return set(map(frozenset, self._result.unjudged or ()))

    @cached_property
    def _dropped(self) -> set[str]:
        return set(self._result.record.dropped if self._result.record else ())

    @cached_property
    def _confounders(self) -> dict[Pair, Confounder]:
        return by_pair(self._result.beliefs.confounders if self._result.beliefs else ())

    @cached_property
    def _decisions(self) -> dict[Pair, list[Decision]]:
        """LLM-CD's questions by pair. A cycle's goes to each of its edges, and a screening's to its one variable."""
        found = defaultdict(list)
        for said in self._result.record.decisions if self._result.record else ():
            around = [said.about[:1]] if said.step == "screening" else pairwise([*said.about, said.about[0]])
            for pair in set(map(frozenset, around)):
                found[pair].append(said)
        return dict(found)

    @cached_property
    def _history(self) -> dict[Pair, list[str]]:
        found = defaultdict(list)
        for batch in self._result.batches:
            for verb, edges in (("added", batch.added), ("changed it to", batch.changed), ("removed", batch.removed)):
                for pair, edge in by_pair(edges).items():
                    found[pair].append(f"Batch {batch.number} {verb} {self.written(edge)}.")
        return dict(found)
