"""The wording of NLPSCM's questions for a chat model. Names appear only as JSON strings, whoever wrote them."""

import math
from collections.abc import Sequence

import networkx as nx

from causalweave.expert.prompts import ONE_LETTER, ROLE, describe, named, quote, setting
from causalweave.expert.questions import Subject
from causalweave.expert.sampling.draws import by_name
from causalweave.expert.sampling.questions import (
    ConfounderQuestion,
    EdgeQuestion,
    EdgeType,
    PriorQuestion,
    TripletQuestion,
)
from causalweave.graph.graph import Edge

MOST_EDGES = 60
"""Of the graph so far, in one prompt."""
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
_STATED = (
    "Reply with one JSON object and nothing else. Its keys are the eight letters, "
    "and its values are your probabilities for them, which sum to 1."
)
Messages = list[dict[str, str]]


def shown(question: EdgeQuestion | ConfounderQuestion) -> tuple[Subject, Subject]:
    """X and Y. They change places from one sample to the next, so that a liking for the first cancels."""
    first, second = by_name(question.a, question.b)
    return (second, first) if question.sample % 2 else (first, second)


def corners(question: TripletQuestion) -> dict[str, Subject]:
    """In order of name, since a table's order of columns often gives its causes away."""
    return dict(zip("XYZ", sorted(question.members, key=lambda member: member.name), strict=True))


def effects(question: PriorQuestion) -> dict[str, Subject]:
    return {f"V{number}": child for number, child in enumerate(question.children, start=1)}


def edge_messages(question: EdgeQuestion, context: str, stated: bool) -> Messages:
    lines = _about_pair(question)
    if question.correlation is not None and math.isfinite(question.correlation):
        lines.append(f"In the rows, the correlation of X and Y is {question.correlation:.2f}.")
    options = [f"{letter}. {_MEANINGS[kind]}" for letter, kind in LETTERS.items()]
    return _messages(context, [*lines, "Which is true?", *options, _STATED if stated else ONE_LETTER])


def triplet_messages(question: TripletQuestion, context: str) -> Messages:
    asked = [
        "Which of these three directly causes which? Leave out an effect that runs only through the third.",
        'Reply with one JSON object and nothing else. Its key "arrows" holds a list of [cause, effect] pairs of '
        "the letters X, Y and Z, without a cycle. The list is empty if none causes another.",
    ]
    return _messages(context, [*_labelled(corners(question)), *asked])


def confounder_messages(question: ConfounderQuestion, context: str) -> Messages:
    lines = [*_about_pair(question), "Something that is not a column of the table seems to cause both X and Y."]
    if not question.candidates:
        asked = "What is it? Reply with its name, in four words at most, and nothing else."
        return _messages(context, [*lines, f"{asked} If you cannot tell, reply: unknown"])
    # Each candidate comes first in its turn.
    turn = question.sample % len(question.candidates)
    lines += [f"Candidate: {named(one)}" for one in (*question.candidates[turn:], *question.candidates[:turn])]
    asked = "Which candidate is it? Reply with its name and nothing else."
    return _messages(context, [*lines, f"{asked} If none fits, reply: none"])


def prior_messages(question: PriorQuestion, context: str) -> Messages:
    children = effects(question)
    form = ", ".join(f'"{label}": NUMBER' for label in children)
    lines = [
        f"U is not a column of the table. It is {named(question.latent)}",
        *_labelled(children),
        "U causes each of those columns. Among rows like these, what are the mean and the standard deviation of U in "
        "its usual unit, and what is its Pearson correlation with each column?",
        "Reply with one JSON object and nothing else, in this form: "
        f'{{"mean": NUMBER, "sd": NUMBER, "correlations": {{{form}}}}}',
    ]
    return _messages(context, lines)


def _messages(context: str, lines: list[str]) -> Messages:
    return [{"role": "system", "content": ROLE}, {"role": "user", "content": "\n".join([*setting(context), *lines])}]


def _labelled(subjects: dict[str, Subject]) -> list[str]:
    return [f"{label} is {describe(subject)}" for label, subject in subjects.items()]


def _about_pair(question: EdgeQuestion | ConfounderQuestion) -> list[str]:
    x, y = shown(question)
    edges = [f"{quote(e.a)} {e.mark} {quote(e.b)}" for e in _nearest(question.graph, {x.name, y.name})]
    return [*([_LEGEND, *edges] if edges else []), *_labelled({"X": x, "Y": y})]


def _nearest(graph: Sequence[Edge], pair: set[str]) -> list[Edge]:
    """The pair's own edge is left out, or the model would repeat it."""
    others = [edge for edge in graph if {edge.a, edge.b} != pair]
    skeleton = nx.Graph([(edge.a, edge.b) for edge in others])
    skeleton.add_nodes_from(pair)
    steps = {node: step for step, layer in enumerate(nx.bfs_layers(skeleton, list(pair))) for node in layer}
    others.sort(key=lambda edge: (steps.get(edge.a, math.inf) + steps.get(edge.b, math.inf), edge.a, edge.b))
    return others[:MOST_EDGES]
