"""Networks with a known graph, from Marco Scutari's bnlearn repository as pgmpy ships it.

A sample of one may have common causes hidden, and may come in batches that each have their own selection bias.
"""

import gzip
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from causalweave.arrays import Floats, Ints
from causalweave.errors import InputError, suggestion
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.marks import directed, marks_of
from causalweave.graph.paths import reachable
from causalweave.graph.separation import d_separated

TILTED = 3
"""The number of variables on which a biased batch's selection depends."""
CANDIDATES = 20
"""A biased batch draws this many rows for each one that it keeps."""
_VARIABLE = re.compile(r"variable (\S+) \{[^{]*\{([^}]*)\}")
_TABLE = re.compile(r"probability \( (\S+) \|?([^)]*)\) \{([^}]*)\}")
_LINE = re.compile(r"(?:table|\((.*)\))([^;]*);")


@dataclass(frozen=True)
class CategoricalNode:
    parents: tuple[str, ...]
    states: tuple[str, ...]
    probabilities: Floats  # [state, state of each parent...]

    def draw(self, given: list[Ints], rows: int, rng: np.random.Generator) -> Ints:
        cumulative = np.array([plane[tuple(given)] for plane in self.probabilities.cumsum(axis=0)])
        return (rng.random(rows) >= cumulative.reshape(len(self.states), -1)[:-1]).sum(axis=0).astype(np.int16)


@dataclass(frozen=True)
class GaussianNode:
    parents: tuple[str, ...]
    intercept: float
    slopes: tuple[float, ...]
    variance: float

    def draw(self, given: list[Floats], rows: int, rng: np.random.Generator) -> Floats:
        mean = self.intercept + sum(slope * values for slope, values in zip(self.slopes, given, strict=True))
        return mean + rng.normal(0, np.sqrt(self.variance), rows)


@dataclass(frozen=True)
class Network:
    name: str
    nodes: Mapping[str, CategoricalNode | GaussianNode]

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(parent, name) for name, node in self.nodes.items() for parent in node.parents]

    def sample(self, rows: int, seed: int) -> pd.DataFrame:
        """Independent rows. The columns are sorted by name, so their order gives nothing away."""
        rng, graph = np.random.default_rng(seed), nx.DiGraph(self.edges)
        graph.add_nodes_from(self.nodes)
        drawn: dict[str, np.ndarray] = {}
        for name in nx.lexicographical_topological_sort(graph):
            drawn[name] = self.nodes[name].draw([drawn[parent] for parent in self.nodes[name].parents], rows, rng)
        return pd.DataFrame(
            {
                name: pd.Categorical.from_codes(drawn[name], node.states)
                if isinstance(node, CategoricalNode)
                else drawn[name]
                for name, node in sorted(self.nodes.items())
            }
        )


@cache
def load_network(name: str) -> Network:
    """A network by its name in the repository, such as asia, child, alarm or ecoli70."""
    pgmpy = find_spec("pgmpy")
    if pgmpy is None or pgmpy.origin is None:
        raise InputError(
            "The benchmark networks come with pgmpy. Add the bench extra; in a clone: pip install '.[bench]'"
        )
    folder = Path(pgmpy.origin).parent / "utils" / "example_models"
    files = {file.name.partition(".")[0]: file for file in sorted(folder.glob("*")) if file.suffix in (".gz", ".json")}
    if (file := files.get(name.lower())) is None:
        raise InputError(f"There is no network {name!r}. {suggestion(name, files)}")
    return Network(name.lower(), _categorical(file) if file.suffix == ".gz" else _gaussian(file))


