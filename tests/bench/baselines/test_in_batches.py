import re
from collections import Counter
from itertools import combinations

import networkx as nx
import pytest
from asking import ScriptedSession
from loopback import knowing
from truth import linear_table

from causalweave import SimulatedExpert
from causalweave.bench.baselines import in_batches
from causalweave.bench.baselines.context import BaselineContext
from causalweave.bench.baselines.in_batches import BATCH_BASELINES, DATA_ALONE, TRIPLETS, VOTES, covering_triplets
from causalweave.bench.metrics import arrows
from causalweave.expert.questions.triplet import TripletQuestion
from causalweave.options import Options

Y, TURNED, NOTHING = (linear_table(edges, 600, seed=1, alone="abcd") for edges in ("ac bc cd", "ad bd dc", ""))


class Scripted(SimulatedExpert):
    """Each pair's answers go round by sample, and the rest are `none`. A triplet's arrows are written as "ab bc"."""

    def __init__(self, triplets=None, **answers):
        super().__init__([], accuracy=1)
        self.answers, self.drawings, self.asked = answers, triplets, []

    def session(self, *given):
        return ScriptedSession(lambda questions: list(map(self.reply, questions)), *given)

    def reply(self, question):
        if isinstance(question, TripletQuestion):
            drawn = self.drawings.get("".join(member.name for member in question.members))
            return drawn and list(map(tuple, drawn.split()))
        self.asked.append(question)
        kinds = self.answers.get(question.a.name + question.b.name, "none").split()
        return kinds[question.sample % len(kinds)]


def shown(name, batches=(Y,), **options):
    graphs = BATCH_BASELINES[name](BaselineContext(batches, Options(alpha=0.001, **options)))
    return [{str(edge) for edge in graph.edges} for graph in graphs]


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("fci-vanilla", [True, False, False, False]),
        ("fci-iterative", [True, True, True, True]),
        ("fci-heuristics", [True, True, False, False]),
    ],
)
def test_the_fcis_differ_in_how_long_they_keep_an_arrow_that_the_data_stops_showing(name, kept):
    assert ["c --> d" in graph for graph in shown(name, [Y, NOTHING, NOTHING, NOTHING])] == kept


def test_cumulative_fci_finds_what_no_batch_has_the_rows_for():
    frame = linear_table("ab", 900, slope=0.15)
    batches = [frame[:800], frame[800:850], frame[850:]]
    assert (shown("fci-cumulative", batches)[-1], shown("fci-vanilla", batches)[-1]) == ({"a o-o b"}, set())


def test_of_carried_arrows_that_form_a_cycle_the_last_is_not_required():
    context = BaselineContext([NOTHING], Options(alpha=0.001))
    assert arrows(in_batches._fci(context, context.batch(0), map(tuple, ["ab", "bc", "ca", "ba"]))) == {
        ("a", "b"),
        ("b", "c"),
    }


def test_pairwise_voting_follows_the_majority_breaks_a_tie_and_drops_a_cycles_weakest_arrow():
    model = Scripted(ab="--> none --> none -->", bc="o->", ac="<--", ad="none none -->", bd="none none <-- <-- o-o <--")
    assert shown("pairwise-voting", [Y, Y], model=model) == [{"b --> c", "c --> a", "d --> b"}] * 2
    assert len(model.asked) == 6 * VOTES + 1


def test_in_triplet_voting_a_missing_arrow_is_a_vote_and_an_abstention_is_not():
    model = Scripted({"abc": "ab bc ac", "abd": "ab bd", "acd": "cd"}, ac="none")
    assert shown("triplet-voting", model=model) == [{"a --> b", "b --> c", "b --> d", "c --> d"}]
    assert [(question.a.name, question.b.name) for question in model.asked] == [("a", "c")]


