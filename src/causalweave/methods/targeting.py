"""What `--target` adds to every method: a predictor from the graph that it finds, scored on the held-out rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.estimation.prediction.evaluation import Prediction, assess
from causalweave.estimation.prediction.predictor import fit_predictor
from causalweave.graph.graph import Graph
from causalweave.methods.problem import Problem
from causalweave.options import Options
from causalweave.result.result import Result
from causalweave.table.rows import table_rows
from causalweave.table.table import Column, Table, Variable

_FEW_CASES = 10
"""With fewer held-out rows than this of a class, its scores are called rough."""
_MANY_CLASSES = 5


def with_prediction(problem: Problem, result: Result) -> Result:
    """The result as it is, if there is no target."""
    if problem.held_out is None or (target := problem.options.target) is None:
        return result
    parents, tables = possible_parents(result.graph, target), (problem.table, problem.held_out)
    if result.conditions:
        tables = _where_not_set(problem.table, result, target), _where_not_set(problem.held_out, result, target)
        parents += [result.options["condition"]] * (target in result.shifting)
        if not tables[0].column(target).varies:
            raise InputError(
                f"The target {target!r} varies only where an experiment set it, so it cannot be predicted."
            )
    training, test = tables[0].column, tables[1].column
    predictor = fit_predictor(training(target), list(map(training, parents)), problem.options.class_weights)
    prediction = assess(predictor, training(target), test(target), list(map(test, parents)))
    cautions = [*_doubts(result, prediction), *_thin_classes(prediction, test)]
    return replace(result, prediction=prediction, warnings=(*result.warnings, *cautions))


def possible_parents(graph: Graph, target: str) -> list[str]:
    """The neighbours that may be causes. Which of the open ones a DAG takes for parents is often a toss-up."""
    return sorted(other for other in graph.neighbours(target) if graph.endpoint(target, at=other) != "arrow")


def _where_not_set(table: Table, result: Result, target: str) -> Table:
    """The rows in which no experiment set the target, with their condition as a further column."""
    key = table.keys.condition
    assert key is not None
    setting = [key.labels.index(x.label) for x in result.conditions if target in x.targets]
    condition = Column(Variable(key.name, "categorical", categories=key.labels), key.codes)
    return table_rows(replace(table, columns=(*table.columns, condition)), ~np.isin(key.codes, setting))


def _doubts(result: Result, prediction: Prediction) -> Iterator[str]:
    target, classes = prediction.target, prediction.predictor.classes
    if unsure := sorted(set(prediction.parents) & set(result.graph.nodes) - set(result.graph.parents(target))):
        yield (
            f"The predictor uses {listing(unsure)}, whose edge with {target!r} has an open direction, so it may "
            "lean on an effect. If you know which comes first, say so with --knowledge."
        )
    if len(classes) >= _MANY_CLASSES and all(label.isdigit() for label in classes):
        yield (
            f"{target!r} is predicted as {len(classes)} unordered classes. "
            "If it is a count or a measure, give it the type continuous in the variables file."
        )
    if not classes and result.options["class_weights"] != Options.class_weights:
        yield f"{target!r} is continuous, so --class-weights changed nothing."


def _thin_classes(prediction: Prediction, test: Callable[[str], Column]) -> Iterator[str]:
    target = test(prediction.target)
    counts = {label: int((target.values == code).sum()) for code, label in enumerate(target.variable.categories)}
    thin = [label for label in prediction.predictor.classes if counts.get(label, 0) < _FEW_CASES]
    if prediction.test_rows and thin:
        yield (
            f"The scores are rough: under {_FEW_CASES} held-out rows have the outcome {listing(thin)}. "
            "If that is a slip or means unknown, correct or empty its cells."
        )
