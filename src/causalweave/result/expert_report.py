"""The language model's part in a result: its answers, its reliability and its disagreements with the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from causalweave.expert.backend import Usage
from causalweave.expert.questions import Verdict
from causalweave.formatting import counted, model_name
from causalweave.graph.graph import Graph

Kind: TypeAlias = Literal["direction", "denied", "unsupported"]
_BELIEF = (3, 1)
"""A weak starting belief that three directions in four are right, as a beta distribution."""
_FEW_DIRECTIONS = 20
_NOTABLE_GAP = 0.1
"""A reliability that is this far from the plain rate of agreement is shown with the reason."""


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
    """The estimated probability that it gives the right direction for a real edge."""
    interval: tuple[float, float]
    """The 90% credible interval of the reliability."""
    tested: int
    """The number of its arrows on pairs that the data or the user's knowledge orients."""
    agreed: int
    """How many of the `tested` arrows point the same way as the data's or the user's."""
    set_aside: bool
    """Whether its answers were left out of the graph, for being no better than chance."""
    way: str
    """How its probabilities were obtained."""
    answers: tuple[PairAnswer, ...]
    input_tokens: int | None = None
    """Summed over the calls, where the provider counts them. Both counts are None in a result stored without them."""
    output_tokens: int | None = None
    cost: float | None = None
    """The cost of the calls, in US dollars. None where it is not known."""
    weighed: bool = True
    """Whether the method weighed its answers by its reliability."""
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
    witnesses: tuple["ExpertReport", ...] = ()
    """With several experts, each one's own report. The other fields are then about their combined answers."""

    def __str__(self) -> str:
        return describe_expert(self)


def agreement_report(
    model: str, used: Usage, way: str, answers: Sequence[PairAnswer], data_only: Graph
) -> ExpertReport:
    """The report for a method that does not weigh the expert. Its reliability is its agreement with `data_only`."""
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
    """The expert gave the other direction, denied an edge, or gave an arrow that no directed path supports."""
    expert: str
    """`expert`, `data` and `final` each hold "a->b", "b->a", "none", "hidden" or, for no direction, "open".

    A PAG's `a o-> b` is "not b->a", and its reverse "not a->b".
    """
    data: str
    final: str
    overruled: bool
    """Whether the final graph goes against the expert."""


def describe_expert(
    expert: ExpertReport, has_knowledge: bool = False, failed_checks: bool = False, trust: str = "auto"
) -> str:
    """The report in words. The rest describe the run: the user's knowledge, the checks on the table and `--trust`."""
    if expert.witnesses:
        return describe_witnesses(expert)
    abstained = sum(pair.answer is None for pair in expert.answers)
    asked = (
        f"The language model ({model_name(expert.model)}) was asked about {counted(expert.pairs_asked, 'pair')} "
        f"of columns{f' and abstained on {abstained:,}' if abstained else ''}."
    )
    if abstained == expert.pairs_asked:
        return asked
    differs = bool(expert.tested) and abs(expert.reliability - expert.agreed / expert.tested) > _NOTABLE_GAP
    caveat = ""
    if differs and failed_checks and expert.tested > (expert.tested_by_knowledge or 0):
        caveat = ", but on this table the data's arrows are in doubt too"
    elif differs and expert.tested < _FEW_DIRECTIONS:
        caveat = ", which is too few to judge it by"
    evidence = [f"{describe_agreement(expert, has_knowledge)}{caveat}.", *_describe_links(expert)]
    return " ".join([asked, *evidence, _describe_reliability(expert, differs), _describe_outcome(expert, trust)])


def describe_witnesses(expert: ExpertReport) -> str:
    """A sentence on each of several experts."""
    sentences = [f"{len(expert.witnesses)} experts each have a reliability of their own."]
    for one in expert.witnesses:
        answered, (low, high) = counted(sum(x.answer is not None for x in one.answers), "pair"), one.interval
        outcome = f"its reliability is put at {one.reliability:.0%} (90% interval {low:.0%} to {high:.0%})"
        sentences.append(
            f"{model_name(one.model)} answered {answered}, and {'was set aside' if one.set_aside else outcome}."
        )
    kept = sum(not one.set_aside for one in expert.witnesses)
    return " ".join(sentences) + " The more alike their answers, the more they count as one." * (kept > 1)


def describe_agreement(expert: ExpertReport, has_knowledge: bool) -> str:
    """A sentence, without its full stop, on how many of the expert's arrows the data and the knowledge confirm."""
    known, agreed_known = expert.tested_by_knowledge or 0, expert.agreed_with_knowledge or 0
    tested, agreed = expert.tested - known, expert.agreed - agreed_known
    reference = "the data or your knowledge" if has_knowledge and expert.tested_by_knowledge is None else "the data"
    if not tested:
        also = f"; it agreed with your knowledge on {agreed_known:,} of {known:,}" if known else ""
        return f"None of its directions could be checked against {reference}{also}"
    also = f", and with your knowledge on {agreed_known:,} of {known:,}" if known else ""
    return f"It agreed with {reference} on {agreed:,} of {counted(tested, 'direction')}{also}"


def _describe_links(expert: ExpertReport) -> Iterator[str]:
    """How often the data links a pair with an arrow, and one with a denial. Either count alone would say little."""
    (linked, arrows), (denied, denials) = expert.arrows_linked or (0, 0), expert.denials_linked or (0, 0)
    if arrows and denials:
        yield (
            f"The data shows signs of a link for {linked:,} of the {counted(arrows, 'pair')} on which it gave an "
            f"arrow, and for {denied:,} of the {denials:,} on which it denied one."
        )


def _describe_reliability(expert: ExpertReport, differs: bool) -> str:
    low, high = expert.interval
    estimate = f"reliability is put at {expert.reliability:.0%} (90% interval {low:.0%} to {high:.0%})"
    if expert.tested and not differs:
        return f"Its {estimate}."
    basis = "a starting belief of 75%"
    if expert.weighed:
        basis += " and how well its arrows fit the data's links and each other"
    return f"{'Counting also' if expert.tested else 'From'} {basis}, its {estimate}."


def _describe_outcome(expert: ExpertReport, trust: str) -> str:
    if not expert.weighed:
        return "This method does not weigh the answers by that reliability."
    if expert.set_aside:
        return "It did not prove better than chance, so its answers were set aside: none of them counted."
    answered = [pair for pair in expert.answers if pair.answer]
    uncounted = sum(pair.counted is False for pair in answered)
    rest = f"; {uncounted:,} of the {len(answered):,} did not count" if uncounted else ""
    outcomes = {
        "model": "As --trust model asks, its answers win over the data, whatever its reliability",
        "data": "As --trust data asks, its answers were weighed with the data fully trusted",
    }
    return f"{outcomes.get(trust, 'Its answers were weighed accordingly')}{rest}."
