import math
from functools import partial
from itertools import chain

import pytest
from asking import Scorer, session_of
from judging import KINDS, MUD, RAIN, SUN

from causalweave.expert.cache import ReplyCache
from causalweave.expert.local.session import LocalExpert
from causalweave.expert.question import PromptSettings
from causalweave.expert.questions import Subject
from causalweave.expert.questions.orientation import DirectionQuestion
from causalweave.expert.statements import UNLINKED, Claim, cause_statements, direction, link
from causalweave.options import Options

RIGHT = list(zip(KINDS[2:], [2, 0, 1], ["reverse", "rain -> mud", "remove sun -> rain"], strict=True))


def judge(score, tuned=False, **options):
    return session_of(LocalExpert("local", Scorer(score), ReplyCache(), tuned), **options)


def believing(linked=(), causes=()):
    """Scores that favour these pairs by 3 nats, and the absence of any other link by as much."""
    true = [text for a, b in causes for text in cause_statements(a, b, PromptSettings())]

    def score(text):
        named = {subject for subject in (RAIN, MUD, SUN) if subject.name in text.split(". ")[-1]}
        if "related to" in text or "associated with" in text:
            return -40 + (len(named) == 2) * (UNLINKED + (3 if named in map(set, linked) else -3))
        return -20 + 3 * (text in true)

    return score


@pytest.mark.parametrize(
    ("question", "score", "answer", "options"),
    [
        (KINDS[0], believing([(RAIN, MUD)]), "5", 2),
        (KINDS[0], believing(), "0", 2),
        (KINDS[1], believing([(RAIN, MUD)]), "dependent", 2),
        (KINDS[1], believing(), "independent", 2),
        (KINDS[2], believing([(RAIN, MUD)], [(MUD, RAIN)]), "keep", 3),
        (KINDS[2], believing([], [(MUD, RAIN)]), "remove", 3),
        (KINDS[2], believing([(RAIN, MUD)], [(RAIN, MUD)]), "reverse", 3),
        (KINDS[3], believing(causes=[(RAIN, MUD)]), "rain -> mud", 2),
        (KINDS[3], believing(causes=[(MUD, RAIN)]), "mud -> rain", 2),
        (KINDS[4], believing([(RAIN, MUD)]), "remove sun -> rain", 3),
    ],
)
def test_the_option_with_the_likeliest_statements_wins_by_its_lead(question, score, answer, options):
    (judgement,) = judge(score).ask([question])
    assert question.options[judgement.choice] == answer
    assert judgement.uncertainty == pytest.approx(options / (options + math.exp(3) - 1))


def test_a_tuned_model_is_not_put_claims_of_a_kind_that_it_was_not_trained_on():
    score = believing([(RAIN, MUD)])
    assert judge(score, tuned=True).ask(KINDS[:2]) == judge(score).ask(KINDS[:2])


def test_common_names_and_wordings_gain_nothing():
    for contrast, expected in [(link(RAIN, MUD), -UNLINKED), (direction(RAIN, MUD, PromptSettings()), 0)]:
        scores = {text: -len(text) - 9 * text.count("rain") for text in contrast.weights}
        assert contrast.value(scores) == pytest.approx(expected)


def test_two_variables_with_one_description_have_no_direction():
    assert judge(lambda text: -len(text)).ask([DirectionQuestion(RAIN, Subject("other", "rain"))]) == [None]


def tuned_judge(question, leads):
    """`leads` has, for each option, the lead of yes over no in each of its two wordings."""
    prompts = [prompt for claim in question.claims() for prompt in claim.prompts(PromptSettings())]
    lead = dict(zip(prompts, chain.from_iterable(leads), strict=True))
    return judge(lambda text: [math.expm1(max(sign * lead[text], 0)) for sign in (1, -1)], tuned=True)


@pytest.mark.parametrize(("question", "claim", "answer"), RIGHT)
def test_a_tuned_models_lead_of_yes_is_averaged_over_the_wordings(question, claim, answer):
    options = len(question.claims())
    leads = [(4, 2) if position == claim else (-5, -5) for position in range(options)]
    (judgement,) = tuned_judge(question, leads).ask([question])
    assert (question.options[judgement.choice], judgement.stability) == (answer, None)
    assert judgement.uncertainty == pytest.approx(options / (options + math.exp(3) - 1))


@pytest.mark.parametrize("leads", [[(4, 4), (4.1, 4.1)], [(3, -6), (-1, -1)], [(-1, -1), (-9, -9)]])
def test_a_tuned_model_that_contradicts_itself_or_denies_every_option_fails_the_gate(leads):
    (judgement,) = tuned_judge(KINDS[3], leads).ask(KINDS[3:4])
    assert judgement is None or judgement.uncertainty > Options.omega


@pytest.mark.parametrize("tuned", [False, True])
def test_the_budget_is_a_hard_cap(tuned):
    limited = judge(lambda text: [len(text), 0] if text.endswith("Answer:") else -len(text), tuned, budget=3)
    assert limited.ask(KINDS)[3:] == [None] * 2
    assert limited.over_budget == set(KINDS[3:])
    assert limited.usage.calls == 3


@pytest.mark.parametrize("wordings", [partial(cause_statements, RAIN, MUD), Claim("causes", RAIN, MUD).prompts])
def test_the_verb_the_examples_and_the_context_reach_the_wording(wordings):
    plain = wordings(PromptSettings())
    written = wordings(PromptSettings("a farm", "sparks", shots=2))
    assert any("sparks mud" in text for text in written)
    assert all("wet streets" in text and "a farm" in text for text in written)
    assert not any("wet streets" in text or "sparks" in text for text in plain)


@pytest.mark.model
def test_a_real_model_answers_every_kind_of_question():
    real = session_of(model="local:HuggingFaceTB/SmolLM2-135M-Instruct")
    judgements = real.ask(KINDS)
    assert all(0 < judgement.uncertainty < 1 for judgement in judgements)
    assert judgements[0].choice >= 3
    assert KINDS[2].options[judgements[2].choice] != "remove"
    assert KINDS[3].options[judgements[3].choice] == "rain -> mud"
    assert (real.usage.calls, real.usage.cost) == (5, 0)
    assert real.usage.input_tokens > 500
