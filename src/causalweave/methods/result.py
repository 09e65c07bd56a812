"""The one result of every method."""

import csv
import io
import json
import os
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

from causalweave.errors import InputError
from causalweave.expert.questions import Verdict
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge import Knowledge
from causalweave.methods.separations import PairTest, Separations
from causalweave.table.table import Variable

FORMAT = 1
Kind: TypeAlias = Literal["direction", "denied", "unsupported"]
T = TypeVar("T")


@dataclass(frozen=True)
class PairAnswer:
    """What the expert said of one pair; `answer` is None where it abstained."""

    a: str
    b: str
    answer: Verdict | None = None
    probability: float | None = None


@dataclass(frozen=True)
class ExpertReport:
    """What the expert was asked, and how far it could be trusted."""

    model: str
    pairs_asked: int
    calls: int
    """Requests that the cache did not serve."""
    reliability: float
    """The estimated chance that it gives a real edge's direction rightly."""
    interval: tuple[float, float]
    """Holds the reliability with probability 0.9."""
    tested: int
    """Its arrows on edges that the data orients unaided."""
    agreed: int
    """Those of them in which it agreed with the data."""
    set_aside: bool
    """Whether its answers were left out of the graph, for being no better than chance."""
    way: str
    """How its probabilities were obtained."""
    answers: tuple[PairAnswer, ...]

    def __str__(self) -> str:
        low, high = self.interval
        abstained = sum(pair.answer is None for pair in self.answers)
        silence = f" and abstained on {abstained}" if abstained else ""
        return (
            f"{self.model} was asked about {self.pairs_asked} pairs{silence}. "
            f"It agreed with the data on {self.agreed} of the {self.tested} directions that both gave. "
            f"Its reliability is put at {self.reliability:.0%} "
            f"(90% interval {low:.0%} to {high:.0%}), and its answers were "
            f"{'set aside' if self.set_aside else 'weighed accordingly'}."
        )


