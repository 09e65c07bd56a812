"""Scripted experts for LLM-CD, and one question of each kind."""

from asking import ScriptedSession

from causalweave import SimulatedExpert
from causalweave.expert.questions import Subject
from causalweave.expert.questions.cycle import CycleBreak, CycleQuestion
from causalweave.expert.questions.independence import IndependenceQuestion
from causalweave.expert.questions.orientation import ArrowQuestion, DirectionQuestion
from causalweave.expert.questions.relevance import RelevanceQuestion
from causalweave.expert.uncertainty import Judgement

RAIN, MUD, SUN = Subject("rain"), Subject("mud"), Subject("sun")
MOVES = (CycleBreak("remove", RAIN, MUD), CycleBreak("remove", SUN, RAIN), CycleBreak("reverse", MUD, SUN))
KINDS = [
    RelevanceQuestion(RAIN, MUD, 3),
    IndependenceQuestion(RAIN, MUD, (SUN,)),
    ArrowQuestion(MUD, RAIN),
    DirectionQuestion(RAIN, MUD),
    CycleQuestion((RAIN, MUD, SUN), MOVES),
]


class Scripted(SimulatedExpert):
    """Answers with `script(question)`: None, an option's text, or that and its uncertainty. Keeps its `batches`."""

    def __init__(self, script=lambda question: None):
        super().__init__([], accuracy=1)
        self.script, self.batches = script, []

    def session(self, *given):
        return ScriptedSession(self.decide, *given)

    def decide(self, questions):
        self.batches.append(list(questions))
        return [self._judged(question, self.script(question)) for question in questions]

    def asked(self, kind):
        return [question for batch in self.batches for question in batch if isinstance(question, kind)]

    @staticmethod
    def _judged(question, said):
        if said is None:
            return None
        option, uncertainty = said if isinstance(said, tuple) else (said, 0.1)
        return Judgement(question.options.index(option), 1 - uncertainty, uncertainty)


def saying(answers):
    """An expert with these answers, each under the start of its question's text."""
    return Scripted(lambda question: next((x for start, x in answers.items() if str(question).startswith(start)), None))
