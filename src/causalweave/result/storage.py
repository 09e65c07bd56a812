"""The stored form of a result: `result.json`, and the CSV files beside it.

The JSON keys are the field names of the records, so a field is never renamed. msgspec reads the records back by their
type annotations.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from causalweave.errors import InputError
from causalweave.formatting import json_text
from causalweave.graph.graph import Edge
from causalweave.graph.knowledge import Knowledge
from causalweave.method_traits import traits_of
from causalweave.notices import Notice
from causalweave.output import as_cell, as_csv, write_text
from causalweave.result.expert_report import ExpertReport, PairAnswer
from causalweave.result.independence_tests import IndependenceTests, PairTests
from causalweave.result.records import Decision
from causalweave.table.reading import Reading
from causalweave.table.table import Variable

FORMAT = 1
_DECISIONS, _DECISION_COLUMNS = "decisions.csv", [field.name for field in fields(Decision)]
_KEYS_ALWAYS = (
    *("method", "rows", "variables", "edges", "dag", "doubtful", "data_only", "expert", "disagreements", "warnings"),
    *("set_aside", "knowledge", "options"),
)
_KEYS_IF_FILLED = (
    "prediction",
    "record",
    "batches",
    "beliefs",
    "equations",
    "tests",
    "draws",
    "series",
    "units",
    "table",
    "reading",
)
_KEYS_OF_WEAVE = ("assumptions", "data_weight", "associations")
_SPENDING = ("input_tokens", "output_tokens", "cost")
_FIELDS_IF_FILLED = {
    Edge: ("round", "support", "follows_from", "rests_on"),
    Knowledge: ("confounded",),
    PairAnswer: ("counted",),
    Reading: ("header",),
    Variable: ("scores", "order"),
    ExpertReport: (
        *("tested_by_knowledge", "agreed_with_knowledge", "beats_chance", "arrows_linked", "denials_linked"),
        "witnesses",
    ),
}
"""These are left out when empty, so that an older result that lacks them is written back as it was."""


def to_json(result: Any) -> dict[str, Any]:
    """A `Result` as plain JSON values."""
    values = _fields_of(result) | {"edges": result.edges, "options": dict(result.options)}
    values["data_only"] = {"edges": result.data_only.edges}
    notices = [
        {"warning": at, "kind": warning.kind, "columns": warning.columns}
        for at, warning in enumerate(result.warnings)
        if isinstance(warning, Notice) and warning.kind and warning.columns
    ]
    stored = {
        "format": FORMAT,
        **{key: values[key] for key in _KEYS_ALWAYS},
        **{key: values[key] for key in _KEYS_IF_FILLED if values[key]},
        **{key: values[key] for key in _KEYS_OF_WEAVE if values["data_weight"] is not None or values[key]},
        **({} if values["unjudged"] is None else {"unjudged": values["unjudged"]}),
        **({"summary": result.summary} if result.series else {}),
        **({"shifting": values["shifting"]} if values["batches"] or values["conditions"] else {}),
        **({"conditions": values["conditions"]} if values["conditions"] else {}),
        **({"score": values["score"]} if values["score"] != "linear" else {}),
        **({"notices": notices} if notices else {}),
    }
    if not (result.tests and isinstance(pairs := result.tests.pairs, PairTests)):
        return json.loads(dumps(stored))
    plain = json.loads(dumps(stored | {"tests": replace(result.tests, pairs={})}))
    plain["tests"]["pairs"] = pairs.stored()
    return plain


def dumps(value: object) -> str:
    """JSON text for any value made of records."""
    return json.dumps(value, default=_stored_fields)


def _fields_of(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def _stored_fields(record: object) -> dict[str, Any]:
    values = _fields_of(record)
    left_out = [name for name in _FIELDS_IF_FILLED.get(type(record), ()) if values[name] in (None, ())]
    if isinstance(record, IndependenceTests):
        values["pairs"] = list(record.pairs.values())
    elif isinstance(record, Variable) and not record.ordered:
        left_out.append("ordered")
    elif isinstance(record, ExpertReport):
        # `weighed` follows from the method. An older result without its spending is written back without it.
        left_out += ["weighed", *(_SPENDING if record.input_tokens is None else ())]
    for name in left_out:
        del values[name]
    return values


def from_json(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The same JSON values, arranged like the fields of a `Result`, for msgspec to convert."""
    if stored["format"] > FORMAT:
        raise InputError(f"This result has format {stored['format']}. Upgrade causalweave to open it.")
    values = {key: stored[key] for key in _KEYS_ALWAYS} | {key: x for key, x in stored.items() if x is not None}
    nodes = [variable["name"] for variable in stored["variables"]]
    values["graph"] = {"nodes": nodes, "edges": stored["edges"]}
    values["data_only"] = {"nodes": nodes, "edges": stored["data_only"]["edges"]}
    if expert := stored["expert"]:
        values["expert"] = {**expert, "weighed": traits_of(stored["method"]).weighs_expert}
    if tests := stored.get("tests"):
        values["tests"] = {**tests, "pairs": {(test["a"], test["b"]): test for test in tests["pairs"]}}
    return values


def typed_warnings(stored: Mapping[str, Any]) -> tuple[str, ...]:
    """The warnings, with those about particular columns as `Notice`s."""
    warnings = list(stored["warnings"])
    for notice in stored.get("notices") or _migrated_notices(stored):
        warnings[notice["warning"]] = Notice(warnings[notice["warning"]], notice["kind"], notice["columns"])
    return tuple(warnings)


def _migrated_notices(stored: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Releases that stored no `notices` began each warning about one column with its name, in this fixed way."""
    return [
        {"warning": at, "kind": "", "columns": [variable["name"]]}
        for at, warning in enumerate(stored["warnings"])
        for variable in stored["variables"]
        if warning.startswith(f"Column {variable['name']!r} ")
    ]


def save(stored: Mapping[str, Any], folder: Path) -> None:
    """Write `result.json` and the CSV files. A `decisions.csv` left by an earlier run of LLM-CD is removed."""
    files = {"result.json": json_text(stored) + "\n", **_csv_files(stored)}
    for name, text in files.items():
        write_text(folder / name, text)
    with suppress(OSError):
        earlier = folder / _DECISIONS
        if _DECISIONS not in files and earlier.read_bytes().startswith(as_csv([_DECISION_COLUMNS]).encode()):
            earlier.unlink()


def _csv_files(stored: Mapping[str, Any]) -> dict[str, str]:
    columns = [field.name for field in fields(Edge) if field.name != "round" or "record" in stored]
    columns = [name for name in columns if name != "rests_on" or "score" in stored]
    edges = [x | {"follows_from": "; ".join(map(", ".join, x.get("follows_from", ())))} for x in stored["edges"]]
    files = {"edges.csv": _csv(columns, edges, ("a", "b", "follows_from"))}
    if "record" in stored:
        decisions = [x | {"about": ", ".join(x["about"])} for x in stored["record"]["decisions"]]
        files[_DECISIONS] = _csv(_DECISION_COLUMNS, decisions, ("about", "answer"))
    return files


def _csv(columns: list[str], records: list[dict[str, Any]], user_text: tuple[str, ...]) -> str:
    """Cells in the `user_text` columns are escaped, so that a spreadsheet does not run them as formulas."""
    rows = ([as_cell(x.get(key) or "") if key in user_text else x.get(key) for key in columns] for x in records)
    return as_csv([columns, *rows])
