"""A score for rows from several conditions, put together from any ordinary score on subsets of the rows.

Under given changes (changes.py), a family is scored on the pooled rows in which the child has its usual mechanism, with
a further parent for each condition that moves its level. A condition with a mechanism of its own is scored apart, and
one that cuts the child off tells nothing of its parents (Cooper and Yoo, 1999). The changes are not known for sure,
even at a known target, so a family's score is a sum over the proposed ones (compare Eaton and Murphy, 2007).
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.orientation.cpdag import compelled_arrows
from causalweave.stats.experiments.changes import CUT, LEVEL, OWN, Changes, log_marginal, log_prior
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.protocols import LocalScore, Score
from causalweave.table.rows import take_rows
from causalweave.table.table import Column, Variable

_UNSEEN_PARENT = -4.0
"""The score of each parent of a child that no rows inform on. With 0, parents would come from the prior alone."""


@dataclass(frozen=True)
class _Block:
    """A score on the rows of some conditions. Its columns are the variables that vary there, then any indicators."""

    score: LocalScore
    varying: Bools  # [variable]
    indicated: Ints  # the conditions that have an indicator

    @cached_property
    def _alone(self) -> Floats:
        width = int(self.varying.sum()) + len(self.indicated)
        return self.score.extend(np.arange(width), np.zeros((width, width), np.bool_)).diagonal()

    def gains(self, children: Ints, parents: Bools, moved: Bools) -> Floats:
        """As `extend`, less each child's score with no parent. `moved` [family, condition] adds indicators to them."""
        own, count = (self.varying.cumsum() - 1)[children], int(self.varying.sum())
        scores = self.score.extend(
            own, np.ascontiguousarray(np.hstack([parents[:, self.varying], moved[:, self.indicated]]))
        )
        gains = np.repeat(scores[np.arange(len(own)), own][:, None], len(self.varying), axis=1)
        gains[:, self.varying] = scores[:, :count]
        return gains - self._alone[own][:, None]


class _Mixture(NamedTuple):
    """One child's proposed changes."""

    weights: Floats  # [proposal] its log prior, plus the child's log marginal likelihood under it with no parent
    moved: Bools  # [proposal, condition] where it moves the child's level
    blocks: Sequence[Sequence[int]]  # [proposal] the blocks whose gains it adds up


@dataclass(frozen=True)
class ExperimentScore(LocalScore):
    blocks: Sequence[_Block]
    mixtures: Sequence[_Mixture]  # [variable]
    changed: Bools
    """[condition, variable] the known targets, and the shifts found under the best graph."""

    def extend(self, children: Ints, parents: Bools) -> Floats:
        present = np.unique(children).tolist()
        items = {child: np.flatnonzero(children == child) for child in present}
        totals = {
            x: np.zeros((len(items[x]), parents.shape[1])) + self.mixtures[x].weights[:, None, None] for x in present
        }
        asked: dict[int, dict[tuple[int, bytes], list[int]]] = defaultdict(lambda: defaultdict(list))
        for child in present:
            mixture = self.mixtures[child]
            for proposal, blocks in enumerate(mixture.blocks):
                for block in blocks:
                    moved = mixture.moved[proposal, self.blocks[block].indicated]
                    asked[block][child, moved.tobytes()].append(proposal)
                if not blocks:
                    added = np.arange(parents.shape[1]) != child
                    totals[child][proposal] += _UNSEEN_PARENT * (parents[items[child]].sum(axis=1)[:, None] + added)
        for block, wanted in asked.items():
            rows, sizes = np.concatenate([items[x] for x, _ in wanted]), [len(items[x]) for x, _ in wanted]
            moved = np.repeat([self.mixtures[x].moved[users[0]] for (x, _), users in wanted.items()], sizes, axis=0)
            gains = self.blocks[block].gains(children[rows], parents[rows], moved)
            for ((child, _), users), size, end in zip(wanted.items(), sizes, accumulate(sizes), strict=True):
                for proposal in users:
                    totals[child][proposal] += gains[end - size : end]
        scores = np.zeros(parents.shape)
        for child in present:
            with np.errstate(invalid="ignore"):  # the entries at the parents mean nothing
                scores[items[child]] = np.logaddexp.reduce(totals[child], axis=0)
        return scores

    def variants(self) -> list[Self]:
        """Every other strength of prior, since trying one costs a call for each block."""
        each = zip(*([replace(x, score=score) for score in x.score.variants()[::2]] for x in self.blocks), strict=False)
        return [replace(self, blocks=blocks) for blocks in each] or [self]

    def identified_arrows(self, dag: Bools) -> Bools:
        own = interventional_arrows(dag, self.changed)
        widest = max(self.blocks, key=lambda block: block.varying.sum(), default=None)
        if widest and type(widest.score).identified_arrows is not LocalScore.identified_arrows:
            among = np.ix_(widest.varying, widest.varying)
            found = widest.score.identified_arrows(np.pad(dag[among], (0, len(widest.indicated))))
            own[among] |= found[: widest.varying.sum(), : widest.varying.sum()]
        return own


