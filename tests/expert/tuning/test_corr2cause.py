import re
from collections import Counter
from functools import cache
from itertools import combinations, permutations

import networkx as nx
from truth import all_dags

from causalweave.expert.tuning.examples import corr2cause, markov_classes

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
