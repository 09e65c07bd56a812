import numpy as np
import pandas as pd
import pytest

from causalweave import InputError
from causalweave.bench.baselines.one_table import OBEYING, run_baseline

CHAIN = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 5)).cumsum(axis=1), columns=list("abcde"))
"""a → b → c → d → e, all of which PC leaves open."""


@pytest.fixture
def obey(tmp_path):
    def run(name, answers, **options):
        (file := tmp_path / "answers.csv").write_text("\n".join(["a,b,answer", *answers.split()]))
        result, asked = run_baseline(name, CHAIN, model=f"table:{file}", alpha=0.001, **options)
        return {str(edge) for edge in result.edges}, asked

    return run


def test_each_of_pcs_edges_is_directed_or_dropped_as_told_and_left_where_the_model_abstains(obey):
    found = obey("pc-then-obey", "a,b,b->a b,c,none c,d,hidden a,e,a->b")
    assert obey("pc-then-obey", "a,b,unsure")[0] == {"a --- b", "b --- c", "c --- d", "d --- e"}
    assert found == ({"b --> a", "d --- e"}, 4)


def test_the_models_arrows_are_all_kept_though_they_form_a_cycle(obey):
    assert obey("model-arrows", "a,b,a->b b,c,a->b c,a,a->b d,e,none") == ({"a --> b", "b --> c", "c --> a"}, 10)


@pytest.mark.parametrize("name", OBEYING)
def test_the_knowledge_and_the_budget_come_before_the_model(obey, name):
    knowledge = {"required": [["a", "b"]], "forbidden": [["d", "c"]]}
    edges, _ = obey(name, "a,b,none c,d,b->a", knowledge=knowledge)
    assert edges & {"a --> b", "d --> c"} == {"a --> b"}
    assert obey(name, "a,b,none", budget=2)[1] == 2
    with pytest.raises(InputError, match="needs a model"):
        run_baseline(name, CHAIN)
