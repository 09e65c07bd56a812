"""A file for each kind of question. Each holds its wording, its parser, and how other experts answer it."""

from causalweave.expert.question import Subject
from causalweave.expert.questions.pair import PairQuestion
from causalweave.expert.verdicts import Answer, Answers, Verdict

# What an object passed as `model` works with.
__all__ = ["Answer", "Answers", "PairQuestion", "Subject", "Verdict"]
