"""The answer that `effect` gives."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from causalweave.queries.formatting import level, number, percent, quantity, span

Status: TypeAlias = Literal["identified", "no path", "averaged", "bounded", "not identified"]
Interval: TypeAlias = tuple[float, float]
_GRAPHS_SHOWN = 5


@dataclass(frozen=True)
class Case:
    """The effect in those of the possible graphs that share one estimand."""

    adjusted_for: tuple[str, ...] | None
    """None for the graphs with no causal path."""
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


@dataclass(frozen=True, kw_only=True)
class Effect:
    """The total effect of one variable on another."""

    cause: str
    outcome: str
    baseline: str | float | None
    treatment: str | float | None
    """The cause goes from `baseline` to this. Both are None for an effect per unit."""
    category: str | None
    """For a categorical outcome, the category whose probability the effect is on."""
    status: Status
    estimate: float | None = None
    """None unless one number is identified, or there is a posterior to average over."""
    interval: Interval | None = None
    """The 95% interval. It includes the uncertainty about the graph, as far as the result records that."""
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
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what `--json` prints."""
        return json.loads(json.dumps({"contrast": self._contrast(), **asdict(self)}))

    def __repr__(self) -> str:
        return f"<Effect of {self.cause} on {self.outcome}: {self._headline()}>"

    def __str__(self) -> str:
        lines = [f"Effect of {self.cause} on {self.outcome}: {self._headline()}", self._contrast(), *self._basis()]
        return "\n".join([*lines, *self._graphs(), *self._others(), *(f"Warning: {x}" for x in self.warnings)])

    def _headline(self) -> str:
        if self.status == "no path":
            return "0"
        if self.interval is None or self.range is None:
            return "not identified"
        size = f"from {span(self.range)}" if self.estimate is None else number(self.estimate, signed=True)
        return f"{size} (95% interval {span(self.interval)})"

    def _contrast(self) -> str:
        change = f"for each unit more of {self.cause}"
        if self.baseline is not None and self.treatment is not None:
            change = f"when {self.cause} is set to {level(self.treatment)} instead of {level(self.baseline)}"
        return f"The change in {quantity(self.outcome, self.category)} {change}."

    def _basis(self) -> Iterator[str]:
        if self.reason:
            yield self.reason
        if self.means and self.status != "no path":
            yield f"It would go from {span(self.means)}."
        if self.model and len(self.cases) == 1:
            names = ", ".join(self.adjusted_for)
            adjusted = f"Adjusted for {names}" if names else "No adjustment is needed"
            yield f"{adjusted}; estimated by {self.model} on {self.rows:,} rows."

    def _graphs(self) -> Iterator[str]:
        if len(self.cases) < 2 or self.range is None:
            return
        averaged = f"Averaged over the graphs by their probability. They give {span(self.range)}:"
        yield averaged if self.status == "averaged" else "The possible graphs give:"
        for case in self.cases[:_GRAPHS_SHOWN]:
            weight, text = "" if case.probability is None else f"{percent(case.probability):>4}  ", "0: no causal path"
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
