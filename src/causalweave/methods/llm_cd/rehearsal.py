"""A dry run. Later questions depend on earlier answers, so it shows those of a run in which the model abstains."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from causalweave.expert.judging.choices import Cycle, Judge, Question
from causalweave.expert.questions import Expert
from causalweave.expert.spec import open_judge
from causalweave.expert.usage import Usage
from causalweave.methods.llm_cd.method import llm_cd
from causalweave.methods.problem import Problem
from causalweave.progress import Progress


@dataclass
class _Understudy:
    """Notes the text of each question, and abstains."""

    judge: Judge
    budget: int | None
    shown: list[dict[str, str]] = field(default_factory=list)
    way, usage, notices, unasked = "", Usage(), (), ()

    def preview(self, question: Question) -> list[str]:
        return self.judge.preview(question)

    def decide(self, questions: Sequence[Question]) -> list[None]:
        for question in questions:
            a, b = question.ring[:2] if isinstance(question, Cycle) else (question.a, question.b)
            requests = [{"a": a.name, "b": b.name, "text": text} for text in self.preview(question)]
            if self.budget is None or len(self.shown) + len(requests) <= self.budget:
                self.shown += requests
        return [None] * len(questions)


def rehearse(problem: Problem, expert: Expert, progress: Progress) -> dict[str, Any]:
    understudy = _Understudy(open_judge(expert, problem.options, progress), problem.options.budget)
    llm_cd(problem, progress, understudy)
    questions = understudy.shown
    return {
        "pairs": len({frozenset((question["a"], question["b"])) for question in questions}),
        "questions": questions,
        "note": "These are the questions if the model abstains throughout. Its answers change the later ones.",
    }
