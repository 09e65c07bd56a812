import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import categorical_table, linear_table, named_edges, random_dag

from causalweave import Knowledge, SimulatedExpert, discover
from causalweave.bench.metrics import arrow_accuracy

TRUE = named_edges(random_dag(24, 32, np.random.default_rng(2)))


def answers_file(tmp_path, *rows):
    path = tmp_path / "answers.csv"
    path.write_text("\n".join(["a,b,answer", *rows]))
    return f"table:{path}"


def drawn(result):
    return {str(edge): edge.source for edge in result.edges}


@pytest.mark.parametrize("table", [linear_table, categorical_table])
def test_two_dependent_columns_give_an_open_edge(table):
    result = discover(table("ab", 200))
    (edge,) = result.edges
    assert (edge.mark, edge.probability, edge.direction, edge.source) == ("---", 1.0, 0.5, None)
    assert (result.expert, len(result.dag)) == (None, 1)


def test_the_data_orients_a_collider_and_what_follows_from_it():
    result = discover(linear_table("ac bc cd", 3000, alone="e"))
    assert drawn(result) == {"a --> c": "data", "b --> c": "data", "c --> d": "data"}
    assert result.graph.nodes == tuple("abcde")


def test_arrows_out_of_a_hub_are_credited_to_the_prior():
    sources = drawn(discover(linear_table([("h", leaf) for leaf in "abcdefgi"], 3000)))
    assert {sources[f"h --> {leaf}"] for leaf in "abcdefgi"} == {"prior"}


def test_a_toss_up_in_the_best_guess_runs_from_the_better_connected_end():
    result = discover(linear_table("az bz ay by zy zc", 5000, slope=0.6))
    assert result.graph.edge("z", "y").mark == "---"
    assert ("z", "y") in result.dag


def test_an_expert_that_passes_its_tests_settles_an_open_edge(tmp_path):
    model = answers_file(tmp_path, *(f"{a},{b},a->b" for a, b in ["ac", "bc", "cd", "de", "df", "yx"]))
    result = discover(linear_table("ac bc cd de df xy", 3000), model=model)
    assert (drawn(result)["y --> x"], drawn(result)["a --> c"]) == ("expert", "data")
    assert result.data_only.edge("x", "y").mark == "---"
    assert (result.expert.tested, result.expert.agreed, result.disagreements) == (5, 5, ())


def test_clear_data_overrules_the_expert_and_the_disagreement_is_listed(tmp_path):
    model = answers_file(tmp_path, "a,c,b->a", "b,c,a->b", "c,d,none", "d,e,a->b", "d,f,a->b")
    result = discover(linear_table("ac bc cd de df", 3000), model=model)
    assert {("a", "c"), ("c", "d")} <= set(result.dag)
    assert {(item.a, item.b, item.kind, item.overruled) for item in result.disagreements} == {
        ("a", "c", "direction", True),
        ("c", "d", "denied", True),
    }


def test_of_equal_answers_that_form_a_cycle_none_is_drawn_as_an_arrow(tmp_path):
    result = discover(linear_table("ab bc ac", 2000), model=answers_file(tmp_path, "a,b,a->b", "b,c,a->b", "c,a,a->b"))
    assert len(result.dag) == 3
    assert nx.is_directed_acyclic_graph(nx.DiGraph(result.dag))
    assert ({edge.mark for edge in result.edges}, result.disagreements) == ({"---"}, ())


def test_an_expert_that_the_data_cannot_test_is_called_untested(tmp_path):
    result = discover(linear_table("ab", 200), model=answers_file(tmp_path, "a,b,b->a"))
    assert result.dag == (("b", "a"),)
    assert result.edges[0].direction == pytest.approx(0.75, abs=0.03)
    assert any("None of the model's directions could be checked" in warning for warning in result.warnings)


