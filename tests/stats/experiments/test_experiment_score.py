"""The score of several conditions against its definition, and its arrows against enumeration."""

from itertools import permutations

import numpy as np
import pytest

from causalweave.graph.orientation.cpdag import compelled_arrows
from causalweave.stats.experiments.changes import CUT, USUAL
from causalweave.stats.experiments.score import experiment_score, interventional_arrows
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.scores.bge import BGe
from causalweave.table.rows import on_rows
from causalweave.table.table import Column, Variable


def test_a_child_that_was_set_is_scored_on_the_other_rows():
    rng, conditions = np.random.default_rng(0), np.repeat([0, 1, 2], 30)
    columns = [Column(Variable(name, "continuous"), x) for name, x in zip("abc", rng.normal(size=(3, 90)), strict=True)]
    targets = np.eye(3, dtype=np.bool_)
    proposals = [{tuple(np.where(own, CUT, USUAL))} for own in targets]
    score = experiment_score(BGe, columns, conditions, targets, proposals, targets)
    for child in range(3):
        family = np.array([child, child]), np.array([np.zeros(3, np.bool_), targets[child - 1]])
        plain = BGe.of(MemoryStatistics(on_rows(columns, conditions != child), transformed=True)).extend(*family)
        found = score.extend(*family)
        assert (found - found[0, child])[~family[1]] == pytest.approx((plain - plain[0, child])[~family[1]])


@pytest.mark.parametrize("seed", range(20))
def test_identified_arrows_are_those_of_every_interventionally_equivalent_graph(seed):
    rng = np.random.default_rng(seed)
    dag, changed = np.triu(rng.random((5, 5)) < 0.6, 1), rng.random((2, 5)) < 0.2

    def equivalence_class(arrows):
        mutilated = [arrows & ~targets for targets in changed]
        return [compelled_arrows(arrows), *(x | x.T for x in mutilated)]

    ordered = ((dag | dag.T) & np.less.outer(order, order) for order in permutations(range(5)))
    equivalent = [x for x in ordered if np.array_equal(equivalence_class(x), equivalence_class(dag))]
    assert (interventional_arrows(dag, changed) == np.all(equivalent, axis=0)).all()
