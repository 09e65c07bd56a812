"""What supports, sources and answers mean, in the words that every view of a result shares."""

from collections.abc import Mapping

from causalweave.graph.graph import Source, Support

SUPPORTS: dict[Support, str] = {
    "both": "the data shows the link, and the language model says so too",
    "data": "the link rests on the data alone",
    "expert": "only the language model says that the link exists; it is not a finding in the data",
    "knowledge": "your knowledge requires the link",
}
SUPPORT_LABELS: dict[Support | None, str] = {
    "both": "both",
    "data": "data",
    "expert": "model only",
    "knowledge": "knowledge",
    None: "",
}
SOURCES: dict[Source, str] = {
    "data": "every graph that fits equally well agrees",
    "expert": "the language model's answers, on this pair or on others, settled it",
    "knowledge": "your constraints, on this pair or on others, settled it",
    "prior": "most graphs that fit equally well agree, but the data cannot confirm it",
}
ASSOCIATION = (
    "the data links them, but the language model says that neither directly causes the other. "
    "A hidden common cause or an indirect path is the likely reason"
)
PLAIN: Mapping[str, str] = {mark: mark for mark in ("-->", "<--", "<->", "o->", "<-o", "o-o", "---")}
"""How marks are written in a terminal."""
_ARROWS = {"a->b": ("-->", 1), "b->a": ("-->", -1), "not a->b": ("o->", -1), "not b->a": ("o->", 1)}
_VERDICTS = {
    "none": "no direct link",
    "hidden": "a hidden common cause",
    "open": "linked, direction open",
    "unsure": "unsure",
    None: "no answer",
}


def describe_answer(state: str | None, a: str, b: str, symbols: Mapping[str, str] = PLAIN) -> str:
    """An answer, or one side of a disagreement."""
    if state in _ARROWS:
        mark, order = _ARROWS[state]
        return f" {symbols[mark]} ".join((a, b)[::order])
    return _VERDICTS[state]


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
