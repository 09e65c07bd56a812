"""NLPSCM: which of the eight types of edge joins two variables? An answer is one sample."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias, TypeVar

from causalweave.expert.backend import Json
from causalweave.expert.prompts import by_name, labelled, messages, quote, reply_form
from causalweave.expert.question import AnswerPlan, Pair, ProbabilityMode, Prompt, PromptSettings, Question, Subject
from causalweave.expert.replies import option_weights
from causalweave.expert.simulated import SimulatedExpert
from causalweave.expert.statements import contrast_plan, direction, link
from causalweave.expert.verdicts import Answer, Verdict
from causalweave.graph.graph import Edge

EdgeType: TypeAlias = Literal["-->", "<--", "<->", "o->", "<-o", "o-o", "---", "none"]
"""Each reads from a to b."""
OutcomeT = TypeVar("OutcomeT", bound=str)
_MIRRORED: dict[EdgeType, EdgeType] = {"-->": "<--", "<--": "-->", "o->": "<-o", "<-o": "o->"}
TYPE_OF: dict[Verdict, EdgeType] = {"a->b": "-->", "b->a": "<--", "none": "none", "hidden": "<->", "unsure": "o-o"}
PERSISTENCE = 0.5
"""The chance that a simulated expert's sample repeats its fixed answer, as a real model's errors partly persist."""
MOST_EDGES = 60
"""The most edges of the current graph that one prompt shows."""
_MEANINGS: dict[EdgeType, str] = {
    "-->": "X directly causes Y.",
    "<--": "Y directly causes X.",
    "<->": "Neither causes the other, but something unmeasured causes both.",
    "o->": "Y does not cause X: either X causes Y, or something unmeasured causes both.",
    "<-o": "X does not cause Y: either Y causes X, or something unmeasured causes both.",
    "o-o": "They are directly linked, but there is no telling how.",
    "---": "They are linked only because both affect which rows were recorded.",
    "none": "There is no direct link between them.",
}
LETTERS = dict(zip("ABCDEFGH", _MEANINGS, strict=True))
_LEGEND = (
    "The graph so far, which may hold mistakes (P --> Q: P causes Q; P <-> Q: something unmeasured causes both; "
    "P o-> Q: linked, and Q does not cause P; o-o and ---: linked):"
)


@dataclass(frozen=True)
class EdgeQuestion(Question[EdgeType]):
    a: Subject
    b: Subject
    sample: int = 0
    """Another number gives a fresh answer, and the same number the same answer."""
    graph: tuple[Edge, ...] = ()
    """The current graph, which the prompt shows to a chat model."""
    topic, multiple_choice = "edges", True

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, EdgeType]:
        """Every sample is a request of its own, and the type is drawn from the reply's probabilities."""
        x, y = alternated(self.a, self.b, self.sample)
        options = [f"{letter}. {_MEANINGS[kind]}" for letter, kind in LETTERS.items()]
        lines = [*pair_in_graph(x, y, self.graph), "Which is true?", *options, reply_form(mode, count="eight")]
        parse = partial(option_weights, labels="".join(LETTERS), mode=mode)

        def drawn(weights: list[dict[str, float]]) -> EdgeType:
            return _read_from(LETTERS[draw(weights[0], settings.seed, x, y, self.sample)], x, self.a)

        return AnswerPlan([Prompt(messages(settings.context, lines), parse, self.sample)], drawn)

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, EdgeType]:
        return scored_sample(self.a, self.b, self.sample, settings)

    def for_pairs(self, settings: PromptSettings, truth: SimulatedExpert | None) -> AnswerPlan[Pair, EdgeType]:
        return looked_up_sample(self.a, self.b, self.sample, settings, truth)


def mirrored(kind: EdgeType) -> EdgeType:
    """The same edge, read from b to a."""
    return _MIRRORED.get(kind, kind)


