"""The public `compare`. It joins the answer from `queries/` to the page from `report/`, a higher layer."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causalweave.queries.compare import Side, compare_sides
from causalweave.queries.comparison import GraphComparison
from causalweave.queries.own_graph import as_graph
from causalweave.study.store import holds_study
from causalweave.study.study import Study


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(GraphComparison):
    """Two graphs side by side, on the variables that both have."""

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page, with the two graphs drawn alike and a table of what differs."""
        from causalweave.report.comparison_page import save_comparison_page

        save_comparison_page(self, path)


def compare(first: Any, second: Any) -> Comparison:
    """What differs between two graphs.

    Each is a `Result`, a networkx DiGraph, or the path of a result, a study, a DAGitty file or an edge file.
    """
    both = first, second
    opened = (Study(x).result() if _is_path(x) and holds_study(x) else as_graph(x) for x in both)
    return Comparison(**vars(compare_sides(*map(Side.of, _names(both), opened))))


def _is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _names(both: tuple[Any, Any]) -> list[str]:
    """A file's or folder's own name, without the folders above it, which should not appear on a page that is shared."""
    places = ["the first graph", "the second graph"]
    paths = [Path(x) if _is_path(x) else Path() for x in both]
    names = [(x.parent if x.name == "result.json" else x).name or place for x, place in zip(paths, places, strict=True)]
    return places if names[0] == names[1] else names
