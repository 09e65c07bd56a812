"""Every entrant on the same samples, by network and number of rows.

"PC, then obey the model" asks about each edge of andrey's PC, and directs or drops it as told. LLM-CD runs without
screening or held-out rows. NLPSCM gets the sample as one batch, with six batches' questions. `ils-csl` runs on weave's
own score and search. `pairwise` and `triplet-voting` read no data. Answers about pairs stand in for triplets, which
handicaps the second. For it, NLPSCM and `ils-csl`, "pairs asked" counts questions.

The peers' PC uses G² or Fisher's z at 0.05. GES and BOSS use BDeu, or the BIC where named and on Ecoli70, which is
Gaussian. pgmpy has its defaults, but for the stable variant of PC.
"""

from statistics import fmean

from sections.cases import findings, network_case
from sections.entrants import DATA_ALONE, WITH_EXPERT
from sections.markdown import table
from sections.scoring import class_f1, directed_f1, mean, shown

NETWORKS = ("asia", "child", "alarm", "insurance", "ecoli70")
ROWS = (250, 1_000, 10_000)


def cases(setting):
    """For each network, a case for each number of rows."""
    return [
        [network_case(name, rows, setting.witness(name)) for rows in setting.sized(ROWS, [250])]
        for name in setting.sized(NETWORKS, ["asia"])
    ]


def usual_cases(setting):
    """For each network, the case of the middle size."""
    return [sizes[len(sizes) // 2] for sizes in cases(setting)]


def scores(setting, case, entrants, measure):
    return {entrant.name: mean(measure, findings(setting, case, entrant), case.true) for entrant in entrants}


def blocks(setting):
    usual, by_size = usual_cases(setting), list(zip(*cases(setting), strict=True))
    others = [group for group in by_size if group[0].size != usual[0].size]
    header = ["", *(case.name.capitalize() for case in usual), *(f"mean, {x[0].size} rows" for x in others)]

    def cell(entrant, group, measure=directed_f1):
        found = [scores(setting, case, [entrant], measure)[entrant.name] for case in group]
        return shown(None if None in found else fmean(found))

    def row(entrant):
        return [entrant.name, *(cell(entrant, [case]) for case in usual), *(cell(entrant, x) for x in others)]

    return {
        "accuracy with an expert": table(
            [*header, "pairs asked"], [[*row(x), _asked(setting, usual, x)] for x in WITH_EXPERT]
        ),
        "accuracy from data alone": table(
            [*header, "mean by class"], [[*row(x), cell(x, usual, class_f1)] for x in DATA_ALONE]
        ),
    }


def _asked(setting, group, entrant):
    runs = [findings(setting, case, entrant) for case in group]
    return "-" if None in runs else f"{fmean(found['asked'] for samples in runs for found in samples):,.0f}"
