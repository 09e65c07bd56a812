import networkx as nx
import pytest
from asking import Scorer
from judging import saying
from loopback import knowing
from truth import linear_table

from causalweave import InputError, SimulatedExpert
from causalweave.bench.baselines.one_table import ACYCLIC, run_baseline
from causalweave.expert.cache import ReplyCache
from causalweave.expert.local.session import LocalExpert

CHAIN = linear_table("ab bc cd", 1500, seed=1)


def edges(name, model, frame=CHAIN, **options):
    return {str(edge) for edge in run_baseline(name, frame, model=model, **options)[0].edges if edge.mark == "-->"}


def recorded(folder, *rows):
    (folder / "said.csv").write_text("\n".join(["a,b,answer,probability", *rows]))
    return f"table:{folder / 'said.csv'}"


def test_pairwise_takes_the_models_word_and_drops_the_least_sure_arrow_of_a_cycle(tmp_path):
    model = recorded(tmp_path, "a,b,a->b,0.6", "b,d,a->b,0.9", "a,d,b->a,0.8", "b,c,none")
    assert edges("pairwise", model) == {"b --> d", "d --> a"}


def test_llm_bfs_starts_from_the_uncaused_and_refuses_the_arrow_that_leads_back(tmp_path):
    model = recorded(tmp_path, "a,b,a->b", "b,c,a->b,0.6", "c,d,a->b", "d,b,a->b")
    assert edges("llm-bfs", model) == {"a --> b", "b --> c", "c --> d"}


def test_llm_bfs_asks_a_chat_model_one_question_per_variable_with_the_graph_so_far(serve):
    server = serve(knowing(set(map(tuple, ["cb", "ba", "bd"]))))
    assert edges("llm-bfs", "server:m", base_url=server.url) == {"c --> b", "b --> a", "b --> d"}
    assert [(x.listing, *x.pair) for x in server.requests] == [("columns",), *(("effects", name) for name in "cbad")]
    label = {name: label for label, name in server.requests[2].columns.items()}
    assert (
        f"causes these: {label['c']}.\nThe direct causes found so far: {label['c']} -> X."
        in server.requests[2].question
    )


def test_llm_bfs_takes_a_local_models_answers_on_pairs_and_scores_each_pair_once():
    likelier = Scorer(lambda text: text.endswith(("a causes b.", "a causes c.", "d causes a.")))
    model = LocalExpert("local", likelier, ReplyCache())
    assert edges("llm-bfs", model, budget=6) == {"d --> a", "a --> b", "a --> c"}


def test_llm_greedy_follows_the_surest_answer_through_and_stops_at_its_tolerance(tmp_path):
    assert edges("llm-greedy", recorded(tmp_path, "b,c,a->b,0.9", "c,d,b->a,0.8", "a,b,b->a,0.7")) == {
        "b --> c",
        "c --> d",
        "b --> a",
    }
    assert edges("llm-greedy", recorded(tmp_path, "b,c,a->b,0.7", "a,b,b->a,0.6")) == {"b --> c", "c --> d"}


def test_chatpc_builds_pcs_graph_from_the_models_independences_and_not_from_the_rows():
    apart = ["Are a and d independent?", "Are a and c independent given b", "Are c and d independent given b"]
    model = saying(dict.fromkeys(apart, "independent") | {"Are": "dependent"})
    assert edges("chatpc", model) == {"a --> b", "d --> b", "b --> c"}


@pytest.mark.parametrize("name", ACYCLIC)
def test_each_obeys_the_knowledge_and_predicts_the_target(name):
    coin = SimulatedExpert([], accuracy=0.5, false_arrows=1)
    knowledge = {"required": [["c", "b"]], "forbidden": [["a", "d"], ["d", "a"]], "tiers": [["d"], ["b"]]}
    result, asked = run_baseline(name, CHAIN, model=coin, knowledge=knowledge, target="b")
    dag = nx.DiGraph(result.dag)
    assert nx.is_directed_acyclic_graph(dag)
    assert not nx.has_path(dag, "b", "d")
    assert (result.method, result.graph.edge("a", "d"), result.rows) == (name, None, 1200)
    assert "c" in result.prediction.parents
    assert asked <= 6


def test_a_baseline_needs_a_model():
    with pytest.raises(InputError, match="needs a model"):
        run_baseline("pairwise", CHAIN)


@pytest.mark.parametrize("name", ACYCLIC)
def test_the_budget_caps_every_baseline_and_only_the_pairs_asked_are_counted(name):
    expert = SimulatedExpert([("a", "b"), ("b", "c"), ("c", "d")], accuracy=1)
    assert run_baseline(name, CHAIN, model=expert, budget=2)[1] == (3 if name == "llm-bfs" else 2)  # a list covers 3
    assert edges(name, expert, budget=0) == set()
