"""Steps 2 and 3 together: question the expert, weigh its answers, and write its report and warnings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.methods.problem import Problem
from causalweave.methods.weave.data_posterior import DataPosterior
from causalweave.methods.weave.edges import oriented_by_data
from causalweave.methods.weave.error_model import STRONG, ErrorModel
from causalweave.methods.weave.hidden_causes import ExpertClaims
from causalweave.methods.weave.lagged_answers import ColumnPairs
from causalweave.methods.weave.pair_selection import IndexPair
from causalweave.methods.weave.questioning import CollectedAnswers, question_expert
from causalweave.methods.weave.weighing import Weighing, weigh
from causalweave.progress import Progress
from causalweave.result.expert_report import ExpertReport, PairAnswer
from causalweave.search.score.posterior import Posterior

_FEWEST_TESTED_ARROWS = 5
"""With fewer of its arrows checked, an expert's directions are called untested."""


@dataclass(frozen=True)
class ExpertContribution:
    """The expert's contribution to a run. Each matrix holds only the answers that counted."""

    posterior: Posterior
    claims: ExpertClaims
    affirmed: Bools
    """The pairs that it says are linked. A choice between the two directions does not say so."""
    denied: Bools
    log_weights: Floats
    """The log-weight that its answers give each arrow."""
    report: ExpertReport | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def absent(cls, posterior: Posterior) -> "ExpertContribution":
        """The contribution when there is no expert."""
        nothing = np.zeros(posterior.arrow.shape, np.bool_)
        return cls(posterior, ExpertClaims(nothing), nothing, nothing, np.zeros(nothing.shape))


class Observations(NamedTuple):
    """An expert's answers, and the form in which they are weighed."""

    collected: CollectedAnswers
    errors: ErrorModel
    hidden: dict[IndexPair, bool]
    """With `--hidden`, the pairs that it says share a hidden cause, and whether that answer is weak."""


def consult_expert(
    problem: Problem, data: DataPosterior, earlier: ExpertReport | None, rng: np.random.Generator, progress: Progress
) -> ExpertContribution:
    """Question the expert and weigh its answers. `earlier` holds the answers from a study's earlier batches."""
    seen = observe(problem, data, ask(problem, data, earlier, progress))
    return contribution(problem, data, seen, weigh(seen.errors, data, problem.options.trust, rng, progress))


def ask(problem: Problem, data: DataPosterior, earlier: ExpertReport | None, progress: Progress) -> CollectedAnswers:
    return question_expert(*ColumnPairs.of(problem).to_ask(problem, data), earlier, progress)


def observe(problem: Problem, data: DataPosterior, collected: CollectedAnswers) -> Observations:
    answers, repeats = ColumnPairs.of(problem).observations(collected, data)
    # Where hidden causes are allowed, that answer denies no edge: it is kept for the PAG's marks.
    hidden = {
        pair: answer.probability < STRONG
        for pair, answer in answers.items()
        if problem.options.hidden and answer and answer.verdict == "hidden"
    }
    weighed, denies = [None if pair in hidden else x for pair, x in answers.items()], collected.way != "statements"
    return Observations(collected, ErrorModel.of(list(answers), weighed, denies, repeats), hidden)


def contribution(problem: Problem, data: DataPosterior, seen: Observations, weighing: Weighing) -> ExpertContribution:
    columns, count = ColumnPairs.of(problem), len(problem.columns)
    collected, hidden, errors, denies = seen.collected, seen.hidden, weighing.errors, weighing.errors.denies
    on_link, on_direction = errors.on_links[errors.outcomes] & denies, errors.direction_counts
    affirmed, denied = (errors.marked(x & on_link, count) for x in (errors.is_arrow, errors.is_denial))
    # On a series an arrow vouches for its cause at every lag, and for no lagged link the other way.
    affirmed, denied = columns.at_every_lag(affirmed), columns.at_every_lag(denied)
    affirmed &= ~(problem.is_exogenous & columns.lagged)
    counted = errors.marked(errors.counts, count)
    obeyed = problem.options.trust == "model"
    accuracy = np.ones(2) if obeyed else weighing.reliability.by_strength * errors.on_directions
    confounded = [(a, b, float(accuracy[int(weak)])) for (a, b), weak in hidden.items()]
    for a, b, chance in confounded:
        counted[a, b] = chance > 0
    outranks = data.link_evidence is not None or obeyed
    claims = ExpertClaims(errors.marked(on_direction, count), confounded, denies, outranks)
    report = _report(problem, columns.problem.names, collected, weighing, data, columns.by_columns(counted | counted.T))
    warnings = (*collected.notices, *_warnings(report, errors, problem.options.trust))
    return ExpertContribution(
        weighing.posterior, claims, affirmed | affirmed.T, denied | denied.T, weighing.log_weights, report, warnings
    )


