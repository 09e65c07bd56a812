"""What an LLM-CD run did, as a result keeps it."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Decision:
    """One question to the model, and what came of it."""

    round: int
    step: str
    about: tuple[str, ...]
    """The pair, or the members of the cycle."""
    question: str
    answer: str | None
    """None where the model abstained."""
    confidence: float | None
    uncertainty: float | None
    stability: float | None
    """The û of Eq. 13. None for a local model."""
    accepted: bool
    reason: str | None
    """Why it was not accepted: "abstained", "uncertain" or "knowledge"."""
    change: str | None
    """What became different from the data's own verdict."""

    def __str__(self) -> str:
        said = "No answer" if self.answer is None else f"{self.answer} (uncertainty {self.uncertainty:.2f})"
        outcome = {"uncertain": ", rejected by the gate", "knowledge": ", overruled by the knowledge"}
        return (
            f"Round {self.round}: {self.question} {said}{outcome.get(self.reason or '', '')}"
            f"{f': {self.change}' if self.change else ''}."
        )


@dataclass(frozen=True)
class StepUsage:
    """Over all rounds. Replies from the cache take no calls, tokens or money."""

    step: str
    questions: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In US dollars. None where the price is not known."""


@dataclass(frozen=True)
class Round:
    number: int
    rows: int
    edges: int
    """That PC found in its rows."""
    added: int
    """Those of them that the union gained."""
    weakest: tuple[str, ...]
    """The arrows that cycles lost for want of a usable answer."""
    refused: tuple[str, ...]
    """The arrows that would have closed a cycle with earlier rounds'."""
    parents: tuple[str, ...]
    """Of the target, in the union so far, with its neighbours whose direction is open."""


@dataclass(frozen=True, kw_only=True)
class Record:
    dropped: tuple[str, ...]
    """The variables that screening left out."""
    rounds: tuple[Round, ...]
    stopped: str | None
    """Why there were fewer rounds than were asked for."""
    decisions: tuple[Decision, ...]
    usage: tuple[StepUsage, ...]
