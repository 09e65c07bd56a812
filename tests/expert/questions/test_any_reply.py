"""Whatever a model writes, each reader gives something usable or nothing."""

import json
import math

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st
from loopback import completion

from causalweave.expert.questions import Subject
from causalweave.expert.questions.confounder import MOST_CHARACTERS, ConfounderQuestion, read_name
from causalweave.expert.questions.prior import LatentPrior, read_prior
from causalweave.expert.questions.triplet import read_arrows
from causalweave.expert.replies import option_weights

MEMBERS = {"X": Subject("rain"), "Y": Subject("mud"), "Z": Subject("crop")}
CANDIDATES = (Subject("season"), Subject("soil", "type of ground"))
WORDS = ["X", "y", "Z", "rain", "season", "Soil", "none", "X -> Y", "", "a\nb", "\ud800", "0.5"]
PIECES = [*WORDS, *'{}[]",:\n *.AB035%-', "```", "->", "Answer: ", "1e999", '"mean"', '"sd"', "</think>"]
NUMBERS = st.floats() | st.floats(-1, 1) | st.integers()
KEYS = ["mean", "sd", "variance", "correlations", "arrows", "cause", "effect", "name", *"XYAB35"]
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=6,
)
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | VALUES.map(json.dumps)
ARROWS = st.lists(st.tuples(*[st.sampled_from("XYZ")] * 2), max_size=4)
DRESSES = st.sampled_from(["{}", "```json\n{}\n```", "Here it is: {} I hope that helps."])


@given(TEXTS, st.sampled_from(["AB", "ABCDEFGH", "012345"]))
def test_weights_cover_every_option_or_there_are_none(text, labels):
    if (weights := option_weights(completion(text), labels, "stated")) is not None:
        assert list(weights) == list(labels)
        assert min(weights.values()) >= 0
        assert 0 < sum(weights.values()) <= 1 + 1e-9


@given(TEXTS)
def test_a_name_is_one_short_line_and_is_a_candidates_where_there_are_some(text):
    a, b = MEMBERS["X"], MEMBERS["Y"]
    name = read_name(text, ConfounderQuestion(a, b)) or ""
    assert name.isprintable()
    assert len(name) <= MOST_CHARACTERS
    assert name not in ("rain", "mud")
    assert read_name(text, ConfounderQuestion(a, b, candidates=CANDIDATES)) in (None, "", "season", "soil")


@given(TEXTS | st.fixed_dictionaries({"mean": NUMBERS, "sd": NUMBERS, "correlations": VALUES}).map(json.dumps))
def test_a_prior_is_finite_and_has_a_place_for_each_child(text):
    if belief := read_prior(text, MEMBERS):
        assert math.isfinite(belief.mean)
        assert 0 < belief.sd < math.inf
        assert [rho is None or abs(rho) <= 1 for rho in belief.correlations] == [True] * 3


@given(st.floats(-1e9, 1e9), st.floats(1e-9, 1e9), st.tuples(*[st.floats(-1, 1)] * 3), DRESSES)
def test_a_prior_comes_back_unchanged(mean, sd, correlations, dress):
    written = json.dumps({"mean": mean, "sd": sd, "correlations": dict(zip(MEMBERS, correlations, strict=True))})
    assert read_prior(dress.format(written), MEMBERS) == LatentPrior(mean, sd, correlations)


@given(TEXTS)
def test_arrows_join_only_the_triplets_members(text):
    assert {end for arrow in read_arrows(text, MEMBERS) or () for end in arrow} <= {"rain", "mud", "crop"}


@given(ARROWS, DRESSES)
def test_arrows_come_back_unchanged_unless_they_form_a_cycle(arrows, dress):
    named = list(dict.fromkeys((MEMBERS[a].name, MEMBERS[b].name) for a, b in arrows))
    expected = None if list(nx.simple_cycles(nx.DiGraph(named))) else named
    assert read_arrows(dress.format(json.dumps({"arrows": arrows})), MEMBERS) == expected
