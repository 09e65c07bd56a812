"""The one result of every method.

A result explains, exports and draws itself by calling `queries/` and `report/`, which are above it in the layers.
Those imports are inside the methods, and they are the only cycle in the package.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal
from warnings import warn

import msgspec
import pandas as pd

from causalweave.errors import CausalweaveError, InputError
from causalweave.estimation.latent_sem.equations import Equations
from causalweave.estimation.prediction.evaluation import Prediction
from causalweave.graph.draws import Draws
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge import Knowledge
from causalweave.method_traits import Method, traits_of
from causalweave.options import ReadOptions
from causalweave.output import writable_folder
from causalweave.result import storage
from causalweave.result.expert_report import Disagreement, ExpertReport
from causalweave.result.independence_tests import IndependenceTests
from causalweave.result.records import Association, Assumption, Batch, Beliefs, Condition, LlmCdRecord, Units
from causalweave.result.summary_graph import summary_pairs
from causalweave.table.conform import expecting, read_predictor_inputs
from causalweave.table.reading import Reading, as_source
from causalweave.table.series import Series, read_lagged_inputs
from causalweave.table.table import Variable


@dataclass(frozen=True, kw_only=True)
class Result:
    """A graph, how sure each edge is, and who decided it."""

    method: str
    variables: tuple[Variable, ...]
    rows: int
    """The number of rows that the graph was learned from. Held-out rows are not counted."""
    graph: Graph
    """The edges that are more likely than not."""
    dag: tuple[tuple[str, str], ...] | None = None
    """One acyclic best guess, as (cause, effect) pairs. None for a PAG."""
    doubtful: tuple[Edge, ...] = ()
    """Edges left out of the graph that still have some probability."""
    associations: tuple[Association, ...] = ()
    """Pairs that the data links but the expert denies, where weave sided with the expert. They are not edges."""
    unjudged: tuple[tuple[str, str], ...] | None = None
    """Pairs about which the table holds no information. Only weave gives them, and older results lack them."""
    score: Literal["linear", "curved"] = "linear"
    """The form of relations among continuous columns that the score or the tests allowed for."""
    assumptions: tuple[Assumption, ...] = ()
    """weave's checks on the table."""
    units: Units | None = None
    """The units that `--group` named."""
    data_weight: float | None = None
    """How far weave trusted the data: 1 if the table passed the checks, down to 0 if it failed them badly."""
    draws: Draws | None = None
    """DAGs from weave's posterior, over which an effect is averaged. None for a PAG."""
    data_only: Graph
    """The graph from the data and the user's knowledge, without the expert's answers."""
    expert: ExpertReport | None = None
    disagreements: tuple[Disagreement, ...] = ()
    tests: IndependenceTests | None = None
    """What the tests of independence found, where the method ran any."""
    prediction: Prediction | None = None
    """The predictor of the target and its scores, if the run had a target."""
    record: LlmCdRecord | None = None
    """LLM-CD's rounds, questions and costs."""
    batches: tuple[Batch, ...] = ()
    """The batches of a study, and what each one changed."""
    conditions: tuple[Condition, ...] = ()
    """With `condition`: each experiment, what it set, and what else shifts in it."""
    shifting: tuple[str, ...] = ()
    """The variables that shift between a study's batches, or between conditions, even given their causes."""
    beliefs: Beliefs | None = None
    """NLPSCM's counts of the model's answers."""
    equations: Equations | None = None
    """NLPSCM's fitted parameters."""
    series: Series | None = None
    """With `time`, how the lagged variables were made."""
    reading: Reading | None = None
    """What was assumed in reading the table, or a study's last batch. None if nothing was."""
    warnings: tuple[str, ...]
    set_aside: tuple[str, ...]
    """Columns that are not variables."""
    knowledge: Knowledge
    options: Mapping[str, Any]
    table: str | None = field(default=None, compare=False)
    """The path that `discover` read, as it was given. None for a frame, and in a study."""

    @property
    def traits(self) -> Method:
        return traits_of(self.method)

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self.graph.edges

    @property
    def summary(self) -> tuple[tuple[str, str], ...] | None:
        """With `time`, the (cause, effect) pairs of `dag` in the table's own names, less a column's own past."""
        return summary_pairs(self.series, self.dag or ()) if self.series else None

    def predict(
        self,
        data: Any,
        *,
        keep: str | Sequence[str] = (),
        sheet: str | None = None,
        header: int | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        missing: str | Sequence[str | float] | None = None,
    ) -> pd.DataFrame:
        """The target's `prediction` for each row of a path or frame that has its parents' columns.

        A categorical target also gets a column P(label) for each class. A missing value, or a category that the
        training rows lacked, counts as its column's average; a `UserWarning` names such categories.
        The columns in `keep`, such as an ID, are copied in front.
        `sheet`, `header`, `encoding`, `decimal` and `missing` are as for `discover`, and by default follow this result.
        """
        if self.prediction is None:
            raise InputError("This result has no predictor. Run discover with --target COLUMN.")
        parents = [variable for variable in self.variables if variable.name in self.prediction.parents]
        if (condition := self.options.get("condition")) in self.prediction.parents:
            parents.append(Variable(condition, "categorical", categories=tuple(x.label for x in self.conditions)))
        keep, names = [keep] if isinstance(keep, str) else keep, [parent.name for parent in parents]
        flags = ReadOptions(sheet=sheet, header=header, encoding=encoding, decimal=decimal, missing=missing)
        source = expecting(as_source(data, flags), self.variables, self.reading)
        if self.series:
            rows = read_lagged_inputs(self.series, self.options.get("group"), self.variables, source, names, keep)
        else:
            rows = read_predictor_inputs(
                source, parents, keep, (self.units.column, self.units.constant) if self.units else None
            )
        for notice in rows.notices:
            warn(notice, stacklevel=2)
        predicted = pd.concat([rows.kept, self.prediction.predict(rows.columns, len(rows.kept))], axis="columns")
        return predicted.set_axis(data.index) if isinstance(data, pd.DataFrame) else predicted

    def about_expert(self) -> str:
        """A few sentences on the language model's part in the graph."""
        from causalweave.queries.summary import about_expert

        return about_expert(self)

    def explain(self, a: str, b: str) -> str:
        """Why two variables are joined by an edge, or are not."""
        from causalweave.queries.explain import explain

        return explain(self, a, b)

    def __repr__(self) -> str:
        return f"<Result of {self.method}: {len(self.variables)} variables, {len(self.edges)} edges>"

    def __str__(self) -> str:
        from causalweave.queries.as_text import as_text

        return as_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what `--json` prints and `result.json` holds."""
        return storage.to_json(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Result":
        """The inverse of `to_dict`. Keys that this release does not know are ignored."""
        try:
            return replace(msgspec.convert(storage.from_json(stored), cls), warnings=storage.typed_warnings(stored))
        except (LookupError, TypeError, AttributeError, msgspec.ValidationError) as error:
            raise InputError(f"This is not a whole causalweave result ({error!r}).") from None

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `result.json`, `edges.csv`, LLM-CD's `decisions.csv` and `report.html`.

        A file is replaced only by a complete one. Where the report cannot be drawn, a `UserWarning` says why.
        """
        page = writable_folder(folder) / "report.html"
        storage.save(self.to_dict(), page.parent)
        with suppress(OSError):  # an earlier run's page must not pass for this one's
            page.unlink()
        try:
            self.save_report(page)
        except Exception as error:  # whatever went wrong with the picture, the caller goes on to use the result
            cause = error if isinstance(error, CausalweaveError) else repr(error)
            warn(f"The result is saved, but without its report. {cause}", stacklevel=2)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the graph and its evidence as one HTML file that works offline."""
        from causalweave.report.page import save_report

        save_report(self, Path(path).expanduser())

    def save_figure(self, path: str | os.PathLike[str]) -> None:
        """Draw the graph and its key, as SVG or PNG by the path's suffix."""
        from causalweave.report.figures import save_figure

        save_figure(self, Path(path).expanduser())

    def _repr_html_(self) -> str:
        from causalweave.report.figures import notebook_html

        return notebook_html(self)

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph` with the marks as they are. `---`, `<->` and `o-o` are an arc each way."""
        from causalweave.queries.export import to_networkx

        return to_networkx(self)

    def to_dowhy(self) -> Any:
        """An acyclic `networkx.DiGraph`, as DoWhy and pgmpy take it, with a latent parent for each `<->`."""
        from causalweave.queries.export import to_dowhy

        return to_dowhy(self)

    def export(self, format: str) -> str:
        """The graph as text: `dot`, `graphml`, `dagitty`, `tetrad`, `adjacency` (CSV) or `dowhy` (GML)."""
        from causalweave.queries.export import export

        return export(self, format)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Result":
        """Read a `result.json`, or the folder that holds one."""
        file = Path(path).expanduser()
        file = file / "result.json" if file.is_dir() else file
        try:
            return cls.from_dict(json.loads(file.read_bytes()))
        except json.JSONDecodeError as error:
            raise InputError(
                f"{file} could not be opened as a result: it is not JSON ({error}). Give the folder that --out wrote."
            ) from None
        except (OSError, ValueError) as error:
            raise InputError(f"{file} could not be opened as a result: {error}") from None
