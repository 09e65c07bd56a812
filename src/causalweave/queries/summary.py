"""Sentences about a result as a whole, which `print`, the terminal and the report share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from causalweave.errors import listing
from causalweave.formatting import counted, first_few
from causalweave.graph.graph import Edge, by_pair
from causalweave.queries.accounts import EdgeExplainer
from causalweave.queries.glossary import ASSOCIATION, DECIDERS, FAILURES, plain_model_name
from causalweave.result.expert_report import describe_agreement, describe_expert
from causalweave.result.provenance import Provenance
from causalweave.result.records import Assumption, LlmCdRecord
from causalweave.result.result import Result
from causalweave.result.summary_graph import between_columns
from causalweave.table.table import Variable

_MOST_NAMED, _MOST_CONFLICTS, _MOST_DERIVED = 8, 6, 5
_MOST_SUMMARISED = 40
_OUTCOMES = {
    None: "accepted",
    "uncertain": "too uncertain",
    "knowledge": "against the knowledge",
    "abstained": "unanswered",
}
"""By the `reason` of one of LLM-CD's decisions."""


def shown_edges(result: Result, edges: Iterable[Edge] | None = None) -> list[Edge]:
    """The result's edges, or these. On a series only those between two columns: `about_series` tells of the rest."""
    edges, series = result.edges if edges is None else edges, result.series
    return [edge for edge in edges if series is None or between_columns(series, edge.a, edge.b)]


def own_variables(result: Result) -> list[Variable]:
    """The table's own columns, without a series' lagged copies."""
    return [x for x in result.variables if result.series is None or x.name in result.series.columns]


def about_series(result: Result, pairs: bool = True) -> list[str]:
    """How `--time` was used, the summary's `pairs`, and what depends on its own past or on time itself."""
    if (series := result.series) is None:
        return []
    lags: dict[tuple[str, str], list[int]] = defaultdict(list)
    for a, b in result.dag or ():
        lags[series.split(a)[0], b].append(series.split(a)[1])
    open_edges = {(edge.a, edge.b) for edge in result.edges if edge.mark != "-->"}
    open_edges |= {(b, a) for a, b in open_edges}

    def written(a: str, b: str) -> str:
        mark = "---" if lags[a, b] == [0] and (a, b) in open_edges else "-->"
        return f"{a} {mark} {b} (lag{'s' * (len(lags[a, b]) > 1)} {', '.join(map(str, sorted(lags[a, b])))})"

    how = "as you asked" if result.options.get("lags") else "a number chosen from the data"
    step = "" if series.clock.step == 1 and series.clock.scale == "number" else f" of {series.clock.describe()}"
    found = {
        "Summary over all lags": [written(a, b) for a, b in result.summary or () if pairs],
        "These depend on their own past": [name for name in series.columns if (name, name) in lags],
        "Trends, cycles or shocks that come with time itself were allowed for in": [
            name for name in series.columns if any((term, name) in lags for term in series.calendar)
        ],
    }
    return [
        f"The rows are a series in {series.time!r}. Causes were sought up to {counted(series.lags, 'step')}{step} "
        f"back, {how}. A name like x[t-1] is x one step earlier, and lag 0 is the same step.",
        *(f"{title}: {first_few(items, _MOST_SUMMARISED)}." for title, items in found.items() if items),
    ]


def about_units(result: Result) -> str:
    """What `--group` did. Empty for a result without it."""
    if not (units := result.units):
        return ""
    size = f"{units.fewest_rows:,} to " * (units.fewest_rows < units.most_rows) + counted(units.most_rows, "row")
    sentences = [
        f"Relations were found within the {counted(units.count, 'unit')} of {units.column!r} ({size} each), so "
        "lasting differences between units make no links among the columns that change."
    ]
    if units.single:
        sentences.append(f"The units with a single row ({units.single:,}) add nothing to those links.")
    if units.constant:
        sentences.append(
            f"The links of {listing(units.constant)}, constant within each unit, were judged on one row for each unit."
        )
    return " ".join(sentences)


def about_expert(result: Result) -> str:
    """What the language model was asked, and how well it agreed with the data."""
    expert, has_knowledge = result.expert, bool(result.knowledge)
    if expert is None:
        basis = "and your knowledge" if has_knowledge else "alone"
        return f"No language model was asked: this graph comes from the data {basis}."
    witnesses = tuple(replace(x, model=plain_model_name(x.model)) for x in expert.witnesses)
    named = replace(expert, model=plain_model_name(expert.model), witnesses=witnesses)
    if result.record:
        asked = f"was asked {_count_questions(result.record)}"
    elif result.beliefs:
        answers = sum(histogram.total for histogram in result.beliefs.histograms)
        asked = f"has given {counted(answers, 'answer')} on {counted(expert.pairs_asked, 'pair')} of columns"
    else:
        failed = result.data_weight is not None and result.data_weight < 1
        return describe_expert(named, has_knowledge, failed, result.options.get("trust", "auto"))
    agreement = f" {describe_agreement(expert, has_knowledge)}." if expert.tested else ""
    return f"The language model ({named.model}) {asked}.{agreement}"


