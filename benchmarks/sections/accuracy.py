"""Every entrant on the same samples, by network and number of rows."""

from sections.cases import findings, network_case
from sections.entrants import DATA_ALONE, WEAVE, WITH_EXPERT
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
    networks = cases(setting)

    def scored(entrants, measure, experts=False):
        columns = [[scores(setting, case, entrants, measure) for case in sizes] for sizes in networks]
        header = [case.name.capitalize() + f", {case.witness.label}" * experts for case, *_ in networks]
        rows = [[x.name, *(" ".join(_cell(x.name, size) for size in sizes) for sizes in columns)] for x in entrants]
        return table(["", *header], rows)

    return {
        "accuracy with an expert": scored(WITH_EXPERT, directed_f1, experts=True),
        "accuracy from data alone": scored(DATA_ALONE, directed_f1),
        "accuracy by class": scored([WEAVE, *DATA_ALONE], class_f1),
    }


def _cell(name, field):
    best = max(score for score in field.values() if score is not None)
    return f"**{shown(best)}**" if field[name] == best else shown(field[name])
