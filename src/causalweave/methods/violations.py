"""The implied independences that the rows deny, and what each suggests."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from causalweave.errors import listing
from causalweave.methods.implications import Sample, Statement
from causalweave.methods.result import Result

Kind: TypeAlias = Literal["edge", "forbidden", "collider", "non-collider", "echo", "association"]
_VANISHED = math.log(0.01)
"""A dependence is explained by a change to what is given that takes its log p-value above this."""
_SMALLEST_P = 1e-300


@dataclass(frozen=True, kw_only=True)
class Violation:
    """Two variables that the graph makes independent, given others, and the rows do not."""

    a: str
    b: str
    given: tuple[str, ...]
    strength: float
    """From 0 to 1, on the scale of a partial correlation."""
    p_value: float
    adjusted_p_value: float
    """Allowing for all of the check's tests."""
    rows: int
    kind: Kind = "edge"
    suggestion: str = ""

    def __str__(self) -> str:
        given = f", given {listing(self.given, most=6)}" if self.given else ""
        p = f"< {_SMALLEST_P}" if self.p_value < _SMALLEST_P else f"= {self.p_value:.2g}"
        return f"{self.a!r} and {self.b!r} are dependent{given}: strength {self.strength:.2f}, p {p}."


class _Lead(NamedTuple):
    """An explanation, which stands if the pair is independent given these instead."""

    given: frozenset[str]
    kind: Kind
    suggestion: str


_REPORTED = _Lead(
    frozenset(),
    "association",
    "The result already reports this association. The language model denies a direct link between them.",
)


def diagnosed(violations: Sequence[Violation], result: Result, sample: Sample) -> tuple[Violation, ...]:
    """Takes them strongest first. Further tests try each explanation other than a missing edge."""
    around = {node: frozenset(result.graph.neighbours(node)) for node in result.graph.nodes}
    stronger, leads = {node: set[str]() for node in around}, []
    for position, violation in enumerate(violations):
        a, b = violation.a, violation.b
        leads += [(position, lead) for lead in _turns(violation, sorted(around[a] & around[b]), result)]
        for end, other in ((a, b), (b, a)):
            leads += [(position, _echo(violation, end, x)) for x in sorted(stronger[end] & around[other])]
            stronger[end].add(other)
    log_p = sample.log_p([Statement(violations[at].a, violations[at].b, tuple(sorted(x.given))) for at, x in leads])
    borne_out = {at: lead for (at, lead), found in zip(leads[::-1], log_p[::-1], strict=True) if _VANISHED < found <= 0}
    reported = {frozenset((pair.a, pair.b)) for pair in result.associations}
    chosen = (
        _REPORTED if frozenset((x.a, x.b)) in reported else borne_out.get(position) or _missing(x, result)
        for position, x in enumerate(violations)
    )
    return tuple(replace(x, kind=y.kind, suggestion=y.suggestion) for x, y in zip(violations, chosen, strict=True))


def _turns(violation: Violation, between: Sequence[str], result: Result) -> Iterator[_Lead]:
    given = frozenset(violation.given)
    for middle in between:
        if middle in given:
            words = f"That goes when {middle!r} is not given, so both edges may point into {middle!r}."
            yield _Lead(given - {middle}, "collider", words)
        elif all(result.graph.endpoint(end, at=middle) == "arrow" for end in (violation.a, violation.b)):
            words = f"That goes when {middle!r} is given, so one of their arrows into {middle!r} may be reversed."
            yield _Lead(given | {middle}, "non-collider", words)


def _echo(violation: Violation, end: str, partner: str) -> _Lead:
    change = "not given" if partner in violation.given else "given"
    words = f"That goes when {partner!r} is {change}, so it may only echo the fault between {end!r} and {partner!r}."
    return _Lead(frozenset(violation.given) ^ {partner}, "echo", words)


def _missing(violation: Violation, result: Result) -> _Lead:
    if not result.knowledge.constraints([violation.a, violation.b]).allowed.any():
        words = "Your knowledge rules out an edge between them: it may be wrong, or they may share a hidden cause."
        return _Lead(frozenset(), "forbidden", words)
    return _Lead(frozenset(), "edge", "An edge between them may be missing, or they may share a hidden cause.")
