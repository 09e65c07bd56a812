"""A result's fields to plain JSON values and sheets, and back."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from causalweave.errors import InputError
from causalweave.estimation.latent_sem.equations import Equations
from causalweave.estimation.prediction.evaluation import Prediction
from causalweave.estimation.prediction.predictor import Predictor, PredictorTerm
from causalweave.graph.draws import Draws
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge import Knowledge
from causalweave.output import as_cell, as_csv, write_text
from causalweave.result.expert_report import Disagreement, ExpertReport, PairAnswer
from causalweave.result.independence_tests import IndependenceTests, PairTest
from causalweave.result.records import (
    Association,
    Assumption,
    Batch,
    Beliefs,
    Confounder,
    Decision,
    Histogram,
    LlmCdRecord,
    RoundRecord,
    StepUsage,
)
from causalweave.table.table import Variable

FORMAT = 1
T = TypeVar("T")
_DECISIONS, _DECISION_COLUMNS = "decisions.csv", [field.name for field in fields(Decision)]
_ALWAYS = ("expert", "disagreements", "warnings", "set_aside", "knowledge")
_SPENDING = ("input_tokens", "output_tokens", "cost")
_WHERE_FOUND = ("prediction", "record", "batches", "beliefs", "equations", "tests", "draws")
_FROM_WEAVE = ("assumptions", "data_weight", "associations")
_OPTIONAL = {
    Edge: ("round", "support", "follows_from"),
    PairAnswer: ("counted",),
    ExpertReport: ("tested_by_knowledge", "agreed_with_knowledge", "beats_chance", "arrows_linked", "denials_linked"),
}
"""Keys that are written only where they hold something, so a result stored without them is written back as it was."""


def to_json(result: Mapping[str, Any]) -> dict[str, Any]:
    """From a result's fields."""
    stored = {
        "format": FORMAT,
        **{key: result[key] for key in ("method", "rows", "variables")},
        "edges": result["graph"].edges,
        **{key: result[key] for key in ("dag", "doubtful")},
        "data_only": {"edges": result["data_only"].edges},
        **{key: result[key] for key in _ALWAYS},
        "options": dict(result["options"]),
        **{key: result[key] for key in _WHERE_FOUND if result[key]},
        **{key: result[key] for key in _FROM_WEAVE if result["data_weight"] is not None or result[key]},
        **({} if result["unjudged"] is None else {"unjudged": result["unjudged"]}),
        **({"shifting": result["shifting"]} if result["batches"] else {}),
    }
    return json.loads(dumps(stored))


def dumps(value: object) -> str:
    return json.dumps(value, default=_plain)


