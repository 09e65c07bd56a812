"""The plain sentences with which the report, the terminal and `print` open, and the warnings with which they end."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import PureWindowsPath

import numpy as np

from causalweave.errors import listing
from causalweave.formatting import counted, first_few, percent
from causalweave.graph.graph import Edge
from causalweave.graph.paths import reachable_from
from causalweave.notices import Notice, behind_factors
from causalweave.queries.accounts import EdgeAccount, EdgeExplainer, chance_as_drawn
from causalweave.queries.glossary import DECIDERS, FAILURES, plain_model_name
from causalweave.queries.summary import failed_checks, own_variables, shown_edges
from causalweave.result.expert_report import ExpertReport, describe_agreement
from causalweave.result.result import Result
from causalweave.result.summary_graph import summary_graph

_MOST_NAMED, _FEWEST_TESTED = 5, 5
_LIKELY = 0.9


def overview(result: Result) -> dict[str, str]:
    """What was analysed, what was found, which assumptions failed and how far to trust it, under those headings."""
    accounts = list(map(EdgeExplainer(result).account, shown_edges(result)))
    parts = {
        "Analysed": _analysed(result),
        "Found": _found(result, accounts),
        "Outcome": _causes_of_outcome(result, accounts),
        "Assumptions": _assumptions(result),
        "Trust": _trust(result, accounts),
    }
    return {heading: text for heading, sentences in parts.items() if (text := " ".join(sentences))}


def outcome_of(result: Result) -> tuple[str, str] | None:
    """The variable whose causes are told first, and why it was chosen. None with no target and no arrow."""
    if (target := result.options.get("target")) in result.graph.nodes:
        return target, "The outcome is {}."
    graph, tiers = summary_graph(result.series, result.graph), [tier for tier in result.knowledge.tiers if tier]
    last = [name for name in tiers[-1] if name in graph.nodes] if len(tiers) > 1 else []
    if len(last) == 1:
        return last[0], "Your knowledge puts {} last, so it is taken as the outcome."
    names = sorted(graph.nodes)
    arrows, index = np.zeros((len(names), len(names)), np.bool_), {name: at for at, name in enumerate(names)}
    for edge in graph.edges:
        arrows[index[edge.a], index[edge.b]] = edge.mark in ("-->", "o->")
    ends = np.flatnonzero(arrows.any(axis=0) & ~arrows.any(axis=1)).tolist()
    behind = {names[at]: reachable_from(arrows.T, [at]).sum() for at in ends}
    if not behind:
        return None
    last_effect = max(behind, key=behind.__getitem__)
    return last_effect, "None was named. Of all the variables, {} has the most causes behind it."


def _witness_names(expert: ExpertReport, set_aside: bool) -> str:
    """Those that were set aside, or were not. Recorded answers may come from a person, which the name must allow."""
    specs = [x.model for x in expert.witnesses or [expert] if x.set_aside == set_aside]
    names = _joined(list(map(plain_model_name, specs)))
    if len(specs) > 1:
        return f"{len(specs)} experts ({names}){', together called the language model' * (not set_aside)}"
    if specs and specs[0].startswith("table:"):
        called = ", called the language model here" * (not set_aside)
        return f"a language model or other expert (its answers are in {names}){called}"
    return names and f"a language model ({names})"


def merged_warnings(warnings: Iterable[str]) -> list[tuple[str, list[str]]]:
    """Each warning with those that it stands for. Of many alike, the first is told and the others' columns named."""
    groups: dict[str, list[str]] = defaultdict(list)
    for warning in dict.fromkeys(warnings):
        kind = warning.kind if isinstance(warning, Notice) and warning.columns else ""
        groups[kind or warning].append(warning)
    merged = []
    for first, *rest in groups.values():
        columns = dict.fromkeys(name for x in rest if isinstance(x, Notice) for name in x.columns)
        merged.append((f"{first} Likewise for {listing(columns, 2 * _MOST_NAMED)}." if rest else first, rest))
    return merged


