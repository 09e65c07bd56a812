"""The words for an edge's support, decider and mark, an answer and a failed check, which every view shares."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from causalweave.expert.local.model import DEFAULT_MODEL
from causalweave.formatting import model_name
from causalweave.graph.graph import Mark, Support
from causalweave.result.records import Status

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

Decider: TypeAlias = Literal["data", "curve", "time", "expert", "knowledge", "prior", "assumed", "open"]
"""Who or what decided a direction: an edge's `source`, told apart more finely."""


class Meaning(NamedTuple):
    name: str
    """Completes "decided by"."""
    why: str


DECIDERS: dict[Decider, Meaning] = {
    "data": Meaning("the data", "every graph that fits the data equally well points this way"),
    "curve": Meaning(
        "the shape of a curve",
        "the shape of a curve fits much better this way round. That is weaker evidence than the pattern of links, "
        "since it assumes that noise is simply added to each effect",
    ),
    "time": Meaning("the order in time", "the cause comes earlier"),
    "expert": Meaning("the language model", "the language model's answers, on this pair or on others, settled it"),
    "knowledge": Meaning("your knowledge", "the rules that were supplied, on this pair or on others, settled it"),
    "prior": Meaning("a best guess", "most graphs that fit the data point this way, but the data cannot confirm it"),
    "assumed": Meaning("an assumption", "it follows from the kind of column, such as a date, and was not tested"),
    "open": Meaning("left open", "the two are linked, but nothing settled which is the cause"),
}

FAILURES = {
    "linear relations": "some relations are not straight lines",
    "additive curves": "some causes do not simply add up",
    "even noise": "the scatter in some variables is uneven",
    "implied independences": "some variables are related in ways that the method misses",
    "independent rows": "the rows are not independent of each other",
    "distinct rows": "some rows are duplicates",
    "no hidden causes": "there are signs of unmeasured causes",
    "stable mechanisms": "the relations differ from one experiment to another",
}
"""What the failure of each check on the table means."""

HISTOGRAM_STATUSES: dict[Status, str] = {
    "promoted": "given often enough to be used",
    "open": "not yet given often enough to be used",
    "waiting": "not used, since too few batches link the pair",
    "refused": "not used, since it contradicts what is known or would close a cycle",
}
"""What became of NLPSCM's commonest answer on a pair."""

ASSOCIATION = (
    "the data shows signs of a link, but the language model says that neither directly causes the other. "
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
_DAG_MARKS: dict[Mark, str] = {
    "-->": "{a} directly causes {b}",
    "---": "{a} and {b} are directly linked, and either may be the cause",
    "<->": "something unmeasured causes both {a} and {b}",
}

UNICODE_MARKS = {"-->": "→", "<--": "←", "<->": "↔", "o->": "o→", "<-o": "←o", "o-o": "o—o", "---": "—"}
"""How marks are written in the report and in figures."""
ASCII_MARKS = {mark: mark for mark in UNICODE_MARKS}

_ANSWERS = {
    "none": "no direct link",
    "hidden": "a hidden common cause",
    "open": "linked, direction open",
    "unsure": "not sure",
    None: "no answer",
}
_ARROW_ANSWERS = {"a->b": ("-->", False), "b->a": ("-->", True), "not a->b": ("o->", True), "not b->a": ("o->", False)}
"""Each one's mark, and whether that reads from b to a."""


def plain_model_name(spec: str) -> str:
    """A `--model` value as a reader who has never seen that flag would understand it."""
    kind, _, name = model_name(spec).partition(":")
    if kind == "local":
        return name or DEFAULT_MODEL.rpartition("/")[2]
    return kind if kind == "simulated" else name or kind


def describe_edge_type(a: str, kind: str, b: str, symbols: Mapping[str, str] = ASCII_MARKS) -> str:
    """One of NLPSCM's answers: "none", or a mark that reads from a to b. An arrow is written from its cause."""
    if kind in ("<--", "<-o"):
        return f"{b} {symbols['-->' if kind == '<--' else 'o->']} {a}"
    return _ANSWERS["none"] if kind == "none" else f"{a} {symbols[kind]} {b}"


def marks_in_use(pag: bool) -> dict[Mark, str]:
    """The marks that a key must explain, each with a place for `a` and `b`."""
    return PAG_MARKS if pag else {"---": "the direction is open", "<->": _DAG_MARKS["<->"]}


def describe_mark(mark: Mark, pag: bool, a: str, b: str) -> str:
    return (PAG_MARKS if pag else PAG_MARKS | _DAG_MARKS)[mark].format(a=a, b=b)


def describe_answer(answer: str | None, a: str, b: str, symbols: Mapping[str, str] = ASCII_MARKS) -> str:
    """The language model's answer on a pair, or one side of a `Disagreement`, in words."""
    if answer not in _ARROW_ANSWERS:
        return _ANSWERS[answer]
    mark, from_b = _ARROW_ANSWERS[answer]
    return f"{b} {symbols[mark]} {a}" if from_b else f"{a} {symbols[mark]} {b}"
