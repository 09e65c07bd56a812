"""Reads priors and a triplet's arrows from a reply. What cannot be read is None, never a guess."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import networkx as nx

from causalweave.expert.questions import Subject
from causalweave.expert.sampling.questions import Belief

_FENCE = re.compile(r"```(?:\w*\n|json)?(.*?)```", re.DOTALL)
_SLIPS = re.compile(r",(?=\s*[}\]])|(?<=[\s:])\+(?=\d)")
"""A trailing comma and a plus sign, which JSON does not allow."""
_MOST_OPENINGS = 100
_LARGEST = 1e100
"""Beyond this, a variance's products overflow."""
_SD = ("sd", "std", "stdev", "stddev", "standarddeviation", "sigma")
_ARROW = r"(?:-+>|\u2192)"
_ONLY_ARROWS = re.compile(
    rf"(?:(?:answer|arrows)\b)?(?:\W*[XYZ](?:\s*{_ARROW}\s*[XYZ]\b){{1,3}}){{1,6}}\W*", re.IGNORECASE
)


def unfenced(text: str) -> str:
    fenced = _FENCE.findall(text)
    return (fenced[-1] if fenced else text).strip()


def json_values(text: str) -> Iterator[Any]:
    """The objects and lists in the text, the last one first. One inside another is not given again."""
    for written in (text, _SLIPS.sub("", text).replace("'", '"')):
        values, end = [], 0
        for opening in islice(re.finditer(r"[{\[]", written), _MOST_OPENINGS):
            if opening.start() >= end:
                try:
                    value, end = json.JSONDecoder().raw_decode(written, opening.start())
                except (ValueError, RecursionError):
                    continue
                values.append(value)
        yield from reversed(values)


def read_belief(text: str, children: Mapping[str, Subject]) -> Belief | None:
    """`children` are by their labels in the prompt. A correlation that is missing or impossible is None."""
    objects = (_plain_keys(value) for value in json_values(text) if isinstance(value, dict))
    fields = next((fields for fields in objects if "mean" in fields), {})
    mean, sd = _number(fields.get("mean")), next((_number(fields[key]) for key in _SD if key in fields), None)
    if fields.keys().isdisjoint(_SD) and (variance := _number(fields.get("variance"))):
        sd = math.sqrt(max(variance, 0))
    if mean is None or sd is None or sd <= 0:
        return None
    given = fields.get("correlations", fields.get("correlation", fields))
    if isinstance(given, dict):
        by_label, by_name = _plain_keys(given), {key.casefold(): value for key, value in given.items()}
        given = [by_label.get(label.casefold(), by_name.get(one.name.casefold())) for label, one in children.items()]
    given = given if isinstance(given, list) else [given]
    numbers = map(_number, given if len(given) == len(children) else [None] * len(children))
    return Belief(mean, sd, tuple(rho if rho is not None and abs(rho) <= 1 else None for rho in numbers))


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
            value = _plain_keys(value).get("arrows", _plain_keys(value).get("edges"))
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


def _plain_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {re.sub(r"[\W_]", "", key.casefold()): value for key, value in fields.items()}


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if abs(number) < _LARGEST and not isinstance(value, bool) else None
