"""Sentences about the experimental conditions that a result's rows came from."""

from collections.abc import Sequence

from causalweave.formatting import counted, first_few
from causalweave.graph.graph import Edge
from causalweave.result.result import Result

_MOST_NAMED, _MOST_CONDITIONS = 8, 3


def about_conditions(result: Result) -> list[str]:
    """What was done with the conditions, and which variables shift in which. Empty if the rows had none."""
    if not (conditions := result.conditions):
        return []
    done = (
        f"The rows come from {counted(len(conditions), 'condition')} in the column {result.options['condition']}, "
        "and differences between conditions were not taken for links."
    )
    if targets := sorted({name for condition in conditions for name in condition.targets}):
        done += f" The interventions on {first_few(targets, _MOST_NAMED)} were used to orient edges."
    other, shifts = "other " * bool(targets), [f"{name} ({where_shifting(result, name)})" for name in result.shifting]
    if not shifts:
        return [f"{done} No {other}variable was found to shift between conditions, given its causes."]
    unset = " where they were not set" * bool(targets)
    return [done, f"These variables shift{unset}, even given their causes: {first_few(shifts, _MOST_NAMED, '; ')}."]


def where_shifting(result: Result, name: str) -> str:
    labels = [condition.label for condition in result.conditions if name in condition.shifting]
    return f"in {_named(labels)}"


def about_variable(result: Result, name: str) -> str:
    """Where one variable was set, and where it shifts. Empty if neither."""
    labels = [condition.label for condition in result.conditions if name in condition.targets]
    shifts = bool(result.conditions) and name in result.shifting
    sentences = [f"It was set in {_named(labels)}."] * bool(labels) + [
        f"It shifts {where_shifting(result, name)}."
    ] * shifts
    return " ".join(sentences)


def experimental_evidence(result: Result, edge: Edge) -> str:
    """How the conditions bear on an arrow that the data settled. Empty unless one changes just one of its ends."""
    pair = {edge.a, edge.b}
    alone = [(x, changed) for x in result.conditions if len(changed := pair & {*x.targets, *x.shifting}) == 1]
    for name, other in ((edge.a, edge.b), (edge.b, edge.a)):
        if labels := [x.label for x, changed in alone if name in changed and name in x.targets]:
            outcome = f"{other} followed it as usual" if name == edge.a else f"{other} did not follow it"
            return f"An intervention supports its direction: {name} was set in {_named(labels)}, and {outcome}."
    for name, other in ((edge.a, edge.b), (edge.b, edge.a)):
        if labels := [x.label for x, changed in alone if name in changed]:
            return (
                f"A shift supports its direction: {name} shifts in {_named(labels)}, while the way that {other} "
                "depends on its causes stays the same. That is weaker evidence than a known intervention."
            )
    return ""


def _named(labels: Sequence[str]) -> str:
    return f"condition{'s' * (len(labels) > 1)} {first_few(labels, _MOST_CONDITIONS)}"