@dataclass(frozen=True)
class Disagreement:
    """A pair on which the expert's answer differs from the data-only graph or from the final one."""

    a: str
    b: str
    kind: Kind
    """The expert gave the other direction, denied an edge, or gave an arrow that no directed path bears out."""
    expert: str
    """This and the next two hold "a->b", "b->a", "none", "hidden" or, for no direction, "open"."""
    data: str
    final: str
    overruled: bool
    """Whether the final best guess goes against the expert."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """A graph, how sure each edge is, and who decided it."""

    method: str
    variables: tuple[Variable, ...]
    rows: int
    graph: Graph
    """The edges that are more likely than not."""
    dag: tuple[tuple[str, str], ...] | None = None
    """One acyclic best guess, as (cause, effect) pairs. None for a PAG."""
    doubtful: tuple[Edge, ...] = ()
    """Edges left out of the graph that still have some probability."""
    data_only: Graph
    """The graph before the expert was heard. It obeys the knowledge too."""
    expert: ExpertReport | None = None
    disagreements: tuple[Disagreement, ...] = ()
    tests: Separations | None = None
    """What the tests of independence found, where the method ran any."""
    warnings: tuple[str, ...]
    set_aside: tuple[str, ...]
    """Columns that are not variables."""
    knowledge: Knowledge
    options: Mapping[str, Any]

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self.graph.edges

    def explain(self, a: str, b: str) -> str:
        """Why two variables are joined by an edge, or are not."""
        if a == b:
            raise InputError(f"Name two different variables, not {a!r} twice.")
        edge, pair = self.graph.edge(a, b), {a, b}
        lines = [f"There is no edge between {a} and {b}." if edge is None else f"The graph has {edge}."]
        if edge and edge.source:
            lines.append(f"Source of its marks: {edge.source}.")
        weighed = edge or next((other for other in self.doubtful if {other.a, other.b} == pair), None)
        if weighed and weighed.probability is not None:
            lines.append(f"The probability of a direct link is {weighed.probability:.2f}.")
        rules = self.knowledge.constraints([a, b])
        if rules.required.any() or not rules.allowed.any():
            lines.append(f"The knowledge {'requires' if rules.required.any() else 'forbids'} this edge.")
        if test := self.tests and self.tests.pairs.get((min(pair), max(pair))):
            lines.append(str(test))
        elif not weighed and rules.allowed.any():
            lines.append(
                "The search found no direct link, or could not judge the pair: a warning then names the columns."
            )
        for said in self.expert.answers if self.expert else ():
            if {said.a, said.b} == pair:
                words = {"a->b": f"{said.a} -> {said.b}", "b->a": f"{said.b} -> {said.a}", None: "nothing"}
                lines.append(f"The model answered: {words.get(said.answer, said.answer)}.")
        return " ".join(lines)

    def __repr__(self) -> str:
        return f"<Result of {self.method}: {len(self.variables)} variables, {len(self.edges)} edges>"

    def __str__(self) -> str:
        width = max((len(str(edge)) for edge in self.edges), default=0)
        lines = [f"{'edge':<{width}}  probability  direction  source"] if self.edges else ["No edges were found."]
        for edge in self.edges:
            probability, direction = ("" if x is None else f"{x:.2f}" for x in (edge.probability, edge.direction))
            lines.append(f"{edge!s:<{width}}  {probability:>11}  {direction:>9}  {edge.source or ''}".rstrip())
        lines.append(str(self.expert or DATA_ALONE))
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what `--json` prints and `result.json` holds."""
        stored = {
            "format": FORMAT,
            "method": self.method,
            "rows": self.rows,
            "variables": self.variables,
            "edges": self.edges,
            "dag": self.dag,
            "doubtful": self.doubtful,
            "data_only": {"edges": self.data_only.edges},
            "expert": self.expert,
            "disagreements": self.disagreements,
            "warnings": self.warnings,
            "set_aside": self.set_aside,
            "knowledge": self.knowledge,
            "options": dict(self.options),
        }
        if self.tests:
            stored["tests"] = vars(self.tests) | {"pairs": list(self.tests.pairs.values())}
        return json.loads(json.dumps(stored, default=vars))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Result":
        """The inverse of `to_dict`. Keys that this release does not know are passed over."""
        try:
            if stored["format"] > FORMAT:
                raise InputError(f"This result has format {stored['format']}. Upgrade causalweave to open it.")
            variables = _each(Variable, stored["variables"])
            nodes, expert = tuple(variable.name for variable in variables), stored["expert"]
            return cls(
                method=stored["method"],
                variables=variables,
                rows=stored["rows"],
                graph=Graph(nodes, _each(Edge, stored["edges"])),
                dag=None if stored["dag"] is None else tuple((a, b) for a, b in stored["dag"]),
                doubtful=_each(Edge, stored["doubtful"]),
                data_only=Graph(nodes, _each(Edge, stored["data_only"]["edges"])),
                expert=expert and _one(ExpertReport, expert | {"answers": _each(PairAnswer, expert["answers"])}),
                disagreements=_each(Disagreement, stored["disagreements"]),
                tests=_separations(stored["tests"]) if stored.get("tests") else None,
                warnings=tuple(stored["warnings"]),
                set_aside=tuple(stored["set_aside"]),
                knowledge=_one(Knowledge, stored["knowledge"]),
                options=dict(stored["options"]),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"This is not a whole causalweave result ({error!r}).") from None

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `result.json` and `edges.csv`. An earlier file is replaced only by a complete one."""
        target = writable_folder(folder)
        texts = {
            "result.json": json.dumps(self.to_dict(), indent=1) + "\n",
            "edges.csv": _edge_sheet(self.edges),
        }
        try:
            for name, text in texts.items():
                draft = target / f".{name}.{os.getpid()}"
                draft.write_text(text, "utf-8", newline="")
                draft.replace(target / name)
        except OSError as error:
            raise InputError(f"The result could not be written to {folder} ({error}).") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Result":
        """Read a `result.json`, or the folder that holds one."""
        file = Path(path).expanduser()
        file = file / "result.json" if file.is_dir() else file
        try:
            return cls.from_dict(json.loads(file.read_bytes()))
        except (OSError, ValueError) as error:
            raise InputError(f"{file} could not be opened as a result: {error}") from None


DATA_ALONE = "No model was asked: this graph comes from the data alone."


def writable_folder(folder: str | os.PathLike[str]) -> Path:
    """The folder, made if need be."""
    path = Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be used as a folder ({error.strerror}). Choose another.") from None
    if not os.access(path, os.W_OK):
        raise InputError(f"The folder {folder} is not writable. Choose another.")
    return path


def _one(kind: type[T], record: Mapping[str, Any]) -> T:
    known = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{key: tuple(x) if isinstance(x, list) else x for key, x in record.items() if key in known})


def _each(kind: type[T], records: list[Mapping[str, Any]]) -> tuple[T, ...]:
    return tuple(_one(kind, record) for record in records)


def _separations(stored: Mapping[str, Any]) -> Separations:
    lists = {key: [tuple(names) for names in stored[key]] for key in ("limits_hit", "conflicts", "ambiguous")}
    return _one(Separations, {**stored, **lists, "pairs": {(t.a, t.b): t for t in _each(PairTest, stored["pairs"])}})


def _edge_sheet(edges: tuple[Edge, ...]) -> str:
    """A name that a spreadsheet would run as a formula gets a leading apostrophe."""
    sheet = io.StringIO()
    writer = csv.writer(sheet, lineterminator="\n")
    writer.writerow(field.name for field in fields(Edge))
    for edge in edges:
        names = [f"'{name}" if name.startswith(("=", "+", "-", "@")) else name for name in (edge.a, edge.b)]
        writer.writerow([*names, *astuple(edge)[2:]])
    return sheet.getvalue()
