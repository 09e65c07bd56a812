"""The back end for a causal language model run in this process, through transformers.

A fine-tuned model is read as a source of evidence for yes and for no (Sensoy, Kaplan and Kandemir, 2018).
"""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from causalweave.errors import ExpertError, InputError, listing
from causalweave.expert.backend import Deliver, Json, Usage
from causalweave.expert.local.batches import Batch, PaddedRows, PrefixTree, batches, reads_trees
from causalweave.expert.uncertainty import MAX_MARGIN

FORMAT = 1
MANIFEST = "finetune.json"
"""The file that marks a folder as written by `causalweave finetune`."""
DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_BATCH_TOKENS = {"cpu": 512, "cuda": 4096, "mps": 1024}
"""The tokens in one forward pass. Memory goes mainly to their logits, one for each word of the vocabulary."""
_LOGIT_ROWS = 64
"""Logits are normalised this many rows at a time, so that they are never all copied."""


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
        model = self.loaded[1]
        lengths = {position: max(map(len, texts)) for position, texts in encoded.items()}
        as_tree = reads_trees(model.config, max(lengths.values(), default=0))
        # Neighbours in a tree should open alike, and neighbours in rows should need little padding.
        order = sorted(encoded, key=lambda position: min(encoded[position]) if as_tree else -lengths[position])
        distinct = {position: sorted(set(map(tuple, encoded[position]))) for position in order}
        sequences = [list(ids) for position in order for ids in distinct[position]]
        scores = self._scores(kind, sequences, PrefixTree if as_tree else PaddedRows)
        for position in order:
            scored, texts = {ids: next(scores) for ids in distinct[position]}, encoded[position]
            self.usage += Usage(1, tokens := sum(map(len, texts)))
            deliver(position, {reply_key: [scored[tuple(ids)] for ids in texts], "tokens": tokens})

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Tokenize after a start token, so the first word is scored too. Text such as "<|im_end|>" stays text."""
        tokenizer, model = self.loaded
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        plain = tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        longest = 1 + max(map(len, plain))
        if longest > (getattr(model.config, "max_position_embeddings", None) or longest):
            raise InputError(f"A question of {longest} tokens is too long for {self.source}. Shorten the descriptions.")
        return [[start, *ids] for ids in plain]

    def _scores(self, kind: str, sequences: list[list[int]], layout: type[Batch]) -> Iterator[Any]:
        """Each sequence's score, computed a batch at a time as they are drawn."""
        import torch

        (tokenizer, model), unscored = self.loaded, iter(sequences)
        offset = self.manifest["offset"] if self.manifest and kind == "prompts" else None
        # Nothing follows a statement's last token, so the model need not read it.
        read = [ids[:-1] for ids in sequences] if offset is None else sequences
        for batch in batches(read, layout, _BATCH_TOKENS[model.device.type]):
            try:
                with torch.inference_mode():
                    if offset is None:
                        scores = _log_likelihoods(model, batch, list(islice(unscored, len(batch.paths))))
                    else:
                        scores = evidence(yes_over_no(tokenizer, model, batch), offset).tolist()
            except RuntimeError as error:  # running out of memory is the usual one
                raise ExpertError(
                    f"The model {self.source!r} failed on {model.device.type} ({short_reason(error)}). "
                    "Free some memory or choose a smaller model. Scores so far are cached."
                ) from None
            yield from scores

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


def _log_likelihoods(model: Any, batch: Batch, sequences: list[list[int]]) -> list[float]:
    """The log-probability of each sequence of tokens given its first. The batch holds all but their last tokens."""
    import torch

    logits = model(**batch.inputs(model), use_cache=False).logits.flatten(0, 1)
    normalisers = torch.cat([part.float().logsumexp(dim=1) for part in logits.split(_LOGIT_ROWS)])
    places = torch.tensor([place for path in batch.paths for place in path], device=model.device)
    following = torch.tensor([token for ids in sequences for token in ids[1:]], device=model.device)
    scores = (logits[places, following].float() - normalisers[places]).cpu()
    return [part.sum().item() for part in scores.split([len(ids) - 1 for ids in sequences])]


def yes_over_no(tokenizer: Any, model: Any, batch: Batch) -> Any:
    """The margin after each sequence: the logit of "Yes" minus that of "No".

    Only those two rows of the output layer are applied, and in float32: bfloat16 would round them to eighths.
    """
    states = model.base_model(**batch.inputs(model), use_cache=False).last_hidden_state
    last = states.flatten(0, 1)[[path[-1] for path in batch.paths]]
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
