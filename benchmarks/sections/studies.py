"""NLPSCM beside its baselines and ablations, and weave on batches beside `discover` on the pooled rows."""

from dataclasses import asdict, replace
from functools import partial
from statistics import fmean, stdev

from causalweave.bench.baselines.context import BaselineContext
from causalweave.bench.baselines.in_batches import llm_first
from causalweave.bench.metrics import arrow_accuracy, arrows
from causalweave.bench.runner import expert_for, score_run
from causalweave.bench.runs import POOLED, Run, batch_runs
from causalweave.bench.sources.networks import draw_batches, load_network, true_graph
from causalweave.bench.sources.samples import SamplingDesign
from causalweave.options import StudyOptions
from sections.markdown import table
from sections.setting import SIMULATED

PAPER = {"earthquake": 0.85, "asia": 0.67, "child": 0.43, "alarm": 0.29}
"""NLPSCM's F1 in Table 4 of its paper."""
EARTHQUAKE = {
    SIMULATED.label: {"model": SIMULATED.spec},
    f"{SIMULATED.label}, `--min-count 1`": {"model": SIMULATED.spec, "min_count": 1},
    "simulated like the paper's GPT-3.5": {"model": "simulated:1:0.5"},
    "simulated, never wrong": {"model": "simulated:1:0"},
}
"""`--min-count 1` is the paper's threshold as printed. In the paper's Table 1, GPT-3.5 has a recall of 1 and a
precision of 0.57 on Earthquake: it gives all four arrows rightly, and puts one on three of the six other pairs."""


def blocks(setting):
    return {
        "studies by nlpscm": _nlpscm(setting),
        "studies on earthquake": _earthquake(setting),
        "studies by weave": _weave(setting),
    }


def _nlpscm(setting):
    witnesses, columns = {name: setting.witness(name) for name in setting.sized(PAPER, ["earthquake"])}, []
    for name, witness in witnesses.items():
        runs = batch_runs({"method": "nlpscm", "model": witness.spec}, ablations=True, baselines=["all"])
        columns.append({_label(run): _last(setting, name, run) for run in runs})
    rows = [[label, *("{:.3f} ({:,.0f})".format(*x[label]) for x in columns)] for label in columns[0]]
    rows.insert(1, ["the paper's NLPSCM", *(PAPER[name] for name in witnesses)])
    return table(["", *(f"{name.capitalize()}, {witness.label}" for name, witness in witnesses.items())], rows)


def _earthquake(setting):
    """F1 by expert and batch size. One edge is a quarter of this network, so it takes many samples."""
    sizes, seeds, rows = setting.sized((100, 500, 5_000), (200,)), range(setting.sized(50, 2)), []
    for label, options in EARTHQUAKE.items():
        rows.append([label])
        for size in sizes:
            design = replace(_design(setting), rows=size)
            key = f"earthquake, {design}: nlpscm, {options}, each of {len(seeds)} samples"
            f1 = setting.notebook.recall(key, partial(_each_f1, design, seeds, Run({"method": "nlpscm", **options})))
            rows[-1].append(f"{fmean(f1):.2f} ± {stdev(f1) / len(f1) ** 0.5:.2f}")
    return table(["expert", *(f"batches of {size:,} rows" for size in sizes)], rows)


def _each_f1(design, seeds, run):
    network = load_network("earthquake")
    return [score_run(network, design, [seed], run).batches[-1].f1 for seed in seeds]


def _weave(setting):
    rows = []
    for name in setting.sized(["child", "alarm"], ["earthquake"]):
        runs = batch_runs({"method": "weave", "model": setting.witness(name).spec})
        study, pooled = runs[0], next(run for run in runs if run.variant == POOLED)
        for bias in (0, 1):
            (first, *_, last), (whole,) = (_score(setting, name, run, bias)["batches"] for run in (study, pooled))
            cells = [f"{batch['f1']:.3f} ({batch['dag_f1']:.3f})" for batch in (first, last, whole)]
            rows.append([name.capitalize(), bias, *cells])
    return table(["weave", "`--bias`", "first batch", "last batch", "`discover` on the pooled rows"], rows)


def _label(run):
    return run.baseline or ", ".join(filter(None, [run.traits.name, run.variant]))


def _last(setting, name, run):
    """The last graph's F1, and the questions put."""
    if run.baseline != "llm-first":
        score = _score(setting, name, run)
        return score["batches"][-1]["f1"], score["questions"]
    design, label = _design(setting), setting.witness(name).label
    samples = [
        setting.notebook.recall(
            f"{name}, {design}: llm-first, {label}, seed {x}", partial(_llm_first, name, design, run, x)
        )
        for x in setting.seeds
    ]
    return map(fmean, zip(*samples, strict=True))


def _llm_first(name, design, run, seed):
    """Its FCI is slow under so many required arrows, and it remembers nothing, so only the last batch is searched."""
    true = true_graph(network := load_network(name))
    options = StudyOptions(**run.options | {"model": expert_for(run.options["model"], true, seed), "seed": seed})
    (graph,) = llm_first(
        context := BaselineContext(draw_batches(network, design.batches, design.rows, seed)[-1:], options.shared())
    )
    return arrow_accuracy(arrows(graph), network.edges).f1, context.questions


def _design(setting, bias=0):
    return SamplingDesign(*setting.sized((6, 500), (2, 200)), bias)


def _score(setting, name, run, bias=0):
    design = _design(setting, bias)
    key = f"{name}, {design}: {_label(run)}, {setting.witness(name).label}, {len(setting.seeds)} samples"
    measure = partial(score_run, load_network(name), design, setting.seeds, run)
    return setting.notebook.recall(key, lambda: asdict(measure()))
