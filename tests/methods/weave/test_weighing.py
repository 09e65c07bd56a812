from itertools import combinations

import numpy as np
import pytest
from truth import linear_table, named_edges, random_dag

from causalweave import SimulatedExpert, discover, effect
from causalweave.bench.metrics import arrow_accuracy
from causalweave.bench.sources.simulated_tables import simulated_table

pytestmark = pytest.mark.usefixtures("short_chains")


def answers(tmp_path, arrows, names=""):
    """A file with these arrows, which denies every other pair of the names."""
    given = {frozenset(arrow) for arrow in arrows.split()}
    rows = [f"{a},{b},a->b" for a, b in arrows.split()]
    rows += [f"{a},{b},none" for a, b in combinations(names, 2) if frozenset((a, b)) not in given]
    (tmp_path / "answers.csv").write_text("\n".join(["a,b,answer", *rows]))
    return f"table:{tmp_path / 'answers.csv'}"


@pytest.fixture(scope="module")
def misleading():
    """c causes a, b and d along curves, but hidden causes make c look like the effect of a and b. A hidden cause also
    links e and f, and d's effect on g is too weak to see."""
    frame = linear_table("", 1500, alone="abcdefghuv")
    frame["c"] += 2 * (frame["u"] + frame["v"])
    frame["a"], frame["b"] = frame["a"] + 2 * frame["u"], frame["b"] + 2 * frame["v"]
    frame["d"] += 6 * np.tanh(frame["c"])
    frame["e"], frame["f"] = frame["e"] + 2 * frame["h"], frame["f"] + 2 * frame["h"]
    return frame.drop(columns=list("huv"))


def test_wrong_data_does_not_set_a_right_expert_aside(misleading, tmp_path):
    model = answers(tmp_path, "ca cb cd dg", "abcdefg")
    result, trusting = (
        discover(misleading, score="linear", model=model),
        discover(misleading, score="linear", model=model, trust="data"),
    )
    assert {("a", "c"), ("b", "c")} <= set(trusting.dag)
    assert trusting.expert.set_aside
    assert not result.expert.set_aside
    assert {(x.a, x.b): x.support for x in result.edges} == {
        **dict.fromkeys([("c", "a"), ("c", "b"), ("c", "d")], "both"),
        ("d", "g"): "expert",
    }
    assert result.graph.edge("d", "g").probability < 0.9
    assert [(x.a, x.b) for x in result.associations] == [("e", "f")]
    assert result.data_only.edge("e", "f").support == "data"
    assert (result.expert.arrows_linked, result.expert.denials_linked) == ((3, 4), (1, 17))
    assert any(
        "only the language model" in warning for warning in effect(result, misleading, cause="d", outcome="g").warnings
    )


def test_an_effect_is_not_shrunk_by_the_doubt_that_a_failed_check_casts_on_every_link():
    frame = linear_table("zx zy xy", 2000, alone="cd")
    frame["d"] += 6 * np.tanh(2 * frame["c"])
    result = discover(frame, score="linear", knowledge={"tiers": [["z", "c"], ["x"], ["y", "d"]]})
    found = effect(result, frame, cause="x", outcome="y")
    assert result.graph.edge("x", "y").probability < 0.95
    assert (found.status, found.adjusted_for) == ("identified", ("c", "z"))
    assert found.estimate == pytest.approx(0.8, abs=0.05)


def test_an_expert_is_held_less_to_the_answers_that_it_gave_with_hesitation(misleading, tmp_path):
    def credit(on_links):
        rows = [f"{a},{b},none,{on_links}" for a, b in ["ac", "bc", "cd", "ef"]]
        rows += [f"{a},g,a->b,{on_links}" for a in "abd"] + [f"{a},{b},none,0.95" for a in "abcd" for b in "ef"]
        (tmp_path / "answers.csv").write_text("\n".join(["a,b,answer,probability", *rows]))
        return discover(misleading, score="linear", model=f"table:{tmp_path / 'answers.csv'}").expert.beats_chance

    assert credit(0.95) < 0.6 < credit(0.6)


def test_an_expert_that_denies_nearly_everything_takes_no_link_away(misleading, tmp_path):
    result = discover(misleading, score="linear", model=answers(tmp_path, "ag", "abcdefg"))
    assert result.expert.set_aside
    assert (result.graph, result.associations) == (result.data_only, ())


def test_an_expert_that_is_unsure_throughout_is_not_called_better_than_chance(misleading, tmp_path):
    (tmp_path / "answers.csv").write_text("a,b,answer\na,c,unsure\nb,c,unsure")
    result = discover(misleading, score="linear", model=f"table:{tmp_path / 'answers.csv'}")
    assert (result.expert.set_aside, result.expert.beats_chance, result.graph) == (True, 0.5, result.data_only)


