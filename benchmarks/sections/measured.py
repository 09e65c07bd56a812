"""Tables that people measured, against their published references."""

from functools import cache, partial
from statistics import fmean

from causalweave.bench.metrics import arrows
from causalweave.bench.sources.measured_tables import DATA, EDGES, open_folder
from causalweave.table.readers.files import read_records
from sections.calibration import BAND_TITLES, band_cells, link_claims
from sections.cases import Case, findings
from sections.entrants import (
    DATA_ALONE,
    LLM_CD,
    MODEL_ALONE,
    NLPSCM,
    OUR_OBEY,
    WEAVE,
    WEAVE_ALONE,
    WEAVE_ALONE_TRUSTING,
    WEAVE_TRUSTING,
)
from sections.fitted import SYSTEMS, left_out
from sections.markdown import table
from sections.scoring import adjacency_f1, brier, directed_f1, shown
from sections.setting import COIN, GOOD, Witness

SCORED = tuple(name for names in SYSTEMS.values() for name in names)
DIRECTED = ("auto_mpg", "dwd_climate", "abalone", "concrete")
"""GPT-4 was asked which way edges of their references point."""
RECORDED = Witness("answers.claude.csv", "recorded Claude")
GPT_4 = Witness("answers.gpt-4.csv", "recorded GPT-4")
WITH_EXPERT = [WEAVE, WEAVE_TRUSTING, LLM_CD, NLPSCM, MODEL_ALONE, OUR_OBEY]
ALONE = [WEAVE_ALONE, WEAVE_ALONE_TRUSTING, *(entrant for entrant in DATA_ALONE[1:] if "BIC" not in entrant.name)]
"""The columns are continuous, so GES and BOSS use the BIC anyway."""


def cases(setting, witness=RECORDED, names=SCORED):
    """The rows are the same for every seed, so recorded answers are run once."""
    return [_case(setting, name, witness) for name in setting.sized(names, names[:1])]


def _case(setting, name, witness):
    setting.file(f"real/{name}/{EDGES}")
    folder, seeds = open_folder(setting.file(f"real/{name}/{DATA}").parent), None
    if witness in (RECORDED, GPT_4):
        witness, seeds = Witness(f"table:{setting.file(f'real/{name}/{witness.spec}')}", witness.label), [0]
    rows = cache(partial(folder.sample, None, 0))
    within = partial(left_out, setting, name)
    return Case(name, "measured", folder.true, lambda _: rows(), witness, drawn=False, seeds=seeds, within=within)


def blocks(setting):
    return {
        "measured with recorded answers": _with_expert(setting, RECORDED),
        "measured with a good expert": _with_expert(setting, GOOD),
        "measured with a coin": _with_expert(setting, COIN),
        "measured from data alone": _scores(setting, cases(setting), ALONE, [directed_f1, adjacency_f1]),
        "measured calibration": _calibration(setting),
        "measured reversals": _reversals(setting),
    }


def _with_expert(setting, witness):
    return _scores(setting, cases(setting, witness), WITH_EXPERT, [directed_f1])


def _scores(setting, tables, entrants, measures):
    rows = []
    for entrant in entrants:
        by_measure = [_by_table(setting, tables, entrant, measure) for measure in measures]
        *cells, mean = (" / ".join(map(shown, scores)) for scores in zip(*by_measure, strict=True))
        rows.append([entrant.name, f"**{mean}**", *cells])
    return table(["", "mean", *(f"`{case.name}`" for case in tables)], rows)


def _by_table(setting, tables, entrant, measure):
    """Each table's score, then their mean, which a peer lacks if it ran out of time on any."""
    runs = [(findings(setting, case, entrant), case.true) for case in tables]
    scores = [samples and fmean(measure(found, true) for found in samples) for samples, true in runs]
    return [*scores, None if None in scores else fmean(scores)]


def _calibration(setting):
    runs = [("none", cases(setting), [WEAVE_ALONE, WEAVE_ALONE_TRUSTING])]
    runs += [(x.label, cases(setting, x), [WEAVE, WEAVE_TRUSTING]) for x in (RECORDED, GOOD, COIN)]
    rows = [
        [
            label,
            trust,
            f"{_by_table(setting, tables, entrant, brier)[-1]:.3f}",
            *band_cells(setting, tables, entrant, link_claims),
        ]
        for label, tables, entrants in runs
        for trust, entrant in zip(("auto", "data"), entrants, strict=True)
    ]
    return table(["expert", "`--trust`", "Brier", *BAND_TITLES], rows)


def _reversals(setting):
    """Of GPT-4's arrows that are in the reference, those that `dag` has the other way round."""
    entrants, rows = [WEAVE, WEAVE_TRUSTING, WEAVE_ALONE], []
    for case in cases(setting, GPT_4, DIRECTED):
        right = _recorded_arrows(case.witness.spec.removeprefix("table:")) & arrows(case.true)
        dags = [findings(setting, case, entrant)[0]["dag"] for entrant in entrants]
        rows.append([f"`{case.name}`", len(right), *(sum((b, a) in right for a, b in dag) for dag in dags)])
    totals = [f"**{sum(column)}**" for column in list(zip(*rows, strict=True))[1:]]
    return table(["", "GPT-4's right arrows", *(f"reversed by {x.name}" for x in entrants)], [*rows, ["all", *totals]])


def _recorded_arrows(path):
    answers = [(said["a"], said["b"], said["answer"]) for _, said in read_records(path, ["a", "b", "answer"])]
    return {(a, b) if answer == "a->b" else (b, a) for a, b, answer in answers if "->" in answer}