def _analysed(result: Result) -> Iterator[str]:
    size = f"{counted(result.rows, 'row')} of {counted(len(own_variables(result)), 'variable')}"
    size += f" in {counted(len(result.batches), 'batch', 'es')}" * bool(result.batches)
    size += f" from {PureWindowsPath(result.table).name}" if result.table else ""
    size += f" ({context})" if (context := result.options.get("context")) else ""
    size += f", as a series in {result.series.time}" if result.series else ""
    size += f", within the {counted(result.units.count, 'unit')} of {result.units.column}" if result.units else ""
    size += f", in {counted(len(result.conditions), 'experimental condition')}" * bool(result.conditions)
    held_out = result.prediction.test_rows if result.prediction else 0
    yield f"{size}{f', with {held_out:,} more rows held out' * bool(held_out)}."
    yield from result.reading.sentences() if result.reading else ()
    sources = ["the data"]
    if result.knowledge:
        sources.append("your knowledge (the rules that the analyst supplied)")
    if result.expert and not result.expert.set_aside:
        sources.append(_witness_names(result.expert, set_aside=False))
    yield f"The graph comes from {_joined(sources)}{' alone' * (len(sources) == 1)}."


def _found(result: Result, accounts: Sequence[EdgeAccount]) -> Iterator[str]:
    if behind_factors(result.warnings):
        yield "Hidden factors explain most of the correlation between the columns, as a warning describes."
    if not accounts:
        beyond = " beyond what they explain" * bool(behind_factors(result.warnings))
        yield f"No edges, that is, no direct links between the variables{beyond}."
        return
    found = f"{counted(len(accounts), 'edge')} (direct link{'s' * (len(accounts) > 1)} between two variables)"
    chances = [x.edge.probability for x in accounts if x.edge.probability is not None]
    likely = sum(chance >= _LIKELY for chance in chances)
    share = "all" if likely == len(chances) else f"{likely:,}" if likely else "none"
    yield f"{found}, {share} of them at least {_LIKELY:.0%} likely." if chances else f"{found}."
    counts = Counter(x.decider for x in accounts if x.edge.mark != "<->")
    unsettled = counts.pop("open", 0)
    if counts:
        parts = _joined([f"by {DECIDERS[decider].name} for {count:,}" for decider, count in counts.most_common()])
        yield f"Which end is the cause was decided {parts}{f'; for {unsettled:,} it is open' * bool(unsettled)}."
    elif unsettled:
        yield "Nothing settled which end is the cause."
    if confounded := [x for x in accounts if x.edge.mark == "<->"]:
        deciders = _joined(list(dict.fromkeys(DECIDERS[x.decider].name for x in confounded)))
        yield f"For {len(confounded):,}, something unmeasured causes both ends, according to {deciders}."


def _causes_of_outcome(result: Result, accounts: Sequence[EdgeAccount]) -> Iterator[str]:
    if (outcome := outcome_of(result)) is None:
        if accounts:
            yield "None was named, and the graph names no cause of any variable."
        return
    name, why = outcome
    yield why.format(name)
    causes, possible, factor = defaultdict(list), [], name in behind_factors(result.warnings)
    for account in sorted(accounts, key=lambda x: -(chance_as_drawn(x.edge) or 0)):
        edge = account.edge
        if edge.b == name and edge.mark == "-->":
            causes[account.decider].append(edge)
        elif (edge.b == name and edge.mark == "o->") or (name in (edge.a, edge.b) and account.decider == "open"):
            possible.append(edge)

    def named(edges: Sequence[Edge]) -> str:
        names = [_with_delay(result, x.a if x.b == name else x.b) + _likelihood(x) for x in edges]
        return _joined(names) if len(names) <= _MOST_NAMED else first_few(names, _MOST_NAMED)

    if causes:
        parts = (f"{named(edges)}, with the direction decided by {DECIDERS[x].name}" for x, edges in causes.items())
        yield f"It is {'directly ' * (result.dag is not None)}caused by {'; and by '.join(parts)}."
    if possible:
        yield f"It is {'also ' * bool(causes)}linked to {named(possible)}, which may or may not cause it."
    if not (causes or possible):
        yield "No cause of it was found among the columns." if factor else "No cause of it was found."
    if factor:
        yield "A hidden factor stands behind it."
    yield from _support_of(name, [*chain.from_iterable(causes.values()), *possible])
    if confounded := [x.edge for x in accounts if x.edge.mark == "<->" and name in (x.edge.a, x.edge.b)]:
        yield f"It shares an unmeasured cause with {named(confounded)}."


