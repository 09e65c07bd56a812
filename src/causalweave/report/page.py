"""The report: one self-contained HTML file, with the graph and the evidence on each pair of variables."""

import hashlib
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from causalweave.errors import InputError
from causalweave.formatting import model_name
from causalweave.graph.graph import Edge, Pair, by_pair
from causalweave.output import writable_folder, write_text
from causalweave.report.drawing import draw, view_box
from causalweave.report.graph_views import StyledEdge, graph_views
from causalweave.report.rendering import asset, render
from causalweave.result.expert_report import Disagreement, PairAnswer
from causalweave.result.independence_tests import PairTest
from causalweave.result.provenance import Provenance
from causalweave.result.records import Association, Confounder, Decision, Histogram
from causalweave.result.result import Result
from causalweave.result.summary_graph import between_columns


def save_report(result: Result, file: Path) -> None:
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{file} is not a name for a report. End it in .html.")
    writable_folder(file.parent)
    write_text(file, page(result))


def page(result: Result) -> str:
    """The report's HTML. The edges of all views are drawn here, once each; the script only shows and hides them."""
    result = _without_local_folders(result)
    views, evidence, script = graph_views(result), _gather_evidence(result), asset("report.js")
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
        shown_in=shown_in,
        views=views,
        frame=view_box(boxes, strokes.values()),
        evidence=evidence.values(),
        evidence_on=lambda a, b: evidence.get(frozenset((a, b))),
        style=asset("report.css"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _without_local_folders(result: Result) -> Result:
    """The result with the path of a local model, or of recorded answers, cut down to its last part."""
    if result.expert is None:
        return result
    whole, short = result.expert.model, model_name(result.expert.model)
    warnings = tuple(warning.replace(whole, short) for warning in result.warnings)
    return replace(result, expert=replace(result.expert, model=short), warnings=warnings)


@dataclass
class PairEvidence:
    """All that a result holds about one pair of variables, for the panel beside the graph."""

    number: int = 0
    """The page's edges and links refer to the pair by this."""
    a: str = ""
    b: str = ""
    edge: Edge | None = None
    doubtful: Edge | None = None
    association: Association | None = None
    data_only: Edge | None = None
    test: PairTest | None = None
    tests_conflict: bool = False
    required: tuple[str, str] | None = None
    forbidden: tuple[tuple[str, str], ...] = ()
    """The arrows that the knowledge does not allow."""
    answer: PairAnswer | None = None
    disagreement: Disagreement | None = None
    histogram: Histogram | None = None
    confounder: Confounder | None = None
    decisions: list[Decision] = field(default_factory=list)
    history: list[tuple[int, str, Edge]] = field(default_factory=list)
    """Each batch that added, changed or removed the edge."""


def _gather_evidence(result: Result) -> dict[Pair, PairEvidence]:
    """The evidence on every pair that has an edge in some view, or an answer other than an undisputed denial."""
    found: dict[Pair, PairEvidence] = defaultdict(PairEvidence)
    by_field: dict[str, Iterable[Edge | Association | Disagreement | Histogram | Confounder]] = {
        "edge": result.edges,
        "doubtful": result.doubtful,
        "association": result.associations,
        "data_only": result.data_only.edges,
        "disagreement": result.disagreements,
        "histogram": result.beliefs.histograms if result.beliefs else (),
        "confounder": result.beliefs.confounders if result.beliefs else (),
    }
    for name, items in by_field.items():
        for pair, item in by_pair(items).items():
            setattr(found[pair], name, item)
    for batch in result.batches:
        for kind in ("added", "changed", "removed"):
            for pair, edge in by_pair(getattr(batch, kind)).items():
                found[pair].history.append((batch.number, kind, edge))
    _add_decisions(found, result.record.decisions if result.record else ())
    for pair, said in by_pair(result.expert.answers if result.expert else ()).items():
        if pair in found or said.answer not in ("none", None):
            found[pair].answer = said
    if series := result.series:
        provenance = Provenance(result)
        found = {pair: one for pair, one in found.items() if between_columns(series, *pair)}
        for pair, one in found.items():
            one.answer = provenance.answer_on(*pair)
    _add_tests_and_knowledge(found, result)
    return dict(found)


def _add_decisions(found: dict[Pair, PairEvidence], decisions: Iterable[Decision]) -> None:
    """File each of LLM-CD's questions under its pair. One about a cycle goes to every edge of the cycle."""
    for decision in decisions:
        members = decision.about
        around = map(frozenset, zip(members, members[1:] + members[:1], strict=True))
        for pair in dict.fromkeys(around):
            if len(pair) == 2 and (decision.step != "screening" or pair in found):
                found[pair].decisions.append(decision)


def _add_tests_and_knowledge(found: dict[Pair, PairEvidence], result: Result) -> None:
    index = {name: at for at, name in enumerate(result.graph.nodes)}
    rules = result.knowledge.constraints(result.graph.nodes)
    conflicts = set(map(frozenset, result.tests.conflicts if result.tests else ()))
    for number, (pair, one) in enumerate(found.items()):
        a, b = sorted(pair)
        one.number, one.a, one.b, one.tests_conflict = number, a, b, pair in conflicts
        one.test = result.tests.pairs.get((a, b)) if result.tests else None
        arrows = {(x, y): (index[x], index[y]) for x, y in ((a, b), (b, a))}
        one.required = next((arrow for arrow, at in arrows.items() if rules.required[at]), None)
        one.forbidden = tuple(arrow for arrow, at in arrows.items() if not rules.allowed[at])
