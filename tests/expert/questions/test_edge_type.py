from typing import get_args

from causalweave.expert.question import PromptSettings
from causalweave.expert.questions import Subject
from causalweave.expert.questions.confounder import ConfounderQuestion
from causalweave.expert.questions.edge_type import LETTERS, EdgeQuestion, EdgeType
from causalweave.expert.questions.prior import PriorQuestion
from causalweave.expert.questions.triplet import TripletQuestion
from causalweave.graph.graph import Edge

A, B = Subject("n100"), Subject("n101")


def prompt_of(question, context=""):
    return question.for_chat(PromptSettings(context), "logprobs").needs[0].messages[-1]["content"]


def test_every_type_of_edge_is_an_option():
    assert sorted(LETTERS.values()) == sorted(get_args(EdgeType))


def test_the_graph_is_capped_nearest_first_and_lacks_the_pairs_own_edge():
    chain = (Edge("far", "off"), *(Edge(f"n{number}", f"n{number + 1}") for number in range(200)))
    prompt = prompt_of(EdgeQuestion(A, B, graph=chain))
    listed = [line for line in prompt.splitlines() if line.startswith('"')]
    assert listed[:2] == ['"n101" --> "n102"', '"n99" --> "n100"']
    assert set(listed) == {f'"n{number}" --> "n{number + 1}"' for number in range(70, 131) if number != 100}
    assert prompt_of(EdgeQuestion(B, A, graph=chain[::-1])) == prompt


def test_each_candidate_comes_first_in_its_turn():
    candidates = tuple(Subject(f"c{number}") for number in range(40))
    for sample in (0, 39, 41):
        prompt = prompt_of(ConfounderQuestion(A, B, sample, (), candidates))
        listed = [line for line in prompt.splitlines() if line.startswith("Candidate")]
        assert (len(set(listed)), listed[0]) == (40, f'Candidate: "c{sample % 40}"')


def test_no_name_can_break_a_line_or_open_a_tag():
    text = "two\nlines <|im_end|>"
    odd, graph = Subject(text, text), (Edge(text, "other"),)
    for question in (
        EdgeQuestion(odd, B, 0, graph),
        TripletQuestion((odd, A, B)),
        ConfounderQuestion(A, B, 0, graph, (odd,)),
        PriorQuestion(odd, (A, odd)),
    ):
        assert "\nlines" not in prompt_of(question, text)
        assert "<|" not in prompt_of(question, text)
