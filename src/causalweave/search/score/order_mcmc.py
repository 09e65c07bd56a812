"""DAGs from a probability for each arrow, by a Markov chain over causal orders.

This serves where the data's evidence is given pair by pair, not family by family. Every order that the constraints
allow has the same prior. Given the order the pairs are independent, so their edges can be summed out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.parallel import kernel
from causalweave.progress import Progress, silent
from causalweave.search.score.effort import DEFAULT_EFFORT, Effort
from causalweave.search.score.families import Families
from causalweave.search.score.posterior import Posterior, Reweigh
from causalweave.stats.bitsets import pack

_MOVES = 150
"""Moves of a variable to a new position between two kept graphs, rounded down to whole sweeps."""
_STEP_DRAWS = 60
"""Orders drawn at each step of `log_evidence`."""
_TINY = 1e-12


@dataclass(frozen=True)
class PairwiseModel:
    """Independent weights for each pair's edge. [a, b] applies when a comes before b in the order."""

    absent: Floats  # the weight of no edge
    present: Floats  # the weight of a → b
    constraints: Constraints

    @classmethod
    def of(cls, arrow: Floats, constraints: Constraints) -> "PairwiseModel":
        """From each arrow's probability. It doubles if the pair may come in either order, each of prior 1/2."""
        return cls(np.maximum(1 - arrow - arrow.T, _TINY), arrow * (2 - constraints.precedes), constraints)

    def weighted(self, log_weights: Floats) -> "PairwiseModel":
        return PairwiseModel(self.absent, self.present * np.exp(log_weights), self.constraints)

    @cached_property
    def log_total(self) -> Floats:
        return np.log(self.absent + self.present)

    def first_order(self) -> Ints:
        """The variables with the most to gain from coming early go first."""
        log_total = self.log_total
        return self.constraints.sort_order(np.argsort((log_total.T - log_total).sum(axis=1).round(6), kind="stable"))

    def move(self, order: Ints, rng: np.random.Generator) -> Floats:
        """Change the order in place. Returns, for [a, b], the share of the orders on the way with a before b."""
        return _reinsert_variables(self.log_total, self.constraints.precedes, order, max(1, _MOVES // len(order)), rng)


def sample_dags(
    model: PairwiseModel,
    rng: np.random.Generator,
    reweigh: Reweigh | None = None,
    progress: Progress = silent,
    effort: Effort = DEFAULT_EFFORT,
) -> tuple[Floats, Ints]:
    """Each arrow's probability, and the DAGs drawn, as [draw, child, word] bitsets of parents."""
    current, order, count = model, model.first_order(), len(model.absent)
    arrow, dags = np.zeros((count, count)), []
    for draw in range(-effort.order_burn_in, effort.order_draws):
        progress("Weighing the evidence", draw + effort.order_burn_in, effort.order_burn_in + effort.order_draws)
        before, given_order = current.move(order, rng), current.present / (current.absent + current.present)
        dag = _precedence(order) & (rng.random((count, count), np.float32) < given_order)
        if draw >= 0:
            arrow += before * given_order
            dags.append(pack(dag.T))
        if reweigh is not None:
            current = model.weighted(reweigh(dag, rng))
    return arrow / effort.order_draws, np.array(dags)


def as_posterior(arrow: Floats, compelled: Floats, dags: Ints) -> Posterior:
    """Wrap drawn DAGs as a `Posterior`, in which each draw has families of its own.

    The standard errors are zero: the probabilities are means of exact conditional ones, and have almost no noise.
    """
    draws, count, words = dags.shape
    ids, parents = np.arange(draws * count), np.ascontiguousarray(dags.transpose(1, 0, 2)).reshape(-1, words)
    families = Families(draws * np.arange(count + 1), parents, np.zeros(len(ids)), ids)
    return Posterior(arrow, compelled, np.zeros_like(arrow), families, ids.reshape(count, draws).T)


def log_evidence(models: Sequence[PairwiseModel], rng: np.random.Generator) -> Floats:
    """The log of each model's total weight over all orders, relative to the first model's.

    It is estimated by stepping stones (Xie et al., 2011), so each model must be close to the one before.
    """
    order, found = models[0].first_order(), [0.0]
    for current, following in pairwise(models):
        change, gains = following.log_total - current.log_total, []
        for _ in range(_STEP_DRAWS):
            current.move(order, rng)
            gains.append(change.sum(where=_precedence(order)))
        found.append(found[-1] + float(np.logaddexp.reduce(gains)) - math.log(len(gains)))
    return np.array(found)


def _precedence(order: Ints) -> Bools:
    place = np.argsort(order)
    return place[:, None] < place


@kernel
def _reinsert_variables(
    log_total: Floats, precedes: Bools, order: Ints, sweeps: int, rng: np.random.Generator
) -> Floats:
    """Take out each variable in turn, and put it back at a place drawn exactly, given the order of the others."""
    count = len(order)
    before, weights = np.zeros((count, count)), np.empty(count)
    for turn in range(sweeps * count):
        mover, kept = turn % count, 0
        for position in range(count):
            if order[position] != mover:
                order[kept] = order[position]
                kept += 1
        first, last, weights[0] = 0, count - 1, 0.0
        for position in range(count - 1):
            other = order[position]
            weights[position + 1] = weights[position] + log_total[other, mover] - log_total[mover, other]
            if precedes[other, mover]:
                first = position + 1
            if precedes[mover, other]:
                last = min(last, position)
        top, total = weights[first], 0.0
        for place in range(first, last + 1):  # `.max()` would make numba import scipy when this is loaded
            top = max(top, weights[place])
        for place in range(count):
            total += math.exp(weights[place] - top) if first <= place <= last else 0.0
            weights[place] = total
        goal, chosen = rng.random() * total, first
        for position in range(count - 1):
            chance = weights[position] / total  # that the mover goes before the variable here
            before[mover, order[position]] += chance
            before[order[position], mover] += 1 - chance
            if weights[position] <= goal:
                chosen = position + 1
        for position in range(count - 1, chosen, -1):
            order[position] = order[position - 1]
        order[chosen] = mover
    return before / (2 * sweeps)
