"""The user's own way to identify an effect, and a warning where the graph says that it is not valid."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from functools import partial
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import InputError, listing
from causalweave.estimation.effects.estimand import Adjustment, Estimand, FrontDoor, Instrumental
from causalweave.graph.identification.adjustment import (
    is_valid_adjustment,
    latent_adjustment,
    separated,
    without_arrows,
)
from causalweave.graph.identification.hidden_causes import is_front_door
from causalweave.graph.marks import NONE, possible_arrows
from causalweave.graph.paths import causal_nodes, reachable_from
from causalweave.queries.formatting import percent
from causalweave.queries.identification import Identification, identify_in
from causalweave.queries.possible_graphs import PossibleGraphs
from causalweave.queries.rows import variable_of
from causalweave.result.result import Result

Names: TypeAlias = str | Iterable[str] | None
_DOUBT = 0.3
"""A choice is warned of if it is invalid in graphs with this much of the probability."""


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user gave to each flag. None where a flag was not given."""

    adjust: tuple[str, ...] | None
    instrument: tuple[str, ...] | None
    front_door: tuple[str, ...] | None
    through: tuple[str, ...] | None
    placebo: tuple[str, ...] | None

    @property
    def identify(self) -> bool:
        """Whether the user has said how to identify the effect."""
        return bool(self.instrument or self.front_door) or self.adjust is not None

    @classmethod
    def of(cls, result: Result, cause: str, outcome: str, **given: Names) -> "NamedColumns":
        named = cls(**{flag: _names(result, flag, names) for flag, names in given.items()})
        roles = {cause: "the cause", outcome: "the outcome"}
        for flag in (x.name for x in fields(cls)):
            for name in getattr(named, flag) or ():
                if name in roles and (flag, roles[name]) != ("placebo", "in --adjust"):
                    raise InputError(f"{name!r} is both {roles[name]} and in {_typed(flag)}. Give it one role.")
                roles[name] = f"in {_typed(flag)}"
        if len(ways := [_typed(x) for x in ("instrument", "front_door", "through") if getattr(named, x)]) > 1:
            raise InputError(f"{' and '.join(ways)} cannot be used together. Keep one.")
        if len(named.placebo or ()) > 1:
            raise InputError("--placebo takes one column.")
        return named


def mentioned(given: Iterable[Names]) -> list[str]:
    """Every text that these arguments could mean as a column's name."""
    texts = [text for names in given for text in (names if isinstance(names, list | tuple) else [names]) if text]
    return [part.strip() for text in map(str, texts) for part in (text, *text.split(","))]


def _typed(flag: str) -> str:
    return f"--{flag.replace('_', '-')}"


def _names(result: Result, flag: str, given: Names) -> tuple[str, ...] | None:
    """Commas part the names, unless the whole text is one."""
    if given is None:
        return None
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{_typed(flag)} takes the names of columns.")
    parts = (part for text in texts for part in ([text] if text in result.graph.nodes else text.split(",")))
    return tuple(dict.fromkeys(variable_of(result, part.strip()).name for part in parts if part.strip()))


def identify_as_named(graphs: PossibleGraphs, named: NamedColumns) -> Identification:
    """With nothing named, the graph decides."""
    estimand: Estimand
    if named.instrument:
        given, warnings = _controls(graphs, named.instrument) if named.adjust is None else (named.adjust, [])
        estimand = Instrumental(given, given if named.adjust is None else (), instruments=named.instrument)
        warnings += _about_instruments(graphs, estimand)
    elif named.front_door:
        given = _controls(graphs, named.front_door)[0] if named.adjust is None else named.adjust
        estimand = FrontDoor(given, given if named.adjust is None else (), mediators=named.front_door)
        warnings = list(_about_a_front_door(graphs, estimand))
    elif named.adjust is not None:
        estimand, warnings = Adjustment(named.adjust), list(_about_a_set(graphs, named.adjust))
    else:
        return identify_in(graphs)
    if not isinstance(estimand, Adjustment):
        warnings += _about_controls(graphs, estimand.covariates)
    if backwards := _share(graphs, lambda _: False, unlinked=True):
        warnings.insert(
            0,
            f"The order or the knowledge rules out an effect of {graphs.cause!r} on {graphs.outcome!r}{backwards}. "
            "If that is right, this is an association and no effect.",
        )
    return Identification({estimand: None}, None, tuple(warnings))


def _share(graphs: PossibleGraphs, invalid: Callable[[Bools], bool], unlinked: bool = False) -> str:
    """Words for where a choice is invalid, which are empty if that is in too few graphs to matter."""
    share = sum(dag.share for dag in graphs.dags if (invalid(dag.arrows) if dag.linked else unlinked))
    if share < _DOUBT:
        return ""
    if share > 0.995:
        return " in this graph"
    return " in some of the possible graphs" if graphs.draws is None else f" with a probability of {percent(share)}"


