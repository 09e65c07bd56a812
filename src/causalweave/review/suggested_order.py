"""Writes a knowledge file with the causal order that an expert's answers suggest, for the user to confirm."""

import os
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import tomli_w

from causalweave.errors import InputError
from causalweave.expert.prompts import quote
from causalweave.formatting import first_few, model_name
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.knowledge_files import as_toml
from causalweave.graph.paths import add_unless_cyclic
from causalweave.output import write_new
from causalweave.result.result import Result

_LIKELY = 0.5
_MOST_NAMED = 8
_HEAD = (
    "A SUGGESTION, NOT YET KNOWLEDGE: confirm it before you use it.",
    "This order comes from the answers of {model}. With --knowledge it must hold, whatever the data says, and the "
    "arrows that it settles are credited to you.",
    "Nothing in a tier may cause anything in an earlier tier. That also binds pairs on which the model gave no arrow. "
    "Move any column that is out of place, and delete any that you cannot vouch for: a column in no tier is left free.",
)


@dataclass(frozen=True)
class SuggestedOrder:
    model: str
    knowledge: Knowledge
    """What the run was given, with tiers that agree with it and with the expert's arrows."""
    causes: dict[str, list[str]]
    """For each column in a tier, the causes that the expert gave it."""
    cautions: tuple[str, ...]

    @classmethod
    def of(cls, result: Result) -> "SuggestedOrder":
        """The likely arrows go in surest first, but for any that closes a cycle. Each column gets its earliest tier."""
        if result.expert is None:
            raise InputError("An order is suggested by an expert's answers. Name one with --model, such as table:FILE.")
        names = list(result.series.columns if result.series else result.graph.nodes)
        index, known = {name: at for at, name in enumerate(names)}, result.knowledge.constraints(names)
        surest = sorted(result.expert.answers, key=lambda said: (-(said.probability or 0), said.a, said.b))
        arrows = [x.arrow for x in surest if x.arrow and (x.probability or 0) >= _LIKELY]
        allowed = [(index[a], index[b]) for a, b in arrows if known.allowed[index[a], index[b]]]
        if not (kept := add_unless_cyclic(np.zeros_like(known.precedes), allowed, known.precedes)).any():
            raise InputError(f"{model_name(result.expert.model)} gave no likely arrow, so it suggests no order.")
        order = nx.DiGraph([(names[a], names[b]) for a, b in np.argwhere(kept | known.precedes)])
        tiers = list(map(sorted, nx.topological_generations(order)))
        own = [pair for pair in result.knowledge.forbidden if set(pair) <= index.keys()]
        return cls(
            model_name(result.expert.model),
            replace(result.knowledge, tiers=tiers, forbidden=own),
            {name: [a for a, b in arrows if b == name and kept[index[a], index[b]]] for name in order},
            tuple(
                _cautions(result, [(a, b) for a, b in arrows if not kept[index[a], index[b]]], set(names) - set(order))
            ),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        head = [*(paragraph.format(model=quote(self.model)) for paragraph in _HEAD), *self.cautions]
        lines = [
            "\n#\n".join("\n".join(f"# {x}" for x in textwrap.wrap(_comment(y), 110)) for y in head),
            "",
            "tiers = [",
        ]
        for number, tier in enumerate(self.knowledge.tiers, start=1):
            lines.append(f"  [  # tier {number}")
            for name in tier:
                causes = first_few([*map(quote, self.causes[name])], _MOST_NAMED)
                written = tomli_w.dumps({"x": name}).removeprefix("x = ").strip()
                lines.append(f"    {written}," + f"  # said to be caused by {_comment(causes)}" * bool(causes))
            lines.append("  ],")
        write_new(path, "\n".join([*lines, "]", as_toml(replace(self.knowledge, tiers=()))]))


def write_suggested_order(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the order that the result's expert suggests, as tiers to confirm. An existing file is never replaced."""
    SuggestedOrder.of(result).save(path)


def _cautions(result: Result, dropped: list[tuple[str, str]], free: set[str]) -> Iterator[str]:
    assert result.expert is not None
    if result.expert.set_aside:
        yield "These answers did not prove better than chance against the data. Doubt the whole order."
    opposed = [x for x in result.disagreements if {x.expert, x.data} == {"a->b", "b->a"}]
    said = [(x.a, x.b) if x.expert == "a->b" else (x.b, x.a) for x in opposed]
    if against := [pair for pair in said if pair not in dropped]:
        yield f"Check these first, since the data points the other way: {_arrows(against)}."
    if dropped:
        yield f"Left out, since they go against your knowledge or the model's surer arrows: {_arrows(dropped)}."
    if free:
        yield f"In no tier, since the model gave them no likely arrow: {first_few(sorted(free), _MOST_NAMED)}."
    if result.series:
        yield "On a series, a tier also rules out feedback from a later tier's past."


def _arrows(pairs: list[tuple[str, str]]) -> str:
    return first_few([f"{a} -> {b}" for a, b in pairs], _MOST_NAMED)


def _comment(text: str) -> str:
    """A name must not end a comment, and TOML allows no control character in one."""
    return "".join(character if character.isprintable() else " " for character in text)
