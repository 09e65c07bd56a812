"""Scripted experts for LLM-CD, and one question of each kind."""

from asking import ScriptedSession

from causalweave import SimulatedExpert
from causalweave.expert.questions import Subject
from causalweave.expert.questions.cycle import Cycle, Move
from causalweave.expert.questions.independence import Independence
from causalweave.expert.questions.orientation import Amendment, Direction
from causalweave.expert.questions.relevance import Relevance
from causalweave.expert.questions.uncertainty import Judgement

RAIN, MUD, SUN = Subject("rain"), Subject("mud"), Subject("sun")
MOVES = (Move("remove", RAIN, MUD), Move("remove", SUN, RAIN), Move("reverse", MUD, SUN))
KINDS = [
    Relevance(RAIN, MUD, 3),
    Independence(RAIN, MUD, (SUN,)),
    Amendment(MUD, RAIN),
    Direction(RAIN, MUD),
    Cycle((RAIN, MUD, SUN), MOVES),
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
