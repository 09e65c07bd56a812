"""What weave asks each kind of expert. The data's posterior is given, so nothing is searched."""

import json
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from asking import Scorer
from loopback import completion, failure, knowing, listing

from causalweave import SimulatedExpert
from causalweave.expert.cache import ReplyCache
from causalweave.expert.local.session import LocalExpert
from causalweave.expert.questions import Answer
from causalweave.expert.questions import Answers as Said
from causalweave.methods.problem import load_problem
from causalweave.methods.weave.pair_selection import SHORTLIST, WIDEST_SHOWN_WHOLE
from causalweave.methods.weave.questioning import preview_questions, question_expert
from causalweave.options import Options
from causalweave.progress import silent
from causalweave.result.expert_report import PairAnswer

CHAIN = {("a", "b"), ("b", "c"), ("d", "c")}
WIDE = [f"w{at:02}" for at in range(WIDEST_SHOWN_WHOLE + 10)]


def posed(columns, seen, **options):
    """The data is sure of the links that it has `seen`, and leaves their directions open."""
    problem = load_problem(
        pd.DataFrame(np.random.default_rng(0).normal(size=(70, len(columns))), columns=list(columns)),
        Options(**options),
    )
    arrow = np.array([[0.5 * ((a, b) in seen or (b, a) in seen) for b in problem.names] for a in problem.names])
    posterior = SimpleNamespace(arrow=arrow, adjacency=2 * arrow, direction=0 * arrow + 0.5, compelled=0 * arrow)
    return problem, posterior, problem.knowledge.constraints(problem.names)


def hear(columns="abcde", seen=CHAIN, earlier=None, **options):
    """The answers by the pairs' names, and the whole record."""
    problem, *data = posed(columns, seen, **options)
    told = [PairAnswer(*pair, *((x.verdict, x.probability) if x else ())) for pair, x in (earlier or {}).items()]
    record = question_expert(problem, *data, SimpleNamespace(answers=told, way="earlier"), silent)
    return {
        (problem.names[a], problem.names[b]): x for (a, b), x in zip(record.pairs, record.answers, strict=True)
    }, record


def at(server):
    return {"model": "server:m", "base_url": server.url}


def arrows(answers):
    return {pair[:: 1 if x.verdict == "a->b" else -1] for pair, x in answers.items() if x and "->" in x.verdict}


def follow_ups(server):
    return {tuple(sorted(request.pair)) for request in server.requests if not request.listing}


def unless(pair, usual, otherwise):
    """`usual` replies to the lists, and `otherwise` is the letter given to any question on a pair."""
    return lambda request: (
        usual(request) if request.listing else completion(json.dumps({otherwise[request.pair != pair]: 0.9}))
    )


def test_lists_that_do_not_survive_reordering_count_as_unsure_and_get_no_follow_up(serve):
    rng = np.random.default_rng(0)
    server = serve(listing(lambda a, b: 0.9 * (rng.random() < 0.3)))
    answers, record = hear("abcdef", concurrency=1, **at(server))
    assert (set(answers.values()), len(answers), follow_ups(server)) == ({Answer("unsure")}, 15, set())
    assert "other causes each time" in record.notices[0]


def test_a_cause_that_is_named_with_hesitation_is_a_weak_arrow_and_no_denial(serve):
    server = serve(listing(lambda a, b: {("a", "b"): 0.45, ("c", "d"): 0.2}.get((a, b), 0)))
    answers, _ = hear(seen=(), **at(server))
    assert (answers["a", "b"], answers["c", "d"].verdict) == (Answer("a->b", pytest.approx(0.45)), "none")


def test_a_chat_model_covers_every_pair_with_three_lists_for_each_variable(serve):
    server = serve(knowing(CHAIN))
    answers, record = hear(**at(server))
    assert (set(answers), arrows(answers)) == (set(combinations("abcde", 2)), CHAIN)
    assert (answers["a", "b"].probability, answers["a", "e"]) == (pytest.approx(0.9), Answer("none", 1.0))
    assert (len(server.requests), record.usage.calls, record.way, record.notices) == (15, 15, "stated", [])
    orders = [list(request.columns.values())[1:] for request in server.requests if request.pair == ("c",)]
    assert [sorted(order) for order in orders] == [list("abde")] * 3
    assert any(order[::-1] in orders for order in orders)


