"""Splits an effect into what passes through mediators and what is direct."""

from dataclasses import replace

import numpy as np

from causalweave.errors import listing
from causalweave.estimation.effects.estimand import Adjustment, Indirect
from causalweave.estimation.effects.estimate import EffectEstimate, InestimableError
from causalweave.estimation.effects.estimators import estimate_effect
from causalweave.estimation.glm import ROWS_PER_TERM, margin_of_error
from causalweave.graph.identification.hidden_causes import both_steps_identified
from causalweave.graph.paths import causal_nodes, reachable_from
from causalweave.queries.effect_answer import EffectAnswer, Part
from causalweave.queries.effect_cases import Weighted
from causalweave.queries.effect_question import EffectQuestion
from causalweave.result.records import DIRECTED

_MOST_MEDIATORS = 8
"""More than this are only followed if they are named."""


def with_parts(
    answer: EffectAnswer, question: EffectQuestion, lead: Weighted, total: EffectEstimate, named: tuple[str, ...] | None
) -> EffectAnswer:
    """Through the `named` mediators, or else through all that the graph is sure of. Only the first case can warn."""
    graphs = question.graphs
    mediators = named or tuple(
        x for x in graphs.named(causal_nodes(graphs.graph.arrows, [graphs.x], graphs.y)) if x != graphs.outcome
    )
    unasked = (
        graphs.graph.pag
        or len(mediators) > _MOST_MEDIATORS
        or not lead.dags
        or not all(map(question.rows.has, mediators))
    )
    if not mediators or (unasked and not named):
        return answer
    try:
        return _split(answer, question, lead, total, mediators)
    except InestimableError as error:
        warning = f"The effect is not split at {listing(mediators)}. {error}"
        return replace(answer, warnings=(*answer.warnings, warning)) if named else answer


def _split(
    answer: EffectAnswer, question: EffectQuestion, lead: Weighted, total: EffectEstimate, mediators: tuple[str, ...]
) -> EffectAnswer:
    graphs, places = question.graphs, question.graphs.places(mediators)
    linked = sum(case.probability or 1 for case in answer.cases if case.adjusted_for is not None)
    if not isinstance(lead.estimand, Adjustment) or answer.estimate is None or lead.weight < DIRECTED * linked:
        raise InestimableError("That needs one adjustment set for the whole effect, and the graph does not give one.")
    if earlier := graphs.named(
        np.isin(graphs.names, mediators) & reachable_from(graphs.graph.arrows.T | graphs.graph.precedes.T, [graphs.x])
    ):
        raise InestimableError(f"{listing(earlier)} comes before {graphs.cause!r}.")
    dag = next((dag.arrows for dag in (*lead.dags, *graphs.dags) if dag.linked), graphs.dags[0].arrows).copy()
    if later := graphs.named(np.isin(graphs.names, mediators) & reachable_from(dag, [graphs.y])[: len(graphs.names)]):
        raise InestimableError(f"{listing(later)} comes after {graphs.outcome!r}.")
    dag[graphs.x, places] |= ~reachable_from(dag.T, [graphs.x])[places]
    causes = graphs.named(dag[:, [*places, graphs.y]].any(axis=1) & ~reachable_from(dag, [graphs.x]))
    given = tuple(
        x for x in dict.fromkeys([*lead.estimand.covariates, *filter(question.rows.has, causes)]) if x not in mediators
    )
    if not both_steps_identified(dag, graphs.x, graphs.y, places, graphs.places(given)):
        raise InestimableError(
            "A hidden cause, or another mediator, bears on both them and the outcome. Name that mediator too."
        )
    data = question.data(question.affordable(Indirect(given, mediators=mediators)))
    if data.complete_cases().rows < ROWS_PER_TERM * len(data.columns):
        raise InestimableError("Too few rows have all that is needed.")
    indirect = estimate_effect(data)
    error = float(np.sqrt(data.dependence.variance(total.influence - indirect.influence)))
    margin = margin_of_error(error, min(total.degrees_of_freedom, indirect.degrees_of_freedom))
    direct = answer.estimate - indirect.value
    assumption = (
        f"For the direct and indirect parts: nothing else, hidden or moved by {graphs.cause}, "
        f"affects both {' or '.join(mediators)} and {graphs.outcome}."
    )
    return replace(
        answer,
        mediators=mediators,
        direct=Part(direct, (direct - margin, direct + margin)),
        indirect=Part(indirect.value, indirect.interval),
        assumptions=(*answer.assumptions, assumption),
    )
