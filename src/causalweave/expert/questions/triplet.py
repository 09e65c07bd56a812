"""Triplet voting: which arrows run among these three? The answer holds each arrow's (cause, effect) names."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeAlias

import networkx as nx

from causalweave.expert.backend import Json
from causalweave.expert.prompts import labelled, messages
from causalweave.expert.question import (
    AnswerPlan,
    Pair,
    ProbabilityMode,
    Prompt,
    PromptSettings,
    Question,
    Subject,
    joined,
)
from causalweave.expert.questions.edge_type import EdgeType, looked_up_sample, scored_sample
from causalweave.expert.replies import finished_text, json_values, plain_keys, unfenced
from causalweave.expert.verdicts import SimulatedTruth

Arrows: TypeAlias = list[tuple[str, str]]
_ASKED = (
    "Which of these three directly causes which? Leave out an effect that runs only through the third.",
    'Reply with one JSON object and nothing else. Its key "arrows" holds a list of [cause, effect] pairs of '
    "the letters X, Y and Z, without a cycle. The list is empty if none causes another.",
)
_ARROW = r"(?:-+>|\u2192)"
_ONLY_ARROWS = re.compile(
    rf"(?:(?:answer|arrows)\b)?(?:\W*[XYZ](?:\s*{_ARROW}\s*[XYZ]\b){{1,3}}){{1,6}}\W*", re.IGNORECASE
)


@dataclass(frozen=True)
class TripletQuestion(Question[Arrows]):
    """For any expert but a chat model it is three samples of an edge's type, each named after the third member."""

    members: tuple[Subject, Subject, Subject]
    topic = "triplets"

    @property
    def pairs(self) -> list[Pair]:
        return list(combinations(self.members, 2))

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, Arrows]:
        """In order of name, since a table's order of columns often gives its causes away."""
        corners = dict(zip("XYZ", sorted(self.members, key=lambda member: member.name), strict=True))
        asked = messages(settings.context, [*labelled(corners), *_ASKED])
        return AnswerPlan(
            [Prompt(asked, lambda reply: read_arrows(finished_text(reply), corners))], lambda read: read[0]
        )

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, Arrows]:
        return joined([scored_sample(*side, settings) for side in self._sides()], self._arrows)

    def for_pairs(self, settings: PromptSettings, simulation: SimulatedTruth | None) -> AnswerPlan[Pair, Arrows]:
        return joined([looked_up_sample(*side, settings, simulation) for side in self._sides()], self._arrows)

    def _sides(self) -> list[tuple[Subject, Subject, str]]:
        return [(a, b, f"with {third.name}") for (a, b), third in zip(self.pairs, self.members[::-1], strict=True)]

    def _arrows(self, kinds: list[EdgeType | None]) -> Arrows | None:
        sides = [(a.name, b.name, kind) for (a, b), kind in zip(self.pairs, kinds, strict=True)]
        return [(a, b) if x == "-->" else (b, a) for a, b, x in sides if x in ("-->", "<--")] if any(kinds) else None


def read_arrows(text: str, members: Mapping[str, Subject]) -> list[tuple[str, str]] | None:
    """`members` are by their letters in the prompt. Arrows that form a cycle are no answer."""
    names = {one.name: one.name for one in members.values()} | {label: one.name for label, one in members.items()}
    for listed in _listings(text):
        ends = [[names.get(end) or names.get(end.upper(), "") for end in _ends(item)] for item in listed]
        if all(len(pair) == 2 and all(pair) for pair in ends):
            arrows = list(dict.fromkeys((cause, effect) for cause, effect in ends))
            return arrows if nx.is_directed_acyclic_graph(nx.DiGraph(arrows)) else None
    return None


def _listings(text: str) -> Iterator[list[Any]]:
    """Whatever in the text may be the list of arrows."""
    for value in json_values(text):
        if isinstance(value, dict):
            value = plain_keys(value).get("arrows", plain_keys(value).get("edges"))
        if isinstance(value, list):
            yield value
    bare = unfenced(text)
    if _ONLY_ARROWS.fullmatch(bare):
        yield list(map(list, re.findall(rf"([XYZ])(?=\s*{_ARROW}\s*([XYZ]))", bare, re.IGNORECASE)))
    elif bare.strip(" .*\"'").casefold() == "none":
        yield []


def _ends(item: Any) -> list[str]:
    if isinstance(item, str):
        item = re.split(_ARROW, item)
    elif isinstance(item, dict):
        item = [item.get("cause", item.get("from")), item.get("effect", item.get("to"))]
    return [end.strip() if isinstance(end, str) else "" for end in item] if isinstance(item, list) else []
