"""What `--target` adds to every method: a predictor from the graph that it finds, scored on the held-out rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from causalweave.effects.prediction import Prediction, assess
from causalweave.effects.predictor import fit_predictor
from causalweave.errors import listing
from causalweave.methods.problem import Problem
from causalweave.methods.result import Result
from causalweave.table.table import Column

_FEW_CASES = 10
"""With fewer held-out rows than this of a class, its scores are called rough."""


def with_prediction(problem: Problem, result: Result) -> Result:
    """The result as it is, if there is no target."""
    if problem.held_out is None or (target := problem.options.target) is None:
        return result
    parents, training, test = _parents(result, target), problem.table.column, problem.held_out.column
    predictor = fit_predictor(training(target), list(map(training, parents)), problem.options.class_weights)
    prediction = assess(predictor, training(target), test(target), list(map(test, parents)))
    cautions = [*_doubts(result, prediction), *_thin_classes(prediction, test)]
    return replace(result, prediction=prediction, warnings=(*result.warnings, *cautions))


def _parents(result: Result, target: str) -> list[str]:
    """Those in `dag`. In a PAG, the neighbours that may be causes."""
    if result.dag is not None:
        return sorted(a for a, b in result.dag if b == target)
    end = result.graph.endpoint
    return sorted(
        other
        for other in result.graph.neighbours(target)
        if end(target, at=other) != "arrow" and end(other, at=target) != "tail"
    )


def _doubts(result: Result, prediction: Prediction) -> Iterator[str]:
    target, graph = prediction.target, result.graph
    if unsure := sorted(set(prediction.parents) - set(graph.parents(target))):
        yield f"The predictor uses {listing(unsure)}, whose edge with {target!r} has an open direction."
    still_open = {other for other in graph.neighbours(target) if graph.endpoint(target, at=other) != "arrow"}
    if left_out := sorted(still_open - set(prediction.parents)):
        yield (
            f"The predictor leaves out {listing(left_out)}, whose edge with {target!r} has an open direction. "
            "If you know which comes first, say so with --knowledge."
        )


def _thin_classes(prediction: Prediction, test: Callable[[str], Column]) -> Iterator[str]:
    target = test(prediction.target)
    counts = {label: int((target.values == code).sum()) for code, label in enumerate(target.variable.categories)}
    thin = [label for label in prediction.predictor.classes if counts.get(label, 0) < _FEW_CASES]
    if prediction.test_rows and thin:
        yield f"The scores are rough: under {_FEW_CASES} held-out rows have the outcome {listing(thin)}."
