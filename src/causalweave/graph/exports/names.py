"""Names that a format cannot hold, and the note that says what became of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import count
from typing import NamedTuple


class Written(NamedTuple):
    text: str
    notes: tuple[str, ...] = ()
    """What the text does not say as the graph did."""


def unused(name: str, taken: Collection[str]) -> str:
    """The name, with a number after it if it is taken."""
    return name if name not in taken else next(x for number in count(2) if (x := f"{name}_{number}") not in taken)


def respell(names: Sequence[str], fit: Callable[[str], str]) -> dict[str, str]:
    """How each name is written. One that fits is never changed, and no two become the same."""
    spelt = {name: name for name in names if fit(name) == name}
    taken = set(spelt)
    for name in sorted(set(names) - taken):
        spelt[name] = unused(fit(name), taken)
        taken.add(spelt[name])
    return {name: spelt[name] for name in names}


def changes(spelt: Mapping[str, str], why: str) -> tuple[str, ...]:
    """A note that lists every changed name, if there is one."""
    changed = [f"{name!r} as {written!r}" for name, written in spelt.items() if name != written]
    return (f"{why}, so these are written differently: {', '.join(changed)}.",) if changed else ()
