import pytest

from causalweave import InputError
from causalweave.bench.runner import score_run
from causalweave.bench.runs import Run
from causalweave.bench.sources.networks import load_network
from causalweave.bench.sources.samples import SamplingDesign


def score(name, rows, seeds, hide=0, **options):
    return score_run(load_network(name), SamplingDesign(rows=rows, hide=hide), seeds, Run(options))


@pytest.fixture(scope="module")
def alone():
    return score("child", 1000, range(3))


def test_nine_in_ten_edges_given_a_probability_of_nine_tenths_are_real(alone):
    assert (alone.calibration[0].floor, alone.reliability) == (0.9, None)
    assert alone.calibration[0].observed >= 0.9


def test_an_expert_wrong_nine_times_in_ten_costs_next_to_nothing(alone):
    misled = score("child", 1000, range(3), model="simulated:0.1")
    assert misled.f1 >= alone.f1 - 0.02
    assert misled.reliability < 0.3


def test_a_simulated_expert_needs_an_accuracy():
    with pytest.raises(InputError, match=r"simulated:0\.8"):
        score("asia", 100, [0], model="simulated")


@pytest.mark.usefixtures("short_chains")
def test_with_causes_hidden_a_good_expert_gets_more_marks_right_and_there_is_no_sid():
    alone, helped = (score("asia", 3000, [0, 1], hide=1, hidden=True, model=model) for model in (None, "simulated:1"))
    assert helped.graph["marks_right"] > alone.graph["marks_right"]
    assert alone.sid is None
