"""The user's inputs, checked once and put in the form that every method works on."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import InputError, listing, suggestion
from causalweave.examples import find_example
from causalweave.expert.model_spec import Expert, Panel, members_of, open_expert, open_session
from causalweave.expert.questions import PairQuestion, Subject
from causalweave.expert.recorded import RecordedExpert
from causalweave.expert.session import DryRunLog, DryRunSession, Session
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge import Constraints, Knowledge
from causalweave.graph.knowledge_files import load_knowledge
from causalweave.graph.paths import reachable
from causalweave.method_traits import Method
from causalweave.methods.copies import bar_copies
from causalweave.methods.dependent_rows import with_row_review
from causalweave.methods.series import at_every_lag, latest_rows, once_for_all_lags, with_lags
from causalweave.methods.units import (
    record_units,
    unit_statistics,
    unit_warnings,
    with_assumed_arrows,
    with_level_order,
)
from causalweave.notices import Notice
from causalweave.options import Options, ReadOptions
from causalweave.progress import Progress, silent
from causalweave.result.result import Result
from causalweave.search.score.curves import curved_score, looks_for_curves
from causalweave.search.score.effort import EFFORTS, Effort
from causalweave.stats.chunked.statistics import ChunkedStatistics
from causalweave.stats.dependent_rows import RowDependence
from causalweave.stats.independence.choice import COUNT_TESTS
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.protocols import Statistics
from causalweave.stats.row_review import RowReview
from causalweave.stats.scores.curved import Curved
from causalweave.stats.units.statistics import UnitStatistics
from causalweave.table.calendar import calendar_columns
from causalweave.table.chunked.load import load_any_size
from causalweave.table.chunked.table import ChunkedTable
from causalweave.table.duplicates import without_duplicates
from causalweave.table.limits import FEWEST_ROWS
from causalweave.table.load import load_table
from causalweave.table.notices import TableNotice
from causalweave.table.order import as_scored, listed_in_order, without_scores
from causalweave.table.reading import as_source
from causalweave.table.row_keys import load_keyed_table
from causalweave.table.rows import hold_out, table_rows, take_rows
from causalweave.table.series import Series
from causalweave.table.table import Column, Table
from causalweave.table.units import UnitIndex


@dataclass(frozen=True)
class Problem:
    traits: Method
    """The method that is run. In a study, `options.method` does not name it."""
    options: Options
    table: Table
    statistics: Statistics
    """Of the columns that take part. They are sorted by name, so that the table's column order cannot matter."""
    knowledge: Knowledge
    expert: Expert | Panel | None
    warnings: tuple[str, ...]
    held_out: Table | None = None
    """The rows kept for scoring a predictor of the target. They are in neither `table` nor `columns`."""
    noted: DryRunLog | None = None
    """In a dry run, the requests that would have been sent."""
    exogenous: frozenset[str] = frozenset()
    """The variables that nothing in the table can cause, such as calendar time or a lagged copy."""
    recorded: Mapping[str, Any] = field(default_factory=dict)
    """Further fields for the result, which say how the rows were prepared."""
    review: RowReview | None = None
    """Whether the rows depend on each other. None where a flag says how they do, and in a study."""

    @property
    def columns(self) -> Sequence[Column]:
        return self.statistics.columns

    @property
    def names(self) -> list[str]:
        return [column.variable.name for column in self.columns]

    @property
    def effort(self) -> Effort:
        return EFFORTS[self.options.effort]

    @property
    def series(self) -> Series | None:
        return self.recorded.get("series")

    @property
    def dependence(self) -> RowDependence | None:
        return self.review.dependence if self.review else None

    @property
    def is_exogenous(self) -> Bools:
        return np.array([name in self.exogenous for name in self.names], np.bool_)

    @property
    def time_order(self) -> Constraints:
        """What holds without any knowledge from the user: no edge goes into an exogenous variable."""
        first, free = self.is_exogenous, Constraints.none(len(self.columns))
        kept = Knowledge(required=self.series.follows).constraints(self.names) if self.series else free
        order = Constraints(free.allowed & ~first, kept.required, np.outer(first, ~first))
        return with_level_order(order, self.statistics) if isinstance(self.statistics, UnitStatistics) else order

    @property
    def constraints(self) -> Constraints:
        """The user's knowledge and the order of time, over the variables that take part."""
        known = self.knowledge.for_search().constraints(self.names)
        if not (order := self.time_order):
            return known
        required = known.required | (order.required & known.allowed)
        return Constraints(known.allowed & order.allowed, required, reachable(known.precedes | order.precedes))

    @cached_property
    def curved(self) -> Curved | None:
        """The curved score, if --score asks for it or the table calls for it."""
        if self.options.names_a_test or not looks_for_curves(self.options.score, self.columns, self.statistics.rows):
            return None
        limits = self.time_order.without(bar_copies(self.statistics).barred)
        return curved_score(self.statistics, self.options.score, limits, self.options.seed)

    def subject(self, name: str) -> Subject:
        return Subject(name, self.table.column(name).variable.description)

    def question(self, a: int, b: int) -> PairQuestion:
        first, second = (self.subject(self.columns[at].variable.name) for at in (a, b))
        return PairQuestion(first, second, self.options.context or "")

    def session(self, budget: int | None = None, progress: Progress = silent) -> Session:
        """The expert, ready for one run's questions."""
        assert self.expert is not None
        assert not isinstance(self.expert, Panel)
        session = open_session(self.expert, self.options, budget, progress)
        return session if self.noted is None else DryRunSession(session, self.noted)

    def with_columns(self, columns: Iterable[Column]) -> "Problem":
        """The same problem, with these columns taking part."""
        return replace(self, statistics=MemoryStatistics(tuple(columns)))

    def without(self, names: Collection[str]) -> "Problem":
        return self.with_columns(column for column in self.columns if column.variable.name not in names)

    def warned(self, *warnings: str) -> "Problem":
        return replace(self, warnings=(*self.warnings, *warnings))

    def on_rows(self, rows: Bools) -> "Problem":
        """The columns that take part, on these rows alone."""
        columns = tuple(take_rows(column, rows) for column in self.columns)
        return replace(self, table=replace(self.table, columns=columns)).with_columns(c for c in columns if c.varies)

    @property
    def imposed(self) -> list[tuple[str, str]]:
        """A column that never varies takes no part in a search, but an edge required at it still holds."""
        searched = set(self.names)
        return sorted({(a, b) for a, b in self.knowledge.required if not {a, b} <= searched})

    def graph(self, edges: Iterable[Edge]) -> Graph:
        """A search's edges over all of the table's variables."""
        sure = 1.0 if self.traits.gives_probabilities else None
        first = 1 if self.traits.has_rounds else None
        imposed = (Edge(a, b, "-->", sure, sure, "knowledge", first) for a, b in self.imposed)
        # The table's own order of time directs an edge out of an exogenous variable, and no witness does.
        edges = (replace(x, source="data") if x.a in self.exogenous and x.source else x for x in edges)
        kept = set(self.series.follows if self.series else ())
        edges = (replace(x, support="data") if (x.a, x.b) in kept else x for x in edges)
        if isinstance(self.statistics, UnitStatistics):
            edges = with_assumed_arrows(edges, self.statistics, self.knowledge)
        return Graph(self.table.names, (*edges, *imposed))

    def result(self, graph: Graph, warnings: Iterable[str], **found: Any) -> Result:
        """`found` holds the further fields that the method has."""
        if isinstance(self.statistics, UnitStatistics):
            found["units"] = record_units(self.statistics, str(self.options.group))
        result = Result(
            method=self.traits.name,
            variables=tuple(listed_in_order(column.variable) for column in self.table.columns),
            rows=self.table.rows,
            graph=graph,
            warnings=once_for_all_lags((*self.warnings, *warnings, *self.statistics.warnings()), self.series),
            set_aside=self.table.set_aside,
            reading=self.table.reading or None,
            knowledge=self.knowledge,
            options=self.options.to_dict(),
            data_only=found.pop("data_only", graph),
            **{**self.recorded, **found},
        )
        return with_row_review(result, self.review)


