import json
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from loopback import failure, knowing, sampled
from truth import categorical_table, linear_table

from causalweave import ExpertError, InputError, Result, SimulatedExpert, Study
from causalweave.stats.online import tracking

pytestmark = pytest.mark.usefixtures("short_chains")
SAMPLES = Path(__file__).parents[1] / "samples" / "study-1"
METHODS = pytest.mark.parametrize("method", ["weave", "nlpscm"])


def batch(seed, rows=200):
    return linear_table("ac bc", rows, seed).assign(kind=categorical_table("", rows, seed, alone="k").k)


@pytest.fixture
def study(tmp_path):
    made = Study(tmp_path / "study")
    made.update(batch(0))
    return made


def contents(study):
    return (Path(study.folder) / "study.sqlite").read_bytes()


def test_the_same_rows_count_once_whatever_their_file_or_order(study, tmp_path):
    before = contents(study)
    batch(0).sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(tmp_path / "again.csv", index=False)
    result = study.update(tmp_path / "again.csv")
    assert "already holds these rows, as batch 1" in result.warnings[0]
    assert (result.rows, contents(study)) == (200, before)
    assert study.update(batch(0)[1:]).rows == 399


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows.drop(columns="b"), "Every batch needs the study's columns"),
        (lambda rows: rows.assign(a=np.nan), "column 'a' is empty in every row"),
        (lambda rows: rows.assign(a=rows.kind), "'a'"),
        (lambda rows: rows.assign(kind=rows.a > 0), "is a category that the study knows"),
        (lambda rows: rows.assign(kind=np.where(rows.a > 0, rows.kind, rows.a)), "too many for a column"),
        (lambda rows: rows[:0], "rows"),
        (lambda rows: "absent.csv", "absent.csv"),
    ],
)
def test_a_bad_batch_is_refused_with_its_cause_and_changes_nothing(study, spoil, cause):
    before = contents(study)
    with pytest.raises(InputError, match=cause):
        study.update(spoil(batch(1)))
    assert contents(study) == before


def test_a_bad_first_batch_makes_no_folder(tmp_path):
    with pytest.raises(InputError):
        Study(tmp_path / "new").update(batch(0)[:1])
    with pytest.raises(InputError, match="holds no study"):
        Study(tmp_path / "new").history()
    assert not (tmp_path / "new").exists()


def test_a_model_that_fails_changes_nothing(study, serve):
    before, server = contents(study), serve(lambda request: failure(401, "Bad key."))
    with pytest.raises(ExpertError):
        Study(study.folder, model="server:m", base_url=server.url).update(batch(1))
    assert contents(study) == before


@METHODS
def test_undo_restores_the_graph_and_settings_and_the_batch_can_come_again(tmp_path, method):
    first = Study(tmp_path, method=method).update(batch(0))
    second = Study(tmp_path, seed=7).update(batch(1))
    assert Study(tmp_path).undo() == second.batches[-1]
    assert Study(tmp_path).result() == first
    assert Study(tmp_path, seed=7).update(batch(1)) == second


@pytest.mark.parametrize("batches", [1, 2])
def test_the_last_batch_is_redone_in_one_step_or_nothing_changes(tmp_path, batches):
    for number in range(batches):
        before = Study(tmp_path).update(batch(number))
    last, rules = batch(batches - 1), {"required": [["kind", "a"]]}
    for rows, known in [(tmp_path / "moved.csv", rules), (batch(5), rules), (last, {"required": [["a", "zzz"]]})]:
        with pytest.raises(InputError):
            Study(tmp_path, knowledge=known).update(rows, redo=True)
        assert Study(tmp_path).result() == before
    after = Study(tmp_path, knowledge=rules).update(last, redo=True)
    assert (after.rows, str(after.graph.edge("kind", "a"))) == (before.rows, "kind --> a")


def test_only_the_last_batch_can_be_undone(study):
    study.update(batch(1))
    study.update(batch(2))
    study.undo()
    with pytest.raises(InputError, match="Batch 2 cannot be undone"):
        study.undo()
    assert len(study.history()) == 2


def test_undoing_the_only_batch_frees_the_folder_for_any_study(study):
    study.undo()
    assert Study(study.folder, method="nlpscm").update(linear_table("xy", 100)).graph.nodes == ("x", "y")


def test_history_says_what_each_batch_changed(tmp_path):
    study = Study(tmp_path, method="nlpscm", alpha=0.001)
    study.update(linear_table("ab cd", 500))
    Study(tmp_path, alpha=0.002).update(linear_table("ab db", 300, alone="c"))
    last = study.history()[-1]
    changes = [list(map(str, edges)) for edges in (last.added, last.removed, last.changed)]
    assert changes == [["d o-> b"], ["c o-o d"], ["a o-> b"]]
    assert (last.number, last.rows, last.settings) == (2, 300, ("--alpha",))