def draw(weights: Mapping[OutcomeT, float], seed: int, a: Subject, b: Subject, sample: int | str) -> OutcomeT:
    """A weighted random outcome. It depends neither on the order of the pair nor on the order of the questions."""
    rng = random.Random(f"{seed} {sorted((a.name, b.name))} {sample}")
    outcomes = sorted(weights)
    return rng.choices(outcomes, [weights[outcome] for outcome in outcomes])[0]


def scored_sample(a: Subject, b: Subject, sample: int | str, settings: PromptSettings) -> AnswerPlan[Json, EdgeType]:
    """A local model is not shown the graph, so one scoring of a pair serves all of its samples."""
    pair = by_name(a, b)

    def drawn(log_odds: list[float]) -> EdgeType | None:
        """An arrow needs two draws of the direction to agree, so that an even chance often gives `o-o`."""
        if not math.isfinite(sum(log_odds)):
            return None
        edge, forward = (0.5 + 0.5 * math.tanh(logit / 2) for logit in log_odds)
        backward = 1 - forward
        arrows: dict[EdgeType, float] = {"-->": edge * forward**2, "<--": edge * backward**2}
        chances: dict[EdgeType, float] = arrows | {"none": 1 - edge, "o-o": edge * 2 * forward * backward}
        return _read_from(draw(chances, settings.seed, a, b, sample), pair[0], a)

    return contrast_plan([link(*pair), direction(*pair, PromptSettings(settings.context))], drawn)


def looked_up_sample(
    a: Subject, b: Subject, sample: int | str, settings: PromptSettings, truth: SimulatedExpert | None
) -> AnswerPlan[Pair, EdgeType]:
    """A `PairExpert`'s sample: its verdict on the pair with the probability that it gave, and otherwise `o-o`."""
    (x, y), seed = by_name(a, b), settings.seed

    def drawn(answers: list[Answer | None]) -> EdgeType | None:
        if truth and draw({"standing": PERSISTENCE, "fresh": 1 - PERSISTENCE}, seed, a, b, sample) == "fresh":
            return _read_from(TYPE_OF[truth.draw(x.name, y.name, f"{seed} {sample}").verdict], x, a)
        if (answer := answers[0]) is None:
            return None
        kind = TYPE_OF[answer.verdict]
        chances: Mapping[EdgeType, float] = {kind: answer.probability, "o-o": 1 - answer.probability}
        return kind if kind == "o-o" else _read_from(draw(chances, seed, a, b, sample), x, a)

    return AnswerPlan([(x, y)], drawn)


def alternated(a: Subject, b: Subject, sample: int) -> Pair:
    """The prompt's X and Y. They swap from one sample to the next, so that a bias towards the first cancels out."""
    first, second = by_name(a, b)
    return (second, first) if sample % 2 else (first, second)


def pair_in_graph(x: Subject, y: Subject, graph: Sequence[Edge]) -> list[str]:
    edges = [f"{quote(e.a)} {e.mark} {quote(e.b)}" for e in _nearest(graph, {x.name, y.name})]
    return [*([_LEGEND, *edges] if edges else []), *labelled({"X": x, "Y": y})]


def _nearest(graph: Sequence[Edge], pair: set[str]) -> list[Edge]:
    """The edges nearest to the pair. Its own edge is left out, or the model would repeat it."""
    others = [edge for edge in graph if {edge.a, edge.b} != pair]
    import networkx as nx

    skeleton = nx.Graph([(edge.a, edge.b) for edge in others])
    skeleton.add_nodes_from(pair)
    steps = {node: step for step, layer in enumerate(nx.bfs_layers(skeleton, list(pair))) for node in layer}
    others.sort(key=lambda edge: (steps.get(edge.a, math.inf) + steps.get(edge.b, math.inf), edge.a, edge.b))
    return others[:MOST_EDGES]


def _read_from(kind: EdgeType, first: Subject, asked_first: Subject) -> EdgeType:
    """An edge type that reads from `first`, mirrored if the question began with the other member."""
    return kind if first.name == asked_first.name else mirrored(kind)
