"""The folder that a fine-tuning writes: its manifest, a checkpoint while it runs, and the adapter at the end."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from causalweave.errors import InputError
from causalweave.expert.local.evidential import FORMAT, MANIFEST, read_manifest
from causalweave.output import replacing, writable_folder, write_text

_CHECKPOINT = "checkpoint.pt"


class TuningFolder:
    """Belongs to one set of settings. Nothing that another run wrote is ever replaced."""

    def __init__(self, folder: str | os.PathLike[str], settings: dict[str, Any]) -> None:
        self.path, self._settings = writable_folder(folder), settings
        self.manifest = read_manifest(self.path)
        if self.manifest is None and any(not file.name.startswith(".") for file in self.path.iterdir()):
            raise InputError(f"The folder {folder} is not empty. Fine-tune into a new one.")
        if self.manifest and (changed := [name for name in settings if self.manifest.get(name) != settings[name]]):
            raise InputError(
                f"{folder} holds a fine-tuning that differs in {', '.join(changed).replace('_', ' ')}. "
                "Repeat its settings to resume it, or choose a new folder."
            )

    def record(self, **entries: Any) -> dict[str, Any]:
        """Add to the manifest, and return it."""
        self.manifest = {"format": FORMAT, **self._settings, "report": None, **(self.manifest or {}), **entries}
        write_text(self.path / MANIFEST, json.dumps(self.manifest, indent=1) + "\n")
        return self.manifest

    def keep(self, step: int, adapted: Any, optimiser: Any) -> None:
        import peft
        import torch

        state = {"step": step, "adapter": peft.get_peft_model_state_dict(adapted), "optimiser": optimiser.state_dict()}
        with replacing(self.path / _CHECKPOINT) as draft, draft.open("wb") as file:
            torch.save(state, file)

    def restore(self, adapted: Any, optimiser: Any) -> int:
        """Take up the checkpoint, if there is one, and return the steps done."""
        import peft
        import torch

        if not (self.path / _CHECKPOINT).exists():
            return 0
        with _reading(self.path / _CHECKPOINT):
            state = torch.load(self.path / _CHECKPOINT, map_location="cpu", weights_only=True)
            peft.set_peft_model_state_dict(adapted, state["adapter"])
            optimiser.load_state_dict(state["optimiser"])
        return int(state["step"])

    def finish(self, adapted: Any, report: dict[str, Any]) -> None:
        """The report is written last, since it is what marks the folder as whole."""
        try:
            card = self.path / "README.md"
            had_card = card.exists()
            adapted.save_pretrained(self.path, save_embedding_layers=False)
            if not had_card:
                card.unlink(missing_ok=True)  # peft's is an empty form.
        except OSError as error:
            raise InputError(f"The adapter could not be written to {self.path} ({error}).") from None
        self.record(report=report)
        (self.path / _CHECKPOINT).unlink(missing_ok=True)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except Exception:  # torch raises a different kind for each way in which a file can be damaged
        raise InputError(f"{file} is damaged. Delete it to train from the start.") from None
