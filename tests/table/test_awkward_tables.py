"""Tables that break causal discovery, through `discover` and through a study of two batches."""

import csv
import io
import json
import os
import subprocess
import sys
import tracemalloc
from itertools import count

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from truth import categorical_table, linear_table

from causalweave import InputError, Result, Study, discover
from causalweave.queries.export import to_networkx, write

pytestmark = pytest.mark.usefixtures("short_chains")

ROWS = 600
LINKS = {"ac", "bc", "cd"}
SEED = 10
"""Of a sample with no chance link, so that any stray edge comes from the awkward column."""
LINEAR, LEVELS = linear_table("ac bc cd", ROWS, SEED), categorical_table("ac bc cd", ROWS, SEED)
FIRST_HALF = np.arange(ROWS) < ROWS // 2
STRICT = {"pc": {"alpha": 0.001}}
"""At the usual level, one test in twenty finds a link by chance."""
WIDE_LEVELS = pd.DataFrame(np.random.default_rng(4).integers(20, size=(ROWS, 8)), columns=list("abcdefgy"))
"""A full table of its counts would have 20 ** 8 cells."""
SEVEN_CAUSES = {"required": [[cause, "y"] for cause in "abcdefg"]}


@pytest.fixture(params=["weave", "nlpscm"])
def update(request, tmp_path):
    """Gives the batches to a new study."""
    numbers = count()

    def update(*batches, **options):
        study = Study(tmp_path / f"study {next(numbers)}", method=request.param, **options)
        return [study.update(batch) for batch in batches][-1]

    return update


@pytest.fixture(params=["discover weave", "discover pc", "update weave", "update nlpscm"])
def run(request, tmp_path):
    """Finds a frame's graph. A study gets the rows labelled even, and then the odd."""
    (command, method), numbers = request.param.split(), count()

    def run(frame, **options):
        if command == "discover":
            return discover(frame, method=method, **STRICT.get(method, {}), **options)
        study = Study(tmp_path / f"study {next(numbers)}", method=method, **options)
        return [study.update(batch) for _, batch in frame.groupby(frame.index % 2)][-1]

    return run


def links(result):
    return {"".join(sorted((edge.a, edge.b))) for edge in result.edges}


def warned(result, *words):
    return any(all(word in warning for word in words) for warning in result.warnings)


def traced(function, *data, **options):
    """Its result, and the most bytes that it held."""
    tracemalloc.start()
    try:
        return function(*data, **options), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def variable(result, name):
    return next(variable for variable in result.variables if variable.name == name)


def test_a_rescaled_copy_is_named_and_joined_to_its_original_alone(run):
    result = run(LINEAR.assign(e=LINEAR.c * 1.8 + 32))
    assert links(result) == {*LINKS, "ce"}
    assert warned(result, "'e'", "rescaled copy of 'c'", "joined to that column alone")


def test_a_sum_of_columns_is_named_and_the_other_links_are_found(run):
    frame = linear_table("cd", ROWS, alone="ab")
    result = run(frame.assign(e=frame.a + frame.b))
    assert "cd" in links(result)
    assert not links(result) & {"ac", "ad", "bc", "bd", "ce", "de"}
    assert warned(result, "'e'", "sum of 'a', 'b'", "All were kept")


def test_a_full_set_of_one_hot_columns_is_named_and_the_other_links_are_found(run):
    chosen = pd.Series(np.random.default_rng(1).choice(list("xyz"), ROWS))
    result = run(LINEAR.join(pd.get_dummies(chosen)))
    assert {link for link in links(result) if link[0] in "abcd"} == LINKS
    assert warned(result, "'z'", "sum of 'x', 'y'", "All were kept")


@pytest.mark.parametrize(("frame", "value"), [(LINEAR, 7.5), (LEVELS, "same")], ids=["numbers", "text"])
def test_a_constant_column_is_an_isolated_node_named_in_a_warning(run, frame, value):
    result = run(frame.assign(k=value))
    assert (links(result), "k" in result.graph.nodes) == (LINKS, True)
    assert warned(result, "'k'", "vary", "edges")


@pytest.mark.parametrize(("frame", "value"), [(LINEAR, 0.5), (LEVELS, "level 0")], ids=["numbers", "text"])
def test_a_column_that_is_constant_in_one_batch_is_named_and_spoils_no_other_link(update, frame, value):
    result = update(frame[FIRST_HALF], frame[~FIRST_HALF].assign(d=value))
    assert links(result) == (LINKS if result.method == "weave" else LINKS - {"cd"})
    assert warned(result, "'d'", "do not vary in this batch")


