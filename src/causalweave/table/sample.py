"""A sample of a table's rows, for the checks that summaries cannot serve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from causalweave.table.table import Column

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class RowSample:
    """Work is sent to the rows, so that those of a Dask frame never leave its cluster."""

    columns: Sequence[Column]
    """Read only their variables. The values may be held elsewhere."""

    def run(self, task: Callable[Concatenate[Sequence[Column], P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call the task with the sampled columns first. It may run in another process, and must return no rows."""
        return task(self.columns, *args, **kwargs)
