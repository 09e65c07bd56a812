"""The input and output of a method that takes a study one batch at a time."""

from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Ints
from causalweave.methods.problem import Problem
from causalweave.options import StudyOptions
from causalweave.result.result import Result
from causalweave.stats.moments import StoredArrays
from causalweave.table.batches import StudySchema
from causalweave.table.order import as_scored
from causalweave.table.table import Column


@dataclass(frozen=True)
class BatchStep:
    """One batch, with what the study kept from the earlier ones."""

    number: int
    options: StudyOptions
    problem: Problem
    """The batch's own rows. Their categories have the study's codes."""
    layout: StudySchema
    summaries: StoredArrays
    """Empty at the first batch."""
    previous: Result | None
    """The result after the last batch. The expert's answers are removed from it if the model has changed."""
    file_order: Ints
    """The batch's rows are sorted by their contents. These positions put them back in the file's order."""

    def columns(self) -> list[Column]:
        """A column for every variable that the study ever had, sorted by name. A dropped variable is all missing."""
        table = self.problem.table
        columns = (
            table.column(variable.name)
            if variable.name in table.names
            else Column(variable, np.full(table.rows, -1 if variable.type == "categorical" else np.nan))
            for variable in sorted(self.layout.variables, key=lambda variable: variable.name)
        )
        return list(map(as_scored, columns))


@dataclass(frozen=True)
class BatchOutcome:
    result: Result
    summaries: StoredArrays
    questions: int = 0
    entropy: float | None = None
