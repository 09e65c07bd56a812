"""A dry run: what adding a batch would ask, and what that would cost."""

import os
from dataclasses import replace
from typing import Any

from causalweave.methods.planning import IF_ABSTAINING, plan_of, without_sending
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
    problem = without_sending(step.problem)
    if repeated:
        return plan_of(problem, f"The study already holds these rows, as batch {repeated}.")
    advance(state, screen(replace(step, problem=problem), delivery), delivery.name, progress)
    return plan_of(problem, IF_ABSTAINING if step.options.method == "nlpscm" else "")
