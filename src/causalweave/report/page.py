"""The report: one HTML file that needs nothing else."""

import hashlib
from base64 import b64encode
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from causalweave.errors import InputError
from causalweave.estimation.latent_sem.equations import BASES
from causalweave.formatting import model_name
from causalweave.output import writable_folder, write_text
from causalweave.queries.explain import PairExplainer
from causalweave.report.evidence import gather
from causalweave.report.graph_views import StyledEdge, every_edge, views
from causalweave.report.layout import lay_out
from causalweave.report.picture import drawn, frame_of, target_of
from causalweave.report.rendering import asset, render
from causalweave.report.wording import SYMBOLS
from causalweave.result.result import Result


def save_report(result: Result, file: Path) -> None:
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{file} is not a name for a report. End it in .html.")
    writable_folder(file.parent)
    write_text(file, page(result))


def page(result: Result) -> str:
    """Every view's edges are drawn here, each once. The script only shows and hides them."""
    result = _without_folders(result)
    found, evidence, script = views(result), gather(result), asset("report.js")
    layout = lay_out(result.graph, every_edge(found))
    shown_in: dict[StyledEdge, list[str]] = defaultdict(list)
    for name, view in found.items():
        for shown in view:
            shown_in[shown].append(name)
    strokes = {shown: drawn(shown, layout) for shown in sorted(shown_in, key=lambda x: x.tone != "kept")}
    return render(
        "page.html",
        result=result,
        pag=result.dag is None,
        target=target_of(result),
        boxes=layout.boxes,
        numbers={box.name: number for number, box in enumerate(layout.boxes)},
        strokes=strokes,
        shown_in=shown_in,
        views=found,
        frame=frame_of(layout.boxes, strokes.values()),
        evidence=evidence.values(),
        about=lambda a, b: evidence.get(frozenset((a, b))),
        accounts=PairExplainer(result, SYMBOLS),
        bases=BASES,
        style=asset("report.css"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _without_folders(result: Result) -> Result:
    if result.expert is None:
        return result
    whole, short = result.expert.model, model_name(result.expert.model)
    warnings = tuple(warning.replace(whole, short) for warning in result.warnings)
    return replace(result, expert=replace(result.expert, model=short), warnings=warnings)
