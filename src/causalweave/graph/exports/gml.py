"""GML, the file format that DoWhy prefers."""

import re
from collections.abc import Mapping
from typing import Any

from causalweave.graph.exports.names import Written, changes, respell

_ESCAPED = re.compile(r'[^ -~]|["&{]|\.(?=txt|dot|gml)')
"""Beyond GML's own rules: DoWhy takes a text for a path or for DOT if it has such a suffix or a brace anywhere."""


def write_gml(network: Any, comment: str) -> Written:
    spelt = respell(list(network), lambda name: f"{name}_" if name in ("()", "[]") else name)
    number = {node: position for position, node in enumerate(network)}
    nodes = [_entry("node", {"id": number[x], "label": spelt[x], **own}) for x, own in network.nodes(data=True)]
    edges = [_entry("edge", {"source": number[a], "target": number[b], **own}) for a, b, own in network.edges.data()]
    head = ["graph [", "  directed 1", *([f"  comment {_value(comment)}"] if comment else [])]
    return Written("\n".join([*head, *nodes, *edges, "]", ""]), changes(spelt, "networkx reads () and [] as lists"))


def _entry(kind: str, attributes: Mapping[str, str | float]) -> str:
    return f"  {kind} [ {' '.join(f'{key} {_value(value)}' for key, value in attributes.items())} ]"


def _value(value: str | float) -> str:
    if isinstance(value, str):
        return '"' + _ESCAPED.sub(lambda found: f"&#{ord(found[0])};", value) + '"'
    return f"{value:.6f}" if isinstance(value, float) else str(int(value))
