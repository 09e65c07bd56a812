"""Later batches as they really come: with a typo, another unit, a stuck sensor or a category missing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from truth import categorical_table, linear_table
from typer.testing import CliRunner

from causalweave import InputError, Study
from causalweave.cli.app import app

pytestmark = pytest.mark.usefixtures("short_chains")


def batch(seed, rows=400):
    return linear_table("ab bc", rows, seed)


def typo(rows):
    return rows.assign(b=rows.b.mask(rows.index == 7, 999))


def links(result):
    return {"".join(sorted(edge.a + edge.b)) for edge in result.edges}


def warns(result, text):
    return any(text in warning for warning in result.warnings)


@pytest.fixture
def study(tmp_path):
    made = Study(tmp_path / "study")
    made.update(batch(0))
    return made


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (typo, "'b' holds 999, where most"),
        (lambda rows: rows.assign(b=rows.b * 1000), "'b' has a spread .* as if its unit had changed"),
        (lambda rows: rows.assign(b=rows.b / 100), "as if its unit had changed"),
        (lambda rows: rows.assign(b=rows.b[:8]), "'b' is filled in 2% of the rows"),
    ],
)
def test_a_slip_is_refused_until_it_is_forced(study, spoil, cause):
    with pytest.raises(InputError, match=f"{cause}.*--force"):
        study.update(spoil(batch(1)))
    assert len(study.history()) == 1
    result = study.update(spoil(batch(1)), force=True)
    assert (result.rows, warns(result, "Column 'b'")) == (800, True)


def test_a_forced_typo_does_not_outweigh_the_other_rows(study, tmp_path):
    typo(batch(1)).to_csv(tmp_path / "typo.csv", index=False)
    ran = CliRunner().invoke(app, ["update", str(study.folder), str(tmp_path / "typo.csv"), "--force"])
    assert (ran.exit_code, links(study.update(batch(2)))) == (0, {"ab", "bc"})


def test_a_column_with_a_long_tail_is_no_slip(tmp_path):
    for seed in range(6):
        result = Study(tmp_path).update(np.exp(1.5 * batch(seed)))
    assert links(result) == {"ab", "bc"}


def test_a_repeated_batch_is_recognised_before_it_is_screened(study):
    study.update(batch(1) * 100, force=True)
    assert "already holds" in study.update(batch(0)).warnings[0]


def test_a_stuck_sensor_does_not_link_its_effects(tmp_path):
    batches = [linear_table("ab ac", 1000, seed) for seed in range(3)]
    batches[1] = batches[1].assign(a=0.0)
    results = [Study(tmp_path).update(rows) for rows in batches]
    assert (links(results[-1]), warns(results[1], "If one is stuck")) == ({"ab", "ac"}, True)


def test_a_column_that_is_empty_at_first_is_set_aside_whatever_it_holds_later(tmp_path):
    assert warns(Study(tmp_path).update(batch(0).assign(notes="")), "sets them aside for good")
    result = Study(tmp_path).update(batch(1).assign(notes=[f"note {n}" for n in range(400)]))
    assert (result.set_aside, result.rows) == (("notes",), 800)


def test_stray_text_in_a_measurement_is_named_with_a_remedy_that_works(study):
    with pytest.raises(InputError, match=r"row 8: '<5'.*list them in --missing\.$"):
        study.update(batch(1).astype(object).assign(b=lambda rows: rows.b.mask(rows.index == 7, "<5")))


def test_an_ignored_new_column_is_not_mentioned_again(study):
    Study(study.folder, variables={"late": {"type": "ignore"}}).update(batch(1).assign(late=1))
    assert not warns(study.update(batch(2).assign(late=2)), "late")


def test_dropping_a_column_that_remembered_knowledge_needs_says_what_to_replace(tmp_path):
    Study(tmp_path, knowledge={"required": [["a", "b"]]}).update(batch(0))
    with pytest.raises(InputError, match="--knowledge replaces it"):
        Study(tmp_path, variables={"a": {"type": "ignore"}}).update(batch(1))


def test_a_copy_neither_shifts_nor_gains_edges_from_a_tiny_batch(tmp_path):
    for seed, rows in enumerate([400, 400, 5, 400]):
        result = Study(tmp_path).update(batch(seed, rows).assign(d=lambda x: (2.54 * x.b).round(4)))
    assert (links(result), result.shifting) == ({"ab", "bc", "bd"}, ())


def test_columns_that_a_batch_never_fills_together_are_named(study):
    rows = batch(1)
    assert warns(study.update(rows.assign(a=rows.a[:200], b=rows.b[200:])), "same row of this batch")


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("absent", [0, 1, 2])
def test_nlpscm_takes_a_batch_that_lacks_a_known_category(tmp_path, mixed, absent):
    first, second = (categorical_table("ab bc", 900, seed) for seed in range(2))
    if mixed:
        noise = np.random.default_rng(0).normal(size=900)
        first, second = (rows.assign(c=rows.c.str[-1].astype(int) + noise) for rows in (first, second))
    Study(tmp_path, method="nlpscm", alpha=0.001).update(first)
    assert links(Study(tmp_path).update(second[second.b != f"level {absent}"])) == {"ab", "bc"}


def test_nlpscm_warns_that_a_tiny_batch_may_drop_edges(tmp_path):
    Study(tmp_path, method="nlpscm").update(batch(0))
    assert warns(Study(tmp_path).update(batch(1, 12)), "only 12 rows")


def test_an_edited_answers_file_replaces_its_earlier_answers(tmp_path):
    answers, results = Path(tmp_path / "answers.csv"), []
    for seed, answer in enumerate(["a->b", "a->b", "b->a"]):
        pd.DataFrame({"a": ["a"], "b": ["b"], "answer": [answer]}).to_csv(answers, index=False)
        results.append(Study(tmp_path, model=f"table:{answers}").update(linear_table("ab", 200, seed)))
    assert [result.expert.answers[0].answer for result in results] == ["a->b", "a->b", "b->a"]
    assert [warns(result, "file was edited") for result in results] == [False, False, True]
    assert results[-1].batches[-1].settings == ("--model",)


def test_a_level_that_jumps_is_named(study):
    warnings = study.update(batch(1).assign(b=lambda rows: 1.8 * rows.b + 32)).warnings
    assert [warning[:24] for warning in warnings if "If its unit" in warning] == ["Column 'b' has a mean of"]
