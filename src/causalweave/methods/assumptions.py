"""The checks on a table and what came of them, as a result keeps them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Assumption:
    """One assumption of weave's score, checked on the table."""

    name: str
    """Such as "linear relations" or "independent rows"."""
    held: bool | None
    """None where the table could not be checked for it."""
    severity: float
    """How badly it failed, from 0 to 1."""
    finding: str
    """A sentence on what the check found."""
    action: str
    """A sentence on what was done about it."""
    columns: tuple[str, ...] = ()
    """Those on which it failed, worst first."""


@dataclass(frozen=True)
class Association:
    """Two variables that the data links and the expert says are not cause and effect. The graph has no edge there."""

    a: str
    b: str
    probability: float
    """That one directly causes the other all the same."""
