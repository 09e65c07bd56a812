"""What every view says of a result as a whole: the language model's part in it, and the checks on the table."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from causalweave.errors import listing
from causalweave.methods.assumptions import Assumption
from causalweave.methods.record import Record
from causalweave.methods.wording import ASSOCIATION, model_name, some
from causalweave.phrases import counted, figure

if TYPE_CHECKING:
    from causalweave.methods.hearing import ExpertReport
    from causalweave.methods.result import Result

_FEW_DIRECTIONS = 20
_STRAY = 0.1
"""A reliability this far from the rate of agreement needs a word of explanation."""
_MOST_NAMED = 8


def about_expert(result: "Result") -> str:
    expert = result.expert
    if expert is None:
        return f"No language model was asked: this graph comes from the data {_alone(result)}."
    if result.beliefs is None and result.record is None:
        doubted = result.data_weight is not None and result.data_weight < 1
        return describe_expert(expert, bool(result.knowledge), doubted, result.options.get("trust", "auto"))
    name = f"The language model ({model_name(expert.model)})"
    if result.record:
        asked = f"{name} was asked {_questions(result.record)}."
    else:
        answers = sum(histogram.total for histogram in result.beliefs.histograms) if result.beliefs else 0
        asked = f"{name} has given {counted(answers, 'answer')} on {counted(expert.pairs_asked, 'pair')} of columns."
    return f"{asked} {_agreement(expert, bool(result.knowledge))}." if expert.tested else asked


def _alone(result: "Result") -> str:
    return "and your knowledge" if result.knowledge else "alone"


def _questions(record: Record) -> str:
    """A question that comes up again in a later round is not asked again."""
    reasons = Counter({said.question: said.reason for said in record.decisions}.values())
    words = {None: "accepted", "uncertain": "too uncertain", "knowledge": "against the knowledge"}
    counts = [f"{reasons[x]:,} {words.get(x, 'unanswered')}" for x in (*words, "abstained") if reasons[x]]
    return f"{counted(reasons.total(), 'question')}: {', '.join(counts)}" if counts else "nothing"


def describe_expert(expert: "ExpertReport", knowledge: bool = False, doubted: bool = False, trust: str = "auto") -> str:
    """`knowledge` says that the user gave some, and `doubted` that the table's checks limited the data's say."""
    abstained = sum(pair.answer is None for pair in expert.answers)
    asked = (
        f"The language model ({model_name(expert.model)}) was asked about {counted(expert.pairs_asked, 'pair')} "
        f"of columns{f' and abstained on {abstained:,}' if abstained else ''}."
    )
    if abstained == expert.pairs_asked:
        return asked
    strays = bool(expert.tested) and abs(expert.reliability - expert.agreed / expert.tested) > _STRAY
    caveat = ""
    if strays and doubted and expert.tested > (expert.tested_by_knowledge or 0):
        caveat = ", but on this table the data's arrows are in doubt too"
    elif strays and expert.tested < _FEW_DIRECTIONS:
        caveat = ", which is too few to judge it by"
    agreement = f"{_agreement(expert, knowledge)}{caveat}."
    return " ".join([asked, agreement, *_links(expert), _reliability(expert, strays), _outcome(expert, trust)])


def _agreement(expert: "ExpertReport", knowledge: bool) -> str:
    known, agreed_known = expert.tested_by_knowledge or 0, expert.agreed_with_knowledge or 0
    tested, agreed = expert.tested - known, expert.agreed - agreed_known
    witness = "the data or your knowledge" if knowledge and expert.tested_by_knowledge is None else "the data"
    if not tested:
        also = f"; it agreed with your knowledge on {agreed_known:,} of {known:,}" if known else ""
        return f"None of its directions could be checked against {witness}{also}"
    also = f", and with your knowledge on {agreed_known:,} of {known:,}" if known else ""
    return f"It agreed with {witness} on {agreed:,} of {counted(tested, 'direction')}{also}"


def _links(expert: "ExpertReport") -> Iterator[str]:
    """Without denials to compare them with, the arrows' count says little."""
    (linked, arrows), (denied, denials) = expert.arrows_linked or (0, 0), expert.denials_linked or (0, 0)
    if arrows and denials:
        yield (
            f"The data links {linked:,} of the {counted(arrows, 'pair')} on which it gave an arrow, "
            f"and {denied:,} of the {denials:,} on which it denied one."
        )


