"""What a run's requests took: calls, tokens and money. Replies from the cache take none."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0
    """Of the calls whose price is known."""
    unpriced: int = 0
    """The calls whose price is not."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + vars(other)[name] for name, value in vars(self).items()})

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value - vars(other)[name] for name, value in vars(self).items()})

    @property
    def cost(self) -> float | None:
        """In US dollars. An unknown price is not zero."""
        return None if self.unpriced else round(self.dollars, 8)
