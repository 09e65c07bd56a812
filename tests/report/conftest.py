"""Results that cost no search: the stored samples, and graphs written out here."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from browsing import FIREFOX_DOWNLOADS
from truth import random_dag

from causalweave import Edge, Graph, Knowledge, Result
from causalweave.result.expert_report import Disagreement, ExpertReport, PairAnswer
from causalweave.result.records import Association, Assumption, Batch, edge_changes
from causalweave.table.table import Variable

SAMPLES = Path(__file__).parents[1] / "samples"
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_FREE_TEXT = {"description", "question", "change", "model", "context", "name", "prior_for"}


def _result_of(*edges, alone=(), **rest):
    names = sorted({end for edge in edges for end in (edge.a, edge.b)} | set(alone))
    graph = Graph(names, edges)
    plain = {
        "method": "weave",
        "variables": tuple(Variable(name, "continuous") for name in names),
        "dag": tuple((edge.a, edge.b) for edge in edges),
        "data_only": graph,
        "knowledge": Knowledge(),
    }
    return Result(graph=graph, rows=500, warnings=(), set_aside=(), options={}, **plain | rest)


@pytest.fixture
def result_of():
    return _result_of


@pytest.fixture
def garden():
    """The model oriented rain → mud, added mud → moss, removed rain - sun, and was overruled on sun → moss."""
    kept = Edge("sun", "moss", "-->", 0.8, 1.0, "data")
    answers = PairAnswer("mud", "rain", "b->a", 0.9), PairAnswer("moss", "sun", "a->b", 0.7)
    result = _result_of(
        Edge("rain", "mud", "-->", 0.99, 0.93, "expert", support="both"),
        Edge("mud", "moss", "-->", 0.6, 0.9, "prior"),
        kept,
        alone=["wind"],
        doubtful=(Edge("sun", "wind", "---", 0.2, 0.5),),
        expert=ExpertReport("openai:m", 2, 4, 0.6, (0.3, 0.9), 1, 0, False, "stated", answers, 1234, 56, 0.0123),
        disagreements=(Disagreement("moss", "sun", "direction", "a->b", "b->a", "b->a", True),),
    )
    before = Edge("mud", "rain", "---", 0.98, 0.5), Edge("rain", "sun", "---", 0.55, 0.5), kept
    return replace(result, data_only=Graph(result.graph.nodes, before))


@pytest.fixture
def doubted(garden):
    """The garden from a table that failed a check.

    mud → moss is the model's link, and follows from rain → mud. rain - sun is an association. The answer on moss and
    sun did not count, and wind's two denials meet no objection.
    """
    first, second, third = garden.edges
    second = replace(second, source="expert", support="expert", follows_from=(("mud", "rain"),))
    answers = (
        PairAnswer("mud", "rain", "b->a", 0.9, True),
        PairAnswer("moss", "sun", "a->b", 0.7, False),
        PairAnswer("moss", "mud", "a->b", 0.6, True),
        *(PairAnswer(a, b, "none", 0.9, True) for a, b in (("rain", "sun"), ("mud", "wind"), ("rain", "wind"))),
    )
    return replace(
        garden,
        graph=Graph(garden.graph.nodes, (first, second, replace(third, support="data"))),
        expert=replace(garden.expert, answers=answers, pairs_asked=6),
        disagreements=(*garden.disagreements, Disagreement("rain", "sun", "denied", "none", "open", "none", False)),
        associations=(Association("rain", "sun", 0.12),),
        doubtful=(*garden.doubtful, Edge("rain", "sun", "---", 0.12, 0.5)),
        data_weight=0.2,
        assumptions=(
            Assumption("linear relations", False, 0.8, "Two are curved.", "Its say was limited.", ("mud", "<b>")),
            Assumption("even noise", True, 0, "The noise is even.", "Nothing."),
        ),
    )


@pytest.fixture
def weeks(garden):
    """The garden as a study, whose first batch gave the data's own graph."""
    same = {"date": "2025-01-01", "rows": 250, "questions": 1, "calls": 4, "shifting": (), "settings": ()}
    steps = [(None, garden.data_only), (garden.data_only, garden.graph)]
    batches = [
        Batch(number=number, name=f"week{number}.csv", edges=3, entropy=None, **edge_changes(*step), **same)
        for number, step in enumerate(steps, start=1)
    ]
    return replace(garden, batches=tuple(batches))


@pytest.fixture
def stored():
    """Opens a sample. `prefix` goes before every name, every reply of the model's and other free text."""

    def opened(name, prefix=""):
        found = json.loads((SAMPLES / name).read_bytes())
        names = {variable["name"] for variable in found["variables"]}

        def marked(value, key=""):
            if isinstance(value, dict):
                items = [(prefix * (key == "names") + name, marked(x, name)) for name, x in value.items()]
                return dict(items)
            if isinstance(value, list):
                return [marked(item, key) for item in value]
            return prefix + value if isinstance(value, str) and (value in names or key in _FREE_TEXT) else value

        found = marked(found)
        for decision in (found.get("record") or {}).get("decisions", ()):
            decision["answer"] = prefix + decision["answer"]
        return Result.from_dict(found | {"warnings": [f"{prefix}a warning"]})

    return opened


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium from the PATH, or Firefox where CAUSALWEAVE_TEST_BROWSER is its path."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if firefox := os.environ.get("CAUSALWEAVE_TEST_BROWSER"):
            FIREFOX_DOWNLOADS.mkdir()
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=firefox, downloads_path=FIREFOX_DOWNLOADS
            )
            shutil.rmtree(FIREFOX_DOWNLOADS)
        else:
            program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
            assert program, "These tests need Chromium on the PATH."
            yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's page from disk. The test fails on any console message, dialog, or request beyond the file."""
    pages, noise, file = [], [], tmp_path / "report.html"

    def opened(result, width=1280, height=900, touch=False):
        result.save_report(file)
        page = browser.new_page(viewport={"width": width, "height": height}, has_touch=touch)
        page.set_default_timeout(10_000)
        pages.append(page)
        for event in ("console", "pageerror"):
            page.on(event, lambda message: noise.append(str(message)))
        page.on("dialog", lambda dialog: (noise.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda x: x.url.startswith((file.as_uri(), "data:", "blob:")) or noise.append(x.url))
        page.goto(file.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert noise == []


@pytest.fixture
def wide():
    """100 variables with names of 20 letters, and 150 edges."""
    names = [f"measurement_name_{number:03}" for number in range(100)]
    arrows = np.argwhere(random_dag(100, 150, np.random.default_rng(0))).tolist()
    edges = (Edge(names[a], names[b], "-->", 1 - at / 400, 0.95, "data") for at, (a, b) in enumerate(arrows))
    return _result_of(*edges, alone=names, unjudged=())
