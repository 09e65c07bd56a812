"""What an expert of each accuracy does to weave, and to the methods that trust it."""

from dataclasses import replace
from statistics import fmean

from sections.accuracy import scores, usual_cases
from sections.cases import findings
from sections.entrants import LLM_CD, OBEY, WEAVE, WEAVE_ALONE
from sections.markdown import table
from sections.scoring import directed_f1, shown
from sections.setting import Witness

ACCURACIES = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
COIN = Witness("simulated:0.5:1", "simulated coin")


def blocks(setting):
    cases = [case for case in usual_cases(setting) if setting.quick or case.name in ("child", "alarm", "ecoli70")]
    accuracies = setting.sized(ACCURACIES, [0.1, 1.0])
    witnesses = [Witness(f"simulated:{accuracy:g}", f"simulated {accuracy:.0%}") for accuracy in accuracies]
    rows = []
    for case in cases:
        heard = [replace(case, witness=witness) for witness in (*witnesses, COIN)]
        columns = [scores(setting, each, [WEAVE, LLM_CD, OBEY], directed_f1) for each in heard]
        (alone,) = scores(setting, case, [WEAVE_ALONE], directed_f1).values()
        name, gains = case.name.capitalize(), [column.pop(WEAVE.name) for column in columns]
        rows.append([name, WEAVE.name, *(f"{shown(f1)} ({f1 - alone:+.2f})" for f1 in gains)])
        rows.append(["", "its `reliability`", *(shown(_reliability(setting, each)) for each in heard)])
        rows += [["", other, *(shown(column[other]) for column in columns)] for other in columns[0]]
    return {"experts": table(["accuracy", "", *(f"{accuracy:g}" for accuracy in accuracies), "a coin"], rows)}


def _reliability(setting, case):
    return fmean(found["reliability"] for found in findings(setting, case, WEAVE))
