"""`causalweave finetune` with its defaults, on the smallest SmolLM2."""

import tempfile

from causalweave import finetune
from sections.markdown import figure, table
from sections.setting import require

MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def blocks(setting):
    require("local", "torch", "transformers", "peft")
    size = setting.sized({}, {"questions": 16, "epochs": 1})
    tuning = setting.notebook.recall(f"fine-tuning {MODEL} {size}", lambda: _tune(size))
    rows = [[when.capitalize(), *map(figure, tuning[when].values())] for when in ("before", "after")]
    return {"fine-tuning": table(["", "accuracy", "AUROC of u", "mean u"], rows)}


def _tune(size):
    with tempfile.TemporaryDirectory() as folder:
        return finetune(folder, model=MODEL, **size).to_dict()
