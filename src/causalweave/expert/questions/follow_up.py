"""The question about a pair, with the other columns in view. The answer is a probability for each verdict."""

from dataclasses import dataclass

from causalweave.expert.prompts import named
from causalweave.expert.question import AnswerPlan, ProbabilityMode, Prompt, PromptSettings, Question, Subject, shuffled
from causalweave.expert.questions.pair import pair_prompt
from causalweave.expert.verdicts import Opinion, mean_opinion, reverse

_DIRECT = "A link is direct only if it remains when those other columns are held fixed."


@dataclass(frozen=True)
class FollowUpQuestion(Question[Opinion]):
    a: Subject
    b: Subject
    others: tuple[Subject, ...]
    topic, multiple_choice, tentative = "pairs in doubt", True, True

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, Opinion]:
        """The second prompt reverses both the pair and the list."""
        others = shuffled(self.others, settings.seed, self.a.name, self.b.name)
        listed = [f"The table also has the column {named(other)}" for other in others]
        prompts = [
            pair_prompt(x, y, settings.context, mode, lines and [*lines, _DIRECT])
            for x, y, lines in ((self.a, self.b, listed), (self.b, self.a, listed[::-1]))
        ]
        return AnswerPlan(prompts, lambda both: mean_opinion([both[0], reverse(both[1])]))
