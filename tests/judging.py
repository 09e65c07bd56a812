"""Scripted experts for LLM-CD, and one question of each kind."""

from causalweave import SimulatedExpert
from causalweave.expert.judging.choices import Amendment, Cycle, Direction, Independence, Judgement, Move, Relevance
from causalweave.expert.questions import Subject
from causalweave.expert.usage import Usage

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

    way, usage, notices, unasked = "scripted", Usage(), (), ()

    def __init__(self, script=lambda question: None):
        super().__init__([], accuracy=1)
        self.script, self.batches = script, []

    def judge(self, manner, progress):
        return self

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