def _about_a_set(graphs: PossibleGraphs, names: tuple[str, ...]) -> Iterator[str]:
    x, y, given = graphs.x, graphs.y, graphs.places(names)
    if not (where := _share(graphs, lambda dag: not is_valid_adjustment(dag, x, y, given))):
        if graphs.graph.pag and (obstacle := identify_in(graphs).obstacle):
            yield f"The graph cannot confirm that this set is valid. {obstacle}"
        return
    dag = next(d.arrows for d in graphs.dags if d.linked and not is_valid_adjustment(d.arrows, x, y, given))
    later = [name for name in graphs.named(reachable_from(dag, causal_nodes(dag, [x], y))) if name in names]
    if later:
        cause = (
            f"{graphs.cause!r} affects {listing(later)}, so adjusting for that hides or distorts part of the effect."
        )
    else:
        cause = f"It leaves a path between {graphs.cause!r} and {graphs.outcome!r} open that is not causal."
    sets = latent_adjustment(dag, len(graphs.names), x, y)
    instead = (
        f"A valid set there is {listing(graphs.named(sets.minimal)) or 'the empty one'}." if sets else "No set is."
    )
    yield f"Your adjustment set is not valid{where}. {cause} {instead}"


def _about_controls(graphs: PossibleGraphs, names: tuple[str, ...]) -> Iterator[str]:
    """An instrument's or a front door's controls must not come after the cause."""
    for name, at in zip(names, graphs.places(names), strict=True):
        if where := _share(graphs, partial(_leads_to, graphs.x, at)):
            yield (
                f"Your controls are not valid{where}. {graphs.cause!r} affects {name!r}, so adjusting for that hides "
                "or distorts part of the effect."
            )


def _leads_to(start: int, end: int, dag: Bools) -> bool:
    return bool(reachable_from(dag, [start])[end])


def _controls(graphs: PossibleGraphs, named: tuple[str, ...]) -> tuple[tuple[str, ...], list[str]]:
    """What is known to come before the cause, and the neighbours that the graph says the cause cannot affect.

    Whatever lies on an instrument's own way to the cause is left out.
    """
    graph, own, ends = graphs.graph, graphs.places(named), [graphs.x, graphs.y]
    steps = possible_arrows(graph.marks) & ~graph.precedes.T | graph.precedes
    near, after = (graph.marks[[*own, graphs.y]] != NONE).any(axis=0), reachable_from(steps, ends)
    on_the_way = reachable_from(graph.arrows | graph.precedes, own) & ~graph.arrows[:, graphs.y]
    chosen = (near & ~after & ~on_the_way) | (graphs.earlier & ~(on_the_way & graph.precedes[own].any(axis=0)))
    doubtful = near & after & ~chosen & ~graph.precedes[ends].any(axis=0) & (graph.marks[own] != NONE).any(axis=0)
    chosen[[*own, *ends]], doubtful[[*own, *ends]] = False, False
    warning = (
        f"{listing(graphs.named(doubtful))} may come after {graphs.cause!r}, and so was not adjusted for, though the "
        f"graph links it to {listing(named)}. If it comes before, name all the controls with --adjust."
    )
    return graphs.named(chosen), [warning] if doubtful.any() else []


def _about_instruments(graphs: PossibleGraphs, estimand: Instrumental) -> Iterator[str]:
    """An edge between an instrument and the outcome is no fault in a graph that was searched for.

    A search finds one for any valid instrument, since the hidden cause joins the two once the cause is held.
    """
    x, y, given = graphs.x, graphs.y, graphs.places(estimand.covariates)
    asserted = graphs.result.traits.user_graph
    for name, z in zip(estimand.instruments, graphs.places(estimand.instruments), strict=True):
        ways: Counter[str] = Counter()

        def invalid(dag: Bools, z: int = z, ways: Counter[str] = ways) -> bool:
            cut = without_arrows(dag, [x])
            if not (asserted or graphs.known.required[z, y]):
                cut[z, y] = cut[y, z] = False
                cut[len(graphs.names) :, z] &= ~cut[len(graphs.names) :, y]
            if found := not separated(cut, z, y, given):
                ways.update(graphs.named(reachable_from(cut.T, [y]) & (dag[z] | dag[:, z])))
            return found

        if graphs.graph.precedes[x, z] or (asserted and reachable_from(graphs.graph.arrows, [x])[z]):
            yield f"{name!r} comes after {graphs.cause!r}, so it is no instrument, and this estimate is not valid."
        elif where := _share(graphs, invalid):
            others = [way for way in ways if way not in (graphs.cause, graphs.outcome, *estimand.covariates)]
            yield (
                f"{name!r} is not a valid instrument{where}: it has another way to {graphs.outcome!r}"
                f"{f', by {listing(others)}' if others else ''}."
            )


def _about_a_front_door(graphs: PossibleGraphs, estimand: FrontDoor) -> Iterator[str]:
    """An edge from the cause to the outcome is no fault in a graph that was searched for: a hidden cause makes one."""
    x, y, mediators, given = graphs.x, graphs.y, graphs.places(estimand.mediators), graphs.places(estimand.covariates)

    def invalid(dag: Bools) -> bool:
        cut = dag.copy()
        cut[x, y] &= graphs.result.traits.user_graph or graphs.known.required[x, y]
        return not (is_front_door(cut, x, y, mediators, given) and np.all(causal_nodes(cut, [x], y)[mediators]))

    if where := _share(graphs, invalid):
        yield (
            f"{listing(estimand.mediators)} is not a valid front door{where}: some of the effect goes another way, or "
            "one of its two steps is confounded."
        )
