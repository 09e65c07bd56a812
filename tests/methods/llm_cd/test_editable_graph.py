from asking import session_of
from judging import Scripted

from causalweave import Edge, Knowledge
from causalweave.expert.questions import Subject
from causalweave.expert.questions.cycle import MOST_OPTIONS
from causalweave.methods.llm_cd.editable_graph import EditableGraph
from causalweave.methods.llm_cd.gate import UncertaintyGate
from causalweave.methods.llm_cd.steps import remove_cycles
from causalweave.options import Options


def draft(arrows):
    return EditableGraph(sorted(set(arrows) - {" "}), Knowledge(), [Edge(a, b) for a, b in arrows.split()])


def reversing(question):
    return next((option for option in question.options if option.startswith("reverse")), None)


def test_the_shortest_cycle_comes_first():
    assert draft("ab bc cd de ea ec").shortest_cycle() == ["c", "d", "e"]
    assert draft("ab bc ac").shortest_cycle() is None


def test_a_model_that_would_turn_one_edge_for_ever_may_turn_it_once():
    graph = draft("ab bc ca ad db")
    expert = Scripted(
        lambda question: next((x for x in question.options if x in ("reverse a -> b", "reverse b -> a")), None)
    )
    unchosen = remove_cycles(graph, set(), lambda a, b: 0, Subject, UncertaintyGate(session_of(expert), Options()))
    assert graph.shortest_cycle() is None
    assert "reverse b -> a" not in expert.batches[1][0].options
    assert unchosen


def test_a_long_cycle_offers_its_weakest_edges():
    graph, expert = draft("ab bc cd de ef fg gh ha"), Scripted(reversing)
    remove_cycles(graph, set(), lambda a, b: ord(a), Subject, UncertaintyGate(session_of(expert), Options()))
    ((question,),) = expert.batches
    assert (len(question.options), question.options[0]) == (MOST_OPTIONS, "remove h -> a")
    assert graph.get("a", "h") == Edge("a", "h", source="expert")
