"""A sample of a table in chunks, which stays where the chunks are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Concatenate

import numpy as np

from causalweave.table.chunked.chunks import Chunks
from causalweave.table.chunked.table import Chunk
from causalweave.table.sample import P, RowSample, T
from causalweave.table.table import Column, Variable


@dataclass(frozen=True)
class ChunkedSample(RowSample):
    parts: Chunks[Chunk]
    """The rows that were drawn from each chunk."""
    thinned: Callable[[Chunk], Chunk] = list
    """Applied to the parts once they are joined."""

    def run(self, task: Callable[Concatenate[Sequence[Column], P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        joined = self.parts.grouped(len(self.parts)).mapped(partial(_joined, [x.variable for x in self.columns]))
        return joined.mapped(self.thinned).total(partial(_called, task, args, kwargs))[0]


def _joined(variables: Sequence[Variable], parts: list[Chunk]) -> Chunk:
    return [Column(x, np.concatenate([part[at].values for part in parts])) for at, x in enumerate(variables)]


def _called(task: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any], sample: Chunk) -> list[T]:
    return [task(sample, *args, **kwargs)]
