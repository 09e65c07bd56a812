"""Every question of a run passes through here: it is asked once, gated, and written down."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from causalweave.expert.judging.choices import Cycle, Judge, Judgement, Question
from causalweave.expert.usage import Usage
from causalweave.methods.record import Decision, StepUsage
from causalweave.options import STEPS, Options


class Inquiry:
    """Without a judge, or for a step that is switched off, nothing is asked and the data decides."""

    def __init__(self, judge: Judge | None, options: Options) -> None:
        self._judge, self._options = judge, options
        self._decisions: dict[tuple[int, Question], Decision] = {}
        self._usage: dict[str, Usage] = defaultdict(Usage)
        self._asked: Counter[str] = Counter()
        self.heard: dict[Question, Judgement | None] = {}
        self.round = 1

    def ask(self, step: str, questions: Sequence[Question]) -> list[int | None]:
        """The option chosen for each question, or None where there is no answer that passes the gate."""
        if self._judge is None or not self._options.runs(step):
            return [None] * len(questions)
        if fresh := [question for question in dict.fromkeys(questions) if question not in self.heard]:
            before = self._judge.usage
            answers = zip(fresh, self._judge.decide(fresh), strict=True)
            asked = {question: said for question, said in answers if question not in self._judge.unasked}
            self.heard |= asked
            self._usage[step] += self._judge.usage - before
            self._asked[step] += len(asked)
        return [self._gate(step, question) if question in self.heard else None for question in questions]

    def changed(self, question: Question, change: str) -> None:
        """Note what an answer altered or, where there was none, what was done instead."""
        if decision := self._decisions.get((self.round, question)):
            self._decisions[self.round, question] = replace(decision, change=change)

    def overruled(self, question: Question) -> None:
        key = self.round, question
        self._decisions[key] = replace(self._decisions[key], accepted=False, reason="knowledge")

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return tuple(self._decisions.values())

    @property
    def usage(self) -> tuple[StepUsage, ...]:
        return tuple(
            StepUsage(step, self._asked[step], used.calls, used.input_tokens, used.output_tokens, used.cost)
            for step in STEPS
            if (used := self._usage.get(step)) and (self._asked[step] or used.calls)
        )

    def _gate(self, step: str, question: Question) -> int | None:
        """Step 6. An answer whose uncertainty is above ω leaves the data's verdict in place."""
        judgement = self.heard[question]
        reason = None if judgement else "abstained"
        if judgement and self._options.runs("gate") and round(judgement.uncertainty, 9) > self._options.omega:
            reason = "uncertain"
        figures = {name: getattr(judgement, name, None) for name in ("confidence", "uncertainty", "stability")}
        about = question.ring if isinstance(question, Cycle) else (question.a, question.b)
        self._decisions[self.round, question] = Decision(
            round=self.round,
            step=step,
            about=tuple(subject.name for subject in about),
            question=str(question),
            answer=question.options[judgement.choice] if judgement else None,
            accepted=reason is None,
            reason=reason,
            change=None,
            **{name: None if figure is None else round(figure, 4) for name, figure in figures.items()},
        )
        return judgement.choice if judgement and reason is None else None
