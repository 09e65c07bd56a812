"""A dry run: what `discover` would ask."""

from typing import Any

from causalweave.errors import InputError
from causalweave.methods.llm_cd.rehearsal import rehearse
from causalweave.methods.problem import pose
from causalweave.methods.weave.method import planned_questions
from causalweave.options import Options
from causalweave.progress import Progress, silent


def dry_run(data: Any, options: Options, progress: Progress = silent) -> dict[str, Any]:
    """The questions that `discover` would put, as plain JSON values. Nothing is sent and no model is loaded."""
    problem = pose(data, options)
    if (expert := problem.expert) is None:
        raise InputError("A dry run shows the questions for a model. Name one with --model, and a method that asks it.")
    plan = {"format": 1, "model": expert.name}
    if options.method == "llm-cd":
        return plan | rehearse(problem, expert, progress)
    pairs = planned_questions(problem, expert, progress)
    questions = [{"a": pair.a.name, "b": pair.b.name, "text": text} for pair in pairs for text in expert.preview(pair)]
    return plan | {"pairs": len(pairs), "questions": questions}
