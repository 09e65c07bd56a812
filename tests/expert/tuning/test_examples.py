import re
from collections import Counter
from functools import cache
from itertools import combinations, permutations

import networkx as nx
import pytest
from truth import all_dags

from causalweave import InputError
from causalweave.expert.tuning.examples import corr2cause, from_pairs, markov_classes

EXAMPLES = corr2cause(240, seed=3)
GRAPHS = [nx.DiGraph(arrows) for arrows in all_dags(4)]
CLAIMS = {
    r"(.) directly causes (.)\.": lambda graph, a, b: graph.has_edge(a, b),
    r"(.) is directly caused by (.)\.": lambda graph, a, b: graph.has_edge(b, a),
    r"(.) causes (.), directly or not\.": nx.has_path,
    r"(.) does not cause (.)\.": lambda graph, a, b: not nx.has_path(graph, a, b),
    r"Neither (.) nor (.) directly.*": lambda graph, a, b: not graph.to_undirected().has_edge(a, b),
    r"(.) and (.) have a direct effect in common\.": lambda graph, a, b: bool(set(graph[a]) & set(graph[b])),
}


def pairs(folder, rows):
    (folder / "pairs.csv").write_text("\n".join(["a,b,answer", *rows]))
    return folder / "pairs.csv"


def test_a_pair_gives_its_true_and_false_claims_and_stays_on_one_side(tmp_path):
    rows = [*(f"x{number},y{number},b->a" for number in range(9)), "x9,y9,none", "p,q,unsure"]
    examples, _ = from_pairs(pairs(tmp_path, rows), {"x0": "mud", "y0": "rain"}, "a farm", seed=1)
    answers = {prompt.split("Claim: ")[1].split("\n")[0]: true for side in examples[:2] for prompt, true in side}
    assert answers["rain directly causes mud."]
    assert answers["mud is directly caused by rain."]
    assert answers["Neither x9 nor y9 directly causes the other."]
    assert not answers["mud directly causes rain."]
    assert not answers["x9 directly causes y9."]
    assert [len(side) for side in examples[:2]] == [8 * 6, 2 * 6]
    training, held_out = (
        {name for prompt, _ in side for name in re.findall(r"x\d|mud", prompt)} for side in examples[:2]
    )
    assert not training & held_out
    assert all(prompt.startswith("Topic: a farm.") for prompt, _ in examples.training)


@pytest.mark.parametrize(
    ("rows", "message"), [(["a,b,a->b"], "too few pairs"), (["a,b,often"], "row 1: 'often' is not")]
)
def test_too_few_or_bad_pairs_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        from_pairs(pairs(tmp_path, rows), None, "", seed=0)


@cache
def fitting(a, b, given):
    """The graphs in which the pair is joined, if nothing is given, or else separated by what is."""
    if given is None:
        return {at for at, graph in enumerate(GRAPHS) if graph.has_edge(a, b) or graph.has_edge(b, a)}
    return {at for at, graph in enumerate(GRAPHS) if nx.is_d_separator(graph, a, b, set(given))}


def read(prompt):
    """From the text alone: every graph that fits the premise, the claim's pattern, and its two variables."""
    premise, claim, _ = prompt.split("\n")
    number = {name: at for at, name in enumerate(sorted(set(re.findall(r"\b[A-Z]\b", premise))))}
    sets = []
    for a, b, state, given in re.findall(r"(.) and (.) are (always correlated|independent)([^.]*)\.", premise):
        members = tuple(number[name] for name in re.findall("[A-Z]", given)) if state == "independent" else None
        sets.append(fitting(number[a], number[b], members))
    assert len(sets) == 6
    ((pattern, names),) = [(key, found.groups()) for key in CLAIMS if (found := re.fullmatch(f"Claim: {key}", claim))]
    return [GRAPHS[at] for at in set.intersection(*sets)], pattern, [number[name] for name in names]


def unnamed(graphs):
    return min(
        tuple(sorted((order[a], order[b]) for a, b in graph.edges))
        for graph in graphs
        for order in permutations(range(4))
    )


def test_there_are_twenty_equivalence_classes_of_four_unnamed_variables():
    assert len(markov_classes()) == 20  # Gillispie and Perlman's count, and Corr2Cause's


def test_each_answer_is_what_holds_in_every_graph_that_fits_the_text():
    for prompt, true in [*EXAMPLES.training, *EXAMPLES.held_out]:
        graphs, pattern, (a, b) = read(prompt)
        assert graphs
        assert all(CLAIMS[pattern](graph, a, b) for graph in graphs) == true, prompt


def test_no_held_out_graph_is_a_training_graph_under_other_names():
    training, held_out = ({unnamed(read(example.prompt)[0]) for example in side} for side in EXAMPLES[:2])
    assert len(held_out) > 2
    assert not training & held_out


def test_each_wording_is_true_as_often_as_false_on_both_sides():
    for side, each in zip(EXAMPLES[:2], (20, 5), strict=True):
        counts = Counter((read(prompt)[1], true) for prompt, true in side)
        assert list(counts.values()) == [each] * 2 * len(CLAIMS)


def test_the_seed_fixes_the_questions():
    assert corr2cause(240, seed=3) == EXAMPLES
    assert all(corr2cause(24, one) != corr2cause(24, other) for one, other in combinations(range(3), 2))
