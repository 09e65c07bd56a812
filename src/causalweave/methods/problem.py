"""The user's inputs, checked once and put in the form that every method works on."""

import os
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from causalweave.errors import InputError, listing
from causalweave.examples import find_example
from causalweave.expert.questions import Expert, PairQuestion, Subject
from causalweave.expert.spec import open_expert
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.knowledge_files import load_knowledge
from causalweave.options import Options
from causalweave.table.load import load_table
from causalweave.table.table import Column, Table


@dataclass(frozen=True)
class Problem:
    options: Options
    table: Table
    columns: tuple[Column, ...]
    """Those that take part, sorted by name so that the table's column order cannot matter."""
    knowledge: Knowledge
    expert: Expert | None
    warnings: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [column.variable.name for column in self.columns]

    def question(self, a: int, b: int) -> PairQuestion:
        first, second = (
            Subject(column.variable.name, column.variable.description) for column in (self.columns[a], self.columns[b])
        )
        return PairQuestion(first, second, self.options.context or "")


def pose(data: Any, options: Options) -> Problem:
    """Read and check everything, before any long work starts."""
    variables, constraints = options.variables, options.knowledge
    if example := find_example(data):
        data, variables = example.data, example.variables if variables is None else variables
        constraints = example.knowledge if constraints is None else constraints
        options = replace(options, context=options.context or example.context)
    table = load_table(data, variables)
    knowledge = load_knowledge(constraints, [*table.names, *table.set_aside])
    for name in chain.from_iterable(knowledge.required):
        if name in table.set_aside:
            raise InputError(
                f"The knowledge requires an edge at {name!r}, a column that was set aside. "
                "Give it a type in the variables file, or remove that edge."
            )
    expert = open_expert(options, [*table.names, *table.set_aside])
    columns = sorted((column for column in table.columns if column.varies), key=lambda column: column.variable.name)
    warnings = list(table.notices)
    if isinstance(options.knowledge, str | os.PathLike) and not knowledge:
        warnings.append(f"{options.knowledge} holds no tiers, forbidden or required edges, so it changed nothing.")
    if constant := sorted(set(table.names) - {column.variable.name for column in columns}):
        warnings.append(f"These columns never vary, so the data gives them no edges: {listing(constant)}.")
    if not columns:
        raise InputError("No column of the table varies, so there is nothing to learn from. Check the file.")
    bare = [column.variable.name for column in columns if not column.variable.description]
    if bare and isinstance(options.model, str) and not options.model.startswith("table:"):
        warnings.append(f"The model sees only the names of {listing(bare)}. Describe them with --variables.")
    return Problem(options, table, tuple(columns), knowledge, expert, tuple(warnings))