def test_settings_are_remembered_though_their_files_are_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.toml").write_text('required = [["kind", "a"]]')
    Path("columns.csv").write_text("name,description,type\na,dose,\nb,,ignore\n")
    Path("answers.csv").write_text("a,b,answer\na,c,a->b\n")
    Study("study", knowledge="rules.toml", variables="columns.csv", model="table:answers.csv", seed=3).update(batch(0))
    Path("rules.toml").unlink()
    Path("columns.csv").unlink()
    monkeypatch.chdir("study")
    result = Study(".").update(batch(1))
    assert (result.options["seed"], result.set_aside, result.variables[0].description) == (3, ("b",), "dose")
    assert (result.graph.edge("a", "kind").source, result.batches[-1].settings) == ("knowledge", ())
    assert result.expert.answers


def test_the_method_cannot_change(study):
    with pytest.raises(InputError, match="This study uses weave"):
        Study(study.folder, method="nlpscm").update(batch(1))


def test_another_models_answers_do_not_count_for_this_one(tmp_path):
    Study(tmp_path, model=SimulatedExpert(["ac", "bc"], accuracy=1)).update(batch(0))
    with pytest.raises(InputError, match="Pass it again as model"):
        Study(tmp_path).update(batch(1))
    result = Study(tmp_path, model=SimulatedExpert(["ac", "bc"], accuracy=0)).update(batch(1))
    assert {x.answer for x in result.expert.answers if x.b == "c"} == {"b->a"}
    assert any("The model has changed" in warning for warning in result.warnings)


def test_a_column_can_be_dropped_for_good_and_a_new_one_is_set_aside(study):
    Study(study.folder, variables={"b": {"type": "ignore"}}).update(batch(1).drop(columns="b"))
    result = study.update(batch(2).assign(late=range(200)))
    assert (result.graph.nodes, result.rows) == (("a", "c", "kind"), 600)
    assert any("no column late" in warning.replace("'", "") for warning in result.warnings)


@METHODS
def test_no_row_and_no_secret_is_stored(tmp_path, serve, monkeypatch, method):
    monkeypatch.setenv("CAUSALWEAVE_API_KEY", "sk-very-secret")
    url = serve(knowing(set())).url.replace("//", "//me:very-secret@")
    sizes = []
    for rows in (200, 20_000):
        study = Study(tmp_path / str(rows), method=method, model="server:m", base_url=url, budget=0)
        study.update(batch(0, rows))
        sizes.append(len(contents(study)))
    assert b"very-secret" not in contents(study)
    assert sizes[1] <= sizes[0] + 8192
    with pytest.raises(InputError, match="--base-url was not stored"):
        Study(study.folder).update(batch(1))


def test_a_study_drops_outdated_states_and_tables_that_go_unwanted(tmp_path, monkeypatch):
    monkeypatch.setattr(tracking, "_ALL_TRIPLES_UP_TO", 0)
    sizes = {}
    for patience in (2, 100):
        monkeypatch.setattr(tracking, "PATIENCE", patience)
        for seed in range(8):
            Study(tmp_path / str(patience)).update(categorical_table("ab bc cd de ef", 400 if seed else 15, seed))
        with closing(sqlite3.connect(tmp_path / str(patience) / "study.sqlite")) as database:
            states = database.execute("SELECT length(summaries) FROM states ORDER BY number").fetchall()
        assert len(states) == 2
        (sizes[patience],) = states[-1]
    assert sizes[2] < 0.9 * sizes[100]


def test_candidates_given_late_start_the_naming_afresh(tmp_path, serve):
    server = serve(sampled(["ab", "dc"], {("b", "c"): "age"}))
    first, second = (linear_table("ab ub uc dc", 3000, seed).drop(columns="u") for seed in range(2))
    study = Study(tmp_path, method="nlpscm", model="server:m", base_url=server.url, alpha=0.001)
    assert study.update(first).beliefs.confounders[0].name == "age"
    assert Study(tmp_path, confounders=["diet", "wealth"]).update(second).beliefs.confounders[0].name != "age"


def test_a_study_can_go_on_without_its_model(tmp_path):
    Study(tmp_path, model=SimulatedExpert(["ac", "bc"], accuracy=1)).update(batch(0))
    assert Study(tmp_path, model="none").update(batch(1)).expert is None
    assert Study(tmp_path).update(batch(2)).expert is None


