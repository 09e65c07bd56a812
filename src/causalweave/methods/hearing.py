"""What came of asking the expert, as a result keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from causalweave.expert.questions import Verdict
from causalweave.expert.usage import Usage
from causalweave.graph.graph import Graph
from causalweave.methods.overview import describe_expert

Kind: TypeAlias = Literal["direction", "denied", "unsupported"]
_BELIEF = (3, 1)
"""A weak starting belief that three directions in four are right, as a beta distribution."""


@dataclass(frozen=True)
class PairAnswer:
    """What the expert said of one pair; `answer` is None where it abstained."""

    a: str
    b: str
    answer: Verdict | None = None
    probability: float | None = None
    counted: bool | None = None
    """Whether the method gave the answer any weight. None in a result stored without it."""

    @property
    def arrow(self) -> tuple[str, str] | None:
        """The cause and the effect, where the answer is an arrow."""
        return (self.a, self.b) if self.answer == "a->b" else (self.b, self.a) if self.answer == "b->a" else None


@dataclass(frozen=True)
class ExpertReport:
    """What the expert was asked, and how far it could be trusted."""

    model: str
    pairs_asked: int
    calls: int
    """Requests that the cache did not serve."""
    reliability: float
    """The estimated chance that it gives a real edge's direction rightly."""
    interval: tuple[float, float]
    """Holds the reliability with probability 0.9."""
    tested: int
    """Its arrows on pairs that the data or the user's knowledge orients."""
    agreed: int
    """Those of them that point the same way."""
    set_aside: bool
    """Whether its answers were left out of the graph, for being no better than chance."""
    way: str
    """How its probabilities were obtained."""
    answers: tuple[PairAnswer, ...]
    input_tokens: int | None = None
    """Of the calls, as far as the expert counts them. This and the next are None in a result stored without them."""
    output_tokens: int | None = None
    cost: float | None = None
    """Of the calls, in US dollars. None where it is not known."""
    weighed: bool = True
    """Whether the method trusts it only as far as its reliability. Only weave does."""
    tested_by_knowledge: int | None = None
    """The part of `tested` that the knowledge orients. This and the rest are None in a result stored without them."""
    agreed_with_knowledge: int | None = None
    """The part of `agreed` that the knowledge orients."""
    beats_chance: float | None = None
    """The probability, on all the evidence, that its answers are better than a coin's. Only from weave."""
    arrows_linked: tuple[int, int] | None = None
    """How many of its arrows fall on pairs that the data links, and how many arrows it gave. Only from weave."""
    denials_linked: tuple[int, int] | None = None
    """The same for the pairs on which it denied an edge."""

    def __str__(self) -> str:
        return describe_expert(self)


def agreement_report(
    model: str, used: Usage, way: str, answers: Sequence[PairAnswer], data_only: Graph
) -> ExpertReport:
    """For the methods that do not weigh the expert: its agreement with the data's arrows stands as its reliability."""
    from scipy.special import betaincinv

    arrows = {(edge.a, edge.b) for edge in data_only.edges if edge.mark == "-->"}
    claimed = [said.arrow for said in answers if said.arrow]
    agreed, opposed = sum(arrow in arrows for arrow in claimed), sum(arrow[::-1] in arrows for arrow in claimed)
    known = {(edge.a, edge.b) for edge in data_only.edges if edge.mark == "-->" and edge.source == "knowledge"}
    right, wrong = agreed + _BELIEF[0], opposed + _BELIEF[1]
    low, high = betaincinv(right, wrong, [0.05, 0.95]).round(3).tolist()
    return ExpertReport(
        model=model,
        pairs_asked=len(answers),
        calls=used.calls,
        reliability=round(right / (right + wrong), 3),
        interval=(low, high),
        tested=agreed + opposed,
        agreed=agreed,
        set_aside=False,
        way=way,
        answers=tuple(answers),
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        cost=used.cost,
        weighed=False,
        tested_by_knowledge=sum(arrow in known or arrow[::-1] in known for arrow in claimed),
        agreed_with_knowledge=sum(arrow in known for arrow in claimed),
    )


@dataclass(frozen=True)
class Disagreement:
    """A pair on which the expert's answer differs from the data-only graph or from the final one."""

    a: str
    b: str
    kind: Kind
    """The expert gave the other direction, denied an edge, or gave an arrow that no directed path bears out."""
    expert: str
    """This and the next two hold "a->b", "b->a", "none", "hidden" or, for no direction, "open".

    A PAG's `a o-> b` is "not b->a", and its reverse "not a->b".
    """
    data: str
    final: str
    overruled: bool
    """Whether the final graph goes against the expert."""
