"""What an expert of each accuracy does to weave, and to the methods that trust it.

At 0.5 the directions are a coin's, though the expert still tells edges from other pairs. The coin of the last column
puts a random arrow on every pair.
"""

from dataclasses import replace
from statistics import fmean

from sections.accuracy import scores, usual_cases
from sections.cases import findings
from sections.entrants import LLM_CD, OBEY, WEAVE, WEAVE_ALONE
from sections.markdown import table
from sections.scoring import directed_f1, shown
from sections.setting import Witness

ACCURACIES = (0.1, 0.5, 0.7, 0.9)
COIN = Witness("simulated:0.5:1", "simulated coin")


def blocks(setting):
    cases = [case for case in usual_cases(setting) if setting.quick or case.name in ("child", "alarm", "ecoli70")]
    accuracies = setting.sized(ACCURACIES, [0.1, 0.9])
    witnesses = [Witness(f"simulated:{accuracy:g}", f"simulated {accuracy:.0%}") for accuracy in accuracies]
    heard = [[replace(case, witness=witness) for case in cases] for witness in (*witnesses, COIN)]

    def f1(case, entrant):
        return scores(setting, case, [entrant], directed_f1)[entrant.name]

    rows = [
        [f"weave's gain on {case.name.capitalize()}", *(f"{f1(x, WEAVE) - f1(case, WEAVE_ALONE):+.2f}" for x in runs)]
        for case, *runs in zip(cases, *heard, strict=True)
    ]
    rows += [[x.name, *(shown(fmean(f1(case, x) for case in runs)) for runs in heard)] for x in (WEAVE, LLM_CD, OBEY)]
    rows.append(["estimated `reliability`", *(shown(_reliability(setting, runs)) for runs in heard)])
    return {"experts": table(["the expert's accuracy", *(f"{x:g}" for x in accuracies), "a coin"], rows)}


def _reliability(setting, cases):
    return fmean(found["reliability"] for case in cases for found in findings(setting, case, WEAVE))
