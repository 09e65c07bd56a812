"""Tables that people measured, against their published references.

Each is scored with its own system left out of the fit of weave's weights. The rows come from these repositories on
github.com:

    auto_mpg                            mas-takayama/LLM-and-SCD
    light_tunnel                        lkania/Causal-Regularization
    sachs_baseline, sachs_conditions    felixleopoldo/benchpress
    web_server, message_queue_1 and 2   ckassaad/Case_Studies_of_Causal_Discovery_from_IT_Monitoring_Time_Series

`answers.claude.csv` is model-labelled: a Claude model saw a table's descriptions all at once, and neither its rows nor
its reference. They are answers about pairs, so they do not measure weave's own questions to a chat model.
"""

from functools import cache, partial
from statistics import fmean

from causalweave.bench.sources.measured_tables import DATA, EDGES, open_folder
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
    WEAVE_TRUSTING,
)
from sections.fitted import SYSTEMS, left_out
from sections.markdown import table
from sections.scoring import adjacency_f1, directed_f1, shown
from sections.setting import COIN, GOOD, Witness

SCORED = tuple(name for names in SYSTEMS.values() for name in names)
RECORDED = Witness("answers.claude.csv", "recorded Claude")
WITH_EXPERT = [WEAVE, LLM_CD, NLPSCM, MODEL_ALONE, OUR_OBEY]
ALONE = [entrant for entrant in DATA_ALONE if "BIC" not in entrant.name]
"""The columns are continuous, so GES and BOSS use the BIC anyway."""


def cases(setting, witness=RECORDED):
    """The rows are the same for every seed, so recorded answers are run once."""
    return [_case(setting, name, witness) for name in setting.sized(SCORED, SCORED[:1])]


def _case(setting, name, witness):
    setting.file(f"real/{name}/{EDGES}")
    folder, seeds = open_folder(setting.file(f"real/{name}/{DATA}").parent), None
    if witness == RECORDED:
        witness, seeds = Witness(f"table:{setting.file(f'real/{name}/{witness.spec}')}", witness.label), [0]
    rows = cache(partial(folder.sample, None, 0))
    within = partial(left_out, setting, name)
    return Case(name, "measured", folder.true, lambda _: rows(), witness, drawn=False, seeds=seeds, within=within)


def blocks(setting):
    recorded, good, coin = (cases(setting, witness) for witness in (RECORDED, GOOD, COIN))
    names = ["", "mean", *(f"`{case.name}`" for case in recorded)]

    def row(tables, entrant):
        *cells, mean = map(shown, _by_table(setting, tables, entrant, directed_f1))
        return [entrant.name, f"**{mean}**", *cells]

    def mean(tables, entrant, measure):
        return shown(_by_table(setting, tables, entrant, measure)[-1])

    return {
        "measured with recorded answers": table(names, [row(recorded, x) for x in WITH_EXPERT]),
        "measured with simulated experts": table(
            [*names, "mean with a coin"], [[*row(good, x), mean(coin, x, directed_f1)] for x in WITH_EXPERT]
        ),
        "measured from data alone": table(
            [*names, "mean F1 of links"], [[*row(recorded, x), mean(recorded, x, adjacency_f1)] for x in ALONE]
        ),
        "measured calibration": _calibration(setting, recorded, good, coin),
    }


def _by_table(setting, tables, entrant, measure):
    """Each table's score, then their mean, which a peer lacks if it ran out of time on any."""
    runs = [(findings(setting, case, entrant), case.true) for case in tables]
    scores = [samples and fmean(measure(found, true) for found in samples) for samples, true in runs]
    return [*scores, None if None in scores else fmean(scores)]


def _calibration(setting, recorded, good, coin):
    runs = {
        "none": (recorded, WEAVE_ALONE),
        "recorded": (recorded, WEAVE),
        "recorded, `--trust data`": (recorded, WEAVE_TRUSTING),
        "good": (good, WEAVE),
        "coin": (coin, WEAVE),
    }
    rows = [[label, *band_cells(setting, *run, link_claims)] for label, run in runs.items()]
    return table(["expert", *BAND_TITLES], rows)
