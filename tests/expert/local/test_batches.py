"""Batches give the scores of one text at a time, in tiny random models of many architectures."""

import json

import pytest

from causalweave import finetune
from causalweave.expert.local import model as local
from causalweave.expert.local.batches import TREE_MODELS, PaddedRows, PrefixTree, batches
from causalweave.expert.local.model import LocalModel
from causalweave.expert.question import PromptSettings
from causalweave.expert.questions import PairQuestion, Subject
from causalweave.expert.statements import Claim

RAIN, MUD, WIND = Subject("rain"), Subject("mud", "deep mud in the lower field"), Subject("wind")
PAIRS = [
    PairQuestion(a, b, "the weather on a farm").for_local(PromptSettings(), False).needs[0]
    for a, b in ((RAIN, MUD), (WIND, MUD), (RAIN, WIND))
]
REQUESTS = [*PAIRS, {"statements": ["rain causes mud.", "rain", "rain causes mud.", "rain causes", "mud causes rain."]}]
"""The last has a repeated statement, and some that open another."""
PROMPTS = [text for cause in (RAIN, WIND) for text in Claim("causes", cause, MUD).prompts(PromptSettings(shots=2))]
TINY = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
TINY |= {"num_key_value_heads": 2, "head_dim": 8, "max_position_embeddings": 128, "initializer_range": 0.3}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
SIZES = {"qwen3_moe": EXPERTS, "qwen2_moe": EXPERTS | {"shared_expert_intermediate_size": 16}}
NO_TREE = [
    ("mistral", {"sliding_window": 6}),
    ("gemma2", {"sliding_window": 6}),
    ("gemma3_text", {"sliding_window": 6}),
    ("qwen2", {"use_sliding_window": True, "sliding_window": 6, "max_window_layers": 1}),
    ("gpt_neo", {"num_layers": 2, "attention_types": [[["global", "local"], 1]], "window_size": 6}),
    ("bloom", {}),
    ("mamba", {}),
    ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    ("jamba", {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2, "use_mamba_kernels": False}),
]
"""Windows shorter than a statement, ALiBi, a recurrent model, and hybrids with a convolution or a recurrence."""


def test_a_tree_holds_each_distinct_prefix_once():
    tree = PrefixTree()
    for sequence in ([7, 8, 9], [7, 8, 5], [7, 9], [7, 8]):
        tree.add(sequence)
    assert tree.paths == [[0, 1, 2], [0, 1, 3], [0, 4], [0, 1]]
    assert [tree.size_with(sequence) for sequence in ([7, 9], [7, 9, 8], [8, 9])] == [5, 6, 7]


@pytest.mark.parametrize(("layout", "counts"), [(PrefixTree, [4, 3]), (PaddedRows, [1] * 7)])
def test_an_opening_longer_than_a_batch_is_still_shared(layout, counts):
    sequences = [[*range(20), last] for last in range(7)]
    assert [len(batch.paths) for batch in batches(sequences, layout, 3)] == counts


def tiny_model(folder, kind, **settings):
    """A folder with random weights, large enough that a token's context and position change its score."""
    import tokenizers
    import torch
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.BPE())
    words.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(special_tokens=["<s>"], initial_alphabet=alphabet, show_progress=False)
    words.train_from_iterator([*PROMPTS, *(text for request in REQUESTS for text in request["statements"])], trainer)
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>").save_pretrained(folder)
    special = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), 0)
    settings = TINY | SIZES.get(kind, {}) | special | {"vocab_size": words.get_vocab_size() + 8} | settings
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **settings)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture
def float32(monkeypatch):
    """On whichever device is the fastest here, in batches that split a request."""
    import torch

    device, _ = local._placement()
    monkeypatch.setattr(local, "_placement", lambda: (device, torch.float32))
    monkeypatch.setitem(local._BATCH_TOKENS, device, 150)


def sent(backend, requests, key):
    """The scores, and the number of tokens that the model read for them."""
    replies, read = {}, []
    with backend.loaded[1].get_input_embeddings().register_forward_pre_hook(lambda _, x: read.append(x[0].numel())):
        backend.send(requests, replies.__setitem__)
    return [score for position in range(len(requests)) for score in replies[position][key]], sum(read)


def logits_alone(backend, text):
    import torch

    model, (ids,) = backend.loaded[1], backend.encode([text])
    with torch.no_grad():
        return ids, model(torch.tensor([ids], device=model.device), use_cache=False).logits[0]


def assert_scores_as_alone(backend):
    """Return the share of the statements' tokens that the model read."""
    alone = [logits_alone(backend, text) for request in REQUESTS for text in request["statements"]]
    expected = [logits.log_softmax(1)[range(len(ids) - 1), ids[1:]].sum().item() for ids, logits in alone]
    scores, read = sent(backend, REQUESTS, "log_likelihoods")
    assert scores == pytest.approx(expected, abs=2e-3)
    return read / sum(len(ids) - 1 for ids, _ in alone)


@pytest.mark.model
@pytest.mark.usefixtures("float32")
@pytest.mark.parametrize("eager", [False, True])
@pytest.mark.parametrize("kind", sorted(TREE_MODELS))
def test_a_tree_gives_the_same_scores_from_under_half_the_tokens(tmp_path, kind, eager):
    backend = LocalModel(str(tiny_model(tmp_path, kind)))
    if eager:
        backend.loaded[1].set_attn_implementation("eager")
    assert assert_scores_as_alone(backend) < 0.5


@pytest.mark.model
@pytest.mark.usefixtures("float32")
@pytest.mark.parametrize(("kind", "settings"), NO_TREE)
def test_a_model_that_cannot_read_a_tree_gives_the_same_scores_too(tmp_path, kind, settings):
    assert_scores_as_alone(LocalModel(str(tiny_model(tmp_path, kind, **settings))))


@pytest.mark.model
@pytest.mark.usefixtures("float32")
@pytest.mark.parametrize("kind", ["mistral", "gemma3_text"])
def test_a_sliding_window_that_holds_every_statement_allows_a_wider_tree(tmp_path, kind):
    assert assert_scores_as_alone(LocalModel(str(tiny_model(tmp_path, kind, sliding_window=40)))) < 0.5


@pytest.mark.model
@pytest.mark.usefixtures("float32")
@pytest.mark.parametrize(("kind", "settings"), [("llama", {}), ("mistral", {"sliding_window": 6})])
def test_a_fine_tuned_folder_gives_the_same_scores_and_evidence(tmp_path, kind, settings):
    base = tiny_model(tmp_path / "base", kind, max_position_embeddings=512, **settings)
    finetune(tmp_path / "tuned", model=f"local:{base}", questions=4, epochs=2, rank=2, learning_rate=0.01)
    tuned = LocalModel(str(tmp_path / "tuned"))
    assert_scores_as_alone(tuned)
    untuned, scores = (sent(x, PAIRS, "log_likelihoods")[0] for x in (LocalModel(str(base)), tuned))
    assert scores != pytest.approx(untuned, abs=0.1)

    yes, no = (tuned.encode([f"Answer: {word}"])[0][-1] for word in ("Yes", "No"))
    offset = json.loads((tmp_path / "tuned" / local.MANIFEST).read_bytes())["offset"]
    for text, evidence in zip(PROMPTS, sent(tuned, [{"prompts": PROMPTS}], "evidence")[0], strict=True):
        last = logits_alone(tuned, text)[1][-1:]
        assert evidence == pytest.approx(local.evidence(last[:, yes] - last[:, no], offset)[0].tolist(), rel=2e-3)
