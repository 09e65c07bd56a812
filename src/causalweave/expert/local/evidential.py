"""A language model read as a source of evidence for yes and for no (Sensoy, Kaplan and Kandemir, 2018)."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from causalweave.errors import InputError
from causalweave.expert.uncertainty import LARGEST_LEAD

FORMAT = 1
MANIFEST = "finetune.json"
"""Marks a folder as written by `causalweave finetune`."""


def yes_over_no(tokenizer: Any, model: Any, sequences: Sequence[list[int]]) -> Any:
    """After each sequence, the logit of "Yes" less that of "No".

    Only those two rows of the output layer are applied, and in float32: bfloat16 would round them to eighths.
    """
    import torch

    tokens, real = padded(sequences, model.device)
    states = model.base_model(input_ids=tokens, attention_mask=real, use_cache=False).last_hidden_state
    last = states[torch.arange(len(tokens), device=model.device), real.sum(dim=1) - 1]
    words = [tokenizer.encode(f"Answer: {word}", add_special_tokens=False)[-1] for word in ("Yes", "No")]
    yes, no = model.get_output_embeddings().weight[words].float()
    return last.float() @ (yes - no)


def evidence(margins: Any, offset: float) -> Any:
    """[question, (yes, no)] exp(lead) - 1 for the answer that leads, and none for the other.

    The loss is least with no evidence for the less likely answer, so this form gives nothing up. With a free logit for
    each answer, training drives both evidences to nothing, and the gradient with them. `offset` takes out the
    untrained model's liking for one word.
    """
    import torch

    return torch.stack([margins - offset, offset - margins], dim=1).clamp(0, LARGEST_LEAD).expm1()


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
        newer, _ = manifest["format"] > FORMAT, (manifest["base"], manifest["offset"], manifest["report"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} could not be read ({error!r}). Fine-tune into a new folder.") from None
    if newer:
        raise InputError(f"{folder} has format {manifest['format']}. Upgrade causalweave to use it.")
    return manifest
