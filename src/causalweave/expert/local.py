"""The back end for a causal language model run in this process, through transformers."""

import os
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from causalweave.errors import ExpertError, InputError, listing
from causalweave.expert.backend import Deliver, Json

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_BATCH_TOKENS = {"cpu": 512, "cuda": 4096, "mps": 1024}
"""Tokens in one forward pass. Their logits, a vocabulary wide each, are what takes the memory."""


class LocalModel:
    """Replies to {"statements": [...]} with {"log_likelihoods": [...]}. It is loaded only if something is sent."""

    def __init__(self, name: str) -> None:
        folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
        self._source, self._is_folder = name, folder.is_dir()
        self.identity: object = ["local", name]
        if self._is_folder:
            # A folder may be trained again, so its cached replies must not outlive its files.
            self._source = str(folder.resolve())
            files = [
                [file.name, file.stat().st_size, file.stat().st_mtime_ns] for file in folder.iterdir() if file.is_file()
            ]
            self.identity = ["local", self._source, sorted(files)]
        elif name.startswith((".", "~")) or folder.is_absolute() or folder.exists():
            raise InputError(f"{name} is not a folder. Give the folder that holds the model's config.json and weights.")

    def send(self, requests: Sequence[Json], deliver: Deliver) -> None:
        tokenizer, model = self._loaded
        # Every token is scored, the first included. Text such as "<|im_end|>" in a description stays text.
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        encoded = [
            [
                [start, *ids]
                for ids in tokenizer(request["statements"], add_special_tokens=False, split_special_tokens=True)[
                    "input_ids"
                ]
            ]
            for request in requests
        ]
        lengths = [max(map(len, statements)) for statements in encoded]
        if max(lengths) > (getattr(model.config, "max_position_embeddings", None) or max(lengths)):
            raise InputError(
                f"A question of {max(lengths)} tokens is too long for {self._source}. Shorten the descriptions."
            )
        waiting = sorted(range(len(requests)), key=lambda position: -lengths[position])
        while waiting:
            width = len(encoded[waiting[0]]) * lengths[waiting[0]]
            size = max(1, _BATCH_TOKENS[model.device.type] // width)
            batch, waiting = waiting[:size], waiting[size:]
            try:
                scores = iter(log_likelihoods(model, [ids for position in batch for ids in encoded[position]]))
            except RuntimeError as error:  # running out of memory is the usual one
                raise ExpertError(
                    f"The model {self._source!r} failed on {model.device.type} ({_reason(error)}). "
                    "Free some memory or choose a smaller model. Scores so far are cached."
                ) from None
            for position in batch:
                deliver(position, {"log_likelihoods": [next(scores) for _ in encoded[position]]})

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        if not (find_spec("torch") and find_spec("transformers")):
            raise InputError(
                "--model local needs torch and transformers. Add the local extra; in a clone: pip install '.[local]'"
            )
        import transformers

        device, dtype = _placement()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(self._source, trust_remote_code=False)
            if not tokenizer.encode("cause", add_special_tokens=False):
                raise ValueError("it has no tokenizer")
            if tokenizer.bos_token_id is None and tokenizer.eos_token_id is None:
                raise ValueError("it has no token to start a text with")
            model, loading = transformers.AutoModelForCausalLM.from_pretrained(
                self._source, dtype=dtype, trust_remote_code=False, output_loading_info=True
            )
            if loading["missing_keys"]:
                # transformers would fill them with random numbers.
                raise ValueError(f"it lacks the weights {listing(sorted(loading['missing_keys']), most=2)}")
            return tokenizer, model.to(device).eval()
        except Exception as error:  # the hub, the file formats and torch each raise their own kinds
            raise (InputError if self._is_folder else ExpertError)(
                f"The model {self._source!r} could not be loaded ({_reason(error)}). "
                "Give a causal language model's name on Hugging Face, or its folder."
            ) from None


def _reason(error: Exception) -> str:
    return " ".join(str(error).split())[:300].rstrip(".")


def _placement() -> tuple[str, Any]:
    """The fastest device, with bfloat16 only where the hardware computes in it."""
    import torch

    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    # An older torch cannot list the processor's features; float32 is right on any of them.
    features: Any = getattr(torch.cpu, "get_capabilities", dict)()
    native = any(has for feature, has in features.items() if "bf16" in feature)
    return "cpu", torch.bfloat16 if native else torch.float32


def log_likelihoods(model: Any, sequences: list[list[int]]) -> list[float]:
    """The log-probability of each sequence of tokens given its first, in one padded batch."""
    import torch

    pad = torch.nn.utils.rnn.pad_sequence
    tokens = pad([torch.tensor(ids) for ids in sequences], batch_first=True).to(model.device)
    real = pad([torch.ones(len(ids), dtype=torch.long) for ids in sequences], batch_first=True).to(model.device)
    with torch.inference_mode():
        logits = model(input_ids=tokens[:, :-1], attention_mask=real[:, :-1], use_cache=False).logits.float()
        scores = logits.gather(2, tokens[:, 1:, None]).squeeze(2) - logits.logsumexp(dim=2)
    return (scores * real[:, 1:]).sum(dim=1).tolist()
