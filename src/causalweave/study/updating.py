"""From a study's state and a batch to its next state. Nothing here touches the study's file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.examples import find_example
from causalweave.expert.spec import open_expert
from causalweave.methods.beliefs import Beliefs
from causalweave.methods.history import Batch, changes
from causalweave.methods.nlpscm.method import nlpscm
from causalweave.methods.problem import assemble, idle_flags, knowledge_about
from causalweave.methods.step import Step
from causalweave.methods.weave.batches import weave_batch
from causalweave.progress import Progress
from causalweave.study import settings
from causalweave.study.store import State
from causalweave.table.batches import fingerprint, in_order, read_batch
from causalweave.table.load import open_table

_METHODS = {"weave": weave_batch, "nlpscm": nlpscm}


@dataclass(frozen=True)
class Delivery:
    """A batch as it was read, and the settings given with it."""

    frame: pd.DataFrame
    origin: str
    name: str
    given: Mapping[str, Any]

    @classmethod
    def of(cls, data: Any, given: Mapping[str, Any]) -> "Delivery":
        name = Path(data).name if isinstance(data, str | os.PathLike) else "data frame"
        if example := find_example(data):
            own = {"variables": example.variables, "knowledge": example.knowledge, "context": example.context}
            data, given = example.data, {key: value for key, value in own.items() if value} | dict(given)
        return cls(*open_table(data), name, given)


def prepare(state: State | None, delivery: Delivery) -> tuple[Step, str]:
    """Check everything, before any long work starts. Also gives the batch's fingerprint."""
    options = settings.settle(state.settings if state else None, delivery.given)
    table, layout = read_batch(delivery.frame, delivery.origin, options.variables, state.layout if state else None)
    shared = options.shared()
    knowledge = knowledge_about(table, options.knowledge)
    expert = open_expert(shared, [*table.names, *table.set_aside])
    idle = [flag for flag in options.unused() if flag[2:].replace("-", "_") in delivery.given]
    problem = assemble(shared, in_order(table), knowledge, expert, idle_flags(options.method, idle))
    previous = state.result if state else None
    if previous and previous.expert and expert and expert.name != previous.expert.model:
        problem = problem.warned(
            f"The model has changed from {previous.expert.model}, whose answers no longer count. Undo brings them back."
        )
        previous = replace(previous, expert=None, beliefs=previous.beliefs and Beliefs())
    number, summaries = (state.number + 1, state.summaries) if state else (1, {})
    return Step(number, options, problem, layout, summaries, previous), fingerprint(table.columns)


def advance(state: State | None, step: Step, name: str, progress: Progress) -> State:
    """Run the method. The result covers the whole study."""
    outcome, table = _METHODS[step.options.method](step, progress), step.problem.table
    result, remembered = outcome.result, settings.to_remember(step.options, step.problem.knowledge)
    batch = Batch(
        number=step.number,
        name=name,
        date=date.today().isoformat(),
        rows=table.rows,
        edges=len(result.edges),
        **changes(state.result.graph if state else None, result.graph),
        questions=outcome.questions,
        calls=result.expert.calls if result.expert else 0,
        entropy=outcome.entropy,
        shifting=result.shifting,
        settings=settings.set_anew(state.settings if state else None, remembered),
    )
    batches = (*(state.result.batches if state else ()), batch)
    result = replace(
        result,
        method=step.options.method,
        variables=tuple(variable for variable in step.layout.variables if variable.name in table.names),
        rows=sum(one.rows for one in batches),
        options=step.options.to_dict(),
        batches=batches,
    )
    return State(step.number, remembered, step.layout, result, outcome.summaries)