def test_empty_cells_however_written_are_counted_and_cost_no_link(run):
    holes = np.random.default_rng(2).random(LINEAR.shape) < 0.1
    frame = LINEAR.astype(str).mask(holes, np.resize(["", "NA", "?"], LINEAR.shape))
    result = run(frame)
    assert links(result) == LINKS
    assert [(x.type, x.missing) for x in result.variables] == [("continuous", empty) for empty in holes.sum(axis=0)]
    assert result.rows == ROWS - holes.all(axis=1).sum()
    assert warned(result, "empty cells")


def test_columns_never_filled_in_the_same_row_are_called_unknown(run):
    frame = linear_table("ab ac", ROWS)
    result = run(frame.assign(b=frame.b.where(FIRST_HALF), c=frame.c.mask(FIRST_HALF)))
    assert links(result) >= {"ab", "ac"}
    assert warned(result, "unknown", "b", "c")


def test_each_column_is_read_by_its_own_type_and_keeps_its_labels(run):
    signs = LINEAR > 0
    frame = pd.DataFrame(
        {
            "a": LINEAR.a.astype("Float64"),
            "b": signs.b.astype("boolean").mask(LINEAR.index == 3),
            "c": signs.c.map({True: "yes", False: "no"}).astype("string"),
            "d": np.where(signs.d, 3.0, 1.0),
            "e": pd.array(np.random.default_rng(3).integers(1, 4, ROWS), "Int64"),
        }
    )
    result = run(frame)
    labels = [set(), {"True", "False"}, {"yes", "no"}, {"1", "3"}, {"1", "2", "3"}]
    assert [set(variable.categories) for variable in result.variables] == labels
    assert links(result) >= LINKS


def test_a_mixed_table_needs_no_option_and_its_types_can_be_overridden(run):
    frame = LINEAR.assign(a=np.where(LINEAR.a > 0, "high", "low"), d=LINEAR.d.round().clip(-2, 2))
    inferred, declared = run(frame), run(frame, variables={"d": {"type": "continuous"}})
    shown = [[variable["type"] for variable in result.to_dict()["variables"]] for result in (inferred, declared)]
    assert shown == [["categorical", "continuous", "continuous", last] for last in ("categorical", "continuous")]
    assert links(inferred) == links(declared) == LINKS


def test_an_id_free_text_and_dates_are_set_aside_with_a_notice(run):
    remarks, days = [f"seen by {row}" for row in range(ROWS)], pd.date_range("2024", periods=ROWS)
    frame = LINEAR.assign(patient_id=range(ROWS), remark=remarks, seen=days)
    first, result = run(frame[frame.index % 2 == 0]), run(frame)
    assert (result.set_aside, links(result)) == (("patient_id", "remark", "seen"), LINKS)
    assert all(warned(first, repr(name), "set aside") for name in result.set_aside)


@pytest.mark.parametrize("method", ["weave", "pc"])
def test_seven_causes_of_twenty_levels_take_memory_by_the_row(method):
    result, peak = traced(discover, WIDE_LEVELS, method=method, knowledge=SEVEN_CAUSES)
    assert links(result) >= {f"{cause}y" for cause in "abcdefg"}
    assert peak < 100e6


def test_a_study_of_eight_columns_of_twenty_levels_takes_little_memory(update):
    result, peak = traced(update, WIDE_LEVELS[FIRST_HALF], WIDE_LEVELS[~FIRST_HALF])
    assert (result.rows, peak < 100e6) == (ROWS, True)


def test_seven_required_causes_are_tested_row_by_row_or_refused_by_a_study_that_keeps_only_counts(tmp_path):
    result, peak = traced(Study(tmp_path / "rows", method="nlpscm", knowledge=SEVEN_CAUSES).update, WIDE_LEVELS)
    assert links(result) >= {f"{cause}y" for cause in "abcdefg"}
    assert peak < 100e6
    with pytest.raises(InputError, match="so many parents of 'y'"):
        Study(tmp_path / "counts", knowledge=SEVEN_CAUSES).update(WIDE_LEVELS)


@pytest.mark.parametrize(
    "frame",
    [linear_table("ab bc cd de ef fg", 10), categorical_table("ab bc cd", 20, levels=8, noise=0.1)],
    ids=["more columns than a batch's rows", "sparse strata"],
)
def test_too_few_rows_for_a_test_give_no_nan(run, frame):
    result = run(frame)
    stored = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert len(stored["variables"]) == len(frame.columns)
    assert all(edge["probability"] is None or 0 <= edge["probability"] <= 1 for edge in stored["edges"])


