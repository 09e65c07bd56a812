"""Compares a result's edges with the language model's answers, to tell which marks the model gave itself."""

from dataclasses import replace

from causalweave.expert.questions.edge_type import mirrored
from causalweave.graph.graph import Edge, by_pair
from causalweave.result.expert_report import PairAnswer
from causalweave.result.result import Result
from causalweave.result.summary_graph import between_columns


def marks_of_edge(edge: Edge | None) -> object:
    """A value that is equal for two edges on one pair if, and only if, they are drawn alike."""
    return edge and (edge.mark, edge.a if edge.mark in ("-->", "o->") else None)


class Provenance:
    """How each edge of one result relates to the language model's answer on the same pair."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._answers = by_pair(result.expert.answers if result.expert else ())
        self._histograms = by_pair(result.beliefs.histograms if result.beliefs else ())

    def answer_on(self, a: str, b: str) -> PairAnswer | None:
        """None where the model was not asked about the pair. On a series it answers once for all lags."""
        if (series := self._result.series) is not None:
            a, b = between_columns(series, a, b) or (a, a)
        return self._answers.get(frozenset((a, b)))

    def counted(self, said: PairAnswer) -> bool:
        """Whether the method used the answer. A result stored without `counted` knows only if all were set aside."""
        return said.counted is not False and not (self._result.expert and self._result.expert.set_aside)

    def credited(self, edge: Edge) -> Edge:
        """The edge with a `source` that agrees with the graph from the data alone.

        Marks that differ from that graph's are the model's doing, even where a test drew them after the model had
        changed a neighbour. Marks that it has too are not, unless the model confirmed what was only likely.
        """
        before = self._result.data_only.edge(edge.a, edge.b)
        if self._result.expert is None or before is None or (edge.round or 1) > 1 or edge.support == "knowledge":
            return edge
        if marks_of_edge(before) != marks_of_edge(edge):
            return replace(edge, source="expert", rests_on=None) if edge.source in ("data", "knowledge") else edge
        if edge.source == "expert" and before.source and (before.source != "prior" or self.derived(edge)):
            return replace(edge, source=before.source, rests_on=before.rests_on, follows_from=())
        return edge

    def broke_a_cycle(self, edge: Edge) -> bool:
        """Whether LLM-CD's model turned the edge this way in answer to a question about a cycle."""
        said, decisions = self.answer_on(edge.a, edge.b), self._result.record.decisions if self._result.record else ()
        asked = any(x.step == "cycles" and x.accepted and {edge.a, edge.b} <= set(x.about) for x in decisions)
        return asked and not (said and said.arrow == (edge.a, edge.b) and self.counted(said))

    def derived(self, edge: Edge) -> bool:
        """Whether the edge's marks follow from the model's answers on other pairs, rather than on this one."""
        if edge.source != "expert" or self.broke_a_cycle(edge):
            return False
        said = self.answer_on(edge.a, edge.b)
        if edge.follows_from or said is None or not self.counted(said):
            return True
        histogram = self._histograms.get(frozenset((edge.a, edge.b)))
        if said.answer == "unsure" and histogram and histogram.top:  # an answer with a circle is stored as "unsure"
            return edge.mark != (histogram.top if histogram.a == edge.a else mirrored(histogram.top))
        return said.answer != "hidden" if edge.mark == "<->" else said.arrow != (edge.a, edge.b)

    def contested(self, edge: Edge) -> bool:
        """Whether the edge is open because the data and the model give it opposite directions."""
        said = self.answer_on(edge.a, edge.b)
        if edge.source or not (said and said.arrow and self.counted(said)):
            return False
        from_data = self._result.data_only.edge(edge.a, edge.b)
        return from_data is not None and from_data.mark in ("-->", "o->") and (from_data.b, from_data.a) == said.arrow
