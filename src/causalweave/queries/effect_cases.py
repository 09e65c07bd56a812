"""An effect's estimate under each estimand that the possible graphs call for, and the answer that they give."""

from dataclasses import dataclass, replace

import numpy as np

from causalweave.estimation.effects.estimand import Adjustment, Estimand, NoPath
from causalweave.estimation.effects.estimate import EffectEstimate, InestimableError, mixture_interval
from causalweave.estimation.effects.estimators import estimate_effect
from causalweave.queries.effect_answer import Case, EffectAnswer, Interval
from causalweave.queries.effect_question import EffectQuestion
from causalweave.queries.formatting import percent
from causalweave.queries.identification import NEGLIGIBLE, Identification
from causalweave.queries.possible_graphs import PossibleDag
from causalweave.result.records import DIRECTED

_LEARNER_ROWS = 20_000
"""Learners are used for the likeliest estimand, and for others until they have seen this many rows in all."""
_MISSED_CAUSE = 2 / 3
"""A missed link may run into the outcome, be a hidden cause's, or run out of it. The first two need adjusting."""
_NO_PATH = (
    "The graph's order, or the knowledge, rules out a causal path from {0} to {1}. This 0 is no measurement. "
    "If {0} can affect {1}, say so in your knowledge or your own graph, or name what to adjust for with --adjust."
)


@dataclass(frozen=True)
class Weighted:
    """An estimand, and the graphs in which it is used."""

    estimand: Estimand
    weight: float
    dags: tuple[PossibleDag, ...]


def chosen_estimands(question: EffectQuestion, identification: Identification) -> list[Weighted]:
    """Likeliest first. A graph in which a likelier graph's adjustment set is valid too uses that one."""
    chosen: list[Weighted] = []
    for estimand, share in sorted(identification.estimands.items(), key=lambda item: -(item[1] or 0)):
        dags = tuple(identification.dags.get(estimand, ()))
        sets: list[Estimand] = [
            x.estimand for x in chosen if isinstance(x.estimand, Adjustment) and isinstance(estimand, Adjustment)
        ]
        used = next((x for x in sets if all(question.is_valid(x, dag) for dag in dags)), None)
        used = used or question.with_precautions(question.affordable(estimand), dags)
        chosen = _merged([*chosen, Weighted(used, share or 1.0, dags)])
    for known_earlier, share in ((True, 1.0), (False, _MISSED_CAUSE)):
        if lead := next((case for case in chosen if case.estimand != NoPath()), None):
            larger = question.with_missed_links(lead.estimand, lead.dags, known_earlier)
            chosen = _merged([*(x for x in chosen if x is not lead), *_moved(question, lead, larger, share)])
    return _merged([replace(x, estimand=question.with_auxiliaries(x.estimand, x.dags)) for x in chosen])


def _merged(cases: list[Weighted]) -> list[Weighted]:
    found: dict[Estimand, Weighted] = {}
    for case in cases:
        earlier = found.get(case.estimand, Weighted(case.estimand, 0, ()))
        found[case.estimand] = Weighted(case.estimand, earlier.weight + case.weight, (*earlier.dags, *case.dags))
    return sorted(found.values(), key=lambda case: -case.weight)


def _moved(question: EffectQuestion, case: Weighted, larger: Estimand, share: float) -> list[Weighted]:
    """The case, with this share of each graph in which the larger set is valid given to that set."""
    if larger == case.estimand:
        return [case]
    shares = [share * question.is_valid(larger, dag) for dag in case.dags]
    if question.graphs.draws is None:
        return [replace(case, estimand=larger) if all(shares) else case]
    moved = [replace(dag, share=dag.share * x) for dag, x in zip(case.dags, shares, strict=True) if x]
    kept = [replace(dag, share=dag.share * (1 - x)) for dag, x in zip(case.dags, shares, strict=True) if x < 1]
    parts = ((larger, moved), (case.estimand, kept))
    return [Weighted(estimand, sum(dag.share for dag in dags), tuple(dags)) for estimand, dags in parts if dags]


def estimates(
    question: EffectQuestion, cases: list[Weighted], with_learners: bool = True
) -> tuple[dict[Weighted, EffectEstimate], list[str]]:
    """With a warning if any had to be left out. Raises `InestimableError` if those are too likely."""
    found, lost, seen = {}, 0.0, 0
    for case in cases:
        data = question.data(case.estimand)
        learners = with_learners and (not seen or (case.weight >= NEGLIGIBLE and seen + data.rows <= _LEARNER_ROWS))
        seen += max(data.rows, _LEARNER_ROWS // 5) * (case.estimand != NoPath())
        try:
            found[case] = estimate_effect(replace(data, with_learners=learners))
        except InestimableError:
            if (lost := lost + case.weight) > NEGLIGIBLE:
                raise
    notice = f"Graphs with {percent(lost)} of the probability are left out: these rows cannot give the effect in them."
    return found, [notice] if lost else []


def pooled(answer: EffectAnswer, found: dict[Weighted, EffectEstimate], weighted: bool) -> EffectAnswer:
    """A posterior gives a mean over the graphs that allow the link. Without one, graphs that disagree give a range."""
    bound = 1.0 if answer.category is not None and answer.baseline is not None else np.inf

    def clipped(ends: Interval) -> Interval:
        return max(ends[0], -bound), min(ends[1], bound)

    listed = tuple(
        Case(
            None if x.estimand == NoPath() else x.estimand.covariates,
            x.weight if weighted else None,
            y.value,
            clipped(y.interval),
        )
        for x, y in found.items()
    )
    values, total = [case.estimate for case in listed], sum(case.weight for case in found)
    answer = replace(answer, range=(min(values), max(values)), cases=listed)
    if weighted:
        mean = sum(dag.share * dag.found * estimate.value for case, estimate in found.items() for dag in case.dags)
        answer = replace(answer, weighted_mean=mean / total + 0.0)
    linked = {case: estimate for case, estimate in found.items() if case.estimand != NoPath()}
    allowing = sum(case.weight for case in linked) / total
    if not linked or (weighted and allowing <= 1 - DIRECTED):
        interval = clipped(mixture_interval(list(found.values()), [case.weight for case in found]))
        means = next(estimate.means for case, estimate in found.items() if case not in linked)
        reason = _NO_PATH.format(answer.cause, answer.outcome)
        return replace(answer, status="no path", estimate=0.0, interval=interval, means=means, reason=reason)
    if not weighted and len(found) > 1:
        reason = "Some directions are open, and the effect depends on them. Settle them with --knowledge."
        widest = min(case.interval[0] for case in listed), max(case.interval[1] for case in listed)
        return replace(answer, status="bounded", interval=widest, reason=reason)
    parts, weights = list(linked.values()), [case.weight for case in linked]
    means = np.average([part.means or (0, 0) for part in parts], axis=0, weights=weights).tolist()
    return replace(
        answer,
        status="identified" if len(found) == 1 else "averaged",
        estimate=float(np.clip(np.average([part.value for part in parts], weights=weights), -bound, bound)),
        interval=clipped(parts[0].interval if len(parts) == 1 else mixture_interval(parts, weights)),
        means=(means[0], means[1]) if all(part.means for part in parts) else None,
    )
