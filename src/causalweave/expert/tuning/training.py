"""Trains a LoRA adapter with the evidential loss, measures it on held-out questions, and saves it in a folder."""

import hashlib
import json
import math
import os
import random
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import msgspec
import numpy as np

from causalweave.errors import ExpertError, InputError
from causalweave.expert.local import model as local
from causalweave.expert.local.batches import PaddedRows
from causalweave.expert.local.model import LocalModel, evidence, require_extra, short_reason, yes_over_no
from causalweave.expert.tuning.examples import TrainingExample, TrainingSet, corr2cause, from_pairs
from causalweave.expert.uncertainty import vacuity
from causalweave.options import TuningOptions
from causalweave.output import replacing, writable_folder, write_text
from causalweave.progress import Progress, silent

CHECKPOINT_SECONDS = 30.0
_WARM_UP = 0.05
"""The share of the steps over which the learning rate rises. It then falls linearly to 0."""
_CALIBRATING = 200
"""The most training questions used to estimate the offset of the margins."""
_CHECKPOINT = "checkpoint.pt"
_NO_BETTER = "The model does no better than always giving the commoner answer. Train it for longer."


@dataclass(frozen=True)
class HeldOutMetrics:
    """A model's performance on the held-out questions."""

    accuracy: float
    auroc: float | None
    """The chance that a wrong answer has a higher uncertainty than a right one. None if all are right, or all wrong."""
    uncertainty: float
    """The mean uncertainty u (Eq. 12)."""


@dataclass(frozen=True)
class Tuning:
    """The report of a fine-tuning."""

    base: str
    trained_on: int
    held_out: int
    steps: int
    majority: float
    """The accuracy of always giving the commoner answer."""
    before: HeldOutMetrics
    after: HeldOutMetrics
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))


def finetune(
    out: str | os.PathLike[str],
    *,
    model: str = TuningOptions.model,
    pairs: str | os.PathLike[str] | None = TuningOptions.pairs,
    variables: Any = TuningOptions.variables,
    context: str | None = TuningOptions.context,
    questions: int = TuningOptions.questions,
    epochs: int = TuningOptions.epochs,
    batch_size: int = TuningOptions.batch_size,
    learning_rate: float = TuningOptions.learning_rate,
    rank: int = TuningOptions.rank,
    seed: int = TuningOptions.seed,
    progress: Progress = silent,
) -> Tuning:
    """Fine-tune a local model into the folder `out`, which `model="local:FOLDER"` then loads.

    The options are those of `causalweave finetune --help`. The same call again resumes one that was cut short.
    """
    given = locals()
    options = TuningOptions(**{option.name: given[option.name] for option in fields(TuningOptions)})
    base = _open_base(options.model)
    notices: Sequence[str] = ()
    if options.pairs is None:
        examples = corr2cause(options.questions, options.seed)
    else:
        examples, notices = from_pairs(options.pairs, options.variables, options.context or "", options.seed)
    require_extra("torch", "transformers", "peft")
    settings = {name: getattr(options, name) for name in ("epochs", "batch_size", "learning_rate", "rank", "seed")}
    digest = hashlib.sha256(json.dumps(examples).encode()).hexdigest()
    folder = TuningFolder(out, {"base": base.source, **settings, "questions": digest})
    if folder.manifest and (report := folder.manifest["report"]):
        return msgspec.convert(report, Tuning)
    try:
        return _Trainer(base, examples, options, folder, progress).run(notices)
    except RuntimeError as error:  # running out of memory is the usual one
        raise ExpertError(
            f"Fine-tuning {base.source!r} failed ({short_reason(error)}). Free some memory and run it again to resume, "
            "or start afresh with a smaller model or --batch-size."
        ) from None


def _open_base(spec: str) -> LocalModel:
    kind, _, name = str(spec).partition(":")
    if kind != "local":
        raise InputError(f"Only a local model can be fine-tuned, not {spec!r}. Write local or local:NAME_OR_FOLDER.")
    base = LocalModel(name or local.DEFAULT_MODEL)
    if base.manifest:
        raise InputError(f"{name} is fine-tuned already. Start from its base, local:{base.manifest['base']}.")
    return base


