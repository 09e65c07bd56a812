"""Step 6 of LLM-CD, the uncertainty gate. Every question passes through it: asked once, gated and recorded."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from causalweave.expert.backend import Usage
from causalweave.expert.questions.choice import ChoiceQuestion
from causalweave.expert.session import Session
from causalweave.expert.uncertainty import Judgement
from causalweave.options import STEPS, Options
from causalweave.result.records import Decision, StepUsage


class UncertaintyGate:
    """With no session, or for a step that is skipped, nothing is asked and the data decides."""

    def __init__(self, session: Session | None, options: Options) -> None:
        self._session, self._options = session, options
        self._decisions: dict[tuple[int, ChoiceQuestion], Decision] = {}
        self._usage: dict[str, Usage] = defaultdict(Usage)
        self._asked: Counter[str] = Counter()
        self.judgements: dict[ChoiceQuestion, Judgement | None] = {}
        self.round = 1

    def ask(self, step: str, questions: Sequence[ChoiceQuestion]) -> list[int | None]:
        """The option chosen for each question, or None where there is no answer that passes the gate."""
        if self._session is None or not self._options.runs(step):
            return [None] * len(questions)
        if fresh := [question for question in dict.fromkeys(questions) if question not in self.judgements]:
            before = self._session.usage
            answers = zip(fresh, self._session.ask(fresh), strict=True)
            asked = {question: answer for question, answer in answers if question not in self._session.unasked}
            self.judgements |= asked
            self._usage[step] += self._session.usage - before
            self._asked[step] += len(asked)
        return [self._gate(step, question) if question in self.judgements else None for question in questions]

    def record_change(self, question: ChoiceQuestion, change: str) -> None:
        """Record what an answer changed in the graph or, if there was no answer, what was done instead."""
        if decision := self._decisions.get((self.round, question)):
            self._decisions[self.round, question] = replace(decision, change=change)

    def record_overruled(self, question: ChoiceQuestion) -> None:
        key = self.round, question
        self._decisions[key] = replace(self._decisions[key], accepted=False, reason="knowledge")

    @property
    def notices(self) -> list[str]:
        if self._session is None:
            return []
        count = len(self._session.over_budget)
        spent = f"The budget ran out, so the data decided {count:,} questions that the model was not asked."
        return [spent] * bool(count) + self._session.notices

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

    def _gate(self, step: str, question: ChoiceQuestion) -> int | None:
        """Record the decision and return the choice. An answer whose uncertainty is above ω is not used."""
        judgement = self.judgements[question]
        reason = None if judgement else "abstained"
        if judgement and self._options.runs("gate") and round(judgement.uncertainty, 9) > self._options.omega:
            reason = "uncertain"
        figures = {name: getattr(judgement, name, None) for name in ("confidence", "uncertainty", "stability")}
        self._decisions[self.round, question] = Decision(
            round=self.round,
            step=step,
            about=tuple(subject.name for subject in question.about),
            question=str(question),
            answer=question.options[judgement.choice] if judgement else None,
            accepted=reason is None,
            reason=reason,
            change=None,
            **{name: None if figure is None else round(figure, 4) for name, figure in figures.items()},
        )
        return judgement.choice if judgement and reason is None else None