def _support_of(name: str, edges: Sequence[Edge]) -> Iterator[str]:
    """What says that one variable's links exist."""
    unseen, required = ([x.a if x.b == name else x.b for x in edges if x.support == y] for y in ("expert", "knowledge"))
    if unseen:
        yield f"The data does not show its link with {_joined(unseen, 'or')}."
    if required:
        yield f"Your knowledge requires its link with {_joined(required)}."
    if edges and all(x.support in ("data", "both") for x in edges):
        yield f"The data shows {'these links' if len(edges) > 1 else 'this link'}."


def _with_delay(result: Result, name: str) -> str:
    """Such as "rain 2 days earlier", for a lagged copy of a column."""
    column, lag = result.series.split(name) if result.series else (name, 0)
    return f"{column} {result.series.clock.after(lag)} earlier" if result.series and lag else name


def _likelihood(edge: Edge) -> str:
    """Empty for a link that the user required, since nothing measured it."""
    chance = chance_as_drawn(edge)
    return f" ({percent(chance)} likely)" if chance and edge.support != "knowledge" else ""


def _assumptions(result: Result) -> Iterator[str]:
    made = sum(check.held is not None for check in result.assumptions)
    if failed := failed_checks(result):
        reasons = "; ".join(FAILURES.get(check.name, f"“{check.name}” does not hold") for check in failed)
        yield f"The table failed {len(failed)} of {counted(made, 'check')}: {reasons}."
    elif made:
        yield f"The table passed {f'all {made} checks' if made > 1 else 'its one check'} of what the method assumes."
    else:
        yield "The table was not checked against what the method assumes."
    loops = "no feedback loops" + " within one step" * bool(result.series)
    if result.dag is None:
        yield f"The graph allows for unmeasured causes, but assumes {loops}."
    else:
        but = ", but for the pairs that your knowledge names" * bool(result.knowledge.confounded)
        but += ", which the hidden factors contradict" * bool(behind_factors(result.warnings))
        yield f"The graph assumes {loops}, and that nothing unmeasured causes two of the variables{but}."


def _trust(result: Result, accounts: Sequence[EdgeAccount]) -> Iterator[str]:
    yield "Treat it as a hypothesis to test, not as proof."
    if result.data_weight is not None and result.data_weight < 1:
        yield "Since checks failed, the data's evidence was discounted, so true edges may be missing."
    elif result.traits.gives_probabilities and any(check.severity for check in failed_checks(result)):
        yield "The data was trusted in full despite the failed checks, so the probabilities are likely too high."
    elif accounts and not result.traits.gives_probabilities:
        yield f"This method ({result.method}) gives no probabilities, so a weak edge looks as sure as a strong one."
    if (expert := result.expert) and (unused := _witness_names(expert, set_aside=True)):
        yield f"No use was made of {unused}: the answers did not prove better than chance."
    if expert and any(x.decider == "expert" or x.edge.support == "expert" for x in accounts):
        alone = sum(x.edge.support == "expert" for x in accounts)
        opinions = {"direction": sum(x.decider == "expert" for x in accounts), "link": alone}
        parts = _joined([counted(count, noun) for noun, count in opinions.items() if count])
        verb = "is" if sum(opinions.values()) == 1 else "are"
        yield f"{parts} {verb} the language model's opinion, not a finding in the data."
        low, high = expert.interval
        if expert.tested >= _FEWEST_TESTED:
            yield f"{describe_agreement(expert, bool(result.knowledge))}."
            yield f"Its directions are estimated to be right {low:.0%} to {high:.0%} of the time."
        else:
            yield "Too few of its directions could be checked to tell how often it is right."


def _joined(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)