def _report(
    problem: Problem,
    names: list[str],
    collected: CollectedAnswers,
    weighing: Weighing,
    data: DataPosterior,
    counted: Bools,
) -> ExpertReport:
    """`names` and `counted` are over the columns that the expert was asked about."""
    errors, trust = weighing.errors, weighing.reliability
    arrows, denials = (
        errors.marked(x & errors.is_first, len(problem.names)) for x in (errors.is_arrow, errors.is_denial)
    )
    allowed = problem.knowledge.constraints(problem.names).allowed
    by_knowledge = allowed & ~allowed.T
    oriented = by_knowledge | oriented_by_data(data.link_evidence or data.posterior)

    def count(*marks: Bools) -> int:
        return int(np.all(marks, axis=0).sum())

    return ExpertReport(
        model=collected.model,
        pairs_asked=len(collected.pairs),
        calls=collected.usage.calls,
        reliability=round(trust.reliability, 3),
        interval=(round(trust.interval[0], 3), round(trust.interval[1], 3)),
        tested=count(arrows, oriented | oriented.T),
        agreed=count(arrows, oriented),
        set_aside=weighing.set_aside,
        way=collected.way,
        answers=tuple(
            PairAnswer(names[a], names[b], *((x.verdict, round(x.probability, 3), bool(counted[a, b])) if x else ()))
            for (a, b), x in zip(collected.pairs, collected.answers, strict=True)
        ),
        input_tokens=collected.usage.input_tokens,
        output_tokens=collected.usage.output_tokens,
        cost=collected.usage.cost,
        tested_by_knowledge=count(arrows, by_knowledge | by_knowledge.T),
        agreed_with_knowledge=count(arrows, by_knowledge),
        beats_chance=round(trust.beats_chance, 3),
        arrows_linked=(count(arrows, data.linked), count(arrows)),
        denials_linked=(count(denials, data.linked), count(denials)),
    )


def _warnings(report: ExpertReport, errors: ErrorModel, trust: str) -> list[str]:
    if not report.pairs_asked:
        return ["The model was asked nothing: no pair is open, or the budget is too small for one."]
    if not any(pair.answer for pair in report.answers):
        return ["The model abstained on every pair, so the graph comes from the data alone."]
    found = []
    if report.set_aside:
        found.append(
            "The model did not prove better than chance, so it was set aside and the graph comes from the data alone. "
            "If its side of the disagreements looks right to you, use --trust model, or give what you know, such as "
            "the order in time, with --knowledge."
        )
    elif ignored := [x for x, used in zip(("strong", "weak"), errors.on_directions, strict=True) if not used]:
        which = f"{ignored[0]} arrows" if len(ignored) == 1 else "arrows"
        found.append(f"The directions of the model's {which} were no better than chance, so they were not used.")
    if not report.set_aside and not errors.on_links[errors.outcomes[errors.is_denial]].all():
        found.append(
            "The model's answers fit the data's links too loosely for its denials to count, so the links that it "
            "denied were kept. If you side with it, use --trust model."
        )
    if report.tested < _FEWEST_TESTED_ARROWS and trust != "model" and errors.is_arrow.any() and not report.set_aside:
        found.append(
            f"{f'Only {report.tested}' if report.tested else 'None'} of the model's directions could be checked, so "
            "an arrow that it gave is its opinion. Check the ones that matter to you."
        )
    return found
