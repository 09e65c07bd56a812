"""Step 2 for a chat model: a list of direct causes for each variable, and then follow-ups on the pairs in doubt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools
from causalweave.expert.chat.endpoint import QuestionTooLongError, RequestRefusedError
from causalweave.expert.questions import Answer, Subject
from causalweave.expert.questions.neighbours import NeighboursQuestion, Role
from causalweave.expert.questions.pair import FollowUpQuestion
from causalweave.expert.session import Session
from causalweave.expert.verdicts import Opinion, listed_opinion, pool, without_hesitation
from causalweave.methods.weave.pair_selection import IndexPair
from causalweave.search.score.posterior import Posterior

REQUESTS_PER_VARIABLE = 6
ROUNDS = 3
"""How many times each list is asked for. The rest of the budget is for retries and follow-ups."""
_TRIAL = 2
"""This many lists are asked for first. A model that can write none of them is not asked for more."""
_CONFLICT = 0.8
"""The model conflicts with the data on a pair if a draw from each would differ with this probability."""
_REPEATABLE, _FEWEST_REPEATS = 0.3, 20
"""The lowest acceptable correlation between two lists for one variable, and the fewest entries needed to judge it."""

Topic: TypeAlias = tuple[int, Role]
"""A variable, and whether its causes or its effects are asked for."""


@dataclass
class CauseLists:
    """A chat model's lists of causes, and the answer on each pair that they add up to."""

    session: Session
    subjects: Sequence[Subject]
    shown: Bools
    """The matrix from `shortlists`."""
    _votes: dict[IndexPair, list[float]] = field(default_factory=dict)
    """For each (cause, effect) that was asked about, its probability in every readable list."""
    _followed: dict[IndexPair, Opinion] = field(default_factory=dict)

    def ask(self, wanted: Sequence[IndexPair]) -> str | None:
        """Cover these pairs, which come most useful first. If the model can give no lists, returns the reason."""
        budget = self.session.budget.left or 0
        topics = choose_topics(wanted, len(self.subjects), budget)
        passes = budget // len(topics) if topics else 0
        rounds = ROUNDS if passes > ROUNDS else min(passes, ROUNDS - 1)
        asks = [(topic, sample) for sample in range(rounds) for topic in topics]
        try:
            self._ask_lists(asks[:_TRIAL])
        except (RequestRefusedError, QuestionTooLongError):
            return "The endpoint refused the request for a list of causes (its context may be too short)"
        if self.session.unread and not any(self._votes.values()):
            return "The model wrote no readable list of causes"
        self._ask_lists(asks[_TRIAL : len(topics)])
        # Where most lists are unreadable, the rest of the budget is better spent on follow-ups.
        if 2 * self.session.unread <= len(topics):
            self._ask_lists(asks[len(topics) :])
        return None

    def covered(self, pair: IndexPair) -> bool:
        """Whether both directions of the pair were asked about."""
        return pair in self._votes and pair[::-1] in self._votes

    def follow_up(self, pairs: Sequence[IndexPair], posterior: Posterior) -> None:
        """Ask again about the pairs that are in doubt, the most doubtful first, as far as the budget goes."""
        adjacency = posterior.adjacency
        doubts = {
            x: self._doubt(x, {"a->b": posterior.arrow[x], "b->a": posterior.arrow[x[::-1]], "none": 1 - adjacency[x]})
            for x in pairs
        }
        chosen = sorted((x for x in pairs if doubts[x]), key=lambda x: -round(doubts[x], 6))
        chosen = chosen[: (self.session.budget.left or 0) // 2]
        questions = [FollowUpQuestion(self.subjects[a], self.subjects[b], self._others(a, b)) for a, b in chosen]
        self._followed |= {x: said for x, said in zip(chosen, self.session.ask(questions), strict=True) if said}

    def answer(self, pair: IndexPair) -> Answer | None:
        """The mean of the lists and the follow-up on a pair. None if neither covers both directions."""
        listed, followed = self._opinion(pair), self._followed.get(pair)
        if listed and followed and (hidden := followed.get("hidden", 0)):
            # A list that names neither as the other's cause does not tell no link from a hidden cause.
            share = hidden / (hidden + followed.get("none", 0))
            listed = {**listed, "none": listed["none"] * (1 - share), "hidden": listed["none"] * share}
        if listed and not followed:
            listed = without_hesitation(listed)
        return pool([opinion for opinion in (listed, followed) if opinion])

    @property
    def erratic(self) -> bool:
        """Whether the lists that a variable got in different orders have little more in common than chance gives."""
        repeats = np.array([pair for votes in self._votes.values() for pair in combinations(votes, 2)]).reshape(-1, 2)
        if len(repeats) < _FEWEST_REPEATS or not np.ptp(repeats):
            return False
        return bool(np.corrcoef(repeats.ravel(), repeats[:, ::-1].ravel())[0, 1] < _REPEATABLE)

    def _ask_lists(self, asks: Sequence[tuple[Topic, int]]) -> None:
        questions = [
            NeighboursQuestion(self.subjects[at], self._others(at), role, sample) for (at, role), sample in asks
        ]
        for ((at, role), _), question, named in zip(asks, questions, self.session.ask(questions), strict=True):
            for other in () if question in self.session.unasked else np.flatnonzero(self.shown[at]).tolist():
                votes = self._votes.setdefault((other, at) if role == "causes" else (at, other), [])
                votes += [] if named is None else [named.get(self.subjects[other].name, 0.0)]

    def _others(self, *members: int) -> tuple[Subject, ...]:
        seen = np.flatnonzero(self.shown[list(members)].any(axis=0)).tolist()
        return tuple(self.subjects[at] for at in seen if at not in members)

    def _opinion(self, pair: IndexPair) -> Opinion | None:
        """The lists as probabilities of the verdicts."""
        if not (self._votes[pair] and self._votes[pair[::-1]]):
            return None
        return listed_opinion(fmean(self._votes[pair]), fmean(self._votes[pair[::-1]]))

    def _doubt(self, pair: IndexPair, data: Opinion) -> float:
        """How much a follow-up is needed.

        It is 0 unless a list was unreadable, the lists disagree, both directions are claimed, or the data conflicts.
        """
        sides = self._votes[pair], self._votes[pair[::-1]]
        claimed = [max(votes, default=0) >= 0.5 for votes in sides]
        if (opinion := self._opinion(pair)) is None:
            return 1.0 if any(claimed) else 1.01 - data["none"]
        conflict = 1 - sum(probability * data[verdict] for verdict, probability in opinion.items())
        wavering = any(made and min(votes) < 0.5 for made, votes in zip(claimed, sides, strict=True))
        return conflict + 1 - max(opinion.values()) if wavering or all(claimed) or conflict >= _CONFLICT else 0.0


def choose_topics(wanted: Sequence[IndexPair], count: int, budget: int) -> list[Topic]:
    """One round's lists: the causes of every variable in these pairs, or the causes and effects of a few variables.

    The second covers a study's new column in fewer requests, and covers more pairs when the budget is too small for the
    first. Its variables are those with the most pairs left, the useful pairs counting for more.
    """
    weights: dict[int, dict[int, float]] = defaultdict(dict)
    for rank, (a, b) in enumerate(wanted):
        weights[a][b] = weights[b][a] = 1 + count / (2 + rank)
    everyone, few = list(weights), list[int]()
    totals = {at: sum(weights[at].values()) for at in everyone}
    while any(weights.values()) and 2 * len(few) + 2 <= min(budget, len(everyone)):
        few.append(best := max((at for at in weights if weights[at]), key=totals.__getitem__))
        for other in weights.pop(best):
            totals[other] -= weights[other].pop(best)
    if len(everyone) <= budget and (any(weights.values()) or len(everyone) == 2 * len(few)):
        return [(at, "causes") for at in everyone]
    roles: tuple[Role, ...] = ("causes", "effects")
    return [(at, role) for at in few for role in roles]