def _categorical(file: Path) -> dict[str, CategoricalNode]:
    """Reads BIF as the repository writes it. pgmpy's own reader takes seconds to import."""
    text, nodes = gzip.decompress(file.read_bytes()).decode(), {}
    states = {name: _listed(listing) for name, listing in _VARIABLE.findall(text)}
    for name, given, lines in _TABLE.findall(text):
        parents = _listed(given)
        probabilities = np.zeros([len(states[member]) for member in (name, *parents)])
        for case, numbers in _LINE.findall(lines):
            where = [states[parent].index(state) for parent, state in zip(parents, _listed(case), strict=True)]
            np.moveaxis(probabilities, 0, -1)[tuple(where)] = [float(number) for number in _listed(numbers)]
        nodes[name] = CategoricalNode(parents, states[name], probabilities)
    return nodes


def _listed(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _gaussian(file: Path) -> dict[str, GaussianNode]:
    nodes = {}
    for name, equation in json.loads(file.read_bytes())["cpds"].items():
        parents, coefficients = tuple(equation["parents"]), equation["coefficients"]
        slopes = tuple(coefficients[parent][0] for parent in parents)
        nodes[name] = GaussianNode(parents, coefficients["(Intercept)"][0], slopes, equation["variance"][0])
    return nodes


def choose_hidden(network: Network, count: int, seed: int) -> list[str]:
    """A random few of the variables with two children or more."""
    common = sorted(name for name, children in Counter(a for a, _ in network.edges).items() if children > 1)
    if count > len(common):
        raise InputError(f"{network.name} has only {len(common)} common causes to hide, not {count}.")
    return np.random.default_rng(seed).permutation(common)[:count].tolist()


def true_graph(network: Network, hidden: Collection[str] = ()) -> Graph:
    """The maximal ancestral graph (Richardson and Spirtes, 2002); with nothing hidden, the DAG.

    Two variables are adjacent unless their measured ancestors separate them, and a tail marks an ancestor.
    """
    names = sorted(network.nodes)
    dag = Graph(tuple(names), tuple(Edge(a, b) for a, b in network.edges))
    if not hidden:
        return dag
    arrows = directed(marks_of(dag, names))
    leads, observed = reachable(arrows), [at for at, name in enumerate(names) if name not in hidden]
    edges = []
    for a, b in combinations(observed, 2):
        given = [other for other in observed if other not in (a, b) and (leads[other, a] or leads[other, b])]
        if not d_separated(arrows, np.array([[a, b, *given]]))[0]:
            first, second = (b, a) if leads[b, a] else (a, b)
            edges.append(Edge(names[first], names[second], "-->" if leads[first, second] else "<->"))
    return Graph(tuple(names[at] for at in observed), tuple(edges))


def draw_batches(network: Network, batches: int, rows: int, seed: int, bias: float = 0.0) -> list[pd.DataFrame]:
    """Independent batches of exactly `rows` rows. Asking for more leaves the earlier ones as they are."""
    if not 0 <= bias < math.inf:
        raise InputError(f"bias must be a number from 0 up, such as 1, not {bias!r}.")
    return [_batch(network, rows, bias, np.random.default_rng([seed, number])) for number in range(batches)]


def _batch(network: Network, rows: int, bias: float, rng: np.random.Generator) -> pd.DataFrame:
    """Candidates are kept without replacement, with the weight exp(-bias * their distance from random values)."""
    candidates = network.sample(rows * (CANDIDATES if bias else 1), int(rng.integers(2**63)))
    if not bias:
        return candidates
    distance = sum(_distance(candidates[name], rng) for name in rng.permutation(list(candidates))[:TILTED])
    keys = bias * distance - rng.gumbel(size=len(candidates))
    return candidates.iloc[np.sort(np.argsort(keys)[:rows])].reset_index(drop=True)


def _distance(column: pd.Series, rng: np.random.Generator) -> Floats:
    """1 unless a cell has the category chosen, or half its squared standard distance from a random row's value."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return (column.cat.codes.to_numpy() != rng.integers(len(column.cat.categories))).astype(np.float64)
    values = column.to_numpy()
    return ((values - rng.choice(values)) / (values.std() or 1.0)) ** 2 / 2
