"""Sums up entrants' runs on several kinds of simulated table."""

from statistics import fmean

from sections.markdown import table
from sections.scoring import shown


def comparison(runs):
    """The mean F1, every kind on which another entrant is ahead of the first, and the mean CPU seconds.

    `runs[kind][entrant]` lists each run's F1 and seconds.
    """
    entrants = list(next(iter(runs.values())))

    def means(kinds, at):
        return [round(fmean(run[at] for kind in kinds for run in runs[kind][name]), 2) for name in entrants]

    scores = {kind: means([kind], 0) for kind in runs}
    lost = [[kind, *map(shown, row)] for kind, row in scores.items() if max(row) > row[0]]
    mean, seconds = [f"**mean of {len(runs)} kinds**", *map(shown, means(runs, 0))], means(runs, 1)
    return table(["", *entrants], [mean, *lost, ["CPU seconds", *map(shown, seconds)]])
