"""How the page and the figures write marks, answers and costs."""

from causalweave.graph.graph import Edge, Mark, Source, Support
from causalweave.queries import glossary

WITNESSES: dict[Source, str] = {
    "data": "the data",
    "expert": "the language model",
    "knowledge": "your knowledge",
    "prior": "most graphs that fit",
}
KEYED: dict[Source, str] = {
    "expert": "its answers, on this pair or on others, settled it",
    "prior": "they agree, but the data cannot confirm it",
}
"""In the key, where the witness has just been named."""
RESTS_ON: dict[Support | None, str] = {
    "both": "the data and the language model",
    "data": "the data",
    "expert": "the language model alone",
    "knowledge": "your knowledge",
    None: "",
}
PAG_MARKS: dict[Mark, str] = {
    "-->": "{a} causes {b}",
    "o->": "{b} does not cause {a}; {a} causes {b}, or something hidden causes both",
    "<->": "neither causes the other; something hidden causes both",
    "o-o": "either may cause the other, or something hidden both",
    "---": "both bear on which rows were selected, or a test erred",
}
DAG_MARKS: dict[Mark, str] = {"-->": "{a} directly causes {b}", "---": "they are linked, but the direction is open"}
SYMBOLS = {"-->": "→", "<--": "←", "<->": "↔", "o->": "o→", "<-o": "←o", "o-o": "o—o", "---": "—"}


def meaning(mark: Mark, pag: bool, a: str = "a", b: str = "b") -> str:
    return (PAG_MARKS if pag else PAG_MARKS | DAG_MARKS)[mark].format(a=a, b=b)


def joined(a: str, mark: str, b: str) -> str:
    return verdict("none", a, b) if mark == "none" else f"{a} {SYMBOLS[mark]} {b}"


def spelt(edge: Edge) -> str:
    return joined(edge.a, edge.mark, edge.b)


def verdict(state: str | None, a: str, b: str) -> str:
    """An answer, or one side of a disagreement."""
    return glossary.describe_answer(state, a, b, SYMBOLS)


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"
