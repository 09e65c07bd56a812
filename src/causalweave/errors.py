"""The errors that a user can act on, and the phrases that their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class CausalweaveError(Exception):
    """A failure whose message names the cause and the remedy."""


class OutOfMemoryError(CausalweaveError, MemoryError):
    """The machine refused the memory that a run needs."""

    def __str__(self) -> str:
        return (
            "This run needs more memory than the machine will give. Memory grows fastest with the number of columns, "
            "so give the ones that you do not need the type ignore in the variables file. Or use --effort low with "
            "weave, or fewer rows."
        )


class InputError(CausalweaveError, ValueError):
    """A file, a column or an option cannot be used as given."""


class ExpertError(CausalweaveError):
    """The language model could not be loaded or reached. Replies received so far are in the cache."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to a mistaken one, or listing some."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(by_folded.values())}."


def listing(names: Iterable[str], most: int = 12) -> str:
    """Quoted names for a message, cut short when there are many."""
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")
