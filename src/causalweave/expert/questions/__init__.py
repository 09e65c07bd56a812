"""The kinds of question. Each holds its wording, its parser and its plan for each expert: see `Question` to add one."""

from causalweave.expert.question import Subject
from causalweave.expert.questions.pair import PairQuestion
from causalweave.expert.verdicts import Answer, Answers, Verdict

# The types that a user's own expert, passed as `model`, works with.
__all__ = ["Answer", "Answers", "PairQuestion", "Subject", "Verdict"]
