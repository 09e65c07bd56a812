"""The report: one self-contained HTML file, with the graph and the evidence on each pair of variables."""

import hashlib
from base64 import b64encode
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from pathlib import Path

from causalweave.errors import InputError
from causalweave.formatting import model_name, model_specs
from causalweave.notices import Notice
from causalweave.output import writable_folder, write_text
from causalweave.report.drawing import draw, view_box
from causalweave.report.facts import facts
from causalweave.report.graph_views import StyledEdge, graph_views
from causalweave.report.rendering import asset, render
from causalweave.result.result import Result

_SCRIPTS = (
    "facts.js",
    "camera.js",
    "neighbourhood.js",
    "corrections.js",
    "panel.js",
    "saving.js",
    "tables.js",
    "report.js",
)


def save_report(result: Result, file: Path) -> None:
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{file} is not a name for a report. End it in .html.")
    writable_folder(file.parent)
    write_text(file, page(result))


def page(result: Result) -> str:
    """The report's HTML. The edges of all views are drawn here, once each, and the script shows those of one view."""
    result = _without_local_folders(result)
    views, script = graph_views(result), "\n".join(['"use strict";', *map(asset, _SCRIPTS)])
    boxes, drawn = draw(result, views)
    shown_in: dict[StyledEdge, list[str]] = defaultdict(list)
    for name, view in views.items():
        for shown in view:
            shown_in[shown].append(name)
    grey_first = sorted(shown_in, key=lambda shown: shown.style != "kept")
    strokes = {shown: drawn[shown] for shown in grey_first}
    numbers = {box.name: number for number, box in enumerate(boxes)}
    if series := result.series:  # a lagged copy is found at its column's box
        numbers |= {x: numbers[base] for x in result.graph.nodes if (base := series.split(x)[0]) in numbers}
    return render(
        "page.html",
        result,
        pag=result.dag is None,
        target=result.options.get("target"),
        boxes=boxes,
        numbers=numbers,
        strokes=strokes,
        positions={shown: at for at, shown in enumerate(strokes)},
        shown_in=shown_in,
        views=views,
        frame=view_box(boxes, strokes.values()),
        facts=facts(result, numbers, strokes, shown_in),
        style=asset("report.css"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _without_local_folders(result: Result) -> Result:
    """The result with only the last part of the path of a local model, or of recorded answers, in its warnings."""
    if result.expert is None:
        return result
    specs = model_specs(result.expert.model)

    def shortened(text: str) -> str:
        short = reduce(lambda text, spec: text.replace(spec, model_name(spec)), specs, str(text))
        return Notice(short, text.kind, text.columns) if isinstance(text, Notice) else short

    return replace(result, warnings=tuple(map(shortened, result.warnings)))
