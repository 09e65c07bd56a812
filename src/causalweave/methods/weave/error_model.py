"""Step 3: a model of the expert's errors, whose rates are learned together with the graph.

One pair is one observation. Its outcome (an arrow, a denial, or doubt) has one distribution where the pair is
adjacent and another where it is not. An arrow on an edge is right with a probability of its own; an arrow on a
non-edge points either way. Strong and weak answers have separate rates.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.expert.questions import Answer

STRONG = 0.8
"""An answer given at least this probability is strong."""
STRONG_ARROW, WEAK_ARROW, STRONG_DENIAL, WEAK_DENIAL, DOUBT = range(5)
OUTCOME_PRIOR = np.array([[0.7, 0.7, 1.0, 0.6, 1.0], [1.6, 1.2, 0.25, 0.35, 0.6]])
"""Dirichlet counts of the five outcomes for a pair that is [not adjacent, adjacent]."""
DIRECTION_PRIOR = np.array([0.6, 1.8])
"""Beta counts of [wrong, right] directions: a weak belief in 0.75."""
_INFORMATIVE_OUTCOMES = np.array([[30.0], [15.0]]) * np.array(
    [[0.06, 0.1, 0.94, 0.9, 1.0], [0.9, 0.75, 0.1, 0.25, 1.0]]
)
"""A number of pseudo-answers, times each outcome's probability among answers of its strength."""
_INFORMATIVE_DIRECTIONS = np.array([[1.0, 9.0], [1.5, 6.0]])
_STRENGTHS = np.array([0, 1, 0, 1, 2])
"""For each outcome, whether it is strong (0), weak (1) or neither (2)."""
_TINY = 1e-6


@dataclass(frozen=True)
class Reliability:
    """The posterior of the expert's accuracy on directions."""

    reliability: float
    interval: tuple[float, float]
    beats_chance: float
    """The probability that the accuracy is above a half."""
    by_strength: Floats
    """The accuracy of [strong, weak] arrows."""


