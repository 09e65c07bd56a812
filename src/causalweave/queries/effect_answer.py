"""The answer that `effect` gives."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, TypeAlias

from causalweave.estimation.effects.defence import Balance, Overlap, Placebo, Sensitivity
from causalweave.estimation.effects.estimand import Population
from causalweave.estimation.effects.estimate import InstrumentStrength
from causalweave.queries import effect_checks
from causalweave.queries.formatting import level, number, percent, quantity, span

Status: TypeAlias = Literal["identified", "no path", "averaged", "bounded", "not identified"]
Interval: TypeAlias = tuple[float, float]
_GRAPHS_SHOWN = 5
_NOTABLE = 0.05
"""From this probability up, the answer says that the outcome may come first, or that there may be no path."""
MOSTLY_EXTRAPOLATED = 0.5


@dataclass(frozen=True)
class Case:
    """The effect in those of the possible graphs that share one estimand."""

    adjusted_for: tuple[str, ...] | None
    """None for the graphs whose order or knowledge rules a causal path out."""
    probability: float | None
    estimate: float
    interval: Interval


@dataclass(frozen=True)
class Comparison:
    """The effect for another level of the cause, or another category of the outcome."""

    treatment: str | float | None
    category: str | None
    estimate: float | None
    interval: Interval | None


@dataclass(frozen=True)
class Part:
    """The direct or the indirect part of the effect."""

    estimate: float
    interval: Interval


@dataclass(frozen=True, kw_only=True)
class EffectAnswer:
    """The total effect of one variable on another."""

    cause: str
    outcome: str
    baseline: str | float | None
    treatment: str | float | None
    """The cause goes from `baseline` to this. Both are None for an effect per unit."""
    category: str | None
    """For a categorical outcome, the category whose probability the effect is on."""
    over: Population = "all"
    status: Status
    estimate: float | None = None
    """None unless one number is identified, or there is a posterior to average over. It allows the link to exist."""
    interval: Interval | None = None
    """The 95% interval. It includes the uncertainty about the graph, as far as the result records that."""
    link_probability: float | None = None
    """The posterior probability that a causal path leads from the cause to the outcome."""
    weighted_mean: float | None = None
    """The mean over the posterior's graphs, counting those in which the search found no causal path as 0."""
    identified_by: Literal["adjustment", "instrument", "front door"] | None = None
    instruments: tuple[str, ...] = ()
    mediators: tuple[str, ...] = ()
    """Those of the front door, or those that `indirect` passes through."""
    adjusted_for: tuple[str, ...] = ()
    """The adjustment set. If the graphs differ, that of the likeliest or first one with a causal path."""
    range: Interval | None = None
    """The lowest and highest estimates among the possible graphs."""
    means: Interval | None = None
    """The outcome's mean or probability were every row set to `baseline`, and to `treatment`."""
    reason: str | None = None
    """Why there is no estimate, or why it is exactly 0."""
    model: str | None = None
    rows: int | None = None
    cases: tuple[Case, ...] = ()
    others: tuple[Comparison, ...] = ()
    direct: Part | None = None
    indirect: Part | None = None
    overlap: Overlap | None = None
    balance: tuple[Balance, ...] = ()
    instrument_strength: InstrumentStrength | None = None
    sensitivity: Sensitivity | None = None
    placebo: Placebo | None = None
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what `--json` prints."""
        own = EffectAnswer(**{x.name: getattr(self, x.name) for x in fields(EffectAnswer)})
        return json.loads(json.dumps({"contrast": self._contrast(), **asdict(own)}))

    def __repr__(self) -> str:
        return f"<{self._title()}>"

    def __str__(self) -> str:
        labelled = [
            *self._checks(),
            *(("Assumed", x) for x in self.assumptions),
            *(("Warning", x) for x in self.warnings),
        ]
        lines = [self._title(), *self._account()]
        return "\n".join([*lines, *(f"{label}: {text}" for label, text in labelled)])

    def _title(self) -> str:
        return f"Effect of {self.cause} on {self.outcome}: {self._headline()}"

    def _headline(self) -> str:
        if self.status == "no path":
            return "0, since the graph rules an effect out"
        if self.interval is None or self.range is None:
            return "not identified"
        size = f"from {span(self.range)}" if self.estimate is None else number(self.estimate, signed=True)
        words = f"{size} (95% interval {span(self.interval)})"
        if self.estimate is not None and self._backwards >= _NOTABLE:
            words += f", if {self.cause} comes before {self.outcome}"
        poor = self.identified_by == "adjustment" and self.overlap and self.overlap.poor
        return f"{words}, mostly by extrapolation" if poor and poor >= MOSTLY_EXTRAPOLATED else words

    def _account(self) -> list[str]:
        """The lines between the headline and the checks."""
        return [self._contrast(), *self._basis(), *self._link(), *self._graphs(), *self._parts(), *self._others()]

    def _checks(self) -> list[tuple[str, str]]:
        """A label and a finding for each check."""
        checks = self.overlap, self.balance, self.instrument_strength, self.sensitivity, self.placebo
        return list(effect_checks.described(self.outcome, *checks))

    @property
    def _backwards(self) -> float:
        return sum(case.probability or 0 for case in self.cases if case.adjusted_for is None)

    def _contrast(self) -> str:
        change = f"for each unit more of {self.cause}"
        if self.baseline is not None and self.treatment is not None:
            change = f"when {self.cause} is set to {level(self.treatment)} instead of {level(self.baseline)}"
        if self.instruments:
            change += f", in the rows whose {self.cause} responds to {' or '.join(self.instruments)}"
        elif self.over == "treated":
            change += f", in the rows that have {self.cause} at {self.treatment}"
        elif self.over == "overlap":
            change += ", in the rows that could have had either"
        return f"The change in {quantity(self.outcome, self.category)} {change}."

    def _basis(self) -> Iterator[str]:
        if self.reason:
            yield self.reason
        if self.means and self.status != "no path":
            yield f"It would go from {span(self.means)}."
        if self.model and self.status != "no path":
            names = ", ".join(self.adjusted_for)
            adjusted = f"Adjusted for {names}" if names else "Nothing is adjusted for"
            through = f" through {', '.join(self.mediators)}" * (self.identified_by == "front door")
            allowing = " that allows an effect" * (self._backwards > 0)
            several = f" in the likeliest graph{allowing}" * (
                sum(case.adjusted_for is not None for case in self.cases) > 1
            )
            several = several if self.estimate is not None else several.replace("likeliest", "first")
            yield f"{adjusted}{several}; estimated{through} by {self.model} on {self.rows:,} rows."

    def _link(self) -> Iterator[str]:
        if self.link_probability is None or self.status == "no path":
            return
        found = f"The search gives a causal path a probability of {percent(self.link_probability)}."
        if self.link_probability > 1 - _NOTABLE:
            yield found
        else:
            yield f"{found} The estimate allows for one, since a search can miss a weak link or reverse it."

    def _parts(self) -> Iterator[str]:
        if self.direct and self.indirect:
            direct, indirect = (
                f"{number(x.estimate, signed=True)} ({span(x.interval)})" for x in (self.direct, self.indirect)
            )
            yield f"Of this, {indirect} passes through {', '.join(self.mediators)}, and {direct} is direct."

    def _graphs(self) -> Iterator[str]:
        if len(self.cases) < 2 or self.range is None:
            return
        averaged = "The estimate averages those graphs that allow an effect, by their probability:"
        yield averaged if self.status == "averaged" else "The possible graphs give:"
        for case in self.cases[:_GRAPHS_SHOWN]:
            weight, text = (
                "" if case.probability is None else f"{percent(case.probability):>4}  ",
                f"no effect: {self.cause} cannot affect {self.outcome} in these",
            )
            if case.adjusted_for is not None:
                given = ", ".join(case.adjusted_for) or "nothing"
                text = f"{number(case.estimate, signed=True)} ({span(case.interval)}), adjusted for {given}"
            yield f"  {weight}{text}"
        if rest := self.cases[_GRAPHS_SHOWN:]:
            share = sum(case.probability or 0 for case in rest)
            yield f"  {f'{percent(share):>4}  ' if share else ''}{len(rest)} more"
        low, high = self.cases[0].interval
        if self.status == "averaged" and sum(x.probability or 0 for x in self.cases if low <= x.estimate <= high) < 0.9:
            yield "To narrow this, find the graph again with what you know of the directions (--knowledge)."

    def _others(self) -> Iterator[str]:
        if self.others:
            yield "Other comparisons:"
        for other in self.others:
            same = other.treatment == self.treatment or other.treatment is None
            what = quantity(self.outcome, other.category) if same else f"{self.cause} = {other.treatment}"
            size = "" if other.estimate is None else f"{number(other.estimate, signed=True)} "
            yield f"  {what}: {f'{size}({span(other.interval)})' if other.interval else 'not identified'}"
