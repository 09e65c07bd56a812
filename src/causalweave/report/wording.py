"""What sources and marks mean, in the words that the terminal, the page and the figures share."""

from pathlib import PureWindowsPath

from causalweave.graph.graph import Edge, Mark, Source

SOURCES: dict[Source, str] = {
    "data": "every graph that fits equally well agrees",
    "expert": "the model's answers, on this pair or on others, settled it",
    "knowledge": "your constraints, on this pair or on others, settled it",
    "prior": "most graphs that fit equally well agree",
}
WITNESSES: dict[Source, str] = {
    "data": "the data",
    "expert": "the model",
    "knowledge": "your knowledge",
    "prior": "the prior",
}
PAG_MARKS: dict[Mark, str] = {
    "-->": "{a} causes {b}",
    "o->": "{b} does not cause {a}; {a} causes {b}, or something hidden causes both",
    "<->": "neither causes the other; something hidden causes both",
    "o-o": "either may cause the other, or something hidden both",
    "---": "both bear on which rows were selected, or a test erred",
}
DAG_MARKS: dict[Mark, str] = {"-->": "{a} directly causes {b}", "---": "they are linked, but the direction is open"}
_SYMBOLS = {"-->": "→", "<--": "←", "<->": "↔", "o->": "o→", "<-o": "←o", "o-o": "o—o", "---": "—"}
_VERDICTS = {
    "a->b": "{a} → {b}",
    "b->a": "{b} → {a}",
    "not a->b": "{b} o→ {a}",
    "not b->a": "{a} o→ {b}",
    "none": "no direct link",
    "hidden": "a hidden common cause",
    "open": "linked, direction open",
    "unsure": "unsure",
    None: "no answer",
}


def meaning(mark: Mark, pag: bool, a: str = "a", b: str = "b") -> str:
    return (PAG_MARKS if pag else PAG_MARKS | DAG_MARKS)[mark].format(a=a, b=b)


def joined(a: str, mark: str, b: str) -> str:
    return _VERDICTS["none"] if mark == "none" else f"{a} {_SYMBOLS[mark]} {b}"


def spelt(edge: Edge) -> str:
    return joined(edge.a, edge.mark, edge.b)


def verdict(state: str | None, a: str, b: str) -> str:
    """An answer, or one side of a disagreement."""
    return _VERDICTS[state].format(a=a, b=b)


def model_name(spec: str) -> str:
    """Without the folders of a file on this machine, since a page is passed around."""
    kind, _, rest = spec.partition(":")
    path = PureWindowsPath(rest)  # it knows both kinds of separator
    on_disk = kind == "table" or (kind == "local" and (path.anchor or rest.startswith(("~", "."))))
    return f"{kind}:{path.name}" if on_disk and path.name else spec


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"
