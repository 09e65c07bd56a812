from itertools import combinations

import numpy as np
import pytest
from ancestral_truth import dag_of
from searching import knowing, oracle, scripted

from causalweave.search.constraint.pc import pc
from causalweave.search.constraint.skeleton import find_skeleton

DIAMOND = dag_of("ab ac ad be ce de", 5)


class Obliging:
    margin = 0.03

    def __init__(self, verdict):
        self.verdict, self.heard = verdict, []

    def decide(self, tests):
        self.heard.append([(test.x, test.y, test.given) for test in tests])
        return [self.verdict] * len(tests)


def test_every_set_of_neighbours_is_tried_exactly_once():
    tester = scripted({})
    skeleton = find_skeleton(tester, knowing(7))
    every = {
        f"{a}{b}|{''.join(given)}"
        for a, b in combinations("abcdefg", 2)
        for size in range(6)
        for given in combinations(sorted(set("abcdefg") - {a, b}), size)
    }
    assert sorted(tester.test.asked) == sorted(every)
    assert (skeleton.tests, skeleton.limits) == (len(every), [])


def test_removals_wait_for_the_end_of_their_depth():
    """Each pair's only separating set is a neighbour that another pair of the same depth loses."""
    skeleton = find_skeleton(scripted({"ab|c": 0.5, "ac|b": 0.5, "bc|a": 0.5}), knowing(3))
    assert not skeleton.adjacent.any()


def test_the_separating_set_and_its_p_value_are_kept_and_so_is_an_edges_nearest_test():
    skeleton = find_skeleton(scripted({"ac|b": 0.4, "ab|c": 0.01}), knowing(3))
    assert (skeleton.separating_set(2, 0), skeleton.separating_set(0, 1)) == ((1,), None)
    assert np.exp(skeleton.log_p[0, 1:]) == pytest.approx([0.01, 0.4])


def test_an_undecidable_test_separates_nothing_and_a_pair_never_tested_is_unknown():
    skeleton = find_skeleton(scripted({"ab|c": None, "bc|": None}), knowing(3))
    assert (skeleton.adjacent[0, 1], skeleton.adjacent[1, 2], skeleton.separated.any()) == (True, False, False)


def test_a_variable_later_than_both_ends_is_never_given():
    tester = scripted({})
    find_skeleton(tester, knowing(3, tiers="a b c"))
    assert sorted(key for key in tester.test.asked if key[-1] != "|") == ["ac|b", "bc|a"]


def test_the_depth_binds_the_skeleton_and_the_colliders_and_is_reported():
    found = pc(oracle(DIAMOND, depth=1), knowing(5))
    assert found.skeleton.adjacent[0, 4]
    assert found.skeleton.limits == [("depth", "skeleton"), ("depth", "colliders")]
    assert pc(oracle(DIAMOND, depth=3), knowing(5)).skeleton.limits == []


def test_the_test_limit_binds_each_pair_and_size_and_is_reported():
    tester = scripted({}, most_tests=3)
    skeleton = find_skeleton(tester, knowing(8))
    sizes = [len(key) for key in tester.test.asked if key.startswith("ab|")]
    assert max(map(sizes.count, sizes)) <= 3
    assert skeleton.limits == [("tests", "skeleton")]


def test_progress_is_shown_for_each_phase():
    stages = []
    pc(oracle(DIAMOND, progress=lambda stage, *_: stages.append(stage)), knowing(5))
    assert {"Testing pairs, given 3", "Deciding colliders, given 1"} <= set(stages)


@pytest.mark.parametrize(
    ("verdict", "apart"), [(True, [[0, 1], [0, 2], [2, 3]]), (False, [[2, 3]]), (None, [[0, 2], [2, 3]])]
)
def test_a_referee_decides_the_borderline_tests_a_depth_at_a_time(verdict, apart):
    referee = Obliging(verdict)
    tester = scripted({"ab|": 0.04, "ac|d": 0.06, "cd|a": 0.06, "cd|b": 0.5})
    skeleton = find_skeleton(tester, knowing(4), referee=referee)
    assert referee.heard == [[(0, 1, ())], [(0, 2, (3,))]]
    assert np.argwhere(np.triu(~skeleton.adjacent, 1)).tolist() == apart
    assert skeleton.separating_set(0, 2) == (None if verdict is False else (3,))
