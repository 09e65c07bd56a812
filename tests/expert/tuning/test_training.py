import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from asking import session_of
from judging import KINDS
from typer.testing import CliRunner

from causalweave import InputError, discover, finetune
from causalweave.cli.app import app
from causalweave.expert.local import model as local
from causalweave.expert.local.model import LocalModel
from causalweave.expert.questions import Subject
from causalweave.expert.questions.orientation import ArrowQuestion
from causalweave.expert.tuning import training
from causalweave.expert.tuning.examples import TrainingExample, corr2cause
from causalweave.options import TuningOptions

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FEW_STEPS = {"questions": 4, "epochs": 2, "batch_size": 2, "rank": 2}
SAMPLE = Path(__file__).parents[2] / "samples" / "finetune-1"


def test_skill_is_accuracy_and_how_well_u_ranks_wrong_answers_above_right_ones():
    evidence = np.array([[8.0, 0], [0, 2], [3, 0], [0, 0.5]])  # u is 0.2, 0.5, 0.4 and 0.8
    skill = training.held_out_metrics(evidence, [TrainingExample("", true) for true in (True, False, False, True)])
    assert (skill.accuracy, skill.auroc, skill.uncertainty) == (0.5, 0.75, 0.475)
    assert training.held_out_metrics(evidence[:1], [TrainingExample("", True)]).auroc is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "openai:gpt-4o"}, "Only a local model"),
        ({"model": f"local:{SAMPLE}"}, "fine-tuned already"),
        ({"epochs": 0}, "epochs must be a whole number from 1"),
        ({"learning_rate": float("nan")}, "learning_rate must be a number"),
        ({"context": "a farm"}, "Add --pairs"),
        ({"pairs": "absent.csv"}, "does not exist"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        finetune(tmp_path / "tuned", **options)
    assert not any(tmp_path.iterdir())


def test_each_epoch_has_every_question_once_in_batches_that_are_half_true():
    examples = corr2cause(48, seed=0)
    batches = training._batches(examples, TuningOptions(epochs=2))
    assert [sum(example.true for example in batch) for _, batch in batches] == [4] * 12
    first, second = ([x for epoch, batch in batches if epoch == number for x in batch] for number in (1, 2))
    assert first != second
    assert sorted(first) == sorted(second) == sorted(examples.training)


def test_without_the_extra_the_error_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"peft.*\[local\]"):
        finetune(tmp_path, questions=4)


def test_a_folder_with_other_files_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "find_spec", lambda _: True)
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        finetune(tmp_path, questions=4)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 2}, "Upgrade"), ({"report": None}, "has not finished"), (None, "could not be")]
)
def test_a_newer_unfinished_or_damaged_folder_is_refused(tmp_path, change, message):
    manifest = json.loads((SAMPLE / "finetune.json").read_bytes())
    (tmp_path / "finetune.json").write_text(json.dumps(manifest | change) if change else "{")
    with pytest.raises(InputError, match=message):
        LocalModel(str(tmp_path))


@pytest.fixture(scope="module")
def shallow(tmp_path_factory):
    """The real model's first few layers, which train in a fraction of its time."""
    import transformers

    folder = tmp_path_factory.mktemp("shallow")
    transformers.AutoTokenizer.from_pretrained(SMALL).save_pretrained(folder)
    transformers.AutoModelForCausalLM.from_pretrained(SMALL, num_hidden_layers=3).save_pretrained(folder)
    yield f"local:{folder}"
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, shallow):
    folder = tmp_path_factory.mktemp("tuned")
    return folder, finetune(folder, model=shallow, **FEW_STEPS)


@pytest.mark.model
def test_real_steps_on_generated_questions_change_the_whole_model(tmp_path):
    tuning = finetune(tmp_path, model=f"local:{SMALL}", **FEW_STEPS | {"epochs": 1})
    assert (tuning.steps, tuning.trained_on) == (2, 4)
    assert tuning.before.uncertainty != tuning.after.uncertainty


@pytest.mark.model
def test_a_run_cut_short_resumes_to_the_same_adapter(shallow, tuned, tmp_path, monkeypatch):
    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 3):
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        finetune(tmp_path, model=shallow, progress=interrupt, **FEW_STEPS)
    with pytest.raises(InputError, match="differs in seed"):
        finetune(tmp_path, model=shallow, seed=1, **FEW_STEPS)
    seen = []
    assert finetune(tmp_path, model=shallow, progress=lambda *step: seen.append(step), **FEW_STEPS) == tuned[1]
    assert [done for stage, done, _ in seen if stage == "Training"] == [3]
    assert (tmp_path / "adapter_model.safetensors").read_bytes() == (
        tuned[0] / "adapter_model.safetensors"
    ).read_bytes()
    assert not (tmp_path / "checkpoint.pt").exists()
    assert tuned[1].steps == 4


@pytest.mark.model
def test_labelled_pairs_are_learnt_and_the_folder_then_directs_a_new_pair(shallow, tmp_path):
    rows = [f"cause of {thing},effect of {thing},a->b" for thing in ("rain", "sun", "wind", "snow", "hail")]
    (tmp_path / "pairs.csv").write_text("\n".join(["a,b,answer", *rows]))
    pace = {"epochs": 20, "batch_size": 6, "learning_rate": 3e-3}
    tuning = finetune(tmp_path / "tuned", model=shallow, pairs=tmp_path / "pairs.csv", **pace)
    assert tuning.before.accuracy < tuning.after.accuracy == 1
    assert tuning.after.uncertainty < 0.3 < tuning.before.uncertainty
    session = session_of(model=f"local:{tmp_path / 'tuned'}")
    cause, effect = Subject("cause of fog"), Subject("effect of fog")
    judgements = session.ask([ArrowQuestion(cause, effect), ArrowQuestion(effect, cause)])
    assert [ArrowQuestion.options[judgement.choice] for judgement in judgements] == ["keep", "reverse"]
    assert all(judgement.uncertainty < 0.49 for judgement in judgements)


@pytest.mark.model
def test_the_command_reports_a_finished_folder_without_training_again(shallow, tuned):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in FEW_STEPS.items()]
    words = ["finetune", "--out", str(tuned[0]), "--model", shallow, *flags]
    assert json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout) == {"format": 1, **tuned[1].to_dict()}
    shown = CliRunner().invoke(app, words)
    assert f"--model local:{tuned[0]}" in shown.stdout
    assert "Training" not in shown.stderr


@pytest.mark.model
def test_a_folder_in_format_1_serves_every_question_and_both_methods(tmp_path):
    spec = f"local:{shutil.copytree(SAMPLE, tmp_path / 'moved')}"
    judgements = session_of(model=spec).ask(KINDS)
    assert all(0 < judgement.uncertainty < 1 for judgement in judgements)
    assert discover("example:asia", method="llm-cd", target="lung", model=spec, budget=2).expert.way == "evidence"
    assert discover("example:asia", model=spec, budget=1).expert.answers[0].answer
