"""A dry run: what adding a batch would ask, and what that would cost."""

import os
from dataclasses import replace
from typing import Any

from causalweave.expert.understudy import Understudy
from causalweave.methods.planning import expert_of, priced
from causalweave.progress import Progress
from causalweave.study.store import holds_study, transaction
from causalweave.study.updating import Delivery, advance, prepare, screen


def dry_run(folder: str | os.PathLike[str], delivery: Delivery, progress: Progress) -> dict[str, Any]:
    """Nothing is sent, and the study is neither made nor changed."""
    state, repeated = None, None
    if holds_study(folder):
        with transaction(folder, writing=False) as stored:
            step, fingerprint = prepare(state := stored.state(), delivery)
            repeated = state and stored.number_of(fingerprint)
    else:
        step, _ = prepare(None, delivery)
    expert = expert_of(step.problem)
    understudy, note = Understudy(expert, step.options.context or ""), ""
    if repeated:
        note = f"The study already holds these rows, as batch {repeated}."
    else:
        step = screen(replace(step, problem=replace(step.problem, expert=understudy)), delivery)
        advance(state, step, delivery.name, progress)
        if step.options.method == "nlpscm":
            note = "These are the questions if the model abstains throughout. Its answers change the later ones."
    pairs = {frozenset((question["a"], question["b"])) for question in understudy.shown}
    return priced(expert, {"pairs": len(pairs), "questions": understudy.shown, "note": note}, step.options.max_cost)