def interventional_arrows(dag: Bools, changed: Bools) -> Bools:
    """The arrows of the interventional essential graph (Hauser and Bühlmann, 2012), given [condition, variable].

    Each condition becomes a parent of what it changes, and gets two parents of its own, which fix those arrows.
    """
    count = len(dag)
    extended = np.zeros((count + len(changed) + 2,) * 2, np.bool_)
    extended[:count, :count], extended[count:-2, :count], extended[-2:, count:-2] = dag, changed, True
    return compelled_arrows(extended)[:count, :count]


def experiment_score(
    kind: Score,
    columns: Sequence[Column],
    conditions: Ints,
    targets: Bools,
    proposals: Sequence[Collection[Changes]],
    changed: Bools,
) -> ExperimentScore:
    """The columns are complete and transformed. `targets` is [condition, variable], and `proposals` is by variable."""
    blocks: list[_Block] = []
    numbers: dict[tuple[int, ...], int | None] = {}
    masks: dict[tuple[int, ...], Bools] = {}

    def rows_of(among: tuple[int, ...]) -> Bools:
        if among not in masks:
            masks[among] = np.isin(np.arange(len(targets)), among)[conditions]
        return masks[among]

    def block_for(child: int, among: tuple[int, ...]) -> list[int]:
        if among not in numbers:
            block = _block(kind, columns, conditions, rows_of(among), among)
            numbers[among] = len(blocks) if block else None
            blocks.extend([block] if block else [])
        number = numbers[among]
        return [number] if number is not None and blocks[number].varying[child] else []

    mixtures = []
    for child, column in enumerate(columns):
        changes, alone, used = np.array(sorted(proposals[child])), {}, []
        weights = log_prior(changes, targets[:, child])
        for at, proposal in enumerate(changes):
            pooled = [tuple(np.flatnonzero(proposal <= LEVEL).tolist())] * bool((proposal <= LEVEL).any())
            own, cut = ([(x,) for x in np.flatnonzero(proposal == change).tolist()] for change in (OWN, CUT))
            for among in (*pooled, *own, *cut):
                if among not in alone:
                    alone[among] = log_marginal(Column(column.variable, column.values[rows_of(among)]))
                weights[at] += alone[among]
            used.append([number for among in (*pooled, *own) for number in block_for(child, among)])
        mixtures.append(_Mixture(weights - weights.max(), _moved(changes), used))
    return ExperimentScore(blocks, mixtures, changed)


def _moved(changes: Ints) -> Bools:
    """Where no condition is at the usual level, the first that moves stands for it."""
    moved = changes == LEVEL
    return moved & ((changes < LEVEL).any(axis=1, keepdims=True) | (moved.cumsum(axis=1) > 1))


def _block(
    kind: Score, columns: Sequence[Column], conditions: Ints, rows: Bools, among: tuple[int, ...]
) -> _Block | None:
    """None where no column varies."""
    taken = [take_rows(column, rows) for column in columns]
    if not (varying := np.array([column.varies for column in taken])).any():
        return None
    indicated = among if len(among) > 1 and not all(column.categorical for column in columns) else ()
    indicator = Variable("", "categorical", categories=("elsewhere", "here"))
    indicators = [Column(indicator, (conditions[rows] == at).astype(np.int16)) for at in indicated]
    statistics = MemoryStatistics(
        [*(x for x, kept in zip(taken, varying, strict=True) if kept), *indicators], transformed=True
    )
    return _Block(kind.of(statistics), varying, np.array(indicated, np.int64))
