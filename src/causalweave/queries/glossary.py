"""The words for an edge's support, source and mark, and for an answer. The terminal and the report share them."""

from collections.abc import Mapping

from causalweave.graph.graph import Edge, Mark, Source, Support

SUPPORTS: dict[Support, str] = {
    "both": "the data shows the link, and the language model says so too",
    "data": "the link rests on the data alone",
    "expert": "only the language model says that the link exists; it is not a finding in the data",
    "knowledge": "your knowledge requires the link",
}
"""What each support means."""
SUPPORT_LABELS: dict[Support | None, str] = {
    "both": "both",
    "data": "data",
    "expert": "model only",
    "knowledge": "knowledge",
    None: "",
}
"""For a narrow column in the terminal."""
RESTS_ON: dict[Support | None, str] = {
    "both": "the data and the language model",
    "data": "the data",
    "expert": "the language model alone",
    "knowledge": "your knowledge",
    None: "",
}
"""Each completes "The link rests on"."""

SOURCES: dict[Source, str] = {
    "data": "every graph that fits equally well agrees",
    "expert": "the language model's answers, on this pair or on others, settled it",
    "knowledge": "your constraints, on this pair or on others, settled it",
    "prior": "most graphs that fit equally well agree, but the data cannot confirm it",
}
"""What each source of a direction means."""
CURVE = (
    "the relations fit much better this way round, by the shape of a curve. That is weaker evidence than the pattern "
    "of links: it assumes that noise is simply added to each effect, which the data cannot prove"
)
"""What it means for an arrow to rest on a curve."""
ORIENTED_BY: dict[Source, str] = {
    "data": "the data",
    "expert": "the language model",
    "knowledge": "your knowledge",
    "prior": "most graphs that fit",
}
"""Each completes "Oriented by"."""

ASSOCIATION = (
    "the data links them, but the language model says that neither directly causes the other. "
    "A hidden common cause or an indirect path is the likely reason"
)

PAG_MARKS: dict[Mark, str] = {
    "-->": "{a} causes {b}",
    "o->": "{b} does not cause {a}; {a} causes {b}, or something hidden causes both",
    "<->": "neither causes the other; something hidden causes both",
    "o-o": "either may cause the other, or something hidden may cause both",
    "---": "both affect which rows were selected, or a test was wrong",
}
"""What each mark says in a partial ancestral graph, which allows for hidden causes."""
_DAG_MARKS: dict[Mark, str] = {"-->": "{a} directly causes {b}", "---": "they are linked, but the direction is open"}

UNICODE_MARKS = {"-->": "→", "<--": "←", "<->": "↔", "o->": "o→", "<-o": "←o", "o-o": "o—o", "---": "—"}
"""How marks are written in the report and in figures."""
ASCII_MARKS = {mark: mark for mark in UNICODE_MARKS}

_ANSWERS = {
    "none": "no direct link",
    "hidden": "a hidden common cause",
    "open": "linked, direction open",
    "unsure": "unsure",
    None: "no answer",
}
_ARROW_ANSWERS = {"a->b": ("-->", False), "b->a": ("-->", True), "not a->b": ("o->", True), "not b->a": ("o->", False)}
"""Each one's mark, and whether that reads from b to a."""


def source_label(edge: Edge) -> str:
    """For a narrow column in the terminal."""
    return edge.rests_on or edge.source or ""


def oriented_by(edge: Edge) -> str:
    """Completes "Oriented by"."""
    return "the shape of a curve" if edge.rests_on else ORIENTED_BY[edge.source] if edge.source else "left open"


def describe_mark(mark: Mark, pag: bool, a: str, b: str) -> str:
    return (PAG_MARKS if pag else PAG_MARKS | _DAG_MARKS)[mark].format(a=a, b=b)


def describe_answer(answer: str | None, a: str, b: str, symbols: Mapping[str, str] = ASCII_MARKS) -> str:
    """The language model's answer on a pair, or one side of a `Disagreement`, in words."""
    if answer not in _ARROW_ANSWERS:
        return _ANSWERS[answer]
    mark, from_b = _ARROW_ANSWERS[answer]
    return f"{b} {symbols[mark]} {a}" if from_b else f"{a} {symbols[mark]} {b}"
