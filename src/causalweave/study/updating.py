"""Adding a batch to a study, from one state to the next, and the dry run of that. Nothing here writes to disk."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from causalweave.errors import InputError
from causalweave.examples import find_example
from causalweave.expert.model_spec import open_expert
from causalweave.formatting import model_name
from causalweave.graph.knowledge import Knowledge
from causalweave.method_traits import NLPSCM, WEAVE
from causalweave.methods.batch_step import BatchStep
from causalweave.methods.dry_run import dry_run_report, for_dry_run
from causalweave.methods.nlpscm.method import nlpscm
from causalweave.methods.problem import Problem, knowledge_about, make_problem
from causalweave.methods.support import with_support
from causalweave.methods.weave.batches import weave_batch
from causalweave.options import ReadOptions, StudyOptions
from causalweave.progress import Progress
from causalweave.result.records import Batch, Beliefs, edge_changes
from causalweave.result.result import Result
from causalweave.study import settings
from causalweave.study.store import State, holds_study, transaction
from causalweave.table.batches import fingerprint, read_batch, sorted_by_contents
from causalweave.table.conform import expecting
from causalweave.table.drift import check_drift, mean_shifts
from causalweave.table.load import open_table
from causalweave.table.order import listed_in_order
from causalweave.table.readers.files import RawTable, origin_of
from causalweave.table.reading import Reading, as_source
from causalweave.table.rows import take_rows
from causalweave.table.table import Table

_RUNNERS = {WEAVE: weave_batch, NLPSCM: nlpscm}


@dataclass(frozen=True)
class IncomingBatch:
    """A batch's path or frame, and the settings given with it."""

    data: Any
    origin: str
    name: str
    given: Mapping[str, Any]
    force: bool

    @classmethod
    def of(cls, data: Any, given: Mapping[str, Any], force: bool) -> "IncomingBatch":
        name = Path(data).name if isinstance(data, str | os.PathLike) else "data frame"
        if example := find_example(data):
            own = {"variables": example.variables, "knowledge": example.knowledge, "context": example.context}
            data, given = example.data, {key: value for key, value in own.items() if value} | dict(given)
        return cls(data, origin_of(data), name, given, force)

    def read(self, options: StudyOptions, state: State | None) -> RawTable:
        """What the batch leaves open is settled by the way the last one was read, or by the remembered flags."""
        flags, last = ReadOptions.of(vars(options)), (state and state.result.reading) or Reading()
        kept: dict[str, Any] = {
            x: None if x in self.given else getattr(last, x) or getattr(flags, x) for x in ("encoding", "decimal")
        }
        forced = ("sheet", *(name for name in last.forced if kept.get(name)))
        earlier = replace(last, sheet=flags.sheet, header=flags.header, missing=flags.missing, forced=forced, **kept)
        known = state.layout.variables if state else ()
        return open_table(expecting(as_source(self.data, ReadOptions.of(self.given)), known, earlier))


def prepare(state: State | None, incoming: IncomingBatch) -> tuple[BatchStep, str]:
    """Check the batch and the settings before any long work starts. Also returns the batch's fingerprint."""
    options = settings.merge_settings(state.settings if state else None, incoming.given)
    raw = incoming.read(options, state)
    table, layout = read_batch(raw, options.variables, state.layout if state else None)
    if options.traits.as_published:
        layout = replace(layout, variables=tuple(replace(variable, scores=()) for variable in layout.variables))
    shared = options.shared()
    knowledge = _knowledge(table, options, remembered="knowledge" not in incoming.given)
    expert = open_expert(shared, [*table.names, *table.set_aside])
    unused = [flag for flag in options.unused() if flag[2:].replace("-", "_") in incoming.given]
    table, file_order = sorted_by_contents(table)
    problem = make_problem(options.traits, shared, table, knowledge, expert, unused)
    everything = np.ones(table.rows, np.bool_)  # the tests expect only the categories that these rows have
    problem = problem.with_columns(take_rows(column, everything) for column in problem.columns)
    step = BatchStep(1, options, problem, layout, {}, None, file_order)
    return _continuing(step, state) if state else step, fingerprint(table.columns)


