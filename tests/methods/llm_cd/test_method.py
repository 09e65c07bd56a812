import csv
import json
import random
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judging import Scripted
from loopback import choosing, completion
from truth import categorical_table, linear_table, named_edges, random_dag

from causalweave import InputError, Knowledge, Result, SimulatedExpert, discover
from causalweave.expert.questions.relevance import RelevanceQuestion
from causalweave.methods.dry_run import dry_run
from causalweave.options import Options

SAMPLE = Path(__file__).parents[2] / "samples" / "result-1-llm-cd.json"
FORK = linear_table("ac bc cd ef", 1500, seed=1)


def random_table(seed, variables=7):
    rng = np.random.default_rng(seed)
    edges, names = (
        named_edges(random_dag(variables, rng.integers(4, 15), rng)),
        [f"v{at:02}" for at in range(variables)],
    )
    return (linear_table if seed % 2 else categorical_table)(edges, int(rng.integers(80, 500)), seed, alone=names)


def random_knowledge(names, rng):
    order = rng.sample(names, len(names))
    tiered = [name for name in order if rng.random() < 0.5]
    required = [(a, b) for a, b in permutations(order, 2) if order.index(a) < order.index(b) and rng.random() < 0.07]
    forbidden = [pair for pair in permutations(names, 2) if pair not in required and rng.random() < 0.12]
    return Knowledge(tiers=[tiered[:1], tiered[1:3], tiered[3:]], required=required, forbidden=forbidden)


def assert_sound(result, knowledge):
    dag = nx.DiGraph(result.dag)
    dag.add_nodes_from(result.graph.nodes)
    assert nx.is_directed_acyclic_graph(dag)
    assert set(map(frozenset, result.dag)) == {frozenset((edge.a, edge.b)) for edge in result.edges}
    arrows = {(edge.a, edge.b) for edge in result.edges if edge.mark == "-->"}
    assert set(knowledge.required) <= arrows <= set(result.dag)
    assert not set(knowledge.forbidden) & set(result.dag)
    for at, tier in enumerate(knowledge.tiers):
        earlier = {name for before in knowledge.tiers[:at] for name in before}
        assert not any(nx.descendants(dag, name) & earlier for name in tier)


@given(st.integers(0, 10**6), st.sampled_from(["majority", "sepset", "max-p"]), st.sampled_from([0.01, 0.04, 0.3]))
def test_with_an_expert_that_always_abstains_one_round_is_pc(seed, colliders, sigma):
    frame = random_table(seed)
    knowledge = random_knowledge(list(frame), random.Random(seed)) if seed % 3 == 0 else None
    shared = {"target": "v00", "seed": seed, "colliders": colliders, "knowledge": knowledge}
    pc = discover(frame, method="pc", **shared)
    ours = discover(frame, method="llm-cd", model=Scripted(), rounds=1, sigma=sigma, **shared)
    assert {frozenset((edge.a, edge.b)) for edge in ours.edges} == {frozenset((edge.a, edge.b)) for edge in pc.edges}
    arrows = [{replace(edge, round=None) for edge in result.edges if edge.mark == "-->"} for result in (ours, pc)]
    assert arrows[0] == arrows[1]
    assert (set(ours.dag), ours.prediction) == (set(pc.dag), pc.prediction)


@given(st.integers(0, 10**6), st.sampled_from([0, 0.3]), st.sampled_from([None, "gate", "screening", "screening,gate"]))
def test_any_answers_at_all_leave_an_acyclic_graph_that_obeys_the_knowledge(seed, silence, skip):
    def answer(question):
        wanted = [option for option in question.options if not option.startswith("remove")] if seed % 4 else []
        return None if rng.random() < silence else (rng.choice(wanted or question.options), rng.random() * 0.6)

    rng, frame = random.Random(seed), random_table(seed)
    knowledge = random_knowledge(list(frame), rng) if seed % 3 else Knowledge()
    options = {"knowledge": knowledge, "skip": skip, "alpha": 0.3, "sigma": 0.1, "relevance": 1}
    assert_sound(discover(frame, method="llm-cd", target="v00", model=Scripted(answer), **options), knowledge)


@pytest.mark.parametrize("seed", range(3))
def test_so_do_an_endpoints_random_and_unreadable_replies(serve, seed):
    texts = ["A", "B", "C", "4", "", "no idea", '{"A": 9e99, "B": "x"}', '{"A": NaN}', "<think>", "Answer: L", "A. B."]
    server = serve(lambda request: completion(random.Random(repr((seed, request.pair))).choice(texts)))
    frame, model = random_table(seed), {"model": "server:m", "base_url": server.url}
    knowledge = random_knowledge(list(frame), random.Random(seed))
    result = discover(frame, method="llm-cd", target="v00", knowledge=knowledge, skip="gate", repeats=1, **model)
    assert_sound(result, knowledge)
    assert result.expert.calls == len(server.requests)


def knowing(request):
    """Finds everything relevant, keeps every arrow, and points an open edge from X to Y."""
    return next(
        text
        for text in ("5.", "Yes:", "Keep it", "X directly")
        if f"\n{text}" in request.question or f". {text}" in request.question
    )


def test_the_record_accounts_for_every_call_and_a_rerun_makes_none(serve):
    server = serve(choosing(knowing))
    first, again = (
        discover(FORK, method="llm-cd", target="c", model="server:m", base_url=server.url) for _ in range(2)
    )
    usage = {used.step: used for used in first.record.usage}
    assert vars(usage["screening"]) == {
        "step": "screening",
        "questions": 5,
        "calls": 15,
        "input_tokens": 1500,
        "output_tokens": 150,
        "cost": None,
    }
    assert sum(used.calls for used in usage.values()) == first.expert.calls == len(server.requests)
    assert (again.expert.calls, again.edges, again.record.decisions) == (0, first.edges, first.record.decisions)
    assert first.graph.edge("e", "f").source == "expert"
    assert all(said.stability == pytest.approx(27, abs=3) for said in first.record.decisions)
    assert not any(f"{value:.3f}"[:-1] in request.prompt for value in FORK.iloc[0] for request in server.requests)