@dataclass(frozen=True)
class _Trainer:
    base: LocalModel
    examples: TrainingSet
    options: TuningOptions
    folder: "TuningFolder"
    progress: Progress

    def run(self, notices: Sequence[str]) -> Tuning:
        import peft
        import torch

        self.progress("Loading the model", 0, None)
        (_, model), (training, held_out, _), rank = self.base.loaded, self.examples, self.options.rank
        if model.device.type == "cpu":
            model.set_attn_implementation("eager")  # The fused kernel's backward pass is slow there on short texts.
        if (manifest := self.folder.manifest) is None:
            sample = training[:_CALIBRATING]
            true = sum(example.true for example in sample)
            offset = self._margins(sample, "Centring the logits").mean().item() - math.log(true / (len(sample) - true))
            before = self._measure("Measuring the model as it is", offset)
            manifest = self.folder.record(offset=offset, before=asdict(before))
        with torch.random.fork_rng():
            torch.manual_seed(self.options.seed)
            lora = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
            adapted = peft.get_peft_model(model, lora)
        steps = self._train(adapted, manifest["offset"])
        before, after = HeldOutMetrics(**manifest["before"]), self._measure("Measuring the result", manifest["offset"])
        yes = np.mean([example.true for example in held_out])
        majority = round(float(max(yes, 1 - yes)), 4)
        if after.accuracy <= majority:
            notices = [*notices, _NO_BETTER]
        tuning = Tuning(self.base.source, len(training), len(held_out), steps, majority, before, after, tuple(notices))
        self.folder.finish(adapted, tuning.to_dict())
        return tuning

    def _train(self, adapted: Any, offset: float) -> int:
        """A step depends only on the seed and its number, and there is no dropout, so a resumed run ends the same."""
        import torch

        weights = [weight for weight in adapted.parameters() if weight.requires_grad]
        optimiser, batches = torch.optim.AdamW(weights, weight_decay=0.0), _batches(self.examples, self.options)
        first, saved_at = self.folder.load_checkpoint(adapted.eval(), optimiser), time.monotonic()
        for step, (epoch, batch) in enumerate(batches[first:], start=first):
            self.progress("Training", step, len(batches))
            share = min((step + 1) / (_WARM_UP * len(batches)), 1.0) * (1 - step / len(batches))
            optimiser.param_groups[0]["lr"] = share * self.options.learning_rate
            margins = self._forward(batch)
            truth = torch.tensor([[example.true, not example.true] for example in batch])
            loss = evidential_loss(evidence(margins, offset), truth, epoch).mean()
            if not math.isfinite(loss.item()):
                raise InputError(f"Training diverged at step {step + 1}. Start afresh with a lower --learning-rate.")
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS or step + 1 == len(batches):
                self.folder.save_checkpoint(step + 1, adapted, optimiser)
                saved_at = time.monotonic()
        return len(batches)

    def _measure(self, stage: str, offset: float) -> HeldOutMetrics:
        margins = self._margins(self.examples.held_out, stage)
        return held_out_metrics(evidence(margins, offset).double().numpy(), self.examples.held_out)

    def _margins(self, examples: Sequence[TrainingExample], stage: str) -> Any:
        import torch

        parts, size = [], self.options.batch_size
        with torch.no_grad():
            for start in range(0, len(examples), size):
                self.progress(stage, start, len(examples))
                parts.append(self._forward(examples[start : start + size]).cpu())
        return torch.cat(parts)

    def _forward(self, examples: Sequence[TrainingExample]) -> Any:
        """The margins of one batch."""
        return yes_over_no(*self.base.loaded, PaddedRows(self.base.encode([example.prompt for example in examples])))


def _batches(examples: TrainingSet, options: TuningOptions) -> list[tuple[int, list[TrainingExample]]]:
    """Each step's epoch and questions.

    Groups stay together: in a small random batch, a chance surplus of one answer would swamp the gradient.
    """
    rng, batches = random.Random(options.seed), []
    groups = [examples.training[at : at + examples.group] for at in range(0, len(examples.training), examples.group)]
    for epoch in range(1, options.epochs + 1):
        order = [example for group in rng.sample(groups, len(groups)) for example in group]
        batches += [(epoch, order[at : at + options.batch_size]) for at in range(0, len(order), options.batch_size)]
    return batches


def held_out_metrics(evidences: Any, examples: Sequence[TrainingExample]) -> HeldOutMetrics:
    """The metrics from each question's evidence for (yes, no)."""
    from sklearn.metrics import roc_auc_score

    wrong = (evidences[:, 0] > evidences[:, 1]) != np.array([example.true for example in examples])
    u = vacuity(evidences)
    auroc = round(float(roc_auc_score(wrong, u)), 4) if 0 < wrong.sum() < len(wrong) else None
    return HeldOutMetrics(round(1 - float(wrong.mean()), 4), auroc, round(float(u.mean()), 4))


def negative_log_likelihood(evidence: Any, truth: Any) -> Any:
    """Eq. 10: Σₖ yₖ (log S - log(eₖ + 1)), where S = Σₖ (eₖ + 1)."""
    alpha = evidence + 1
    return (truth * (alpha.sum(dim=1, keepdim=True).log() - alpha.log())).sum(dim=1)


def misleading_evidence(evidence: Any, truth: Any) -> Any:
    """Eq. B.6: the KL divergence from the flat Dirichlet of one that has only the wrong options' evidence."""
    alpha = truth + (1 - truth) * (evidence + 1)
    strength = alpha.sum(dim=1, keepdim=True)
    normalisers = strength.squeeze(1).lgamma() - alpha.lgamma().sum(dim=1) - math.lgamma(alpha.shape[1])
    return normalisers + ((alpha - 1) * (alpha.digamma() - strength.digamma())).sum(dim=1)


def evidential_loss(evidence: Any, truth: Any, epoch: int) -> Any:
    """Eq. 11 and B.7, for each question. The tensors are [question, option], and `truth` is one-hot."""
    # In float64, since the KL is a small difference of large log-gammas.
    evidence, truth = evidence.cpu().double(), truth.cpu().double()
    annealing = min(1.0, epoch / 10)  # λ, with epochs counted from 1
    return negative_log_likelihood(evidence, truth) + annealing * misleading_evidence(evidence, truth)


class TuningFolder:
    """Holds a manifest, a checkpoint during training, and then the adapter. It is refused under other settings."""

    def __init__(self, folder: str | os.PathLike[str], settings: dict[str, Any]) -> None:
        self.path, self._settings = writable_folder(folder), settings
        self.manifest = local.read_manifest(self.path)
        if self.manifest is None and any(not file.name.startswith(".") for file in self.path.iterdir()):
            raise InputError(f"The folder {folder} is not empty. Fine-tune into a new one.")
        if self.manifest and (changed := [name for name in settings if self.manifest.get(name) != settings[name]]):
            raise InputError(
                f"{folder} holds a fine-tuning that differs in {', '.join(changed).replace('_', ' ')}. "
                "Repeat its settings to resume it, or choose a new folder."
            )

    def record(self, **entries: Any) -> dict[str, Any]:
        """Add to the manifest, and return it."""
        self.manifest = {"format": local.FORMAT, **self._settings, "report": None, **(self.manifest or {}), **entries}
        write_text(self.path / local.MANIFEST, json.dumps(self.manifest, indent=1) + "\n")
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
