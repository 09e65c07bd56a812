"""A dry run: what `discover` would ask, and what that would cost."""

from dataclasses import asdict
from typing import Any

from causalweave.errors import InputError
from causalweave.expert.chat import ChatExpert
from causalweave.expert.prices import OWN_PRICE, Estimate, dollars
from causalweave.expert.questions import Expert
from causalweave.methods.llm_cd.rehearsal import rehearse
from causalweave.methods.problem import Problem, pose
from causalweave.methods.weave.method import planned_questions
from causalweave.options import Options
from causalweave.progress import Progress, silent


def dry_run(data: Any, options: Options, progress: Progress = silent) -> dict[str, Any]:
    """The questions that `discover` would put, as plain JSON values. Nothing is sent and no model is loaded."""
    problem = pose(data, options)
    expert = expert_of(problem)
    asked = rehearse(problem, expert, progress) if options.method == "llm-cd" else planned_questions(problem, progress)
    return priced(expert, asked, options.max_cost)


def expert_of(problem: Problem) -> Expert:
    if problem.expert is None:
        raise InputError("A dry run shows the questions for a model. Name one with --model, and a method that asks it.")
    return problem.expert


def priced(expert: Expert, asked: dict[str, Any], cap: float | None) -> dict[str, Any]:
    """A whole plan, from its `pairs`, `questions` and any `note`."""
    plan: dict[str, Any] = {"format": 1, "model": expert.name} | asked
    if not isinstance(expert, ChatExpert):
        return plan
    estimate = expert.estimate([question["text"] for question in plan["questions"]])
    note = f"{plan.get('note', '')} {_about_cost(estimate, cap)}".lstrip()
    return plan | {"estimate": asdict(estimate), "note": note}


def _about_cost(estimate: Estimate, cap: float | None) -> str:
    size = f"They hold about {estimate.input_tokens:,} tokens"
    if estimate.cost is None or estimate.most is None or estimate.least_cap is None:
        return f"{size}. The model's price is not known: {OWN_PRICE} can give it."
    note = (
        f"{size}, and with nothing cached would cost about {dollars(estimate.cost)}. "
        f"A model that thinks at length could make it {dollars(estimate.most)}."
    )
    if cap is not None and cap < estimate.least_cap:
        note += (
            f" The run may stop at --max-cost {cap:g}: it needs about {dollars(estimate.least_cap)}, "
            "since each request first sets aside the most that it can cost."
        )
    return note