def load_problem(data: Any, options: Options, progress: Progress = silent, every_row: bool = False) -> Problem:
    """Read and check everything, before any long work starts. With `every_row`, duplicated rows are kept."""
    variables, constraints = options.variables, options.knowledge
    if example := find_example(data):
        data, variables = example.data, example.variables if variables is None else variables
        constraints = example.knowledge if constraints is None else constraints
        options = replace(options, context=options.context or example.context)
    needing_rows = options.method if options.traits.has_rounds else "" if options.target is None else "--target"
    keyed = partial(load_keyed_table, time=options.time, group=options.group, condition=options.condition)
    needing_rows = next(iter(options.row_keys), needing_rows)
    data = as_source(data, ReadOptions.of(vars(options)))
    table = load_any_size(data, variables, needing_rows, progress, keyed if options.row_keys else load_table)
    columns = [*table.names, *table.set_aside]
    table, series = (table, None) if options.time is None else with_lags(table, options)
    knowledge = knowledge_about(table, constraints)
    expert = None if "--model" in options.unused() else open_expert(options, columns)
    every_row = every_row or bool(options.row_keys) or isinstance(table, ChunkedTable)
    table, duplicates = (table, 0) if every_row else without_duplicates(table)
    table, held_out = (table, None) if options.target is None else _split(table, options.target, options, series)
    problem = make_problem(options.traits, options, table, knowledge, expert, options.unused())
    if series:
        dated = _uncaused(series.dated, problem.names, knowledge)
        exogenous, recorded = frozenset({*series.derived, *dated}), {**problem.recorded, "series": series}
        problem = replace(problem, knowledge=at_every_lag(knowledge, series), exogenous=exogenous, recorded=recorded)
    if constant := sorted(set(table.names).intersection(columns) - set(problem.names)):
        problem = problem.warned(TableNotice.CONSTANT.of(names=listing(constant)))
    if options.time is None and options.condition is None:
        problem = replace(problem, review=RowReview.of(table, problem.statistics, duplicates))
    return replace(problem, held_out=held_out)


