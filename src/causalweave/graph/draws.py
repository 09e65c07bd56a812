"""DAGs drawn from a posterior, in a form small enough to keep in a result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools


@dataclass(frozen=True)
class Draws:
    count: int
    arrows: tuple[tuple[str, str, str], ...]
    """Cause, effect, and a hexadecimal number whose bit i, from the left, is 1 if draw i has that arrow."""

    @classmethod
    def of(cls, dags: Iterable[Bools], names: Sequence[str], always: Sequence[tuple[str, str]] = ()) -> "Draws":
        """Pack matrices indexed by [cause, effect]. `always` lists further arrows that every draw has."""
        cells = [np.flatnonzero(dag) for dag in dags]
        ever = np.unique(np.concatenate(cells))
        present = np.zeros((len(cells), len(ever)), np.bool_)
        for draw, own in enumerate(cells):
            present[draw, ever.searchsorted(own)] = True
        pairs = (divmod(cell, len(names)) for cell in ever.tolist())
        found = {(names[a], names[b]): draws for (a, b), draws in zip(pairs, present.T, strict=True)}
        found |= dict.fromkeys(always, np.ones(len(cells), np.bool_))
        return cls(len(cells), tuple((a, b, np.packbits(x).tobytes().hex()) for (a, b), x in found.items()))

    def dags(self, names: Sequence[str]) -> Bools:
        """The draws as an array indexed by [draw, cause, effect], with the variables in this order."""
        index = {name: at for at, name in enumerate(names)}
        dags = np.zeros((self.count, len(names), len(names)), np.bool_)
        for a, b, bits in self.arrows:
            dags[:, index[a], index[b]] = np.unpackbits(np.frombuffer(bytes.fromhex(bits), np.uint8), count=self.count)
        return dags
