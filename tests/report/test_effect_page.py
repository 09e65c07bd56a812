"""The page that `effect --out` writes."""

import html

import numpy as np
import pandas as pd
import pytest
from by_hand import result_of
from known_effects import DESIGNS

from causalweave import Edge, Graph, effect


def page_of(found, tmp_path):
    found.save_report(tmp_path / "effect.html")
    return (tmp_path / "effect.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["over the treated", "step", "instrument", "front door", "cause given by subject"])
def test_the_page_says_all_that_the_terminal_does(name, tmp_path):
    found = DESIGNS[name].ask(np.random.default_rng(0), 300)
    page = html.unescape(page_of(found, tmp_path))
    assert "<svg" in page
    assert [x for x in (*found.assumptions, *found.warnings, found.model) if x not in page] == []


def test_a_name_stays_text_and_a_question_without_an_answer_still_gets_its_reason(tmp_path):
    name = "<script>alert(1)</script>"
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=[name, "y"])
    found = effect(result_of(Graph([name, "y"], [Edge(name, "y", "<->")]), frame), frame, cause=name, outcome="y")
    page = page_of(found, tmp_path)
    assert "<script" not in page
    assert found.reason in html.unescape(page)