def knowledge_about(table: Table, source: object) -> Knowledge:
    knowledge = load_knowledge(source, [*table.names, *table.set_aside])
    for name in chain.from_iterable(knowledge.required):
        if name in table.set_aside:
            raise InputError(
                f"The knowledge requires an edge at {name!r}, a column that was set aside. "
                "Give it a type in the variables file, or remove that edge."
            )
    return knowledge


def make_problem(
    method: Method,
    options: Options,
    table: Table,
    knowledge: Knowledge,
    expert: Expert | Panel | None,
    unused: Sequence[str],
) -> Problem:
    """The columns that vary take part. Those that are scored by their order do so as numbers."""
    if method.as_published or (options.test in COUNT_TESTS and (options.hidden or not method.gives_probabilities)):
        table = without_scores(table)
    columns = sorted((column for column in table.columns if column.varies), key=lambda column: column.variable.name)
    warnings: list[str] = list(table.notices)
    if unused:
        warnings.append(f"This run of {method.name} has no use for {', '.join(unused)}, so you can leave that out.")
    if isinstance(options.knowledge, str | os.PathLike) and not knowledge:
        warnings.append(f"{options.knowledge} holds no tiers, forbidden or required edges, so it changed nothing.")
    if not columns:
        raise InputError("No column of the table varies, so there is nothing to learn from. Check the file.")
    bare = [column.variable.name for column in columns if not column.variable.description]
    if bare and expert and any(isinstance(x, str) and not x.startswith("table:") for x in options.models):
        warnings.append(f"The model sees only the names of {listing(bare)}. Describe them with --variables.")
    names = [column.variable.name for column in columns]
    warnings += [gap for x in members_of(expert) if isinstance(x, RecordedExpert) for gap in x.gaps(names)]
    statistics: Statistics
    if isinstance(table, ChunkedTable):
        statistics = ChunkedStatistics(table.only(names).as_scored())
    else:
        statistics = MemoryStatistics(columns := list(map(as_scored, columns)))
    if unit := table.keys.unit:
        statistics = unit_statistics(columns, unit, knowledge, options)
        warnings += unit_warnings(statistics, unit.name)
    calendar = (
        [] if method.as_published or table.keys.time else _uncaused(calendar_columns(table.columns), names, knowledge)
    )
    if calendar:
        warnings.append(Notice(TableNotice.CALENDAR.of(names=listing(calendar)), "calendar", calendar))
    return Problem(
        method, options, table, statistics, knowledge, expert, tuple(warnings), exogenous=frozenset(calendar)
    )


def _uncaused(calendar: Iterable[str], names: Sequence[str], knowledge: Knowledge) -> list[str]:
    """The calendar's columns among these, but for any that the user's tiers or required edges put after another."""
    calendar = sorted(set(calendar).intersection(names))
    if not (calendar and knowledge):
        return calendar
    precedes = knowledge.constraints(names).precedes
    return [name for name in calendar if not precedes[:, names.index(name)].any()]


def _split(table: Table, target: str, options: Options, series: Series | None) -> tuple[Table, Table]:
    """The training rows and the held-out ones."""
    if target in table.set_aside:
        raise InputError(f"The target {target!r} was set aside. Give it a type in the variables file.")
    if target not in (series.columns if series else table.names):
        raise InputError(f"The target {target!r} is not a column. {suggestion(target, table.names)}")
    if not table.column(target).present.any():
        raise InputError(f"The target {target!r} is empty in every row, so there is nothing to predict.")
    if series:
        held = latest_rows(table, series, target, options.holdout)
    elif unit := table.keys.unit:
        held = UnitIndex.of(unit.codes).hold_out(table.column(target), options.holdout, options.seed)
    else:
        held = hold_out(table.columns, table.column(target), options.holdout, options.seed)
    training, test = table_rows(table, ~held), table_rows(table, held & table.column(target).present)
    if training.rows < FEWEST_ROWS:
        raise InputError(f"Only {training.rows} rows are left once {test.rows} are held out. Lower --holdout.")
    if not training.column(target).varies:
        raise InputError(f"The target {target!r} never varies in the training rows, so there is nothing to predict.")
    return training, test