@dataclass(frozen=True)
class ErrorModel:
    """The expert's answers, one for each pair, with priors on its error rates.

    An arrow runs from `tails` to `heads`. For other outcomes the order of the two means nothing.
    """

    tails: Ints
    heads: Ints
    outcomes: Ints
    probabilities: Floats
    """The probability that the expert gave each answer."""
    on_directions: Bools
    """Whether the directions of [strong, weak] arrows count."""
    denies: bool = True
    """False for an expert that only compares the two directions, and so can neither deny a link nor assert one."""
    on_links: Bools = field(default_factory=lambda: np.ones(5, np.bool_))
    """Whether each outcome counts for or against a link."""
    repeats: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The places of the answers that repeat another at a further lag. They weigh on edges, but teach no rates."""
    outcome_prior: Floats = field(default_factory=lambda: OUTCOME_PRIOR)
    direction_prior: Floats = field(default_factory=lambda: DIRECTION_PRIOR)

    @classmethod
    def of(
        cls,
        pairs: Sequence[tuple[int, int]],
        answers: Sequence[Answer | None],
        denies: bool = True,
        repeats: Collection[tuple[int, int]] = (),
    ) -> "ErrorModel":
        observed = [
            (*(pair[::-1] if answer.verdict == "b->a" else pair), _outcome(answer))
            for pair, answer in zip(pairs, answers, strict=True)
            if answer is not None
        ]
        tails, heads, outcomes = np.array(observed, np.int64).reshape(-1, 3).T
        probabilities = np.array([answer.probability for answer in answers if answer is not None])
        again = np.flatnonzero([pair in repeats for pair, x in zip(pairs, answers, strict=True) if x is not None])
        return cls(tails, heads, outcomes, probabilities, np.ones(2, np.bool_), denies, repeats=again)

    @property
    def is_arrow(self) -> Bools:
        return self.outcomes <= WEAK_ARROW

    @property
    def is_denial(self) -> Bools:
        return ~self.is_arrow & (self.outcomes != DOUBT)

    @property
    def is_first(self) -> Bools:
        return ~np.isin(np.arange(len(self.outcomes)), self.repeats)

    @property
    def direction_counts(self) -> Bools:
        return np.append(self.on_directions, np.zeros(3, np.bool_))[self.outcomes]

    @property
    def counts(self) -> Bools:
        """Whether each answer has any weight, on its link or its direction."""
        return self.direction_counts | (self.on_links[self.outcomes] & self.denies)

    def marked(self, chosen: Bools, count: int) -> Bools:
        """The chosen answers as a matrix over `count` variables, each at [tail, head]."""
        marked = np.zeros((count, count), np.bool_)
        marked[self.tails[chosen], self.heads[chosen]] = True
        return marked

    def with_informative_prior(self, count: int) -> "ErrorModel":
        """The same answers with stronger priors, for a table of `count` variables that says little about the rates.

        An answer of doubt then counts for nothing. An expert that lists only arrows shows how selective it is by the
        pairs that it leaves out, so those are added as doubt.
        """
        used = np.bincount(_STRENGTHS[self.outcomes], minlength=3) + 1
        answered = self.marked(np.ones(len(self.outcomes), np.bool_), count)
        tails, heads = np.nonzero(np.triu(~(answered | answered.T), 1) & self.denies & ~self.is_denial.any())
        return replace(
            self,
            tails=np.append(self.tails, tails),
            heads=np.append(self.heads, heads),
            outcomes=np.append(self.outcomes, np.full(len(tails), DOUBT)),
            probabilities=np.append(self.probabilities, np.zeros(len(tails))),
            on_links=(np.arange(5) != DOUBT) & self.denies,
            outcome_prior=_INFORMATIVE_OUTCOMES * (used / used.sum())[_STRENGTHS],
            direction_prior=_INFORMATIVE_DIRECTIONS,
        )

    def draw_log_weights(self, arrows: Bools, rng: np.random.Generator) -> Floats:
        """The Gibbs step: draw the rates given a graph, and turn them into edge log-weights."""
        outcomes, directions = self._counts(arrows)
        return self.log_weights(rng.gamma(outcomes), rng.gamma(directions), len(arrows))

    def mean_log_weights(self, arrow: Floats) -> Floats:
        """The EM step: the same at the rates expected under these edge probabilities."""
        return self.log_weights(*self._counts(arrow), len(arrow))

    def reliability(self, graphs: Iterable[Bools], rng: np.random.Generator, credit: float = 1.0) -> Reliability:
        """The expert's accuracy, averaged over graphs from the joint posterior and over the two strengths by their use.

        With `credit` below 1, the expert is a coin with the remaining probability.
        """
        counts = np.array([self._counts(arrows)[1] for arrows in graphs])
        use = (counts - self.direction_prior).sum(axis=(0, 2))
        share = use / use.sum() if use.sum() > _TINY else np.array([1.0, 0.0])
        draws = rng.beta(counts[..., 1], counts[..., 0], (20, *counts.shape[:2])) @ share
        means = (counts[..., 1] / counts.sum(axis=2)).mean(axis=0)
        draws.ravel()[round(credit * draws.size) :] = 0.5
        means = credit * means + (1 - credit) / 2
        low, high = np.quantile(draws, [0.05, 0.95])
        return Reliability(float(means @ share), (float(low), float(high)), float((draws > 0.5).mean()), means)

    def _counts(self, arrow: Floats | Bools) -> tuple[Floats, Floats]:
        """The priors' counts plus the answers': [adjacent, outcome] and [strength, right]."""
        along, against = 1.0 * arrow[self.tails, self.heads], 1.0 * arrow[self.heads, self.tails]
        first = self.is_first if len(self.repeats) else True
        apart, right, wrong = (np.bincount(self.outcomes, x * first, 5) for x in (1 - along - against, along, against))
        outcomes, directions = np.array([apart, right + wrong]), np.array([wrong, right]).T[:2]
        return self.outcome_prior + outcomes, self.direction_prior + directions

    def log_weights(self, outcomes: Floats, directions: Floats, count: int) -> Floats:
        """log P(answer | that edge) - log P(answer | no edge), from rates that need not be normalised."""
        rates, accuracy = (np.log(x / x.sum(axis=1, keepdims=True) + _TINY) for x in (outcomes, directions))
        pointing = np.zeros((5, 2))
        pointing[:2] = (accuracy - np.log(0.5)) * self.on_directions[:, None]
        against, along = (((rates[1] - rates[0]) * self.on_links)[:, None] + pointing)[self.outcomes].T
        log_weights = np.zeros((count, count))
        log_weights[self.tails, self.heads], log_weights[self.heads, self.tails] = along, against
        return log_weights


def _outcome(answer: Answer) -> int:
    strong = answer.probability >= STRONG
    if answer.verdict in ("a->b", "b->a"):
        return STRONG_ARROW if strong else WEAK_ARROW
    if answer.verdict in ("none", "hidden"):
        return STRONG_DENIAL if strong else WEAK_DENIAL
    return DOUBT
