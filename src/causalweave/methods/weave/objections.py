"""Where the data differs from the user's knowledge."""

import numpy as np

from causalweave.graph.knowledge import Constraints
from causalweave.methods.weave.summary import Stages, compelled
from causalweave.search.posterior import Posterior

_SURE = 0.9


def objections(names: list[str], stages: Stages, exact: Posterior, constraints: Constraints) -> list[str]:
    """A warning for each constraint that the data, left to itself, would clearly break.

    `exact` is the data's posterior before its say was limited, which always leaves an unseen link some chance.
    """
    free, held = stages.data, stages.with_knowledge
    warnings = [
        f"The data shows no sign of the required edge {names[a]!r} -> {names[b]!r}. It was kept."
        for a, b in np.argwhere(constraints.required & (exact.adjacency < 1 - _SURE))
    ]
    against = ~constraints.allowed & compelled(free) & (free.arrow >= _SURE)
    warnings += [
        f"The data points to {names[a]!r} -> {names[b]!r}, which the knowledge rules out. The knowledge was followed."
        for a, b in np.argwhere(against)
    ]
    dropped = (free.adjacency >= _SURE) & (held.adjacency == 0) & ~(constraints.allowed & constraints.allowed.T)
    warnings += [
        f"The data links {names[a]!r} and {names[b]!r}, which the knowledge keeps apart. The knowledge was followed."
        for a, b in np.argwhere(np.triu(dropped & ~(against | against.T), 1))
    ]
    return warnings