def test_the_orders_follow_the_seed_and_not_the_tables_columns(serve):
    server = serve(knowing(CHAIN))
    calls = [
        hear(columns, seed=seed, **at(server))[1].usage.calls
        for columns, seed in [("abcde", 0), ("ecabd", 0), ("abcde", 1)]
    ]
    assert calls[1] == 0 < calls[2]


def test_a_model_that_names_whatever_stands_first_gives_no_strong_arrow(serve):
    server = serve(lambda request: completion('{"causes": {"V1": 1}}' if request.listing else "A"))
    answers, _ = hear(probabilities="stated", **at(server))
    assert max((answers[tuple(sorted(pair))].probability for pair in arrows(answers)), default=0) < 0.7
    assert len(server.requests) <= 30


@pytest.mark.parametrize(
    ("belief", "seen"),
    [({"ab": 0.9, "ba": 0.9}, [("a", "b")]), ({}, [("a", "b")]), ({"ab": 0.9}, [])],
    ids=["both directions", "a denied link", "an arrow that the data lacks"],
)
def test_only_a_pair_in_doubt_is_followed_up_in_both_orders_with_the_other_columns_in_view(serve, belief, seen):
    server = serve(unless(("a", "b"), listing(lambda a, b: belief.get(a + b, 0)), "AB"))
    answers, _ = hear("abcd", seen, probabilities="stated", **at(server))
    asked = [request for request in server.requests if not request.listing]
    assert sorted(request.pair for request in asked) == [("a", "b"), ("b", "a")]
    assert all(f'also has the column "{name}"' in request.question for request in asked for name in "cd")
    verdict, probability = {2: ("a->b", 0.6975), 0: ("none", 0.5), 1: ("a->b", 0.9)}[len(belief)]
    assert answers["a", "b"] == Answer(verdict, pytest.approx(probability))


def test_an_answer_that_does_not_survive_reordering_is_weak_and_is_followed_up(serve):
    def lists(request):
        order = "".join(request.columns.values())
        return listing(lambda a, b: a + b == "ab" and order.index("a") < order.index("c"))(request)

    server = serve(unless(("a", "b"), lists, "AB"))
    answer = hear("abc", [("a", "b")], probabilities="stated", **at(server))[0]["a", "b"]
    assert (answer.verdict, answer.probability < 0.8, follow_ups(server)) == ("a->b", True, {("a", "b")})


def test_a_follow_up_can_name_a_hidden_cause_which_the_lists_do_not_contradict(serve):
    server = serve(unless(("a", "b"), knowing(set()), "DD"))
    assert hear("abc", [("a", "b")], **at(server))[0]["a", "b"] == Answer("hidden", pytest.approx(0.95))


@pytest.mark.parametrize("bad", [completion("Hmm."), completion('{"causes": {}}', finish="length")])
def test_an_unreadable_list_is_no_denial_and_its_pairs_are_asked_about_again(serve, bad):
    knows = knowing(CHAIN)
    server = serve(lambda request: bad if request.pair in [("c",), ("c", "e")] else knows(request))
    answers, record = hear(**at(server))
    assert (arrows(answers), answers["c", "e"], answers["a", "c"].verdict) == (CHAIN, None, "none")
    assert follow_ups(server) == {("a", "c"), ("b", "c"), ("c", "d"), ("c", "e")}
    assert "3 of 15 questions on direct causes" in record.notices[0]


def test_a_model_that_seldom_writes_a_readable_list_keeps_its_budget_for_follow_ups(serve):
    knows = knowing(CHAIN)
    server = serve(lambda request: completion("Well...") if request.listing and request.number > 1 else knows(request))
    answers, _ = hear(**at(server))
    assert (arrows(answers), all(answers.values())) == (CHAIN, True)
    assert sum(bool(request.listing) for request in server.requests) == 1 + 4 * 2


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (completion("Well..."), "no readable list"),
        (failure(400, "max_tokens is too large."), "refused"),
        (failure(400, "Too long.", code="context_length_exceeded"), "refused"),
    ],
)
def test_a_model_that_can_give_no_list_is_asked_about_single_pairs(serve, bad, reason):
    knows = knowing(CHAIN)
    server = serve(lambda request: bad if request.listing else knows(request))
    answers, record = hear(**at(server))
    assert (arrows(answers), len(answers), record.way) == (CHAIN, 10, "logprobs")
    assert sum(bool(request.listing) for request in server.requests) <= 4
    assert reason in record.notices[0]


