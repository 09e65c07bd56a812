"""Numbers as the terminal, the report and `print` all write them."""


def counted(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{plural * (number != 1)}"


def figure(value: float | None) -> str:
    """Rounded down, so that 0.797 does not pass for the 0.8 that makes an arrow."""
    return "" if value is None else f"{_hundredths(value) / 100:.2f}"


def percent(probability: float | None) -> str:
    """Rounded down, as `figure` is."""
    return "" if probability is None else f"{_hundredths(probability)}%"


def _hundredths(value: float) -> int:
    return int(value * 100 + 1e-9)