def test_order_units_and_the_names_of_categories_have_no_bearing(run):
    frame = LINEAR.assign(a=np.where(LINEAR.a > 0.3, "high", "low"))
    other = frame.assign(a=frame.a.map({"high": "z", "low": "m"}), b=frame.b * 1000 + 40, d=frame.d / 1e4)
    plain, changed = run(frame), run(other.iloc[:, ::-1].sample(frac=1, random_state=0))
    assert links(plain) == LINKS
    assert set(plain.edges) == set(changed.edges)


def test_the_hash_seed_has_no_bearing_on_a_study(tmp_path, short_chains):
    """That of this process is another, unless it was set to this very number."""
    for name, half in {"1.csv": FIRST_HALF, "2.csv": ~FIRST_HALF}.items():
        LEVELS[half].to_csv(tmp_path / name, index=False)
    script = (
        "import causalweave, json; from causalweave.search.score.effort import EFFORTS, Effort;"
        f"EFFORTS['normal'] = {short_chains!r};"
        "study = causalweave.Study('there'); study.update('1.csv');"
        "print(json.dumps(study.update('2.csv').to_dict()['edges']))"
    )
    there = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    study = Study(tmp_path / "here")
    study.update(tmp_path / "1.csv")
    result = study.update(tmp_path / "2.csv")
    assert links(result) == LINKS
    assert json.loads(there) == result.to_dict()["edges"]


def test_odd_names_and_isolated_nodes_are_kept_whole(run, tmp_path):
    names = ["blood pressure", 'the "dose", mg', "âge 年齢", "<b>x</b> & [y]", "all alone"]
    result = run(linear_table("ac bc cd", ROWS, SEED, alone="e").set_axis(names, axis="columns"))
    result.save(tmp_path / "out")
    loaded = Result.load(tmp_path / "out")
    assert list(loaded.graph.nodes) == list(to_networkx(result)) == names
    assert {name for edge in loaded.edges for name in (edge.a, edge.b)} == set(names[:4])
    assert list(nx.parse_graphml(write(result, "graphml").text)) == names
    assert next(csv.reader(io.StringIO(write(result, "adjacency").text)))[1:] == names


def test_a_later_batch_is_matched_by_name_and_may_add_or_lack_a_category(update):
    later = LEVELS[~FIRST_HALF & (LEVELS.a != "level 2")]
    later = later.assign(d=later.d.mask(later.index % 20 == 0, "new"))
    ordered, turned = (update(LEVELS[FIRST_HALF], batch) for batch in (later, later.iloc[:, ::-1]))
    assert (links(turned), turned.edges) == (LINKS, ordered.edges)
    assert set(variable(turned, "a").categories) == {"level 0", "level 1", "level 2"}
    assert warned(turned, "'d' has new categories: 'new'")


def test_a_table_and_its_side_files_as_a_spreadsheet_saves_them_give_the_same_graph(tmp_path):
    frame = LINEAR.round(2).assign(a=np.where(LINEAR.a > 0, "high", "low"))
    untidy = frame.assign(a=frame.a.mask(frame.index % 7 == 0, " " + frame.a.str.upper())).rename(columns={"b": " b "})
    texts = {
        "clean": {
            "data.csv": frame.to_csv(index=False, lineterminator="\n"),
            "variables.csv": "name,description,type\na,a level,categorical\nb,a dose,\n",
            "answers.csv": "a,b,answer,probability\na,c,a->b,0.9\nd,c,b->a,0.75\n",
            "knowledge.toml": 'forbidden = [["c", "b"]]\n',
        },
        "saved": {
            "data.csv": untidy.to_csv(sep=";", decimal=",", lineterminator="\n") + ";;;;\n",
            "variables.csv": "Name;Description;Type\n;;\nA ;a level;Categorical\nb;a dose;\n",
            "answers.csv": ";A;B;Answer;Probability\n0;A;c ;A -> B;0,9\n\n1;d;C;b->a;0,75\n",
            "knowledge.toml": 'forbidden = [["C", "b "]]\n',
        },
    }
    results = []
    for form, files in texts.items():
        folder = tmp_path / form
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(text, *(["utf-8"] if form == "clean" else ["utf-8-sig", None, "\r\n"]))
        options = {
            "variables": folder / "variables.csv",
            "knowledge": folder / "knowledge.toml",
            "model": f"table:{folder / 'answers.csv'}",
        }
        data = folder / "data.csv"
        results.append([discover(data, **options), Study(folder / "study", **options).update(data)])
    for clean, saved in zip(*results, strict=True):
        assert links(clean) == LINKS
        assert (saved.edges, saved.variables) == (clean.edges, clean.variables)