@pytest.mark.parametrize(("budget", "covered"), [(0, 0), (1, 0), (2, 4), (4, 7), (5, 10), (11, 10), (None, 10)])
def test_the_budget_is_a_hard_cap_and_pairs_beyond_it_are_no_abstentions(serve, budget, covered):
    server = serve(knowing(set(combinations("abcde", 2)), logprobs="ignored"))
    for calls in (None, 0):
        answers, record = hear(budget=budget, **at(server))
        assert len(answers) == len(arrows(answers)) == covered
        assert (
            record.usage.calls == (len(server.requests) if calls is None else 0) <= (30 if budget is None else budget)
        )
    assert any("left no room" in notice for notice in record.notices) == (0 < covered < 10)


def test_a_study_asks_only_about_a_new_column(serve):
    server = serve(knowing(CHAIN | {("e", "a"), ("b", "e")}))
    first, _ = hear("abcd", **at(server))
    sent = len(server.requests)
    again, record = hear("abcd", earlier=first, **at(server))
    assert (again, record.way, len(server.requests)) == (first, "earlier", sent)
    later, _ = hear(seen=CHAIN | {("e", "a"), ("b", "e")}, earlier=first, **at(server))
    assert (len(later), arrows(later) - arrows(first)) == (10, {("e", "a"), ("b", "e")})
    assert [request.pair for request in server.requests[sent:]] == [("e",)] * 6


def test_a_wide_table_is_shown_through_shortlists_and_only_shown_pairs_are_answered(serve):
    server, seen = serve(knowing(set())), {("w00", other) for other in WIDE[1:40]} | {("w50", "w51")}
    answers, record = hear(WIDE, seen, budget=len(WIDE), **at(server))
    shown = {(request.pair[0], name) for request in server.requests for name in list(request.columns.values())[1:]}
    assert seen < set(answers) == {pair for pair in shown if pair[0] < pair[1] and pair[::-1] in shown}
    assert max(len(x.columns) - 1 for x in server.requests if x.pair != ("w00",)) == SHORTLIST
    assert f"{len(answers)} of the 1,770 pairs" in record.notices[0]
    simulated = SimulatedExpert([], accuracy=1)
    assert set(hear(WIDE, seen, model=simulated)[0]) == set(answers)
    fresh = next(pair for pair in combinations(WIDE, 2) if pair not in answers)
    assert set(hear(WIDE, seen | {fresh}, answers, model=simulated)[0]) - set(answers) == {fresh}


def test_a_dry_run_shows_the_lists_that_a_run_sends_and_counts_the_follow_ups_at_their_most(serve):
    server = serve(knowing(set()))
    plan = preview_questions(*posed("abcde", CHAIN, **at(server)))
    assert (plan["pairs"], plan["follow_ups"], server.requests) == (10, 14, [])
    hear(**at(server))
    assert sorted(x["text"] for x in plan["questions"]) == sorted(x.prompt for x in server.requests if x.listing)


def test_a_file_is_heard_in_full_and_what_it_does_not_list_is_not_asked(tmp_path):
    pairs = [pair for pair in combinations("abcdefghij", 2) if pair != ("c", "e")]
    (tmp_path / "said.csv").write_text("\n".join(["a,b,answer", "c,e,", *(f"{b},{a},none" for a, b in pairs)]))
    options = {"model": f"table:{tmp_path / 'said.csv'}", "knowledge": {"required": [["a", "b"]]}}
    assert set(hear("abcdefghij", **options)[0]) == set(pairs)
    assert set(hear("abcdefghij", budget=2, **options)[0]) == {("b", "c"), ("c", "d")}


def test_a_simulated_expert_is_heard_on_every_pair_and_a_local_model_on_three_for_each_variable():
    experts = SimulatedExpert([], accuracy=1), LocalExpert("local", Scorer(len), ReplyCache())
    heard = [hear("abcdefghij", model=expert)[1] for expert in experts]
    assert [(len(record.pairs), record.way) for record in heard] == [(45, "simulated"), (30, "statements")]


@pytest.mark.parametrize(("budget", "asked"), [(None, 29), (9, 3)])
def test_an_object_that_answers_about_pairs_serves_as_a_model(budget, asked):
    class Colleague:
        name, questions_per_pair = "colleague", 2

        def preview(self, question):
            return [question.a.name]

        def answer(self, questions, budget, progress):
            return Said([Answer("a->b")] * (len(questions) - 1) + [None], 7, "spoken", ["Tired."], unasked=1)

    answers, record = hear("abcdefghij", model=Colleague(), budget=budget)
    assert (len(arrows(answers)), len(answers), record.usage.calls, record.notices) == (asked, asked, 7, ["Tired."])
