"""A dry run: what `discover` would ask, and what that would cost."""

from dataclasses import asdict, replace
from typing import Any

from causalweave.errors import InputError
from causalweave.expert.chat.costs import OWN_PRICE, CostEstimate, dollars
from causalweave.expert.chat.session import ChatExpert
from causalweave.expert.model_spec import Panel
from causalweave.expert.session import summarise_dry_run
from causalweave.method_traits import WEAVE
from causalweave.methods.discovery import RUNNERS
from causalweave.methods.experiments import in_conditions
from causalweave.methods.problem import Problem, load_problem
from causalweave.methods.weave.method import planned_questions
from causalweave.options import Options
from causalweave.progress import Progress, silent

_IF_ABSTAINING = "These are the questions if the model abstains throughout. Its answers change the later ones."
_SHORTCUTS = {WEAVE: planned_questions}
"""Methods that can list their questions without running to the end."""


def dry_run(data: Any, options: Options, progress: Progress = silent) -> dict[str, Any]:
    """The questions that `discover` would put, as plain JSON values. Nothing is sent and no model is loaded."""
    problem = for_dry_run(in_conditions(load_problem(data, options)))
    _SHORTCUTS.get(problem.traits, RUNNERS[problem.traits])(problem, progress)
    return dry_run_report(problem)


def for_dry_run(problem: Problem) -> Problem:
    """The same problem, with sessions that record their requests and send nothing."""
    if problem.expert is None:
        raise InputError("A dry run shows the questions for a model. Name one with --model, and a method that asks it.")
    return replace(
        problem, expert=problem.expert.asked_live if isinstance(problem.expert, Panel) else problem.expert, noted=[]
    )


def dry_run_report(problem: Problem, note: str | None = None) -> dict[str, Any]:
    """The requests that a problem from `for_dry_run` has recorded, and their estimated cost."""
    expert, noted = problem.expert, problem.noted or []
    assert expert is not None
    note = note or (_IF_ABSTAINING if problem.traits.adaptive_questions else "")
    plan, notes = {"format": 1, "model": expert.name, **summarise_dry_run(noted)}, [note]
    if plan["follow_ups"]:
        notes.append(
            f"Up to {plan['follow_ups']:,} more follow, on pairs that the replies leave in doubt. "
            "The figures here count them all."
        )
    if isinstance(expert, ChatExpert):
        estimate = expert.backend.pricing.estimate([preview for _, preview in noted])
        plan["estimate"] = asdict(estimate)
        notes.append(_about_cost(estimate, problem.options.max_cost))
    return plan | {"note": " ".join(filter(None, notes))}


def _about_cost(estimate: CostEstimate, cap: float | None) -> str:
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
