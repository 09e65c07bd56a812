from itertools import combinations

import numpy as np
import pytest
from scipy.special import gammaln

from causalweave.stats.memory.count_score import MemoryDirichlet, count_rows
from causalweave.stats.online.count_tables import MEMORIES, CodedBatch, CountTables
from causalweave.stats.online.score_and_test import OnlineContingencyTest, OnlineDirichlet
from causalweave.stats.protocols import UNDECIDABLE
from causalweave.stats.scores.dirichlet import DECAY

LEVELS, EVERY = np.array([2, 3, 4, 2]), np.array([[0, 1, 2, 3]])


def batch(seed, rows=200, levels=LEVELS):
    """Variable 1 follows 0, and the rest stand alone."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(levels, size=(rows, len(levels))).T.astype(np.int16)
    codes[1] = np.where(rng.random(rows) < 0.6, codes[0], codes[1])
    return codes


def counting(batches, sets, strength=1.0):
    """Each batch's sets are tracked from that batch on."""
    tallies = CountTables.empty(LEVELS)
    for number, (codes, wanted) in enumerate(zip(batches, sets, strict=True), start=1):
        rows = CodedBatch.of(list(codes), number, strength)
        tallies = tallies.adding(rows).tracking(wanted, rows)
    return tallies, rows


def crosstab(codes, members, levels=LEVELS):
    table = np.zeros(levels[members], int)
    np.add.at(table, tuple(codes[members]), 1)
    return table


def tables(tallies):
    return [(x[x >= 0], tallies.since[at], tallies.table(at)) for at, x in enumerate(tallies.members)]


def test_each_table_holds_the_rows_since_it_was_first_wanted():
    batches = [batch(seed) for seed in range(3)]
    tallies, _ = counting(batches, [np.array([[0, 1]]), np.array([[1, 2, 0]]), EVERY])
    assert set(tallies.since) == {1, 2, 3}
    for members, since, table in tables(tallies):
        assert (table == crosstab(np.hstack(batches[since - 1 :]), members)).all()
    assert tallies.since[tallies.own(np.array([[1, 0]]))] == 1


def test_a_new_category_gets_cells_of_its_own():
    wider, first = LEVELS + [1, 0, 2, 0], batch(0)  # noqa: RUF005
    second = batch(1, levels=wider)
    tallies = counting([first], [EVERY])[0].widened(wider).adding(CodedBatch.of(list(second), 2, 1.0))
    for members, _, table in tables(tallies):
        assert (table == crosstab(np.hstack([first, second]), members, wider)).all()


def test_the_evidence_is_each_batchs_dirichlet_multinomial_given_the_fading_past():
    batches = [batch(seed, rows) for seed, rows in enumerate([200, 50, 120])]
    tallies, _ = counting(batches, [EVERY] * 3, strength=2.0)
    for (members, _, table), evidence in zip(tables(tallies), tallies.evidence, strict=True):
        past, slow = np.zeros(table.size), np.zeros(len(MEMORIES))
        for new in (crosstab(codes, members).ravel() for codes in batches):
            belief = 2.0 / table.size**DECAY + np.outer(1 / (1 + past.sum() / (MEMORIES * new.sum())), past)
            slow += (gammaln(belief + new) - gammaln(belief)).sum(axis=1)
            slow += gammaln(belief.sum(axis=1)) - gammaln(belief.sum(axis=1) + new.sum())
            past += new
        assert evidence == pytest.approx(slow)


def test_foresight_is_the_second_order_likelihood_ratio_of_the_earlier_link():
    batches = [batch(0), batch(1)]
    tallies, _ = counting(batches, [np.array([[0, 1, 2]])] * 2)
    past, new = (crosstab(codes, [0, 1, 2]) for codes in batches)
    for pair, (i, j) in enumerate(combinations(range(3), 2)):
        slow = 0.0
        for then, now in zip(*(np.moveaxis(x, 3 - i - j, 0) for x in (past, new)), strict=True):
            chance, expected = (np.outer(x.sum(axis=1), x.sum(axis=0)) / x.sum() for x in (then, now))
            lift, shares = np.log((then + 1) / (chance + 1)), expected / now.sum()
            lift = lift - (lift @ shares.sum(axis=0))[:, None]
            lift = lift - shares.sum(axis=1) @ lift
            slow += (lift * (now - expected)).sum() - (expected * lift**2).sum() / 2
        assert tallies.foresight[tallies.own(np.array([[0, 1, 2]]))[0], pair] == pytest.approx(slow)


def test_on_steady_batches_the_score_is_that_of_the_pooled_rows():
    batches = [batch(0)] * 3
    pooled = MemoryDirichlet(count_rows(list(np.hstack(batches))))
    score = OnlineDirichlet.of(counting(batches, [EVERY] * 3, pooled.strength)[0], np.arange(4))
    children, parents = np.array([1, 1, 3]), np.array([[0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 1, 0]], bool)
    assert score.extend(children, parents)[~parents] == pytest.approx(pooled.extend(children, parents)[~parents])


def test_a_late_table_keeps_a_known_parent_and_adds_no_idle_one():
    pairs = np.array(list(combinations(range(4), 2)))
    tallies, _ = counting([batch(seed) for seed in range(5)], [pairs] * 4 + [np.array([[0, 1, 2]])])
    score = OnlineDirichlet.of(tallies, np.arange(4))
    (_, known, idle, untracked), (both, without, _, _) = score.extend(
        np.array([1, 1]), np.array([[1, 0, 0, 0], [0, 0, 1, 0]], bool)
    )
    assert known > idle == both > without + 50 > untracked


def test_tables_that_are_no_longer_wanted_are_dropped_but_not_the_wanted_ones_supports():
    tallies, _ = counting([batch(0), batch(1)], [EVERY, np.array([[0, 1]])])
    assert len(tallies.within(10**6, 1, 2).members) == 15
    for kept in (tallies.within(10**6, 2, 2), tallies.within(20, 1, 2)):
        assert sorted(tuple(members) for members, _, _ in tables(kept)) == [(0,), (0, 1), (1,)]


def test_a_test_needs_half_of_the_studys_rows():
    tallies, rows = counting([batch(seed) for seed in range(3)], [np.array([[0, 1, 2]])] * 3)
    test = OnlineContingencyTest(tallies, rows, np.arange(4))
    linked, apart, unseen = test.log_p(np.array([[1, 0, 2], [2, 1, 0], [0, 1, 3]]))
    assert linked < -20 < np.log(0.01) < apart <= 0
    assert unseen == UNDECIDABLE
    assert [0, 1, 3] in next(test.wanted()).tolist()
