"""The folder that a fine-tuning writes: its manifest, a checkpoint while it runs, and the adapter at the end."""

import json
import os
from typing import Any

from causalweave.errors import InputError
from causalweave.expert.local.model import FORMAT, MANIFEST, read_manifest
from causalweave.output import replacing, writable_folder, write_text

_CHECKPOINT = "checkpoint.pt"


class TuningFolder:
    """A folder for one set of settings. Nothing written under other settings is ever replaced."""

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

    def save_checkpoint(self, step: int, adapted: Any, optimiser: Any) -> None:
        import peft
        import torch

        state = {"step": step, "adapter": peft.get_peft_model_state_dict(adapted), "optimiser": optimiser.state_dict()}
        with replacing(self.path / _CHECKPOINT) as draft, draft.open("wb") as file:
            torch.save(state, file)

    def load_checkpoint(self, adapted: Any, optimiser: Any) -> int:
        """Load the checkpoint, if there is one, and return the number of steps done."""
        import peft
        import torch

        if not (file := self.path / _CHECKPOINT).exists():
            return 0
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
            peft.set_peft_model_state_dict(adapted, state["adapter"])
            optimiser.load_state_dict(state["optimiser"])
        except Exception:  # torch raises a different type for each kind of damage
            raise InputError(f"{file} is damaged. Delete it to train from the start.") from None
        return int(state["step"])

    def finish(self, adapted: Any, report: dict[str, Any]) -> None:
        """Save the adapter. The report is written last, since it marks the folder as complete."""
        try:
            card = self.path / "README.md"
            had_card = card.exists()
            adapted.save_pretrained(self.path, save_embedding_layers=False)
            if not had_card:
                card.unlink(missing_ok=True)  # peft's model card is an empty template.
        except OSError as error:
            raise InputError(f"The adapter could not be written to {self.path} ({error}).") from None
        self.record(report=report)
        (self.path / _CHECKPOINT).unlink(missing_ok=True)
