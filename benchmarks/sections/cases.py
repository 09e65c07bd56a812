"""A source of samples with a known graph, and every entrant's graphs on it."""

import contextlib
import io
import signal
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from causalweave.bench.sources.networks import GaussianNode, Network, load_network, true_graph
from causalweave.bench.sources.samples import BenchmarkSample
from causalweave.graph.graph import Graph
from sections.setting import Witness, require

TARGETS = {"asia": "lung", "child": "GruntingReport"}
"""Those of the LLM-CD paper."""
PEER_SECONDS = 10
"""The CPU time that a peer has for one sample."""


@dataclass(frozen=True)
class Case:
    name: str
    size: str
    """Which rows of it."""
    true: Graph
    sample: Callable
    """From a seed to a frame."""
    witness: Witness
    drawn: bool = True
    """Whether each seed has rows of its own."""
    seeds: Sequence[int] | None = None
    """In place of the setting's."""
    within: Callable = contextlib.nullcontext
    """Gives the context in which an entrant runs on it."""

    def __str__(self):
        return f"{self.name.capitalize()}, {self.size}" if self.drawn else f"`{self.name}`"

    @property
    def target(self):
        """For LLM-CD: the paper's, or else the first by name of those with the most parents."""
        return TARGETS.get(self.name) or BenchmarkSample([self.sample(0)], self.true).outcome


def network_case(name, rows, witness):
    network = load_network(name)
    return Case(name, f"{rows:,}", true_graph(network), cache(partial(network.sample, rows)), witness)


def random_network(variables, degree, seed):
    """A linear-Gaussian Erdős-Rényi network: slopes of 0.25 to 1 of either sign, and noise variances of 0.5 to 2."""
    rng = np.random.default_rng(seed)
    names, nodes = [f"x{number:04}" for number in rng.permutation(variables)], {}
    for position, name in enumerate(names):
        parents = tuple(names[parent] for parent in np.flatnonzero(rng.random(position) < degree / (variables - 1)))
        slopes = rng.uniform(0.25, 1, len(parents)) * rng.choice([-1, 1], len(parents))
        nodes[name] = GaussianNode(parents, 0.0, tuple(slopes), rng.uniform(0.5, 2))
    return Network(f"random-{variables}", nodes)


def findings(setting, case, entrant):
    """What it found on each sample, or None for a peer that ran past the limit on one."""
    expert, found = case.witness.label if entrant.asks else "no expert", []
    for seed in (case.seeds or setting.seeds) if case.drawn or entrant.asks else [0]:
        key = f"{case}: {entrant.name}, {expert}, seed {seed}"
        if entrant.peer:
            require("peers", entrant.peer.partition(".")[0])
            measure = partial(_limited, PEER_SECONDS, entrant, case, seed)
            found.append(setting.notebook.recall(f"{key}, {PEER_SECONDS} s", measure))
        else:
            with case.within():
                found.append(setting.notebook.recall(key, partial(entrant.find, case, seed)))
        if found[-1] is None:
            return None
    return found


class _OutOfTime(BaseException):
    """No `Exception`, so that a peer does not catch it."""


def _stop(*_):
    raise _OutOfTime


def _limited(seconds, entrant, case, seed):
    """The timer counts this process's CPU time, so a busy machine changes nothing. Imports are not counted."""
    __import__(entrant.peer)
    signal.signal(signal.SIGPROF, _stop)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            signal.setitimer(signal.ITIMER_PROF, seconds, 0.5)  # again and again, in case one is swallowed
            return entrant.find(case, seed)
    except _OutOfTime:
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
