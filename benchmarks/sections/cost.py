"""How much each method asks, and what a dry run says that a hosted model would charge. Nothing is sent."""

from functools import partial
from statistics import fmean

from causalweave.expert.chat.costs import dollars
from causalweave.methods.dry_run import dry_run
from causalweave.options import Options
from sections.accuracy import usual_cases
from sections.cases import findings
from sections.entrants import WITH_EXPERT
from sections.markdown import table

PRICED = "openai:gpt-6-luna"


def blocks(setting):
    cases = usual_cases(setting)
    header = ["", *(case.name.capitalize() for case in cases)]
    asked = [[entrant.name, *(_asked(findings(setting, case, entrant)) for case in cases)] for entrant in WITH_EXPERT]
    described = [case for case in cases if case.name != "ecoli70"]
    prices = [
        [name, *(_price(setting, case, method) for case in described)]
        for name, method in (("weave", "weave"), ("LLM-CD", "llm-cd"))
    ]
    return {
        "cost in questions": table(header, asked),
        "cost in dollars": table(["", *(case.name.capitalize() for case in described)], prices),
    }


def _asked(samples):
    return "-" if samples is None else f"{fmean(found['asked'] for found in samples):,.0f}"


def _price(setting, case, method):
    steps = {"target": case.target, "holdout": 0, "skip": "screening"} if method == "llm-cd" else {}
    options = Options(model=PRICED, method=method, variables=setting.descriptions(case.name), **steps)
    requests, tokens, cost = setting.notebook.recall(f"{case}: {method}, {PRICED}", partial(_plan, case, options))
    return f"{requests:,}, {tokens:,}, {dollars(cost)}"


def _plan(case, options):
    plan = dry_run(case.sample(0), options)
    return len(plan["questions"]) + plan["follow_ups"], plan["estimate"]["input_tokens"], plan["estimate"]["cost"]
