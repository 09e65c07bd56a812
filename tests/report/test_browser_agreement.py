"""Every edge of every view is clicked, and the panel, the picture, the tables and the result must all agree."""

from dataclasses import replace
from itertools import combinations

import pytest
from browsing import as_drawn, lines, pick, point_on, show_view
from truth import linear_table

from causalweave import SimulatedExpert, Study, discover
from causalweave.formatting import percent
from causalweave.queries.explain import PairExplainer
from causalweave.queries.glossary import UNICODE_MARKS
from causalweave.queries.summary import shown_edges

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("short_chains")]

TRUTH = "ab bc ad de ce ef gf fh"
BELIEVED = ["ba", "bc", "ad", "de", "ce", "ef", "gf", "fh", "ah", "aj"]
PANEL = """() => {
    const article = document.querySelector("#evidence article");
    const text = x => article.querySelector(x)?.textContent ?? "";
    const chances = [...article.querySelectorAll(".bar b")].map(x => x.textContent);
    return { title: text("h2"), claim: text(".claim b"), direction: text(".why-direction span"),
        doubts: text(".caution"), chances };
}"""
TABLE = """rows => Object.fromEntries(rows.map(row => [row.cells[0].textContent,
    Object.fromEntries([...row.cells].map(cell => [cell.dataset.label, cell.textContent]))]))"""
SAID_BY = {
    "the data": ("The data settled", "fits the data"),
    "the language model": ("The language model",),
    "your knowledge": ("our knowledge",),
    "a best guess": ("only likely",),
    "the order in time": ("that of time",),
    "left open": ("is open",),
}


def found(kind, folder):
    model, rows = SimulatedExpert(BELIEVED, accuracy=1), linear_table(TRUTH, 600, alone="j")
    knowledge = {"forbidden": [("d", "a")]}
    if kind.endswith("study"):
        study = Study(folder, method=kind.split()[0], model=model, knowledge=knowledge)
        return [study.update(part) for part in (rows[:40], rows[40:])][-1]
    if kind == "series":
        rows = rows.assign(day=range(600), j=rows.j + 0.8 * rows.g.shift(1).fillna(0))[[*"efghj", "day"]]
        rows["e"] += 0.7 * rows.h.shift(1).fillna(0)
        return discover(rows, time="day", lags=1, model=SimulatedExpert(["ef", "gj", "fh"], accuracy=1))
    options = {
        "hidden": {"hidden": True},
        "trusting": {"trust": "model"},
        "llm-cd": {"target": "h", "skip": "screening"},
    }
    method = kind if kind in ("pc", "fci", "llm-cd") else "weave"
    return discover(rows, method=method, model=model, knowledge=knowledge, **options.get(kind, {}))


def written(edge):
    return f"{edge.a} {UNICODE_MARKS[edge.mark]} {edge.b}"


def unordered(title):
    a, mark, b = title.split()
    return (a, mark, b) if "→" in mark else (*sorted((a, b)), mark)


def graphs_of(result):
    """The edges that each view must draw as standing, straight from the result."""
    graphs = {"final": shown_edges(result)}
    if result.expert:
        graphs |= {"data": shown_edges(result, result.data_only.edges), "changes": graphs["final"]}
    current = {}
    for batch in result.batches:
        current |= {frozenset((x.a, x.b)): x for x in (*batch.added, *batch.changed)}
        current = {pair: x for pair, x in current.items() if pair not in [{y.a, y.b} for y in batch.removed]}
        graphs[str(batch.number)] = list(current.values())
    return graphs


def check_the_marks(picture, panel):
    a, mark, b = panel["title"].split()
    cause, _, lag = a.removesuffix("]").partition("[t-")
    assert picture["ends"] == sorted((cause, b))
    assert picture["heads"] == {"→": [b], "o→": [b], "↔": sorted((a, b))}.get(mark, [])
    assert picture["rings"] == {"o→": [a], "o—o": sorted((a, b))}.get(mark, [])
    assert picture["lag"] in (lag or "0", lag)
    assert panel["claim"].startswith((f"{cause} causes {b}", f"{cause} directly causes {b}")) == (mark == "→")
    assert picture["double"] == ("data does not show this link" in panel["doubts"].lower())


def check_the_table(picture, panel, row, edge):
    decider = row["Direction decided by"].partition(",")[0]
    assert any(words in panel["direction"] for words in SAID_BY[decider]), (decider, panel)
    assert decider == "left open" or picture["key"] == [f"Direction decided by {decider}"]
    assert (decider == "the language model") == (edge.source == "expert")
    chances = [percent(x) for x in (edge.probability, edge.direction) if x is not None]
    assert panel["chances"] == chances == [x for label, x in row.items() if label.startswith("Chance") and x]
    assert row.get("Reasons to doubt it", "") in panel["doubts"].lower()
    assert picture["double"] == (row.get("The link rests on") == "the language model alone")


@pytest.mark.parametrize(
    "kind", ["weave", "trusting", "hidden", "series", "pc", "fci", "llm-cd", "weave study", "nlpscm study"]
)
def test_the_panel_agrees_with_the_picture_the_tables_and_the_result(kind, visit, tmp_path):
    result = found(kind, tmp_path / "study")
    page, panels, graphs = visit(result), {}, graphs_of(result)
    for view, edges in graphs.items():
        if len(graphs) > 1:
            show_view(page, view)
        rows, panels[view] = page.locator(f"[id='{view}-edges'] tbody tr").evaluate_all(TABLE), {}
        by_title = {written(edge): edge for edge in edges}
        for line in lines(page).all():
            page.mouse.click(*point_on(line))
            picture, panel = as_drawn(line), page.evaluate(PANEL)
            check_the_marks(picture, panel)
            if view in ("final", "data"):
                check_the_table(picture, panel, rows.pop(panel["title"]), by_title[panel["title"]])
            if "Removed" not in picture["key"]:
                panels[view][unordered(panel["title"])] = panel | {"key": picture["key"]}
        assert not rows
        assert panels[view].keys() == set(map(unordered, by_title))
    assert len(panels["final"]) >= 4
    for title, panel in panels["final"].items():
        in_ascii = panel["direction"].replace("→", "-->").replace("—", "---").replace("80%", "0.80")
        assert in_ascii.replace("o-->", "o->") in result.explain(*panel["title"].split()[::2])
        if result.expert:
            change, by_model = panels["changes"][title], "Direction decided by the language model" in panel["key"]
            assert change["direction"] == panel["direction"]
            assert (change["key"] == ["The same"]) == (title in panels["data"] and not by_model)
            assert not ("The data settled" in panel["direction"] and title not in panels["data"])
    assert not any("language model" in panel["direction"] for panel in panels.get("data", {}).values())


@pytest.mark.parametrize("kind", ["trusting", "fci"])
def test_any_two_variables_have_the_account_that_explain_gives(kind, visit, tmp_path):
    result = found(kind, tmp_path)
    page, explainer = visit(replace(result, warnings=())), PairExplainer(result, UNICODE_MARKS, percent)
    for a, b in combinations("acfhj", 2):
        pick(page, a, b)
        told = page.text_content("#evidence")
        sentences = [line for lines in explainer.evidence(a, b).values() for line in lines]
        if edge := result.graph.edge(a, b):
            sentences += [written(edge), explainer.account(edge).direction]
        else:
            sentences += ["has no edge between them", *explainer.why_no_edge(a, b), explainer.paths(a, b)]
        assert [line for line in sentences if line not in told] == []
