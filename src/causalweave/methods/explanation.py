"""Why a result joins two variables, or does not, in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from causalweave.errors import InputError
from causalweave.graph.graph import Edge
from causalweave.methods.beliefs import Beliefs
from causalweave.methods.record import Record
from causalweave.phrases import figure

if TYPE_CHECKING:
    from causalweave.methods.result import Result


def explain(result: "Result", a: str, b: str) -> str:
    if a == b:
        raise InputError(f"Name two different variables, not {a!r} twice.")
    for name in (a, b):
        if name in result.set_aside:
            raise InputError(f"The column {name!r} was set aside. To use it, give it a type in the variables file.")
    heard = _decisions(result.record, a, b) if result.record else _answers(result, a, b)
    if result.beliefs:
        heard = _beliefs(result.beliefs, a, b)
    return " ".join([*_findings(result, a, b), *heard])


def against_its_answer(result: "Result", edge: Edge) -> bool:
    """Whether the expert is the source of an arrow that it gave the other way round."""
    reverse = {(edge.a, edge.b, "b->a"), (edge.b, edge.a, "a->b")}
    answers = result.expert.answers if result.expert and edge.source == "expert" else ()
    return any((said.a, said.b, said.answer) in reverse for said in answers)


def _findings(result: "Result", a: str, b: str) -> Iterator[str]:
    edge, pair = result.graph.edge(a, b), {a, b}
    late = edge is not None and (edge.round or 1) > 1
    yield f"There is no edge between {a} and {b}." if edge is None else f"The graph has {edge}."
    if edge and edge.source:
        yield f"Source of its marks: {edge.source}."
    if edge and against_its_answer(result, edge):
        yield "The direction follows from the model's answers on other pairs, which outweighed its answer on this one."
    if edge and late:
        yield f"It was found in round {edge.round}, among the rows that the predictor missed."
    weighed = edge or next((other for other in result.doubtful if {other.a, other.b} == pair), None)
    if weighed and weighed.probability is not None:
        yield f"The probability of a direct link is {figure(weighed.probability)}."
    rules = result.knowledge.constraints([a, b])
    if rules.required.any() or not rules.allowed.any():
        yield f"The knowledge {'requires' if rules.required.any() else 'forbids'} this edge."
    if dropped := sorted(pair.intersection(result.record.dropped if result.record else ())):
        yield f"Screening dropped {' and '.join(dropped)}, so the pair was not tested."
    elif test := result.tests and result.tests.pairs.get((min(pair), max(pair))):
        where = "Round 1, on all the training rows: " if late else "In the last batch: " if result.beliefs else ""
        yield f"{where}{test}"
    elif not weighed and rules.allowed.any():
        yield "The search found no direct link, or could not judge the pair: a warning then names the columns."


def _decisions(record: Record, a: str, b: str) -> Iterator[str]:
    for decision in record.decisions:
        if {a, b} <= set(decision.about) and (decision.step != "screening" or {a, b} & set(record.dropped)):
            yield str(decision)
    for one in record.rounds:
        if {f"{a} -> {b}", f"{b} -> {a}"} & set(one.refused):
            yield f"Round {one.number}'s arrow was left out, since it would close a cycle with earlier ones."


def _beliefs(beliefs: Beliefs, a: str, b: str) -> Iterator[str]:
    yield from (str(histogram) for histogram in beliefs.histograms if {histogram.a, histogram.b} == {a, b})
    for confounder in beliefs.confounders:
        if {confounder.a, confounder.b} == {a, b} and confounder.names:
            names = ", ".join(f"{name} ({count})" for name, count in confounder.names.items())
            yield f"As their hidden cause it suggested: {names}."


def _answers(result: "Result", a: str, b: str) -> Iterator[str]:
    for said in result.expert.answers if result.expert else ():
        if {said.a, said.b} == {a, b}:
            words = {"a->b": f"{said.a} -> {said.b}", "b->a": f"{said.b} -> {said.a}", None: "nothing"}
            yield f"The model answered: {words.get(said.answer, said.answer)}."