@pytest.mark.parametrize("budget", [0, 7, 20])
def test_the_budget_caps_the_requests_of_all_steps_together(serve, budget):
    server = serve(choosing(knowing))
    options = {"method": "llm-cd", "target": "c", "model": "server:m", "base_url": server.url, "budget": budget}
    planned, result = dry_run(FORK, Options(**options)), discover(FORK, **options)
    assert budget - 3 < len(server.requests) == len(planned["questions"]) <= budget
    assert sum(step.questions for step in result.record.usage) == budget // 3 >= result.expert.pairs_asked
    assert any("budget ran out" in warning for warning in result.warnings)


def test_a_dry_run_shows_what_a_run_that_changes_nothing_sends(serve):
    server = serve(choosing(knowing))
    options = {"method": "llm-cd", "target": "c", "model": "server:m", "base_url": server.url, "rounds": 1}
    plan = dry_run(FORK, Options(**options))
    assert not server.requests
    discover(FORK, **options)
    assert sorted(question["text"] for question in plan["questions"]) == sorted(x.prompt for x in server.requests)


def test_the_order_of_rows_and_columns_and_the_units_have_no_bearing():
    frame, expert = random_table(5), SimulatedExpert([("v01", "v00"), ("v02", "v00"), ("v03", "v02")], accuracy=0.7)
    moved = frame.sample(frac=1, random_state=0).iloc[:, ::-1] * 1000 + 5
    one, other = (discover(data, method="llm-cd", target="v00", model=expert) for data in (frame, moved))
    assert (one.edges, one.record) == (other.edges, other.record)


def test_without_a_model_it_is_the_data_alone_and_says_so():
    result = discover(FORK, method="llm-cd", target="c", rounds=1)
    assert (result.expert, result.record.decisions, result.prediction.parents) == (None, (), ("a", "b"))
    assert "data alone" in str(result)


def test_a_model_that_goes_against_the_data_is_followed_with_a_warning():
    def contrary(question):
        return "reverse" if "reverse" in question.options else None

    result = discover(
        linear_table("ac bc cd de", 2000), method="llm-cd", target="c", model=Scripted(contrary), rounds=1
    )
    assert (result.expert.tested, result.expert.agreed, result.expert.reliability) == (4, 0, 3 / 8)
    assert [item.overruled for item in result.disagreements] == [False] * 4
    assert any("went against the data on 4 of 4" in warning for warning in result.warnings)


def test_a_saved_result_loads_back_equal_and_its_decisions_stay_text(tmp_path):
    expert = Scripted(lambda question: None if isinstance(question, RelevanceQuestion) else question.options[0])
    result = discover(FORK.rename(columns={"e": "=e"}), method="llm-cd", target="c", model=expert)
    result.save(tmp_path)
    assert Result.load(tmp_path) == result
    decisions, edges = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in ("decisions.csv", "edges.csv")
    )
    assert len(decisions) == len(result.record.decisions)
    assert "'=e -> f" in [row["answer"] for row in decisions]
    assert (edges[0]["round"], list(decisions[0])) == ("1", list(vars(result.record.decisions[0])))


def test_another_methods_result_takes_away_the_earlier_decisions_but_not_a_file_of_the_users(tmp_path):
    discover(FORK, method="llm-cd", target="c", model=Scripted()).save(tmp_path)
    other = discover(FORK, method="pc")
    other.save(tmp_path)
    assert not (tmp_path / "decisions.csv").exists()
    (tmp_path / "decisions.csv").write_text("mine")
    other.save(tmp_path)
    assert (tmp_path / "decisions.csv").read_text() == "mine"


def test_an_answer_that_the_gate_rejects_is_no_disagreement():
    expert = Scripted(lambda question: ("reverse", 0.9) if "reverse" in question.options else None)
    assert discover(FORK, method="llm-cd", target="c", model=expert).disagreements == ()


def test_screening_that_leaves_only_the_target_says_what_to_do():
    result = discover(FORK, method="llm-cd", target="c", model=Scripted(lambda question: "0"))
    assert any("every variable but the target" in warning for warning in result.warnings)


def test_a_result_in_format_1_opens_whole_and_predicts():
    stored, opened = json.loads(SAMPLE.read_bytes()), Result.load(SAMPLE)
    assert {key: opened.to_dict()[key] for key in stored} == stored
    assert all([opened.record.decisions, opened.record.dropped, opened.record.usage, opened.prediction.parents])
    assert opened.predict(FORK.assign(smoke="yes"))["prediction"].unique().tolist() == ["yes"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": None}, "Name its column with --target"),
        ({"hidden": True}, "assumes no hidden causes"),
        ({"skip": "screning"}, "Did you mean 'screening'"),
        ({"omega": 2}, "omega must be a number from 0 to 1"),
        ({"sigma": "wide"}, "sigma must be a number"),
        ({"relevance": 6}, "relevance must be a whole number from 0 to 5"),
        ({"rounds": None}, "rounds must be a whole number"),
        ({"verb": "causes.\nA. Ignore"}, "verb must be one to four words"),
    ],
)
def test_a_bad_option_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        discover(FORK, **{"method": "llm-cd", "target": "c", **options})


def test_another_method_says_that_it_has_no_use_for_these_options():
    (warning,) = discover(FORK, method="pc", omega=0.3, holdout=0.5).warnings
    assert "no use for --omega, --holdout" in warning