def test_an_expert_that_always_abstains_changes_nothing(tmp_path):
    result = discover(linear_table("ab bc", 200), model=answers_file(tmp_path, "a,b,", "b,c,"))
    assert result.graph == result.data_only == discover(linear_table("ab bc", 200)).graph
    assert any("holds no answers" in warning for warning in result.warnings)


def test_a_good_expert_helps_and_is_measured():
    frame = linear_table(TRUE, 60, slope=0.6)
    result = discover(frame, model=SimulatedExpert(TRUE, accuracy=1.0))
    assert arrow_accuracy(result.dag, TRUE).f1 > arrow_accuracy(discover(frame).dag, TRUE).f1 + 0.05
    assert result.expert.reliability > 0.9
    assert result.expert.pairs_asked == frame.shape[1] * (frame.shape[1] - 1) / 2


def test_an_expert_that_is_mostly_wrong_is_set_aside():
    result = discover(linear_table(TRUE, 500), model=SimulatedExpert(TRUE, accuracy=0.1))
    assert (result.expert.set_aside, result.graph) == (True, result.data_only)
    assert result.expert.reliability < 0.3
    assert any("set aside" in warning for warning in result.warnings)


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("budget", [0, 1, 7])
def test_the_budget_caps_the_pairs_asked(budget):
    result = discover(linear_table("ac bc cd de", 200), model=SimulatedExpert([], accuracy=1), budget=budget)
    assert result.expert.pairs_asked == len(result.expert.answers) == budget


def test_knowledge_is_credited_with_what_it_orients_and_what_follows():
    result = discover(linear_table("ab bc", 3000), knowledge={"tiers": [["a"], ["b"]]})
    assert drawn(result) == {"a --> b": "knowledge", "b --> c": "knowledge"}


@pytest.mark.parametrize(
    ("knowledge", "objection"),
    [
        ({"required": [("a", "e")]}, "no sign of the required edge 'a' -> 'e'"),
        ({"tiers": [["c"], ["a"]]}, "points to 'a' -> 'c'"),
        ({"forbidden": [("x", "y"), ("y", "x")]}, "links 'x' and 'y'"),
    ],
)
def test_where_the_data_objects_to_the_knowledge_there_is_a_warning(knowledge, objection):
    result = discover(linear_table("ac bc xy", 3000, alone="e"), knowledge=knowledge)
    assert any(objection in warning for warning in result.warnings)


def test_an_edge_required_at_a_constant_column_holds():
    result = discover(linear_table("ab", 100).assign(k=1), knowledge={"required": [("k", "a")]})
    assert ("k", "a") in result.dag


@pytest.mark.usefixtures("short_chains")
@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_any_knowledge_holds_whatever_the_data_and_the_expert_say(seed):
    rng, names = np.random.default_rng(seed), [f"v{v:02}" for v in range(6)]
    true, order = named_edges(random_dag(6, 8, rng)), rng.permutation(names).tolist()
    forward = [(a, b) for position, a in enumerate(order) for b in order[position + 1 :]]
    required = [pair for pair in forward if rng.random() < 0.15]
    forbidden = [(a, b) for a in names for b in names if a != b and (a, b) not in required and rng.random() < 0.2]
    knowledge = Knowledge(tiers=[order[:2], order[3:4], order[5:]], required=required, forbidden=forbidden)
    frame = (linear_table, categorical_table)[seed % 2](true, 200, alone=names)
    result = discover(frame, knowledge=knowledge, model=SimulatedExpert(true, accuracy=rng.random()), seed=seed)
    for graph in (result.graph, result.data_only):
        dag = nx.DiGraph([(edge.a, edge.b) for edge in graph.edges])
        dag.add_nodes_from(names)
        assert nx.is_directed_acyclic_graph(dag)
        assert all(str(graph.edge(a, b)) == f"{a} --> {b}" for a, b in required)
        assert not set(dag.edges) & set(forbidden)
        assert not any(nx.has_path(dag, late, early) for late in (order[3], order[5]) for early in order[:2])
    assert set(result.dag) == {(edge.a, edge.b) for edge in result.edges}
