"""The DAGs in which an effect is worked out: those that a result allows, with the links that it may have missed."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causalweave.arrays import Bools
from causalweave.graph.identification.adjustment import canonical_dag, with_latents
from causalweave.graph.identification.ida import MOST_PARENT_SETS, possible_dags
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import matrix_of
from causalweave.graph.paths import reachable_from
from causalweave.notices import notices_about
from causalweave.queries.equivalence_class import EquivalenceClass, agreeing_draws, with_every_link
from causalweave.result.result import Result

_EDITED = "The edges no longer agree with the stored draws from the posterior, so the edges alone were used."


@dataclass(frozen=True, eq=False)
class PossibleDag:
    arrows: Bools
    """Latent variables come last. It has a path from the cause to the outcome unless order or knowledge forbids one."""
    share: float
    found: bool
    """Whether the search itself found such a path."""
    linked: bool


@dataclass
class PossibleGraphs:
    result: Result
    graph: EquivalenceClass
    cause: str
    outcome: str
    warnings: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.names = self.graph.names
        self.x, self.y = self.names.index(self.cause), self.names.index(self.outcome)
        self.draws = agreeing_draws(self.result, self.graph)

    def named(self, places: Bools | tuple[int, ...]) -> tuple[str, ...]:
        """From positions or a mask. Latent variables are left out."""
        chosen = places if isinstance(places, tuple) else np.flatnonzero(places[: len(self.names)])
        return tuple(self.names[at] for at in chosen)

    def places(self, names: tuple[str, ...]) -> list[int]:
        return [self.names.index(name) for name in names if name in self.names]

    @cached_property
    def known(self) -> Constraints:
        return self.result.knowledge.constraints(self.names)

    @cached_property
    def confounded(self) -> Bools:
        """The pairs that the user says share a hidden cause. Symmetric."""
        pairs = matrix_of(self.result.knowledge.confounded, self.names)
        return pairs | pairs.T

    @cached_property
    def earlier(self) -> Bools:
        """The variables in a tier before the cause's, or before that of a variable required to cause it."""
        tiers = [np.isin(self.names, tier) for tier in self.result.knowledge.tiers]
        before = self.graph.precedes[:, self.x]
        last = max((at for at, tier in enumerate(tiers) if tier[self.x] or (tier & before).any()), default=-1)
        return np.any([np.zeros_like(before), *tiers[: last + 1]], axis=0) & before

    @cached_property
    def link_probability(self) -> float | None:
        if self.draws is None:
            return None
        return float(np.mean([reachable_from(dag, [self.x])[self.y] for dag in self.draws]))

    @cached_property
    def dags(self) -> list[PossibleDag]:
        """The posterior's draws if the edges agree with them. Otherwise one DAG of a PAG, or a CPDAG's by IDA."""
        graph, result = self.graph, self.result
        if self.draws is not None:
            doubted = result.data_weight is not None and result.data_weight < 1
            dags = list(with_every_link(self.draws, result, graph) if doubted else self.draws)
        elif graph.hidden:
            dags = [canonical_dag(graph.marks)]
        else:
            dags, complete = possible_dags(graph.arrows, graph.open, graph.precedes, self.x, self.y)
            # IDA keeps only the arrows behind the two, but the others say what comes after the cause.
            dags = [dag | graph.arrows for dag in dags]
            if not complete:
                self.warnings.append(
                    f"Only {MOST_PARENT_SETS} of the possible sets of parents were tried: the range may be wider."
                )
        if self.draws is None and result.draws:
            self.warnings.append(_EDITED)
        distinct, counts = {dag.tobytes(): dag for dag in dags}, Counter(dag.tobytes() for dag in dags)
        return [self._widened(distinct[key], count / len(dags)) for key, count in counts.most_common()]

    def _widened(self, dag: Bools, share: float) -> PossibleDag:
        """A search misses weak links. So the cause may act on the outcome, and on whatever is known to come later."""
        x, y, measured = self.x, self.y, len(self.names)
        found, dag = bool(reachable_from(dag, [x])[y]), dag.copy()
        if not self.result.traits.user_graph:
            later = self.graph.precedes[x].copy()
            behind = reachable_from(np.ascontiguousarray((dag[:measured, :measured] | self.graph.precedes).T), [x])
            # Where the search found a path and no edge, a hidden cause is judged on that graph.
            later[y] = not found and self._can_be_an_effect()
            dag[x, :measured] |= later & self.known.allowed[x] & ~behind & (not (found and self.has_latents))
        dag = with_latents(dag, np.pad(self.confounded, (0, len(dag) - measured)))
        return PossibleDag(dag, share, found, bool(reachable_from(dag, [x])[y]))

    @property
    def has_latents(self) -> bool:
        return self.graph.hidden or bool(self.confounded.any())

    def _can_be_an_effect(self) -> bool:
        """Not if the outcome is calendar time, or was taken to be fixed for each unit before the cause changed."""
        units, series = self.result.units, self.result.series
        kinds = {notice.kind for notice in notices_about(self.result.warnings, [self.outcome])}
        fixed = "unit_level" in kinds and units is not None and self.cause not in units.constant
        return not ("calendar" in kinds or fixed or (series and self.outcome in series.dated))