def check_for_drift(step: BatchStep, incoming: IncomingBatch) -> BatchStep:
    """Refuse a batch that looks like a data error, such as a changed unit, unless it is forced."""
    suspect, habits = check_drift(step.problem.table.columns, step.layout.habits)
    if suspect and not incoming.force:
        raise InputError(
            f"{incoming.origin} was not added. {' '.join(suspect)} Correct that or, if it is right, add --force."
        )
    problem = step.problem.warned(*suspect, *mean_shifts(step.layout.habits, habits))
    return replace(step, problem=problem, layout=replace(step.layout, habits=habits))


def _knowledge(table: Table, options: StudyOptions, remembered: bool) -> Knowledge:
    try:
        return knowledge_about(table, options.knowledge)
    except InputError as error:
        if not remembered:
            raise
        raise InputError(f"{error} This knowledge came with an earlier batch: --knowledge replaces it.") from None


def _continuing(step: BatchStep, state: State) -> BatchStep:
    """The step as a continuation of the study. Answers that the new settings have outdated are dropped."""
    problem, previous = step.problem, state.result
    now = settings.to_remember(step.options, problem.knowledge)
    if change := _model_change(previous, problem, settings.answers_edited(state.settings, now)):
        problem = problem.warned(f"{change}, so the earlier answers no longer count. Undo brings them back.")
        previous = replace(previous, expert=None, beliefs=previous.beliefs and Beliefs())
    if previous.beliefs and "--confounders" in settings.changed_flags(state.settings, now):
        previous = replace(previous, beliefs=replace(previous.beliefs, confounders=()))
    return replace(step, number=state.number + 1, problem=problem, summaries=state.summaries, previous=previous)


def _model_change(previous: Result, problem: Problem, edited: bool) -> str | None:
    """A sentence saying how the model has changed since the last batch, or None if it has not."""
    if previous.expert is None:
        # An earlier release let NLPSCM keep its answers after --model none.
        kept = previous.beliefs and (previous.beliefs.histograms or previous.beliefs.confounders)
        return "The study's first model is no longer in use" if kept else None
    if problem.expert is None:
        return f"The study goes on without its model ({model_name(previous.expert.model)})"
    if problem.expert.name != previous.expert.model:
        return f"The model has changed from {model_name(previous.expert.model)}"
    return "The model has changed (its file was edited)" if edited else None


def advance(state: State | None, step: BatchStep, name: str, progress: Progress) -> State:
    """Run the method on the batch. The new result covers the whole study."""
    outcome, table = _RUNNERS[step.options.traits](step, progress), step.problem.table
    result, remembered = outcome.result, settings.to_remember(step.options, step.problem.knowledge)
    batch = Batch(
        number=step.number,
        name=name,
        date=date.today().isoformat(),
        rows=table.rows,
        edges=len(result.edges),
        **edge_changes(state.result.graph if state else None, result.graph),
        questions=outcome.questions,
        calls=result.expert.calls if result.expert else 0,
        cost=result.expert.cost if result.expert else 0.0,
        entropy=outcome.entropy,
        shifting=result.shifting,
        settings=settings.changed_flags(state.settings if state else None, remembered),
    )
    batches = (*(state.result.batches if state else ()), batch)
    result = replace(
        result,
        variables=tuple(listed_in_order(x) for x in step.layout.variables if x.name in table.names),
        rows=sum(one.rows for one in batches),
        options=step.options.to_dict(),
        batches=batches,
    )
    result = with_support(result)
    return State(step.number, remembered, step.layout, result, outcome.summaries)


def dry_run(folder: str | os.PathLike[str], incoming: IncomingBatch, progress: Progress) -> dict[str, Any]:
    """The questions that adding the batch would ask. Nothing is sent, and the study is neither made nor changed."""
    state, repeated = None, None
    if holds_study(folder):
        with transaction(folder, writing=False) as stored:
            step, fingerprint = prepare(state := stored.state(), incoming)
            repeated = state and stored.number_of(fingerprint)
    else:
        step, _ = prepare(None, incoming)
    problem = for_dry_run(step.problem)
    if repeated:
        return dry_run_report(problem, f"The study already holds these rows, as batch {repeated}.")
    advance(state, check_for_drift(replace(step, problem=problem), incoming), incoming.name, progress)
    return dry_run_report(problem)
