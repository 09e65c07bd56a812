"""LLM-BFS's first question: which of these columns does no other cause?"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from causalweave.expert.prompts import labelled, messages
from causalweave.expert.question import AnswerPlan, Pair, ProbabilityMode, Prompt, PromptSettings, Subject, shuffled
from causalweave.expert.questions.column_list import list_form, numbered, read_columns
from causalweave.expert.questions.neighbours import Arrow, ColumnListQuestion, ColumnProbabilities
from causalweave.expert.replies import finished_text


@dataclass(frozen=True)
class RootsQuestion(ColumnListQuestion):
    columns: tuple[Subject, ...]
    topic = "variables without a cause"

    @property
    def pairs(self) -> list[Pair]:
        return list(combinations(self.columns, 2))

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, ColumnProbabilities]:
        shown = numbered(shuffled(self.columns, settings.seed))
        lines = [*labelled(shown), "Which of those columns are caused by none of the others?", list_form("columns")]
        prompt = Prompt(
            messages(settings.context, lines), lambda reply: read_columns(finished_text(reply), "columns", shown)
        )
        return AnswerPlan([prompt], lambda read: read[0])

    def from_arrows(self, arrows: Mapping[Arrow, float]) -> ColumnProbabilities:
        """Answers on pairs may give every variable a cause, so those with the fewest stand in."""
        causes = Counter(effect for _, effect in arrows)
        fewest = min(causes[column.name] for column in self.columns)
        return {column.name: 1.0 for column in self.columns if causes[column.name] == fewest}
