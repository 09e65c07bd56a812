"""What a dry run says that a hosted model would charge, on each network's first sample. Nothing is sent.

weave's figures include every follow-up that its budget allows. LLM-CD's are for a model that abstains.
"""

from functools import partial

from causalweave.expert.chat.costs import dollars
from causalweave.methods.dry_run import dry_run
from causalweave.options import Options
from sections.accuracy import usual_cases
from sections.markdown import table

PRICED = "openai:gpt-6-luna"


def blocks(setting):
    described = [case for case in usual_cases(setting) if case.name != "ecoli70"]
    prices = [
        [name, *(_price(setting, case, method) for case in described)]
        for name, method in (("weave", "weave"), ("LLM-CD", "llm-cd"))
    ]
    return {"cost in dollars": table([f"`{PRICED}`", *(case.name.capitalize() for case in described)], prices)}


def _price(setting, case, method):
    steps = {"target": case.target, "holdout": 0, "skip": "screening"} if method == "llm-cd" else {}
    options = Options(model=PRICED, method=method, variables=setting.descriptions(case.name), **steps)
    requests, _, cost = setting.notebook.recall(f"{case}: {method}, {PRICED}", partial(_plan, case, options))
    return f"{dollars(cost)} ({requests:,})"


def _plan(case, options):
    plan = dry_run(case.sample(0), options)
    return len(plan["questions"]) + plan["follow_ups"], plan["estimate"]["input_tokens"], plan["estimate"]["cost"]
