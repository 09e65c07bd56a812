"""The checks on an effect, in words."""

from collections.abc import Iterator, Sequence

from causalweave.estimation.effects.defence import Balance, Overlap, Placebo, Sensitivity
from causalweave.estimation.effects.estimate import InstrumentStrength
from causalweave.estimation.effects.overlap import POOR_OVERLAP
from causalweave.estimation.effects.two_stage import WEAK
from causalweave.queries.formatting import number, share, span

OVERLAP, BALANCE = "Overlap", "Balance"
BALANCED = 0.1
"""A difference of fewer standard deviations than this is usually called balanced."""


def described(
    outcome: str,
    overlap: Overlap | None,
    balance: Sequence[Balance],
    strength: InstrumentStrength | None,
    sensitivity: Sensitivity | None,
    placebo: Placebo | None,
) -> Iterator[tuple[str, str]]:
    """A label and a finding for each check that was made."""
    if strength:
        yield "Instrument", _strength(strength)
    if overlap:
        yield OVERLAP, _overlap(overlap)
    if overlap and overlap.levels:
        yield BALANCE, _balance(balance)
    if sensitivity:
        yield "Hidden cause", _sensitivity(sensitivity, outcome)
    if placebo:
        yield "Placebo", _placebo(placebo)


def covariate(balance: Balance) -> str:
    return balance.column if balance.category is None else f"{balance.column} = {balance.category}"


def _strength(strength: InstrumentStrength) -> str:
    verdict = "Weak" if strength.first_stage_f < WEAK else "Strong enough"
    words = (
        f"{verdict}: the first-stage F is {number(strength.first_stage_f)}, where {WEAK:.0f} is the usual least. "
        f"It explains {share(strength.partial_r2)} of the cause's remaining variance."
    )
    if strength.anderson_rubin:
        words += f" An interval that holds however weak it is runs from {span(strength.anderson_rubin)}."
    return words


def _overlap(overlap: Overlap) -> str:
    if overlap.poor is None:
        return f"{share(overlap.unexplained)} of the variance of {overlap.column} is left to compare after adjustment."
    verdict = "Good." if overlap.poor < POOR_OVERLAP else f"Poor for {share(overlap.poor)} of the rows."
    rows = zip(overlap.levels, overlap.rows, overlap.effective_rows, strict=True)
    worth = ", and ".join(f"the {count:,} at {level} count as {effective:,}" for level, count, effective in rows)
    return f"{verdict} Once the rows are weighted to be alike at both levels of {overlap.column}, {worth}."


def _balance(balance: Sequence[Balance]) -> str:
    before, after = max(balance, key=lambda x: abs(x.before)), max(balance, key=lambda x: abs(x.after or 0))
    left = abs(after.after or 0)
    return (
        f"The two groups differ most in {covariate(before)}, by {abs(before.before):.2f} standard deviations. "
        f"After weighting the largest difference is {left:.2f}"
        + ("." if left < BALANCED else f", in {covariate(after)}, which is left to the regression.")
    )


def _sensitivity(found: Sensitivity, outcome: str) -> str:
    words = (
        f"To bring the estimate to 0, one would have to explain {share(found.robustness)} of the remaining variance of "
        f"both {found.column} and {outcome}"
    )
    words += (
        f"; to bring 0 into the interval, {share(found.interval_robustness)}." if found.interval_robustness else "."
    )
    if found.strongest_as_robustness is not None:
        words += f" The strongest measured one, {found.strongest}, comes to {share(found.strongest_as_robustness)}."
    if found.e_value is not None:
        words += f" As a risk ratio with both, it would need {number(found.e_value)} (the E-value)."
    return words


def _placebo(placebo: Placebo) -> str:
    what = (
        f"The effect on {placebo.outcome}" if placebo.outcome else "The effect of a sham cause, taken from like rows,"
    )
    size = f"{number(placebo.estimate, signed=True)} ({span(placebo.interval)})"
    return f"{'Passed' if placebo.passed else 'Failed'}. {what} ought to be 0, and is {size}."
