"""Lays out sequences of tokens for one forward pass: as a prefix tree where the model allows it, or in padded rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

TREE_MODELS = frozenset(
    {"gemma", "gemma2", "gemma3_text", "gpt_neox", "granite", "llama", "mistral", "mixtral", "olmo2"}
    | {"phi", "phi3", "qwen2", "qwen2_moe", "qwen3", "qwen3_moe", "smollm3"}
)
"""The values of `model_type` in which tokens meet only through masked attention, at the positions that they are given.

Each is tested against plain scoring. A recurrent or convolutional layer would carry one branch into the next, and
ALiBi would measure distance along the packed row. Neither raises an error, so an unknown type gets padded rows.
"""


class PaddedRows:
    """One row for each sequence, padded on the right. Any causal model can read it."""

    def __init__(self, sequences: Iterable[list[int]] = ()) -> None:
        self._rows = list(sequences)

    def add(self, sequence: list[int]) -> None:
        self._rows.append(sequence)

    def size_with(self, sequence: list[int]) -> int:
        """The number of tokens in the pass if this sequence were added."""
        return (len(self._rows) + 1) * max(map(len, [*self._rows, sequence]))

    @property
    def paths(self) -> Sequence[Sequence[int]]:
        """For each sequence, where its tokens stand in the model's flattened output."""
        width = max(map(len, self._rows))
        return [range(at * width, at * width + len(row)) for at, row in enumerate(self._rows)]

    def inputs(self, model: Any) -> dict[str, Any]:
        import torch

        pad = torch.nn.utils.rnn.pad_sequence
        tokens = pad([torch.tensor(row) for row in self._rows], batch_first=True)
        mask = pad([torch.ones(len(row), dtype=torch.long) for row in self._rows], batch_first=True)
        return {"input_ids": tokens.to(model.device), "attention_mask": mask.to(model.device)}


class PrefixTree:
    """One row that holds each distinct prefix once. A token sees only its ancestors, and its position is its depth."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[int | None, int], int] = {}
        """The number of the node for each (parent, token). A parent comes before its children."""
        self.paths: list[list[int]] = []

    def add(self, sequence: list[int]) -> None:
        node, path = None, []
        for token in sequence:
            node = self._nodes.setdefault((node, token), len(self._nodes))
            path.append(node)
        self.paths.append(path)

    def size_with(self, sequence: list[int]) -> int:
        node = None
        for shared, token in enumerate(sequence):
            if (node := self._nodes.get((node, token))) is None:
                return len(self._nodes) + len(sequence) - shared
        return len(self._nodes)

    def inputs(self, model: Any) -> dict[str, Any]:
        import torch

        visible, depths = np.eye(len(self._nodes), dtype=np.bool_), [0] * len(self._nodes)
        for (parent, _), node in self._nodes.items():
            if parent is not None:
                visible[node] |= visible[parent]
                depths[node] = depths[parent] + 1
        # transformers takes a mask of four dimensions as it is, and adds it to the attention scores.
        mask = torch.full(visible.shape, torch.finfo(model.dtype).min, dtype=model.dtype, device=model.device)
        return {
            "input_ids": torch.tensor([[token for _, token in self._nodes]], device=model.device),
            "position_ids": torch.tensor([depths], device=model.device),
            "attention_mask": mask.masked_fill_(torch.from_numpy(visible).to(model.device), 0)[None, None],
        }


Batch: TypeAlias = PaddedRows | PrefixTree


def reads_trees(config: Any, longest: int) -> bool:
    """Whether a tree gives the scores that rows would. Its mask replaces the model's own, with any sliding window."""
    return (
        config.model_type in TREE_MODELS
        and config._attn_implementation in ("eager", "sdpa")
        and longest <= (getattr(config, "sliding_window", None) or longest)
    )


def batches(sequences: Iterable[list[int]], layout: type[Batch], tokens: int) -> Iterator[Batch]:
    """The sequences in their order, in batches of at most `tokens` tokens besides each one's first sequence.

    The first is not counted, so that an opening longer than a batch is still shared.
    """
    batch, limit = None, 0
    for sequence in sequences:
        if batch is None or batch.size_with(sequence) > limit:
            if batch is not None:
                yield batch
            batch, limit = layout(), tokens + len(sequence)
        batch.add(sequence)
    if batch is not None:
        yield batch
