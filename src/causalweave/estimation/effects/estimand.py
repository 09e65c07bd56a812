"""What is compared with what, and an estimate of the difference."""

import re
from dataclasses import dataclass

from causalweave.arrays import Floats
from causalweave.table.conform import as_numbers
from causalweave.table.table import Column, Variable

_RANKS = {
    **dict.fromkeys(("no", "n", "false", "absent", "none", "never", "off", "negative", "control", "placebo"), -3),
    **dict.fromkeys(("zero", "very low", "very poor", "strongly disagree"), -3),
    **dict.fromkeys(("low", "mild", "poor", "small", "rarely", "disagree"), -2),
    **dict.fromkeys(("normal", "medium", "moderate", "fair", "sometimes", "neutral"), -1),
    **dict.fromkeys(("high", "severe", "good", "large", "often", "agree"), 1),
    **dict.fromkeys(("very high", "very good", "always", "strongly agree"), 2),
    "excellent": 3,
    **dict.fromkeys(("yes", "y", "true", "present", "on", "positive", "treated"), 2),
}


@dataclass(frozen=True)
class CausalContrast:
    levels: tuple[float, float] | None
    """The cause's values before and after, as numbers or category codes. None for the slope per unit."""
    event: int | None
    """The category of a categorical outcome whose probability is meant."""

    def response(self, outcome: Column) -> Floats:
        return (outcome.values == self.event if outcome.categorical else outcome.values).astype(float)


@dataclass(frozen=True)
class EffectEstimate:
    value: float
    error: float
    """The standard error."""
    freedom: float
    means: tuple[float, float] | None
    """The outcome's mean at each of the two levels."""
    model: str
    thin: float = 0.0
    """The share of rows whose like were hardly or never seen at one of the levels."""


class InestimableError(Exception):
    """These rows say nothing of the contrast. The message says why."""


def natural_order(variable: Variable) -> list[int]:
    """Category codes by number, by the sense of words such as no and yes or low and high, then by alphabet.

    How common a category is has no bearing, so two samples get the same contrast.
    """
    numbers = as_numbers(variable.categories).tolist()

    def key(code: int) -> tuple[float, float, str]:
        text = variable.categories[code].casefold()
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), text)
        bound = {"<": -1, "≤": -1, ">": 1, "≥": 1}.get(text[:1], 0)
        return _RANKS.get(text, bound), numbers[code] if numbers[code] == numbers[code] else float("inf"), padded

    return sorted(range(len(numbers)), key=key)