def test_with_hidden_causes_a_trusted_models_arrows_outrank_the_tests(tmp_path):
    model = answers(tmp_path, "ca bc cd ad", "abcd")
    result = discover(linear_table("ac bc cd", 2000), model=model, trust="model", hidden=True)
    assert set(map(str, result.edges)) == {"c --> a", "b --> c", "c --> d", "a --> d"}


def test_trust_in_a_model_that_is_not_there_gets_a_warning():
    assert any("no use for --trust" in warning for warning in discover(linear_table("ab", 50), trust="model").warnings)


def test_a_file_that_lists_only_arrows_is_heard_and_denies_nothing(misleading, tmp_path):
    result = discover(misleading, score="linear", model=answers(tmp_path, "ca cb cd"))
    assert {("c", "a"), ("c", "b"), ("c", "d")} <= set(result.dag)
    assert (result.graph.edge("e", "f").support, result.associations) == ("data", ())


def test_on_a_flawed_table_a_good_expert_helps_and_a_coin_is_set_aside():
    frame, true = simulated_table("curves", 500, 0)
    good = discover(frame, model=SimulatedExpert(true, accuracy=0.9, false_arrows=0.15, misses=0.15))
    coin = discover(frame, model=SimulatedExpert(true, accuracy=0.5, false_arrows=0.35, misses=0.65))
    assert (coin.expert.set_aside, coin.graph) == (True, coin.data_only)
    assert coin.expert.beats_chance < 0.5 < 0.9 < good.expert.beats_chance
    assert not any(said.counted for said in coin.expert.answers)
    assert arrow_accuracy([(x.a, x.b) for x in good.edges if x.mark == "-->"], true).recall > 0.5


def test_an_expert_that_goes_against_the_knowledge_loses_its_say_on_directions(misleading, tmp_path):
    model = answers(tmp_path, "dc ac bc fe", "abcdefg")
    result = discover(misleading, score="linear", model=model, knowledge={"tiers": [["c", "e"], ["a", "b", "d", "f"]]})
    assert (result.expert.tested_by_knowledge, result.expert.agreed_with_knowledge) == (4, 0)
    assert any("no better than chance" in warning for warning in result.warnings)


def test_with_trust_in_the_model_it_wins_every_conflict_even_with_clear_data(tmp_path):
    frame, model = linear_table("ac bc cd xy", 3000, seed=1, alone="e"), answers(tmp_path, "ca bc de", "abcde")
    result = discover(frame, model=model, trust="model")
    assert {str(edge): edge.support for edge in result.edges} == {
        "c --> a": "both",
        "b --> c": "both",
        "d --> e": "expert",
        str(result.graph.edge("x", "y")): "data",
    }
    assert result.graph.edge("x", "y").probability == 1
    assert [(x.a, x.b) for x in result.associations] == [("c", "d")]
    assert ("a", "c") in discover(frame, model=model).dag


def test_the_knowledge_holds_even_against_a_trusted_model(tmp_path):
    knowledge = {"tiers": [["a"], ["b"]], "required": [("b", "c")]}
    result = discover(
        linear_table("ab bc", 300), model=answers(tmp_path, "ba", "abc"), trust="model", knowledge=knowledge
    )
    assert {(x.a, x.b, x.support) for x in result.edges} == {("a", "b", "both"), ("b", "c", "knowledge")}


def test_an_arrow_that_the_expert_did_not_give_names_the_answer_that_forced_it(tmp_path):
    tested = [(f"p{n}", f"q{n // 2}") for n in range(8)]
    path = tmp_path / "answers.csv"
    path.write_text("\n".join(["a,b,answer", "a,b,a->b", *(f"{a},{b},a->b" for a, b in tested)]))
    result = discover(linear_table([("a", "b"), ("b", "c"), *tested], 3000), model=f"table:{path}")
    given, forced = result.graph.edge("a", "b"), result.graph.edge("b", "c")
    assert (given.source, given.follows_from) == ("expert", ())
    assert (str(forced), forced.source, forced.follows_from) == ("b --> c", "expert", (("a", "b"),))


def test_a_coin_that_is_heard_on_every_pair_leaves_a_sound_table_as_it_is():
    true = named_edges(random_dag(14, 18, np.random.default_rng(2)))
    result = discover(
        linear_table(true, 500), model=SimulatedExpert(true, accuracy=0.5, false_arrows=0.35, misses=0.65)
    )
    assert (result.expert.set_aside, result.graph) == (True, result.data_only)
