import math

from asking import QUESTIONS, Scorer, heard, session_of, texts, verdicts

from causalweave.expert.cache import ReplyCache
from causalweave.expert.local.session import LocalExpert
from causalweave.expert.questions import PairQuestion, Subject
from causalweave.expert.statements import PHRASINGS


def hear(score, questions=QUESTIONS, budget=None):
    return heard(session_of(LocalExpert("local", Scorer(score), ReplyCache()), budget=budget), questions)


def test_the_likelier_direction_wins_in_either_order_and_equals_are_unsure():
    true = {phrasing.format(cause="rain", effect="mud") for phrasing in PHRASINGS}
    backwards = PairQuestion(QUESTIONS[0].b, QUESTIONS[0].a)
    outcome = hear(lambda text: -1 if text in true else -3, [QUESTIONS[0], backwards, QUESTIONS[1]])
    assert verdicts(outcome) == ["a->b", "b->a", "unsure"]
    assert 0.5 < outcome.answers[0].probability < 1


def test_a_liking_for_one_word_order_cancels():
    assert verdicts(hear(lambda text: -(text.index("rain") < text.index("mud")), QUESTIONS[:1])) == ["unsure"]


def test_scores_that_are_not_numbers_are_an_abstention():
    assert verdicts(hear(lambda _: math.nan)) == [None] * 4


def test_a_pair_is_one_question_of_the_budget_and_is_scored_once():
    first, second = hear(len, budget=3), hear(len, budget=3)
    assert (first.calls, second.calls, second.answers[3]) == (3, 0, None)


def test_statements_use_the_description_or_else_the_name_and_take_braces_as_text():
    question = PairQuestion(Subject("x", "the {effect} of rain."), Subject("mud_depth"), "farms")
    written = texts(session_of(model="local"), question)[0].splitlines()[1:]
    assert len(set(written)) == 2 * len(PHRASINGS)
    assert all("farms" in text and "the {effect} of rain" in text and "mud depth" in text for text in written)


def test_pairs_beyond_the_budget_are_told_from_abstentions():
    outcome = hear(lambda _: math.nan, budget=3)
    assert (verdicts(outcome), outcome.unasked) == ([None] * 4, 1)
