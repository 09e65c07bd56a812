"""What every view says of a result as a whole: the language model's part in it, and the checks on the table."""

import re
from collections import Counter
from typing import TYPE_CHECKING

from causalweave.errors import listing
from causalweave.formatting import counted, first_few, model_name, two_decimals
from causalweave.queries.explain import PairExplainer
from causalweave.queries.glossary import ASSOCIATION, SUPPORT_LABELS
from causalweave.result.expert_report import (
    describe_agreement,
    describe_expert,
)
from causalweave.result.records import Assumption, LlmCdRecord

if TYPE_CHECKING:
    from causalweave.result.result import Result
_MOST_NAMED = 8


def as_text(result: "Result") -> str:
    """What `print(result)` shows: a table of the edges, the sentences below, and the warnings."""
    width = max((len(str(edge)) for edge in result.edges), default=0)
    header = f"{'edge':<{width}}  probability  direction  source     support"
    lines = [header if result.edges else "No edges were found."]
    for edge in result.edges:
        chances = f"{two_decimals(edge.probability):>11}  {two_decimals(edge.direction):>9}"
        lines.append(f"{edge!s:<{width}}  {chances}  {edge.source or '':<9}  {SUPPORT_LABELS[edge.support]}".rstrip())
    lines += [about_model_links(result), *PairExplainer(result).remarks(), about_associations(result)]
    lines += [*about_table(result), about_expert(result), str(result.prediction or "")]
    return "\n".join([*filter(None, lines), *(f"Warning: {warning}" for warning in result.warnings)])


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
    return f"{asked} {describe_agreement(expert, bool(result.knowledge))}." if expert.tested else asked


def _alone(result: "Result") -> str:
    return "and your knowledge" if result.knowledge else "alone"


def _questions(record: LlmCdRecord) -> str:
    """A question that comes up again in a later round is not asked again."""
    reasons = Counter({said.question: said.reason for said in record.decisions}.values())
    words = {None: "accepted", "uncertain": "too uncertain", "knowledge": "against the knowledge"}
    counts = [f"{reasons[x]:,} {words.get(x, 'unanswered')}" for x in (*words, "abstained") if reasons[x]]
    return f"{counted(reasons.total(), 'question')}: {', '.join(counts)}" if counts else "nothing"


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
            f"The data's weight is {two_decimals(weight)}, from 1 (taken at its word) to 0 (capped, but still heard)."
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
        f"{first_few(links, _MOST_NAMED)}."
    )


def about_associations(result: "Result") -> str:
    """Empty where there are none."""
    if not result.associations:
        return ""
    pairs = [f"{pair.a} and {pair.b}" for pair in result.associations]
    return f"Associated, with no edge: {first_few(pairs, _MOST_NAMED, '; ')}. In each pair {ASSOCIATION}."