def from_json(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A result's fields. Keys that this release does not know are passed over."""
    if stored["format"] > FORMAT:
        raise InputError(f"This result has format {stored['format']}. Upgrade causalweave to open it.")
    variables = each(Variable, stored["variables"])
    nodes, expert = tuple(variable.name for variable in variables), stored["expert"]
    readers: dict[str, Callable[[Any], object]] = {
        "tests": _separations,
        "prediction": _prediction,
        "record": _record,
        "batches": _batches,
        "shifting": tuple,
        "beliefs": _beliefs,
        "draws": lambda draws: Draws(draws["count"], tuple(map(tuple, draws["arrows"]))),
        "equations": Equations.from_dict,
        "assumptions": partial(each, Assumption),
        "associations": partial(each, Association),
    }
    return {
        "method": stored["method"],
        "variables": variables,
        "rows": stored["rows"],
        "graph": Graph(nodes, each(Edge, stored["edges"])),
        "dag": None if stored["dag"] is None else tuple((a, b) for a, b in stored["dag"]),
        "doubtful": each(Edge, stored["doubtful"]),
        "data_only": Graph(nodes, each(Edge, stored["data_only"]["edges"])),
        "expert": expert and _expert(expert, stored["method"]),
        "disagreements": each(Disagreement, stored["disagreements"]),
        "warnings": tuple(stored["warnings"]),
        "set_aside": tuple(stored["set_aside"]),
        "knowledge": _one(Knowledge, stored["knowledge"]),
        "options": dict(stored["options"]),
        "data_weight": stored.get("data_weight"),
        "unjudged": _frozen(stored.get("unjudged")),
        **{key: read(stored[key]) for key, read in readers.items() if stored.get(key)},
    }


def _sheets(stored: Mapping[str, Any]) -> dict[str, str]:
    """The CSV files that go beside `result.json`, by name."""
    columns = [field.name for field in fields(Edge) if field.name != "round" or "record" in stored]
    edges = [x | {"follows_from": "; ".join(map(", ".join, x.get("follows_from", ())))} for x in stored["edges"]]
    made = {"edges.csv": _sheet(columns, edges, ("a", "b", "follows_from"))}
    if "record" in stored:
        decisions = [said | {"about": ", ".join(said["about"])} for said in stored["record"]["decisions"]]
        made[_DECISIONS] = _sheet(_DECISION_COLUMNS, decisions, ("about", "answer"))
    return made


def save(stored: Mapping[str, Any], folder: Path) -> None:
    """An earlier run's decisions go with the result that they belonged to."""
    files = {"result.json": json.dumps(stored, indent=1) + "\n", **_sheets(stored)}
    for name, text in files.items():
        write_text(folder / name, text)
    with suppress(OSError):
        earlier = folder / _DECISIONS
        if _DECISIONS not in files and earlier.read_bytes().startswith(as_csv([_DECISION_COLUMNS]).encode()):
            earlier.unlink()


def _sheet(columns: list[str], records: list[dict[str, Any]], named: tuple[str, ...]) -> str:
    """The cells of the `named` columns may start with a user's text."""
    rows = ([as_cell(x.get(key) or "") if key in named else x.get(key) for key in columns] for x in records)
    return as_csv([columns, *rows])


def _plain(value: object) -> dict[str, Any]:
    if isinstance(value, IndependenceTests):
        return vars(value) | {"pairs": list(value.pairs.values())}
    optional = _OPTIONAL.get(type(value), ())
    held = {key: x for key, x in vars(value).items() if key not in optional or x not in (None, ())}
    if isinstance(value, ExpertReport):
        # The method tells whether it was weighed. A result stored without its spending is written back without it.
        implied = ("weighed", *(_SPENDING if value.input_tokens is None else ()))
        return {key: x for key, x in held.items() if key not in implied}
    return held


def _one(kind: type[T], record: Mapping[str, Any]) -> T:
    known = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{key: _frozen(x) for key, x in record.items() if key in known})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def each(kind: type[T], records: list[Mapping[str, Any]]) -> tuple[T, ...]:
    return tuple(_one(kind, record) for record in records)


def _expert(stored: Mapping[str, Any], method: str) -> ExpertReport:
    return _one(ExpertReport, {**stored, "weighed": method == "weave", "answers": each(PairAnswer, stored["answers"])})


def _separations(stored: Mapping[str, Any]) -> IndependenceTests:
    lists = {key: [tuple(names) for names in stored[key]] for key in ("limits_hit", "conflicts", "ambiguous")}
    return _one(
        IndependenceTests, {**stored, **lists, "pairs": {(t.a, t.b): t for t in each(PairTest, stored["pairs"])}}
    )


def _prediction(stored: Mapping[str, Any]) -> Prediction:
    predictor = _one(Predictor, stored["predictor"] | {"terms": each(PredictorTerm, stored["predictor"]["terms"])})
    return _one(Prediction, {**stored, "predictor": predictor})


def _record(stored: Mapping[str, Any]) -> LlmCdRecord:
    kinds: dict[str, type] = {"rounds": RoundRecord, "decisions": Decision, "usage": StepUsage}
    return _one(LlmCdRecord, {**stored, **{key: each(kind, stored[key]) for key, kind in kinds.items()}})


def _batches(stored: list[Mapping[str, Any]]) -> tuple[Batch, ...]:
    return each(Batch, [{**x, **{key: each(Edge, x[key]) for key in ("added", "removed", "changed")}} for x in stored])


def _beliefs(stored: Mapping[str, Any]) -> Beliefs:
    return Beliefs(each(Histogram, stored["histograms"]), each(Confounder, stored["confounders"]))
