"""The paper's equations on histograms of answers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from causalweave.expert.questions.edge_type import EdgeType
from causalweave.options import StudyOptions
from causalweave.result.records import Histogram

_NEAREST = 1e-9


def counted(histogram: Histogram, answer: EdgeType | None) -> Histogram:
    """Eq. 4. An abstention goes in no bin."""
    if answer is None:
        return replace(histogram, abstained=histogram.abstained + 1)
    return replace(histogram, counts={**histogram.counts, answer: histogram.counts.get(answer, 0) + 1})


def entropy(counts: Iterable[int]) -> float:
    """E of Eq. 5, in nats."""
    filled = [count for count in counts if count]
    return sum(count / sum(filled) * math.log(sum(filled) / count) for count in filled)


def dynamic_threshold(counts: Sequence[int], total: int, balance: float) -> float:
    """τ of Eq. 5. `total` is T, the answers on all pairs, and `balance` is α."""
    own = sum(counts)
    return balance * entropy(counts) * own + (1 - balance) * math.sqrt(own * (1 - own / total))


def threshold(counts: Sequence[int], total: int, options: StudyOptions) -> float:
    """What the top count must exceed. As printed, τ lets a single answer pass, so it has a floor."""
    tau = dynamic_threshold(counts, total, options.balance) if options.threshold is None else options.threshold + 0.5
    return max(tau, options.min_count - 0.5)


def passes(counts: Sequence[int], total: int, options: StudyOptions) -> bool:
    """A tie for the top bin decides nothing."""
    return bool(counts) and counts.count(max(counts)) == 1 and max(counts) > threshold(counts, total, options)


def selection_score(counts: Sequence[int], total: int, tau: float, weights: Sequence[float]) -> float:
    """S of Eq. 9, for a pair that has been answered on and has not passed."""
    distance = max(tau - max(counts), _NEAREST)
    terms = entropy(counts), 1 / distance, math.sqrt(math.log(total) / sum(counts))
    return sum(weight * term for weight, term in zip(weights, terms, strict=True))
