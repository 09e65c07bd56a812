"""Triplet voting: which arrows run among these three? The answer holds each arrow's (cause, effect) names."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from causalweave.expert.backend import Json
from causalweave.expert.prompts import labelled, text_plan
from causalweave.expert.question import AnswerPlan, Pair, ProbabilityMode, Prompt, PromptSettings, Question, Subject
from causalweave.expert.questions.edge_type import EdgeType, looked_up_sample, scored_sample
from causalweave.expert.replies import json_values, plain_keys, unfenced
from causalweave.expert.simulated import SimulatedExpert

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
    """For any expert but a chat model, each pair gets one sample of its edge type, seeded by the third member."""

    members: tuple[Subject, Subject, Subject]
    topic = "triplets"

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, Arrows]:
        """The members are listed by name, since a table's order of columns often reveals its causal order."""
        corners = dict(zip("XYZ", sorted(self.members, key=lambda member: member.name), strict=True))
        return text_plan(settings, [*labelled(corners), *_ASKED], lambda text: read_arrows(text, corners))

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, Arrows]:
        return AnswerPlan.combine([scored_sample(*side, settings) for side in self._sides()], self._arrows)

    def for_pairs(self, settings: PromptSettings, truth: SimulatedExpert | None) -> AnswerPlan[Pair, Arrows]:
        return AnswerPlan.combine([looked_up_sample(*side, settings, truth) for side in self._sides()], self._arrows)

    def _sides(self) -> list[tuple[Subject, Subject, str]]:
        return [(a, b, f"with {third.name}") for (a, b), third in zip(self.pairs, self.members[::-1], strict=True)]

    def _arrows(self, kinds: list[EdgeType | None]) -> Arrows | None:
        sides = [(a.name, b.name, kind) for (a, b), kind in zip(self.pairs, kinds, strict=True)]
        return [(a, b) if x == "-->" else (b, a) for a, b, x in sides if x in ("-->", "<--")] if any(kinds) else None


def read_arrows(text: str, members: Mapping[str, Subject]) -> list[tuple[str, str]] | None:
    """`members` is keyed by the prompt's letters. Arrows that form a cycle make the reply unreadable."""
    names = {one.name: one.name for one in members.values()} | {label: one.name for label, one in members.items()}
    import networkx as nx

    for listed in _listings(text):
        ends = [[names.get(end) or names.get(end.upper(), "") for end in _ends(item)] for item in listed]
        if all(len(pair) == 2 and all(pair) for pair in ends):
            arrows = list(dict.fromkeys((cause, effect) for cause, effect in ends))
            return arrows if nx.is_directed_acyclic_graph(nx.DiGraph(arrows)) else None
    return None


def _listings(text: str) -> Iterator[list[Any]]:
    """Each part of the text that may be the list of arrows."""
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
