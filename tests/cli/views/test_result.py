import io
from dataclasses import replace
from itertools import pairwise

import pytest
from rich.console import Console

from causalweave import Edge, Graph, Knowledge, Result
from causalweave.bench.calibration import CalibrationBand
from causalweave.bench.metrics import compare
from causalweave.bench.scores import TableScore
from causalweave.cli.views import result as display
from causalweave.cli.views.bench import show_scores
from causalweave.cli.views.terminal import printable
from causalweave.result.expert_report import Disagreement, ExpertReport, PairAnswer
from causalweave.result.records import Association, Assumption
from causalweave.table.notices import ColumnNotice
from causalweave.table.table import Variable

NAMES = ("total sulfur dioxide", "free sulfur dioxide", "pH")
GRAPH = Graph(NAMES, (Edge(*NAMES[:2], "-->", 0.99, 0.93, "knowledge"),))
RESULT = Result(
    method="weave",
    variables=tuple(Variable(name, "continuous") for name in NAMES),
    rows=1599,
    graph=GRAPH,
    dag=(NAMES[:2],),
    doubtful=(),
    data_only=GRAPH,
    expert=None,
    disagreements=(),
    warnings=(),
    set_aside=(),
    knowledge=Knowledge(),
    options={},
)


def at_80_columns(show, value, width=80):
    out = Console(file=io.StringIO(), width=width, markup=False, force_terminal=False)
    show(out, value)
    return out.file.getvalue()


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_an_edge_between_long_names_fits_one_line_and_only_its_source_is_explained():
    shown = at_80_columns(display.show_result, RESULT)
    assert "total sulfur dioxide --> free sulfur dioxide 0.99 0.93 knowledge" in words(shown)
    assert "knowledge = your knowledge" in shown
    assert "prior" not in shown
    assert "--model" not in shown


def test_60_columns_take_two_screens_and_open_with_the_overview():
    names = [f"measurement_name_{number:03}" for number in range(60)]
    edges = [Edge(a, b, "-->", 0.9, 0.9, "expert", support="both") for a, b in pairwise(names)]
    result = replace(
        RESULT,
        variables=tuple(Variable(name, "continuous") for name in names),
        graph=Graph(names, edges),
        data_only=Graph(names),
        expert=ExpertReport("m", 3, 3, 0.8, (0.6, 0.9), 2, 1, False, "recorded", ()),
        warnings=tuple(ColumnNotice.MISSING_VALUE_CODE.of(name, code=-999) for name in names),
    )
    for text in (at_80_columns(display.show_result, result), str(result)):
        assert text.startswith("Analysed: 1,599 rows of 60 variables")
        assert len(text.splitlines()) < 60
        assert "These are 15 of 59 edges" in text
        assert text.count("Warning:") == 1


def test_a_narrow_terminal_breaks_no_name_and_loses_no_word():
    narrow = at_80_columns(display.show_result, RESULT, width=44)
    assert "total sulfur dioxide --> free sulfur dioxide\n  0.99, 0.93, knowledge" in narrow
    assert (
        narrow.split("continuous")[0].split()
        == at_80_columns(display.show_result, RESULT).split("continuous")[0].split()
    )


def test_an_empty_graph_says_so():
    assert "No edge" in at_80_columns(display.show_result, replace(RESULT, graph=Graph(NAMES)))


def test_a_long_warning_is_whole_and_wraps_under_itself():
    shown = at_80_columns(display.show_result, replace(RESULT, warnings=("word " * 30,)))
    assert shown.count("word") == 30
    assert shown.splitlines()[-1].startswith(" " * len("Warning: ") + "word")


def test_disputed_directions_are_listed_and_unsupported_arrows_only_counted():
    expert = ExpertReport("m", 3, 3, 0.8, (0.6, 0.9), 2, 1, False, "recorded", ())
    disagreements = (
        Disagreement("x", "y", "direction", "b->a", "a->b", "a->b", True),
        Disagreement("x", "z", "unsupported", "a->b", "none", "none", True),
    )
    shown = at_80_columns(display.show_result, replace(RESULT, expert=expert, disagreements=disagreements))
    assert "x, y y --> x x --> y overruled" in words(shown)
    assert "x --> z" not in shown
    assert "does not support 1 other answer" in shown


def test_an_answer_that_did_not_count_is_not_called_followed_or_overruled():
    expert = ExpertReport("m", 1, 1, 0.8, (0.6, 0.9), 1, 0, False, "", (PairAnswer("x", "y", "b->a", 0.6, False),))
    disagreements = (Disagreement("x", "y", "direction", "b->a", "a->b", "a->b", True),)
    shown = at_80_columns(display.show_result, replace(RESULT, expert=expert, disagreements=disagreements))
    assert "x, y y --> x x --> y did not count" in words(shown)


def test_the_terminal_and_print_show_support_associations_and_checks_and_the_row_still_fits():
    result = replace(
        RESULT,
        graph=Graph(NAMES, (replace(GRAPH.edges[0], support="expert"),)),
        associations=(Association(*NAMES[1:], 0.3),),
        doubtful=(Edge(*NAMES[1:], "---", 0.3, 0.5),),
        assumptions=(Assumption("even noise", False, 1, "It grows.", "Its say was limited.", ("pH",)),),
    )
    shown = at_80_columns(display.show_result, result)
    for text in (shown, str(result)):
        assert "total sulfur dioxide --> free sulfur dioxide 0.99 0.93 knowledge model only" in words(text)
        whole = " ".join(text.split())
        assert "1 link rests on the language model alone, and the data shows no direct link there" in whole
        assert "Associated, with no edge: free sulfur dioxide and pH." in whole
        assert "failed 1 of 1 check. Its say was limited." in whole
        assert "The scatter in some variables is uneven. It grows. Columns: 'pH'." in whole
    assert "doubtful" not in shown


def test_a_benchmark_row_fits_one_line():
    bands = [CalibrationBand(floor=0.9, claimed=0.95, observed=0.9, count=120)]
    case, measures = ("insurance", 10_000, "weave", "simulated:0.8", 5), compare(GRAPH, GRAPH)
    score = TableScore(*case, 0.8, 0.05, 12.0, measures, (120, 340), 0.82, 81, 12.3, bands, bands)
    shown = words(at_80_columns(show_scores, [score]))
    assert "insurance 10,000 simulated:0.8 0.800 0.050 12.0 0.82 81 12.3s" in shown
    assert "insurance 10,000 simulated:0.8 0.95 / 0.90 (120) 0.95 / 0.90 (120)" in shown


def test_each_calibration_band_has_a_line_of_its_own():
    bands = [CalibrationBand(0.9, 120, 0.95, 0.9), CalibrationBand(0.7, 8, 0.8, 0.75)]
    shown = at_80_columns(show_scores, [TableScore("asia", 100, "weave", None, 1, calibration=bands)])
    assert "0.80 / 0.75 (8)" in map(str.strip, shown.splitlines())


@pytest.mark.parametrize(
    ("text", "shown"),
    [("a\x1b[31m\n\x9b", r"a\x1b[31m\n\x9b"), ("\u202eabc", r"\u202eabc"), ("é 健\u00a0\u200c", "é 健\u00a0\u200c")],
)
def test_only_characters_that_drive_a_terminal_are_spelt_out(text, shown):
    assert printable(text) == shown