def test_a_second_update_waits_for_the_first_and_both_count(study):
    saving, waiting = threading.Event(), threading.Event()

    def pause(stage, *_):
        if stage == "Saving the study":
            saving.set()
            assert waiting.wait(60)

    first = threading.Thread(target=lambda: study.update(batch(1), progress=pause))
    first.start()
    assert saving.wait(60)
    assert len(study.history()) == 1, "a reader sees the last commit"
    result = Study(study.folder).update(batch(2), progress=lambda stage, *_: "Waiting" in stage and waiting.set())
    first.join()
    assert ([one.number for one in result.batches], result.rows) == ([1, 2, 3], 600)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 99", "from a newer causalweave"),
        ("PRAGMA application_id = 0", "not a causalweave study"),
        ("UPDATE states SET summaries = x'00'", "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(study, statement, cause):
    with closing(sqlite3.connect(Path(study.folder) / "study.sqlite", isolation_level=None)) as database:
        database.execute(statement)
    before = contents(study)
    with pytest.raises(InputError, match=cause):
        study.update(batch(1))
    assert contents(study) == before


@pytest.mark.parametrize("name", ["weave-categorical", "weave-mixed", "nlpscm"])
def test_a_study_in_format_1_opens_whole_and_goes_on(tmp_path, serve, name):
    study = Study(shutil.copytree(SAMPLES / name, tmp_path / name), base_url=serve(sampled([])).url)
    written, opened = json.loads((SAMPLES / name / "result.json").read_text()), study.result()
    assert written.items() <= opened.to_dict().items()
    assert Result.load(SAMPLES / name) == opened
    result = study.update(SAMPLES / name / "next.csv")
    assert (len(result.batches), result.rows) == (3, opened.rows + 20)
    assert {frozenset(pair) for pair in ("ab", "cd")} <= {frozenset(edge.a + edge.b) for edge in result.edges}
    assert set.intersection(*({(x.a, x.b, x.answer) for x in one.expert.answers} for one in (opened, result)))
    study.undo()
    assert study.result() == opened


@METHODS
@pytest.mark.parametrize("then", ["none", "another"])
def test_the_old_answers_stop_counting_without_their_model(tmp_path, method, then):
    (tmp_path / "first.csv").write_text("a,b,answer\na,b,a->b\nb,c,a->b\nc,d,a->b\n")
    (tmp_path / "silent.csv").write_text("a,b,answer\na,d,unsure\n")
    first, second = (linear_table("ab bc cd", 500, seed) for seed in range(2))
    settings = {"trust": "model"} if method == "weave" else {"alpha": 0.001}
    before = Study(tmp_path / "s", method=method, model=f"table:{tmp_path / 'first.csv'}", **settings).update(first)
    assert "expert" in {edge.source for edge in before.edges}
    model = "none" if then == "none" else f"table:{tmp_path / 'silent.csv'}"
    after = Study(tmp_path / "s", model=model).update(second)
    assert [(x.source == "expert", x.support) for x in after.edges] == [(False, "data")] * 3
    assert any("earlier answers no longer count" in warning for warning in after.warnings)


def test_a_setting_is_kept_until_it_is_unset_and_then_stays_unset(tmp_path):
    given = {"budget": 4, "depth": 1, "threshold": 2, "alpha": 0.01, "context": "rows", "max_cost": 1.0}
    Study(tmp_path, method="nlpscm", knowledge={"tiers": [["a"], ["c"]]}, **given).update(batch(0))
    assert Study(tmp_path, budget=None).update(batch(1)).options.items() >= given.items()
    unset = Study(tmp_path, unset=[*given, "knowledge"]).update(batch(2))
    assert set(unset.batches[-1].settings) == {f"--{name.replace('_', '-')}" for name in [*given, "knowledge"]}
    last = Study(tmp_path).update(batch(3))
    assert {name: last.options[name] for name in given} == dict.fromkeys(given) | {"alpha": 0.05}
    assert not last.knowledge


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"unset": "budgit"}, "Did you mean 'budget'"),
        ({"unset": ["budget"], "budget": 0}, "both given and unset"),
        ({"unset": "method"}, "keeps the method"),
        ({"unset": 5}, "no setting '5'"),
    ],
)
def test_what_cannot_be_unset_is_refused(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        Study(tmp_path, **settings)


def test_a_study_from_before_trust_takes_it_and_records_it_as_new(tmp_path, serve):
    folder = shutil.copytree(SAMPLES / "weave-mixed", tmp_path / "study")
    result = Study(folder, base_url=serve(sampled([])).url, trust="data").update(SAMPLES / "weave-mixed" / "next.csv")
    assert result.options["trust"] == "data"
    assert "--trust" in result.batches[-1].settings
