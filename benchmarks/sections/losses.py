"""Every case of the accuracy and measured tables in which another entrant is ahead of weave."""

from itertools import chain

from sections import accuracy, measured
from sections.entrants import DATA_ALONE, WITH_EXPERT
from sections.markdown import table
from sections.scoring import class_f1, directed_f1


def blocks(setting):
    rows = []
    for case in chain(*accuracy.cases(setting), measured.cases(setting)):
        helped, alone = (WITH_EXPERT, DATA_ALONE) if case.drawn else (measured.WITH_EXPERT, measured.ALONE)
        contests = [(helped, directed_f1), (alone, directed_f1), *[(alone, class_f1)] * case.drawn]
        cells = [lead(accuracy.scores(setting, case, *contest)) for contest in contests]
        if any(cells):
            rows.append([case, *cells, *[""] * (3 - len(cells))])
    return {"losses": table(["ahead of weave", "with an expert", "from data alone", "from data alone, by class"], rows)}


def lead(scores):
    """The best of the others and its lead over the first, or nothing if there is no lead."""
    ours, *_ = scores.values()
    best = max(scores, key=lambda name: scores[name] or 0)
    return f"{best}, by {scores[best] - ours:.2f}" if scores[best] > ours else ""
