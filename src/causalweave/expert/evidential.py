"""A language model read as a source of evidence for yes and for no (Sensoy, Kaplan and Kandemir, 2018)."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from causalweave.errors import InputError

FORMAT = 1
MANIFEST = "finetune.json"
"""Marks a folder as written by `causalweave finetune`."""
_LARGEST_LOG_EVIDENCE = 10.0


def answer_logits(tokenizer: Any, model: Any, sequences: Sequence[list[int]]) -> Any:
    """[sequence, (yes, no)] the logits of the next token.

    Only those two rows of the output layer are applied, and in float32: bfloat16 would round them to eighths.
    """
    import torch

    tokens, real = padded(sequences, model.device)
    states = model.base_model(input_ids=tokens, attention_mask=real, use_cache=False).last_hidden_state
    last = states[torch.arange(len(tokens), device=model.device), real.sum(dim=1) - 1]
    words = [tokenizer.encode(f"Answer: {word}", add_special_tokens=False)[-1] for word in ("Yes", "No")]
    return last.float() @ model.get_output_embeddings().weight[words].float().T


def evidence(logits: Any, offsets: Sequence[float]) -> Any:
    """exp(logit - offset), levelling off smoothly so that it cannot overflow.

    Raw logits are large whatever is asked. The offsets are their means before training, which so starts from little.
    """
    from torch.nn.functional import softplus

    return (_LARGEST_LOG_EVIDENCE - softplus(_LARGEST_LOG_EVIDENCE - (logits - logits.new_tensor(offsets)))).exp()


def padded(sequences: Sequence[list[int]], device: Any) -> tuple[Any, Any]:
    """The tokens, padded on the right, and which of them are real."""
    import torch

    pad = torch.nn.utils.rnn.pad_sequence
    tokens = pad([torch.tensor(ids) for ids in sequences], batch_first=True)
    real = pad([torch.ones(len(ids), dtype=torch.long) for ids in sequences], batch_first=True)
    return tokens.to(device), real.to(device)


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """What `finetune` recorded, or None for any other folder."""
    if not (folder / MANIFEST).is_file():
        return None
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        newer, _ = manifest["format"] > FORMAT, (manifest["base"], manifest["offsets"], manifest["report"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} could not be read ({error!r}). Fine-tune into a new folder.") from None
    if newer:
        raise InputError(f"{folder} has format {manifest['format']}. Upgrade causalweave to use it.")
    return manifest
