"""Tests of independence whose answers are known, and small ways to write graphs and knowledge."""

import math

import numpy as np

from causalweave import Knowledge
from causalweave.graph.marks import ARROW, CIRCLE, TAIL
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.stats.independence.choice import Oracle
from causalweave.stats.protocols import UNDECIDABLE

LETTERS = "abcdefghijklmnop"


def oracle(arrows, observed=None, selected=(), **limits):
    return IndependenceTester(Oracle(arrows, range(observed or len(arrows)), selected), **limits)


def scripted(p_values, **limits):
    """{"ac|b": 0.4} gives the p-value of a ⫫ c | b. None is undecidable, and all else is dependent."""
    return IndependenceTester(_Script(p_values), **limits)


class _Script:
    def __init__(self, p_values):
        self.p_values, self.asked = p_values, []

    def log_p(self, queries, enough=0.0):
        keys = ["|".join("".join(LETTERS[v] for v in sorted(part)) for part in (q[:2], q[2:])) for q in queries]
        self.asked += keys
        return np.array([UNDECIDABLE if (p := self.p_values.get(key, 1e-9)) is None else math.log(p) for key in keys])


def knowing(count, tiers="", forbidden="", required=""):
    """Each is text such as "ab c": two tiers, or the edges a → b and so on."""
    tiers, forbidden, required = ([list(word) for word in text.split()] for text in (tiers, forbidden, required))
    return Knowledge(tiers=tiers, forbidden=forbidden, required=required).constraints(LETTERS[:count])


def drawn(text, count):
    """ "ao->b b---c" as a matrix of marks."""
    marks, ends = np.zeros((count, count), np.int8), {"-": TAIL, "o": CIRCLE, "<": ARROW, ">": ARROW}
    for a, at_a, _, at_b, b in text.split():
        marks[LETTERS.index(b), LETTERS.index(a)], marks[LETTERS.index(a), LETTERS.index(b)] = ends[at_a], ends[at_b]
    return marks


def pattern_of(dags):
    """The marks of a set of DAGs on one skeleton: an arrow where all agree."""
    return np.where(dags.all(axis=0), ARROW, (dags[0] | dags[0].T) * TAIL)
