"""Background knowledge: hard constraints from the user. It is never mixed with a language model's answers."""

import reprlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError, suggestion
from causalweave.graph.marks import matrix_of


@dataclass(frozen=True)
class Constraints:
    """Knowledge over numbered variables. In each matrix, [a, b] stands for the arrow a → b."""

    allowed: Bools
    required: Bools
    precedes: Bools  # tiers and required edges put a before b, so b is no ancestor of a; transitive

    @classmethod
    def none(cls, count: int) -> "Constraints":
        nothing = np.zeros((count, count), np.bool_)
        return cls(~np.eye(count, dtype=np.bool_), nothing, nothing)

    def __bool__(self) -> bool:
        """Whether they rule anything out."""
        return bool(self.allowed.sum() < self.allowed.size - len(self.allowed))

    def unconstrained(self) -> "Constraints":
        return Constraints.none(len(self.allowed))

    def without(self, arrows: Bools) -> "Constraints":
        """These constraints, with the arrows forbidden unless they are required."""
        return Constraints(self.allowed & ~arrows | self.required, self.required, self.precedes)

    def sort_order(self, order: Ints) -> Ints:
        """A causal order of the variables, rearranged to agree with `precedes`."""
        return order[np.argsort(self.precedes.sum(axis=0)[order], kind="stable")]


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    """Hard constraints on the graph.

    Nothing in a tier causes anything in an earlier tier, directly or through other variables. `forbidden` and
    `required` hold (cause, effect) pairs and are about direct edges. Each pair in `confounded` shares an unmeasured
    cause, whether or not one also causes the other.

    >>> Knowledge(tiers=[["age"], ["bmi", "bp"]], required=[("bmi", "bp")]).required
    (('bmi', 'bp'),)
    """

    tiers: Sequence[Sequence[str]] = ()
    forbidden: Sequence[Sequence[str]] = ()
    required: Sequence[Sequence[str]] = ()
    confounded: Sequence[Sequence[str]] = ()

    def __post_init__(self) -> None:
        for key, lists in vars(self).items():
            object.__setattr__(self, key, _name_lists(key, lists))
        if alone := [a for a, b in self.confounded if a == b]:
            raise InputError(f"The knowledge says that {alone[0]!r} is confounded with itself. Name two columns.")
        object.__setattr__(self, "confounded", tuple({frozenset(pair): pair for pair in self.confounded}.values()))
        tiered = Counter(name for tier in self.tiers for name in tier)
        if twice := [name for name, times in tiered.items() if times > 1]:
            raise InputError(f"The knowledge lists {twice[0]!r} in the tiers twice. Keep one.")
        forbidden = set(self.forbidden)
        for a, b in self.required:
            if (a, b) in forbidden:
                raise InputError(f"The knowledge both requires and forbids {a!r} -> {b!r}. Keep one.")
        try:
            TopologicalSorter(self._precedence()).prepare()
        except CycleError:
            import networkx as nx

            cycle = [a for a, _ in nx.find_cycle(nx.DiGraph(self._precedence())) if isinstance(a, str)]
            raise InputError(
                f"The knowledge's required edges and tiers form a cycle: "
                f"{' -> '.join(map(repr, [*cycle, cycle[0]]))}. Remove a required edge or change a tier."
            ) from None

    def __bool__(self) -> bool:
        return bool(self.tiers or self.forbidden or self.required or self.confounded)

    def to_dict(self) -> dict[str, list[list[str]]]:
        """`confounded` is left out when empty, as in what earlier releases stored."""
        kept = {key: lists for key, lists in vars(self).items() if lists or key != "confounded"}
        return {key: [list(names) for names in lists] for key, lists in kept.items()}

    def check_names(self, columns: Sequence[str]) -> None:
        """Refuse a name that is not a column."""
        known = set(columns)
        for names in (*self.tiers, *self.forbidden, *self.required, *self.confounded):
            for name in names:
                if name not in known:
                    raise InputError(
                        f"The knowledge names {name[:200]!r}, which is not a column. {suggestion(name[:200], columns)}"
                    )

    def constraints(self, names: Sequence[str]) -> Constraints:
        """The knowledge about these variables, numbered in this order."""
        precedes = self._precedes({name: position for position, name in enumerate(names)})
        allowed = ~(matrix_of(self.forbidden, names) | precedes.T | np.eye(len(names), dtype=np.bool_))
        return Constraints(allowed, matrix_of(self.required, names), precedes)

    def shares_a_cause(self, names: Sequence[str]) -> Bools:
        """`confounded` as a symmetric matrix over these variables."""
        pairs = matrix_of(self.confounded, names)
        return pairs | pairs.T

    def for_search(self) -> "Knowledge":
        """With no edge forbidden between a confounded pair, since in a search that edge stands for the hidden cause."""
        pairs = set(map(frozenset, self.confounded))
        return replace(self, forbidden=[x for x in self.forbidden if frozenset(x) not in pairs]) if pairs else self

    def _precedes(self, index: dict[str, int]) -> Bools:
        """The transitive closure of the tiers and required edges, through columns outside the index too."""
        graph, precedes = self._precedence(), np.zeros((len(index), len(index)), np.bool_)
        from_here: dict[object, Bools] = {}
        for node in TopologicalSorter(graph).static_order():
            reached = from_here[node] = np.zeros(len(index), np.bool_)
            for later in graph.get(node, ()):
                reached |= from_here[later]
            if node in index:
                precedes[index[node]] = reached
                reached[index[node]] = True
        return precedes

    def _precedence(self) -> dict[object, list[object]]:
        """What directly follows each node. One node between two tiers spares an edge for every pair."""
        edges: list[tuple[object, object]] = [(a, b) for a, b in self.required]
        for between, (earlier, later) in enumerate(pairwise(tier for tier in self.tiers if tier)):
            edges += [*((name, between) for name in earlier), *((between, name) for name in later)]
        graph: dict[object, list[object]] = {}
        for before, after in edges:
            graph.setdefault(before, []).append(after)
        return graph


def _name_lists(key: str, lists: object) -> tuple[tuple[str, ...], ...]:
    shape = {"tiers": "lists", "confounded": "pairs"}.get(key, "[cause, effect] pairs") + " of column names"
    if not isinstance(lists, list | tuple | set):
        raise InputError(f"The knowledge's {key!r} must be a list of {shape}, not {reprlib.repr(lists)}.")
    for names in lists:
        textual = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
        if not textual or (key != "tiers" and len(names) != 2):
            raise InputError(f"The knowledge's {key!r} must be a list of {shape}, but it holds {reprlib.repr(names)}.")
    return tuple(tuple(names) for names in lists)