def test_small_networks_get_every_triplet_and_large_ones_a_few_for_each_pair():
    assert sorted(covering_triplets(list("abcdefgh"), 0)) == list(combinations("abcdefgh", 3))
    triplets = covering_triplets([f"v{at:02}" for at in range(30)], 0)
    covered = Counter(pair for triplet in triplets for pair in combinations(triplet, 2))
    assert (len(covered), min(covered.values())) == (435, TRIPLETS)
    assert len(set(triplets)) == len(triplets) < 435 * TRIPLETS / 2


def test_pag_pairwise_keeps_every_mark_and_adds_the_knowledges_arrowheads():
    model = Scripted(ab="-->", ac="<--", bc="-->", ad="<-o", bd="<->", cd="o-o")
    expected = {"a --> b", "c --> a", "b o-o c", "d o-> a", "b <-> d"}
    assert shown("pag-pairwise", model=model) == [expected | {"c o-o d"}]
    assert shown("pag-pairwise", model=model, knowledge={"forbidden": [["c", "d"]]}) == [expected | {"d o-> c"}]


def test_llm_first_keeps_the_models_arrows_and_the_data_adds_its_own():
    (graph,) = shown("llm-first", model=Scripted(ac="-->", ab="-->"))
    assert {"a --> c", "a --> b"} < graph
    assert any({"c", "d"} <= set(edge) for edge in graph)


def test_ils_csl_turns_and_drops_what_the_model_objects_to_and_asks_about_no_pair_twice():
    frame = linear_table("ab bc de", 600)
    for kind, chain in (("-->", {"a --> b", "b --> c"}), ("<--", {"b --> a", "c --> b"})):
        model = Scripted(ab=kind, bc=kind)
        assert shown("ils-csl", [frame, frame], model=model) == [chain] * 2
        assert sorted(x.a.name + x.b.name for x in model.asked) == ["ab", "bc", "de"]


def test_bfs_shows_the_correlations_so_far_and_refuses_the_arrow_that_leads_back(serve):
    server = serve(knowing(set(map(tuple, ["ab", "bc", "cd", "db"]))))
    graphs = shown("bfs-correlations", [Y, NOTHING], model="server:m", base_url=server.url)
    assert graphs == [{"a --> b", "b --> c", "c --> d"}] * 2
    assert [request.listing for request in server.requests] == ["columns", *["effects"] * 8]
    about_c = [request for request in server.requests if request.pair == ("c",)]
    (label,) = (label for label, name in about_c[0].columns.items() if name == "d")
    first, second = (float(re.search(rf"correlations.*{label} (\S{{4}})", x.question)[1]) for x in about_c)
    assert first == pytest.approx(Y.c.corr(Y.d), abs=0.005)
    assert 0.3 < second < first - 0.1


def test_bfs_keeps_its_last_graph_once_the_budget_is_spent():
    model = SimulatedExpert(["ab", "bc"], accuracy=1, false_arrows=0)
    assert shown("bfs-correlations", [Y, Y], model=model, budget=3) == [{"a --> b", "b --> c"}] * 2


@pytest.mark.parametrize("name", BATCH_BASELINES)
def test_each_obeys_the_knowledge_and_the_budget_even_where_a_batch_is_constant(name):
    knowledge = {"required": [["c", "b"], ["k", "a"]], "forbidden": [["a", "d"], ["d", "a"]], "tiers": [["d"], ["b"]]}
    coin = SimulatedExpert([], accuracy=0.5, false_arrows=1)
    batches = [batch.assign(k=1) for batch in (Y, TURNED.assign(c=0.5), Y * 0)]
    context = BaselineContext(batches, Options(model=coin, knowledge=knowledge, budget=1))
    graphs = list(BATCH_BASELINES[name](context))
    assert (len(graphs), context.questions) == (3, 0 if name in DATA_ALONE else 3)
    for graph in graphs:
        assert nx.is_directed_acyclic_graph(nx.DiGraph([*arrows(graph), ("d", "b")]))
        assert {("c", "b"), ("k", "a")} <= arrows(graph)
        assert graph.edge("a", "d") is None
