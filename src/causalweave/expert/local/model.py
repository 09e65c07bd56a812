"""The back end for a causal language model run in this process, through transformers.

A fine-tuned model is read as a source of evidence for yes and for no (Sensoy, Kaplan and Kandemir, 2018).
"""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from causalweave.errors import ExpertError, InputError, listing
from causalweave.expert.backend import Deliver, Json, Usage
from causalweave.expert.uncertainty import MAX_MARGIN

FORMAT = 1
MANIFEST = "finetune.json"
"""The file that marks a folder as written by `causalweave finetune`."""
DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_BATCH_TOKENS = {"cpu": 512, "cuda": 4096, "mps": 1024}
"""The most tokens in one forward pass. Memory goes mainly to their logits, one for each word of the vocabulary."""


class LocalModel:
    """A model that is loaded when the first request is sent.

    It replies to {"statements": [...]} with each one's "log_likelihoods" and, if it is fine-tuned, to
    {"prompts": [...]} with each one's "evidence" for yes and for no.
    """

    def __init__(self, name: str) -> None:
        folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
        self.source, self._is_folder, self.usage = name, folder.is_dir(), Usage()
        self.identity: object = ["local", name]
        self.manifest = read_manifest(folder) if self._is_folder else None
        """What `finetune` recorded. None if the model is not fine-tuned."""
        if self.manifest and not self.manifest["report"]:
            raise InputError(f"The fine-tuning in {name} has not finished. Run the same command again to resume it.")
        if self._is_folder:
            # A folder may be trained again, so its cached replies must not outlive its files.
            self.source = str(folder.resolve())
            files = [
                [file.name, file.stat().st_size, file.stat().st_mtime_ns] for file in folder.iterdir() if file.is_file()
            ]
            self.identity = ["local", self.source, sorted(files)]
        elif name.startswith((".", "~")) or folder.is_absolute() or folder.exists():
            raise InputError(f"{name} is not a folder. Give the folder that holds the model's config.json and weights.")

    def send(self, requests: Sequence[Json], deliver: Deliver) -> None:
        for kind, reply_key in (("statements", "log_likelihoods"), ("prompts", "evidence")):
            encoded = {at: self.encode(request[kind]) for at, request in enumerate(requests) if kind in request}
            self._send(encoded, kind, reply_key, deliver)

    def _send(self, encoded: dict[int, list[list[int]]], kind: str, reply_key: str, deliver: Deliver) -> None:
        device = self.loaded[1].device.type
        lengths = {position: max(map(len, texts)) for position, texts in encoded.items()}
        waiting = sorted(encoded, key=lambda position: -lengths[position])
        while waiting:
            width = len(encoded[waiting[0]]) * lengths[waiting[0]]
            size = max(1, _BATCH_TOKENS[device] // width)
            batch, waiting = waiting[:size], waiting[size:]
            try:
                scores = iter(self._score(kind, [ids for position in batch for ids in encoded[position]]))
            except RuntimeError as error:  # running out of memory is the usual one
                raise ExpertError(
                    f"The model {self.source!r} failed on {device} ({short_reason(error)}). "
                    "Free some memory or choose a smaller model. Scores so far are cached."
                ) from None
            for position in batch:
                texts, tokens = encoded[position], sum(map(len, encoded[position]))
                self.usage += Usage(1, tokens)
                deliver(position, {reply_key: [next(scores) for _ in texts], "tokens": tokens})

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Tokenize after a start token, so the first word is scored too. Text such as "<|im_end|>" stays text."""
        tokenizer, model = self.loaded
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        plain = tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        longest = 1 + max(map(len, plain))
        if longest > (getattr(model.config, "max_position_embeddings", None) or longest):
            raise InputError(f"A question of {longest} tokens is too long for {self.source}. Shorten the descriptions.")
        return [[start, *ids] for ids in plain]

    def _score(self, kind: str, sequences: list[list[int]]) -> list[Any]:
        import torch

        tokenizer, model = self.loaded
        with torch.inference_mode():
            if kind == "statements" or self.manifest is None:
                return _log_likelihoods(model, sequences)
            return evidence(yes_over_no(tokenizer, model, sequences), self.manifest["offset"]).tolist()

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        """The tokenizer and the model."""
        require_extra("torch", "transformers", *["peft"] * bool(self.manifest))
        import transformers

        device, dtype = _placement()
        try:
            if self.manifest:
                import peft

                tokenizer, model = LocalModel(self.manifest["base"]).loaded
                # The adapter goes into the model's own layers. It is not merged: bfloat16 would round much of it away.
                peft.PeftModel.from_pretrained(model, self.source)
                return tokenizer, model.eval()
            if self._is_folder and not Path(self.source, "config.json").is_file():
                raise ValueError("it has no config.json")
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.source, trust_remote_code=False)
            if not tokenizer.encode("cause", add_special_tokens=False):
                raise ValueError("it has no tokenizer")
            if tokenizer.bos_token_id is None and tokenizer.eos_token_id is None:
                raise ValueError("it has no token to start a text with")
            model, loading = transformers.AutoModelForCausalLM.from_pretrained(
                self.source, dtype=dtype, trust_remote_code=False, output_loading_info=True
            )
            if loading["missing_keys"]:
                # transformers would fill them with random numbers.
                raise ValueError(f"it lacks the weights {listing(sorted(loading['missing_keys']), most=2)}")
            return tokenizer, model.to(device).eval()
        except Exception as error:  # the hub, the file formats and torch each raise their own kinds
            raise (InputError if self._is_folder else ExpertError)(
                f"The model {self.source!r} could not be loaded ({short_reason(error)}). "
                "Give a causal language model's name on Hugging Face, or its folder."
            ) from None


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The manifest that `finetune` wrote in the folder, or None if there is none."""
    if not (folder / MANIFEST).is_file():
        return None
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        newer, _ = manifest["format"] > FORMAT, (manifest["base"], manifest["offset"], manifest["report"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} could not be read ({error!r}). Fine-tune into a new folder.") from None
    if newer:
        raise InputError(f"{folder} has format {manifest['format']}. Upgrade causalweave to use it.")
    return manifest


def require_extra(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise InputError(
            f"A local model needs {', '.join(packages)}. Add the local extra; in a clone: pip install '.[local]'"
        )


def short_reason(error: Exception) -> str:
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


def _log_likelihoods(model: Any, sequences: list[list[int]]) -> list[float]:
    """The log-probability of each sequence of tokens given its first, in one padded batch."""
    tokens, mask = _padded(sequences, model.device)
    logits = model(input_ids=tokens[:, :-1], attention_mask=mask[:, :-1], use_cache=False).logits.float()
    scores = logits.gather(2, tokens[:, 1:, None]).squeeze(2) - logits.logsumexp(dim=2)
    return (scores * mask[:, 1:]).sum(dim=1).tolist()


def yes_over_no(tokenizer: Any, model: Any, sequences: Sequence[list[int]]) -> Any:
    """The margin after each sequence: the logit of "Yes" minus that of "No".

    Only those two rows of the output layer are applied, and in float32: bfloat16 would round them to eighths.
    """
    import torch

    tokens, mask = _padded(sequences, model.device)
    states = model.base_model(input_ids=tokens, attention_mask=mask, use_cache=False).last_hidden_state
    last = states[torch.arange(len(tokens), device=model.device), mask.sum(dim=1) - 1]
    words = [tokenizer.encode(f"Answer: {word}", add_special_tokens=False)[-1] for word in ("Yes", "No")]
    yes, no = model.get_output_embeddings().weight[words].float()
    return last.float() @ (yes - no)


def evidence(margins: Any, offset: float) -> Any:
    """The evidence [question, (yes, no)]: exp(margin) - 1 for the likelier answer, and 0 for the other.

    The loss is lowest with no evidence for the less likely answer, so this form loses nothing. With a free logit for
    each answer, training drives both evidences to 0, and the gradient with them. `offset` removes the untrained
    model's bias towards one word.
    """
    import torch

    return torch.stack([margins - offset, offset - margins], dim=1).clamp(0, MAX_MARGIN).expm1()


def _padded(sequences: Sequence[list[int]], device: Any) -> tuple[Any, Any]:
    """The tokens, padded on the right, and their attention mask."""
    import torch

    pad = torch.nn.utils.rnn.pad_sequence
    tokens = pad([torch.tensor(ids) for ids in sequences], batch_first=True)
    mask = pad([torch.ones(len(ids), dtype=torch.long) for ids in sequences], batch_first=True)
    return tokens.to(device), mask.to(device)
