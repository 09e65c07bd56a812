"""A predictor of one target, how it scored on held-out rows, and its predictions for new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalweave.arrays import Floats, Ints
from causalweave.estimation.prediction.predictor import Predictor
from causalweave.table.cells import label
from causalweave.table.table import Column


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """The scores are on the held-out rows. One that they cannot give is None."""

    target: str
    parents: tuple[str, ...]
    training_rows: int
    test_rows: int
    scores: Mapping[str, float | None]
    """accuracy, recall, precision, auc and majority; for a continuous target r2, rmse, mae and baseline_rmse."""
    positive: str | None
    """The rarer of two classes, which recall, precision and AUC are about. With more, they are means over classes."""
    predictor: Predictor

    def __str__(self) -> str:
        source = f"from {', '.join(self.parents)}" if self.parents else "with no parents found"
        if not self.test_rows:
            return f"{self.target} is predicted {source}. No rows were held out to score that."
        shown = {name: "undefined" if x is None else f"{x:.3f}" for name, x in self.scores.items()}
        if not self.predictor.classes:
            shown |= {name: f"{self.scores[name]:.4g}" for name in ("rmse", "mae", "baseline_rmse")}
            figures = "R² {r2}, RMSE {rmse}, MAE {mae}. Always predicting the mean has RMSE {baseline_rmse}."
            return f"Predicting {self.target} {source}, on {self.test_rows:,} held-out rows: {figures.format(**shown)}"
        commonest = self.predictor.classes[0]
        traded = self.predictor.weighted and bool(self.parents)
        about = "means over the classes" if self.positive is None else f"for {self.positive!r}"
        return (
            f"Predicting {self.target} {source}, on {self.test_rows:,} held-out rows: "
            f"recall {shown['recall']}, precision {shown['precision']} and AUC {shown['auc']} ({about}); "
            f"accuracy {shown['accuracy']}, against {shown['majority']} for always saying {commonest!r}."
            + (" The classes were weighted equally, which gives up accuracy for recall." * traded)
        )

    def predict(self, parents: Sequence[Column], rows: int) -> pd.DataFrame:
        """A `prediction` for each row and, for a categorical target, a column P(label) for each class."""
        model, linear = self.predictor, self.predictor.linear(parents, rows)
        if not model.classes:
            return pd.DataFrame({"prediction": linear[:, 0]})
        probabilities = zip((f"P({name})" for name in model.classes), model.probabilities(linear).T, strict=True)
        return pd.DataFrame({"prediction": _as_values(model.classes)[model.decisions(linear)], **dict(probabilities)})


def _as_values(labels: Sequence[str]) -> NDArray[Any]:
    """Truth values or numbers where the labels are all such, so that predictions compare equal with the column."""
    if set(labels) <= {"True", "False"}:
        return np.array(labels) == "True"
    numbers = pd.to_numeric(np.array(labels, object), errors="coerce")
    return numbers if list(map(label, numbers)) == list(labels) else np.array(labels, object)


def assess(predictor: Predictor, training: Column, test: Column, parents: Sequence[Column]) -> Prediction:
    """`training` and `test` are the target on each side, and `parents` are on the test rows."""
    linear, classes = predictor.linear(parents, len(test.values)), predictor.classes
    scores: dict[str, float | None] = {}
    if len(test.values) and classes:
        true = np.array([classes.index(name) for name in test.variable.categories])[test.values]
        scores = _classification(true, predictor.decisions(linear), predictor.probabilities(linear))
    elif len(test.values):
        scores = _regression(test.values, linear[:, 0], float(np.nanmean(training.values)))
    return Prediction(
        target=training.variable.name,
        parents=tuple(parent.variable.name for parent in parents),
        training_rows=int(training.present.sum()),
        test_rows=len(test.values),
        scores={name: None if score is None else float(f"{score:.6g}") for name, score in scores.items()},
        positive=classes[1] if len(classes) == 2 else None,
        predictor=predictor,
    )


def _classification(true: Ints, decided: Ints, probabilities: Floats) -> dict[str, float | None]:
    """The scores of a classifier. Class 0 is the commonest in the training rows."""
    from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

    binary = probabilities.shape[1] == 2
    scored = [1] if binary else np.unique(true).tolist()
    precision, recall, _, _ = precision_recall_fscore_support(
        true, decided, labels=scored, average="macro", zero_division=np.nan if binary else 0
    )
    areas = [roc_auc_score(true == k, probabilities[:, k]) for k in scored] if len(np.unique(true)) > 1 else [np.nan]
    scores = {
        "accuracy": np.mean(true == decided),
        "recall": recall,
        "precision": precision,
        "auc": np.mean(areas),
        "majority": np.mean(true == 0),
    }
    return {name: None if np.isnan(score) else float(score) for name, score in scores.items()}


def _regression(true: Floats, predicted: Floats, mean: float) -> dict[str, float | None]:
    squared = float(np.mean((true - predicted) ** 2))
    return {
        "r2": 1 - squared / true.var() if np.ptp(true) else None,
        "rmse": squared**0.5,
        "mae": float(np.mean(np.abs(true - predicted))),
        "baseline_rmse": float(np.mean((true - mean) ** 2) ** 0.5),
    }
