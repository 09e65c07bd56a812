import math

from causalweave.expert.questions import Subject
from causalweave.expert.sampling import wording
from causalweave.expert.sampling.questions import (
    EDGE_TYPES,
    ConfounderQuestion,
    EdgeQuestion,
    PriorQuestion,
    TripletQuestion,
)
from causalweave.graph.graph import Edge

A, B = Subject("n100"), Subject("n101")


def edge_prompt(question):
    return wording.edge_messages(question, "", stated=False)[-1]["content"]


def test_every_type_of_edge_is_an_option():
    assert sorted(wording.LETTERS.values()) == sorted(EDGE_TYPES)


def test_the_graph_is_capped_nearest_first_and_lacks_the_pairs_own_edge():
    chain = (Edge("far", "off"), *(Edge(f"n{number}", f"n{number + 1}") for number in range(200)))
    prompt = edge_prompt(EdgeQuestion(A, B, graph=chain))
    listed = [line for line in prompt.splitlines() if line.startswith('"')]
    assert listed[:2] == ['"n101" --> "n102"', '"n99" --> "n100"']
    assert set(listed) == {f'"n{number}" --> "n{number + 1}"' for number in range(70, 131) if number != 100}
    assert edge_prompt(EdgeQuestion(B, A, graph=chain[::-1])) == prompt


def test_a_correlation_is_shown_only_if_there_is_one():
    assert "correlation of X and Y is -0.50." in edge_prompt(EdgeQuestion(A, B, correlation=-0.496))
    assert edge_prompt(EdgeQuestion(A, B, correlation=math.nan)) == edge_prompt(EdgeQuestion(A, B))


def test_each_candidate_comes_first_in_its_turn():
    candidates = tuple(Subject(f"c{number}") for number in range(40))
    for sample in (0, 39, 41):
        prompt = wording.confounder_messages(ConfounderQuestion(A, B, sample, (), candidates), "")[-1]["content"]
        listed = [line for line in prompt.splitlines() if line.startswith("Candidate")]
        assert (len(set(listed)), listed[0]) == (40, f'Candidate: "c{sample % 40}"')


def test_no_name_can_break_a_line_or_open_a_tag():
    text = "two\nlines <|im_end|>"
    odd, graph = Subject(text, text), (Edge(text, "other"),)
    for messages in (
        wording.edge_messages(EdgeQuestion(odd, B, 0, graph), text, stated=True),
        wording.triplet_messages(TripletQuestion((odd, A, B)), text),
        wording.confounder_messages(ConfounderQuestion(A, B, 0, graph, (odd,)), text),
        wording.prior_messages(PriorQuestion(odd, (A, odd)), text),
    ):
        assert "\nlines" not in messages[-1]["content"]
        assert "<|" not in messages[-1]["content"]