def _reliability(expert: "ExpertReport", strays: bool) -> str:
    low, high = expert.interval
    estimate = f"reliability is put at {expert.reliability:.0%} (90% interval {low:.0%} to {high:.0%})"
    if expert.tested and not strays:
        return f"Its {estimate}."
    basis = "a starting belief of 75%"
    if expert.weighed:
        basis += " and how well its arrows fit the data's links and each other"
    return f"{'Counting also' if expert.tested else 'From'} {basis}, its {estimate}."


def _outcome(expert: "ExpertReport", trust: str) -> str:
    if not expert.weighed:
        return "This method does not take that into account."
    if expert.set_aside:
        return "It did not prove better than chance, so its answers were set aside: none of them counted."
    answered = [pair for pair in expert.answers if pair.answer]
    idle = sum(pair.counted is False for pair in answered)
    rest = f"; {idle:,} of the {len(answered):,} did not count" if idle else ""
    outcomes = {
        "model": "As --trust model asks, its answers win over the data, whatever its reliability",
        "data": "As --trust data asks, its answers were weighed with the data taken at its word",
    }
    return f"{outcomes.get(trust, 'Its answers were weighed accordingly')}{rest}."


def failed_checks(result: "Result") -> list[Assumption]:
    """Worst first."""
    return sorted((check for check in result.assumptions if check.held is False), key=lambda check: -check.severity)


def about_table(result: "Result") -> list[str]:
    """A headline, then a line for each check that failed. What was done for them all is said once.

    Empty for a result with no checks.
    """
    passed = ", ".join(check.name for check in result.assumptions if check.held)
    unchecked = ", ".join(check.name for check in result.assumptions if check.held is None)
    rest = f" Not checked: {unchecked}." if unchecked else ""
    if not (failed := failed_checks(result)):
        line = f"The table passed its checks: {passed}.{rest}" if passed else rest.strip()
        return [line] if line else []
    made = sum(check.held is not None for check in result.assumptions)
    actions, weight = [re.split(r"(?<=\.) ", check.action) for check in failed], result.data_weight
    shared = [step for step in actions[0] if all(step in others for others in actions)]
    headline = [f"The table failed {len(failed)} of {counted(made, 'check')}.", *shared]
    if weight is not None and weight < 1:
        headline.append(
            f"The data's weight is {figure(weight)}, from 1 (taken at its word) to 0 (capped, but still heard)."
        )
    lines = [" ".join(headline) + rest]
    for check, steps in zip(failed, actions, strict=True):
        lines.append(" ".join([f"{check.name.capitalize()}: {finding(check)}", *(x for x in steps if x not in shared)]))
    return lines


def finding(check: Assumption) -> str:
    """What a check found, with its columns unless the sentence names them."""
    if not check.columns or repr(check.columns[0]) in check.finding:
        return check.finding
    return f"{check.finding} Columns: {listing(check.columns, most=5)}."


def about_model_links(result: "Result") -> str:
    """Empty where no link rests on the model alone."""
    links = [str(edge) for edge in result.edges if edge.support == "expert"]
    if not links:
        return ""
    where = "the last batch" if result.beliefs else "the data"
    verb = "rests" if len(links) == 1 else "rest"
    return (
        f"{counted(len(links), 'link')} {verb} on the language model alone, and {where} shows no direct link there: "
        f"{some(links, _MOST_NAMED)}."
    )


def about_associations(result: "Result") -> str:
    """Empty where there are none."""
    if not result.associations:
        return ""
    pairs = [f"{pair.a} and {pair.b}" for pair in result.associations]
    return f"Associated, with no edge: {some(pairs, _MOST_NAMED, '; ')}. In each pair {ASSOCIATION}."
