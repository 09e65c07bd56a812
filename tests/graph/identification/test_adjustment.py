"""A set is valid if regression on it gives the true effect, in a linear model with arbitrary coefficients."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from ancestral_truth import equivalent_mags, project, random_latent_dag, shared_marks, subsets
from by_hand import graph_of
from truth import equivalence_classes, random_dag

from causalweave.graph.identification.adjustment import AdjustmentObstacle, dag_adjustment, pag_adjustment
from causalweave.graph.identification.ida import possible_dags
from causalweave.graph.marks import marks_of


def linear_model(arrows, rng):
    """[cause, outcome] of the total effects, and the covariance."""
    totals = np.linalg.inv(np.eye(len(arrows)) - arrows * rng.uniform(0.5, 1.5, arrows.shape))
    return totals, totals.T @ totals


def slope(covariance, x, y, given):
    return np.linalg.solve(covariance[np.ix_([x, *given], [x, *given])], covariance[[x, *given], y])[0]


def variance_of_slope(covariance, x, y, given):
    def left_over(variable, others):
        return 1 / np.linalg.inv(covariance[np.ix_([variable, *others], [variable, *others])])[0, 0]

    return left_over(y, [x, *given]) / left_over(x, given)


def effect_by(way, covariance, x, y):
    return 0.0 if way is None else slope(covariance, x, y, way.efficient)


def test_in_a_dag_one_set_is_the_most_precise_of_all_valid_ones_and_the_other_has_nothing_to_spare():
    rng, sizes = np.random.default_rng(0), Counter()
    for _ in range(12):
        totals, covariance = linear_model(arrows := random_dag(6, 8, rng), rng)
        for x, y in permutations(range(6), 2):
            if (found := dag_adjustment(arrows, x, y)) is None:
                assert totals[x, y] == pytest.approx(0)
                continue
            sets = subsets([z for z in range(6) if z not in (x, y)])
            valid = {
                z: variance_of_slope(covariance, x, y, z)
                for z in sets
                if _same(slope(covariance, x, y, z), totals[x, y])
            }
            assert valid[found.efficient] == pytest.approx(min(valid.values()))
            assert [z for z in valid if set(z) <= set(found.minimal)] == [found.minimal]
            sizes[bool(found.minimal), found.minimal != found.efficient] += 1
    assert len(sizes) == 4


def _same(a, b):
    return abs(a - b) < 1e-9


@pytest.mark.parametrize("knowing", [False, True])
def test_open_edges_give_exactly_the_effects_of_the_equivalent_dags(knowing):
    rng, ranges = np.random.default_rng(1), 0
    for members in equivalence_classes(4)[knowing::4]:
        if knowing and len(unsure := np.argwhere(members[0] & ~members.all(axis=0))):
            members = members[members[:, *unsure[rng.integers(len(unsure))]]]
        arrows, (_, covariance) = members.all(axis=0), linear_model(members[0], rng)
        open_ = members.any(axis=0) & ~arrows
        for x, y in permutations(range(4), 2):
            parents = [np.flatnonzero(dag[:, x]) for dag in members]
            expected = {0 if y in given else round(slope(covariance, x, y, given), 7) for given in parents}
            dags, complete = possible_dags(arrows, open_, np.zeros_like(arrows), x, y)
            ways = {dag_adjustment(dag, x, y) for dag in dags}
            assert complete
            assert {round(effect_by(way, covariance, x, y), 7) for way in ways} == expected
            assert (len(ways) == 1) == (len(expected) == 1)
            ranges += len(expected) > 1
    assert ranges > 50


def test_whatever_a_pag_identifies_is_the_effect_in_the_dag_with_its_latents():
    rng, kinds = np.random.default_rng(2), Counter()
    for _ in range(30):
        arrows, _ = random_latent_dag(7, 6, 2, 0, rng)
        if np.count_nonzero(mag := project(arrows, 7)) > 18:
            continue
        pag, (totals, covariance) = shared_marks(equivalent_mags(mag, selection=False)), linear_model(arrows, rng)
        for x, y in permutations(range(7), 2):
            if isinstance(found := pag_adjustment(pag, x, y), AdjustmentObstacle):
                kinds[found.kind] += 1
                continue
            kinds["no path" if found is None else "adjusted" if found.minimal else "unadjusted"] += 1
            for given in found or [None]:
                assert totals[x, y] == pytest.approx(0 if given is None else slope(covariance, x, y, given))
    assert {"open", "no path", "adjusted", "unadjusted"} <= set(kinds)


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ("xo-oy", "open"),
        ("x-->y", "invisible"),
        ("ao->x x-->y", ""),
        ("ao->x x-->y x<->z z-->y", "z"),
        ("a<->z z<->x z-->y x-->y", "z"),
        ("ao->x x-->m m-->y x<->z z<->y", ""),
        ("ao->x x-->m m-->y x<->y", "back door"),
        ("a---b b-->x x-->y", "selection"),
    ],
)
def test_a_pag_names_its_set_or_what_is_in_the_way(edges, expected):
    names = list(graph_of(edges).nodes)
    found = pag_adjustment(marks_of(graph_of(edges), names), names.index("x"), names.index("y"))
    assert (
        found.kind if isinstance(found, AdjustmentObstacle) else "".join(names[z] for z in found.minimal)
    ) == expected