def _count_questions(record: LlmCdRecord) -> str:
    """LLM-CD's questions by outcome. One that came up in several rounds was asked once, and is counted once."""
    reasons = Counter({said.question: said.reason for said in record.decisions}.values())
    counts = [f"{reasons[reason]:,} {outcome}" for reason, outcome in _OUTCOMES.items() if reasons[reason]]
    return f"{counted(reasons.total(), 'question')}: {', '.join(counts)}" if counts else "nothing"


def about_model_edges(result: Result) -> list[str]:
    """What a table of edges would hide: model-only links, arrows that the model did not give itself, and conflicts."""
    derived = [account for account in map(EdgeExplainer(result).account, result.edges) if account.forced_by]
    lines = [f"{account.written}: {account.direction}" for account in derived[:_MOST_DERIVED]]
    if rest := derived[_MOST_DERIVED:]:
        lines.append(f"{len(rest):,} more directions follow from answers on other pairs. `explain` names the answers.")
    return [line for line in (about_model_links(result), *lines, about_conflicts(result)) if line]


def about_model_links(result: Result) -> str:
    """The links that rest on the language model alone. Empty where there are none."""
    links = [str(edge) for edge in result.edges if edge.support == "expert"]
    if not links:
        return ""
    where = "the last batch" if result.beliefs else "the data"
    verb = "rests" if len(links) == 1 else "rest"
    return (
        f"{counted(len(links), 'link')} {verb} on the language model alone, and {where} shows no direct link there: "
        f"{first_few(links, _MOST_NAMED)}."
    )


def about_conflicts(result: Result) -> str:
    """The edges left open because the language model and the data disagree. Empty where there are none."""
    contested = filter(Provenance(result).contested, result.edges)
    pairs = first_few([f"{edge.a} and {edge.b}" for edge in contested], _MOST_CONFLICTS, "; ")
    return pairs and f"Left open, since the language model and the data point opposite ways: {pairs}."


def about_associations(result: Result) -> str:
    """The pairs that the data links and the graph does not. Empty where there are none."""
    pairs = first_few([f"{pair.a} and {pair.b}" for pair in result.associations], _MOST_NAMED, "; ")
    return pairs and f"Associated, with no edge: {pairs}. In each pair {ASSOCIATION}."


def doubtful_edges(result: Result) -> list[Edge]:
    """The edges that were left out, likeliest first. An association is never shown as one."""
    associated = by_pair(result.associations)
    edges = (edge for pair, edge in by_pair(result.doubtful).items() if pair not in associated)
    return sorted(shown_edges(result, edges), key=lambda edge: -(edge.probability or 0))


def failed_checks(result: Result) -> list[Assumption]:
    """The checks on the table that failed, worst first."""
    return sorted((check for check in result.assumptions if check.held is False), key=lambda check: -check.severity)


def about_curves(result: Result, with_arrows: bool = True) -> str:
    """That the curved score or test was used, and which arrows rest on a curve. Empty for the linear one."""
    if result.score != "curved":
        return ""
    found = "Relations were allowed to be curved."
    if result.options.get("score") != "curved":
        found = "Some relations are curved, so curves were fitted as well as lines. --score linear turns that off."
    if with_arrows and (arrows := [str(edge) for edge in shown_edges(result) if edge.rests_on]):
        found += f" For {first_few(arrows, _MOST_DERIVED)}, {DECIDERS['curve'].why}."
    return found


def about_table(result: Result) -> list[str]:
    """A headline, then a line for each check on the table that failed. Empty for a result with no checks.

    A remedy that all the failed checks share is stated once, in the headline.
    """
    passed = ", ".join(check.name for check in result.assumptions if check.held)
    unchecked = ", ".join(check.name for check in result.assumptions if check.held is None)
    rest = f" Not checked: {unchecked}." if unchecked else ""
    if not (failed := failed_checks(result)):
        line = f"The table passed its checks: {passed}.{rest}" if passed else rest.strip()
        return [line] if line else []
    made = sum(check.held is not None for check in result.assumptions)
    actions, weight = [_sentences(check.action) for check in failed], result.data_weight
    shared = [step for step in actions[0] if all(step in others for others in actions)]
    headline = [f"The table failed {len(failed)} of {counted(made, 'check')}.", *shared]
    if weight is not None and weight < 1:
        share = "in part " * (round(weight, 2) > 0)
        headline.append(f"The probabilities come {share}from a cautious reading of the table, which caps its evidence.")
    lines = [" ".join(headline) + rest]
    for check, steps in zip(failed, actions, strict=True):
        own = " ".join([_finding(check), *(step for step in steps if step not in shared)])
        lines.append(_without_repeats(own, result.warnings))
    return lines


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=\.) ", text)


def _without_repeats(text: str, warnings: Sequence[str]) -> str:
    """The text, with a pointer in place of the sentences that a warning has too."""
    sentences = _sentences(text.strip())
    kept = [sentence for sentence in sentences if not any(sentence in warning for warning in warnings)]
    return text if kept == sentences else " ".join([*kept, "A warning says what to do."])


def _finding(check: Assumption) -> str:
    """What a failure means and what the check found, with its columns unless the finding quotes them already."""
    quoted = not check.columns or repr(check.columns[0]) in check.finding
    columns = "" if quoted else f" Columns: {listing(check.columns, 5)}."
    return f"{FAILURES.get(check.name, check.name).capitalize()}. {check.finding}{columns}"
