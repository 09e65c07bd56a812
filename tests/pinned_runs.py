"""Seeded runs of every method, study and query, made through the public interface alone.

After a change that is meant to alter results, `python tests/pinned_runs.py` records them again. Review the diff.
"""

import json
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from causalweave import SimulatedExpert, Study, check, discover, effect, what_if

PINNED = Path(__file__).with_name("pinned_outputs.jsonl")
EDGES = [("a", "b"), ("b", "c"), ("d", "c"), ("c", "y"), ("a", "y"), ("d", "e")]
EXPERT = SimulatedExpert(EDGES, accuracy=0.9, false_arrows=0.1, seed=1)
KNOWLEDGE = {"tiers": [["a", "d"], ["b", "c", "e"], ["y"]], "forbidden": [["b", "e"]], "required": [["d", "e"]]}


@cache
def table(kind, seed=0, rows=300):
    rng, columns = np.random.default_rng(seed), {}
    for name in "adbecy":
        signal = sum(0.8 * columns[cause] for cause, child in EDGES if child == name)
        noise = rng.normal(size=rows)
        if kind == "series":
            noise = pd.Series(noise).ewm(alpha=0.1).mean().to_numpy() * 4
        columns[name] = noise + (signal + 0.5 * signal**2 if kind == "curved" and name in "bc" else signal)
    frame = pd.DataFrame(columns).round(4)
    for name in {"categorical": "abcdey", "mixed": "ady", "incomplete": "d"}.get(kind, ""):
        frame[name] = np.where(frame[name] > 0, "yes", "no")
    if kind == "incomplete":
        frame = frame.mask(rng.random(frame.shape) < 0.08).assign(row_id=[f"r{x}" for x in range(rows)], same=1)
    return frame.drop(columns="a") if kind == "confounded" else frame


DISCOVERIES = {
    "weave": ("linear", {}),
    "weave with an expert": ("linear", {"model": EXPERT, "target": "y"}),
    "weave with knowledge": ("mixed", {"knowledge": KNOWLEDGE, "target": "y"}),
    "weave on categories": ("categorical", {"model": EXPERT}),
    "weave on curves": ("curved", {"model": EXPERT}),
    "weave on a series": ("series", {}),
    "weave with missing values": ("incomplete", {}),
    "weave trusting the model": ("curved", {"model": EXPERT, "trust": "model"}),
    "weave trusting the data": ("curved", {"model": EXPERT, "trust": "data"}),
    "weave with hidden causes": ("confounded", {"model": EXPERT, "hidden": True}),
    "pc": ("linear", {"method": "pc"}),
    "pc on categories": ("categorical", {"method": "pc", "test": "g2", "colliders": "max-p"}),
    "pc with missing values": ("incomplete", {"method": "pc", "knowledge": KNOWLEDGE}),
    "fci": ("confounded", {"method": "fci", "test": "rank"}),
    "llm-cd": ("mixed", {"method": "llm-cd", "model": EXPERT, "target": "y", "sigma": 0.05}),
}
STUDIES = {
    "weave study": ("mixed", {"model": EXPERT}),
    "weave study on categories": ("categorical", {"hidden": True}),
    "nlpscm study": ("confounded", {"method": "nlpscm", "model": EXPERT, "min_count": 1, "threshold": 0}),
}


@cache
def found(name):
    if name in DISCOVERIES:
        kind, options = DISCOVERIES[name]
        return discover(table(kind), **options)
    kind, options = STUDIES[name]
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(3):
            Study(folder, **options).update(table(kind, seed))
        return Study(folder).result()


def asked(query, name, **arguments):
    return query(found(name), table((DISCOVERIES | STUDIES)[name][0]), **arguments).to_dict()


def exported(name):
    formats = ("dot", "graphml", "dagitty", "tetrad", "adjacency", "dowhy")
    return {format: found(name).export(format).split() for format in formats}


RUNS = {name: partial(lambda name: found(name).to_dict(), name) for name in DISCOVERIES | STUDIES}
for name in ("weave", "weave with knowledge", "weave on categories", "weave on curves", "pc", "pc with missing values"):
    RUNS[f"effect after {name}"] = partial(asked, effect, name, cause="b", outcome="y")
    RUNS[f"check after {name}"] = partial(asked, check, name)
for name in ("fci", "weave with hidden causes", "nlpscm study"):
    RUNS[f"effect after {name}"] = partial(asked, effect, name, cause="c", outcome="y")
    RUNS[f"what-if after {name}"] = partial(asked, what_if, name, outcome="y", shift={"d": 1})
RUNS |= {
    "what-if after weave": partial(asked, what_if, "weave", outcome="y", set={"b": 1}),
    "what-if on categories": partial(asked, what_if, "weave with knowledge", outcome="y", set={"d": "yes"}),
    "predictions": lambda: found("weave with knowledge").predict(table("mixed", 1, 5)).to_dict("list"),
    "exports of a CPDAG": partial(exported, "weave"),
    "exports of a PAG": partial(exported, "fci"),
}


def without_prose(value):
    """Sentences may be reworded and dates pass, so only their places are kept."""
    if isinstance(value, dict):
        return {key: without_prose(x) for key, x in value.items() if key != "date"}
    if isinstance(value, list):
        return [without_prose(x) for x in value]
    return "..." if isinstance(value, str) and len(value.split()) > 4 else value


def output(name):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return without_prose(json.loads(json.dumps(RUNS[name]())))


if __name__ == "__main__":
    PINNED.write_text("".join(json.dumps([name, output(name)], separators=(",", ":")) + "\n" for name in RUNS), "utf-8")
