import math

import pytest
from judging import KINDS, MUD, RAIN

from causalweave.expert.cache import ReplyCache
from causalweave.expert.judging.choices import Manner
from causalweave.expert.judging.claims import Claim, as_prompts, as_statements, claims
from causalweave.expert.spec import open_expert
from causalweave.expert.statements import StatementExpert
from causalweave.expert.usage import Usage
from causalweave.options import Options
from causalweave.progress import silent

RIGHT = list(
    zip(KINDS, [1, 1, 2, 0, 1], ["5", "dependent", "reverse", "rain -> mud", "remove sun -> rain"], strict=True)
)


class Scorer:
    identity = "scorer"

    def __init__(self, score):
        self.score = score

    def send(self, requests, deliver):
        for position, request in enumerate(requests):
            ((kind, texts),) = request.items()
            deliver(position, {"evidence" if kind == "prompts" else "log_likelihoods": list(map(self.score, texts))})

    def usage(self, reply):
        return Usage(1)


def judge(score, tuned=False, **manner):
    return StatementExpert("local", Scorer(score), ReplyCache(), tuned).judge(Manner(**manner), silent)


@pytest.mark.parametrize(("question", "claim", "answer"), RIGHT)
def test_the_option_with_the_likeliest_statements_wins_by_its_lead(question, claim, answer):
    true = as_statements(claims(question)[claim], Manner())
    (judgement,) = judge(lambda text: -20 + 3 * (text in true)).decide([question])
    options = len(claims(question))
    assert question.options[judgement.choice] == answer
    assert judgement.uncertainty == pytest.approx(options / (options + math.exp(3) - 1))


def test_a_wording_gains_nothing_by_being_common():
    assert judge(lambda text: -5 if "no effect" in text else -20).decide(KINDS[2:3]) == [None]


def test_a_cycles_move_gains_nothing_from_common_names():
    assert judge(lambda text: -5 * text.count("rain") - 9 * text.count("sun")).decide(KINDS[4:]) == [None]


@pytest.mark.parametrize(("question", "claim", "answer"), RIGHT)
def test_a_tuned_models_evidence_for_yes_is_averaged_over_the_wordings(question, claim, answer):
    first, second = as_prompts(claims(question)[claim], Manner())
    (judgement,) = judge(lambda text: [{first: 30, second: 10}.get(text, 0), 99], tuned=True).decide([question])
    options = len(claims(question))
    assert (question.options[judgement.choice], judgement.stability) == (answer, None)
    assert judgement.uncertainty == pytest.approx(options / (options + 20))


@pytest.mark.parametrize(("tuned", "answered"), [(False, 2), (True, 3)])
def test_the_budget_is_a_hard_cap(tuned, answered):
    limited = judge(lambda text: [len(text), 0] if tuned else -len(text), tuned, budget=3)
    assert limited.decide(KINDS)[answered:] == [None] * (5 - answered)
    assert limited.usage.calls == 3
    assert f"{5 - answered} questions" in limited.notices[0]


@pytest.mark.parametrize("wordings", [as_statements, as_prompts])
def test_the_verb_the_examples_and_the_context_reach_the_wording(wordings):
    plain = wordings(Claim("causes", RAIN, MUD), Manner())
    texts = wordings(Claim("causes", RAIN, MUD), Manner("a farm", "sparks", shots=2))
    assert any("sparks mud" in text for text in texts)
    assert all("wet streets" in text and "a farm" in text for text in texts)
    assert not any("wet streets" in text or "sparks" in text for text in plain)


@pytest.mark.model
def test_a_real_model_answers_every_kind_of_question():
    real = open_expert(Options(model="local:HuggingFaceTB/SmolLM2-135M-Instruct"), []).judge(Manner(), silent)
    judgements = real.decide(KINDS)
    assert all(0 < judgement.uncertainty < 1 for judgement in judgements)
    assert KINDS[3].options[judgements[3].choice] == "rain -> mud"
    assert (real.usage.calls, real.usage.cost) == (6, 0)
    assert real.usage.input_tokens > 500
