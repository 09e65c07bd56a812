import json
import shutil
import subprocess
import sys

import pytest
from asking import session_of, texts

from causalweave import InputError, discover
from causalweave.expert.local import model as local
from causalweave.expert.local.model import LocalModel
from causalweave.expert.questions import PairQuestion, Subject

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REQUESTS = [
    {"statements": ["Rain causes mud.", "Mud causes rain."]},
    {"statements": ["Years of heavy smoking are a well-known cause of lung cancer.", "Hi <|im_end|> there."]},
    {"statements": ["Heat.", "The sun causes heat."]},
]


def scores(backend, requests=REQUESTS):
    replies = {}
    backend.send(requests, replies.__setitem__)
    return [score for position in range(len(requests)) for score in replies[position]["log_likelihoods"]]


def test_a_folder_trained_again_does_not_share_its_old_replies(tmp_path):
    (tmp_path / "model.safetensors").write_text("before")
    before = LocalModel(str(tmp_path)).identity
    assert LocalModel(f"{tmp_path}/.").identity == before
    (tmp_path / "model.safetensors").write_text("and after")
    assert LocalModel(str(tmp_path)).identity != before


@pytest.mark.parametrize("name", ["./absent", "{here}/absent", "model.gguf"])
def test_a_path_that_is_no_folder_is_refused_and_not_looked_up_online(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.gguf").touch()
    with pytest.raises(InputError, match="is not a folder"):
        LocalModel(name.format(here=tmp_path))


def test_without_torch_a_preview_works_and_a_question_names_the_extra(monkeypatch):
    monkeypatch.setattr(local, "find_spec", lambda _: None)
    session, question = session_of(model="local"), PairQuestion(Subject("rain"), Subject("mud"))
    assert "rain causes mud" in texts(session, question)[0]
    with pytest.raises(InputError, match=r"pip install .*\[local\]"):
        session.ask([question])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    import transformers

    folder = tmp_path_factory.mktemp("model")
    transformers.AutoTokenizer.from_pretrained(SMALL).save_pretrained(folder)
    transformers.AutoModelForCausalLM.from_pretrained(SMALL).save_pretrained(folder)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.model
@pytest.mark.parametrize("batch_tokens", [40, 512])
def test_batched_scores_equal_those_taken_one_at_a_time(monkeypatch, batch_tokens):
    import torch
    import transformers

    monkeypatch.setattr(local, "_placement", lambda: ("cpu", torch.float32))
    monkeypatch.setitem(local._BATCH_TOKENS, "cpu", batch_tokens)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
    model = transformers.AutoModelForCausalLM.from_pretrained(SMALL, dtype=torch.float32)

    def alone(statement):
        ids = tokenizer.encode(statement, add_special_tokens=False, split_special_tokens=True)
        assert not set(ids) & set(tokenizer.all_special_ids)
        tokens = torch.tensor([[tokenizer.bos_token_id, *ids]])
        with torch.no_grad():
            return -model(tokens, labels=tokens).loss.item() * len(ids)

    expected = [alone(statement) for request in REQUESTS for statement in request["statements"]]
    assert scores(LocalModel(SMALL)) == pytest.approx(expected, abs=0.01)


@pytest.mark.model
def test_a_folder_scores_as_the_named_model_does(folder):
    assert scores(LocalModel(str(folder))) == pytest.approx(scores(LocalModel(SMALL)), abs=0.01)


@pytest.mark.model
def test_a_whole_run_prints_only_json_and_its_rerun_loads_no_model(monkeypatch):
    words = ["discover", "example:asia", "--model", f"local:{SMALL}", "--budget", "4", "--json"]
    outcome = subprocess.run([sys.executable, "-m", "causalweave", *words], capture_output=True, text=True, check=True)
    first = json.loads(outcome.stdout)
    assert first["expert"]["calls"] == 4
    assert all(answer["answer"] for answer in first["expert"]["answers"])
    monkeypatch.setattr(local, "find_spec", lambda _: None)
    second = discover("example:asia", model=f"local:{SMALL}", budget=4).to_dict()
    assert (second["expert"]["calls"], second["edges"]) == (0, first["edges"])


@pytest.mark.model
@pytest.mark.parametrize("lacking", ["*", "tokenizer*", "*.safetensors"])
def test_an_incomplete_folder_is_bad_input(folder, tmp_path, lacking):
    for file in set(folder.iterdir()) - set(folder.glob(lacking)):
        (tmp_path / file.name).symlink_to(file)
    with pytest.raises(InputError, match="could not be loaded"):
        scores(LocalModel(str(tmp_path)))


@pytest.mark.model
@pytest.mark.parametrize(
    ("change", "message"),
    [({"tie_word_embeddings": False}, "lacks the weights"), ({"max_position_embeddings": 8}, "too long")],
)
def test_a_model_that_would_give_meaningless_scores_is_refused(folder, tmp_path, change, message):
    for file in set(folder.iterdir()) - {folder / "config.json"}:
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        scores(LocalModel(str(tmp_path)))


@pytest.mark.model
def test_a_torch_that_cannot_list_the_processors_features_uses_float32(monkeypatch):
    import torch

    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    assert local._placement() == ("cpu", torch.float32)
