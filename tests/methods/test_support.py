import pytest
from by_hand import result_of
from judging import saying
from truth import linear_table

from causalweave import Edge, Graph, SimulatedExpert, Study, discover
from causalweave.methods.support import with_support


def supports(graph):
    return {"".join(sorted(edge.a + edge.b)): edge.support for edge in graph.edges}


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("method", ["pc", "fci", "weave"])
def test_without_a_model_a_link_rests_on_the_data_or_on_being_required(method):
    frame = linear_table("ab", 500, alone="c").assign(k=1.0)
    result = discover(frame, method=method, knowledge={"required": [["b", "c"], ["k", "a"]]})
    assert supports(result.graph) == supports(result.data_only) == {"ab": "data", "bc": "knowledge", "ak": "knowledge"}


def test_llm_cd_credits_the_model_with_a_link_that_it_kept_against_the_test_and_not_with_one_it_only_oriented():
    script = {
        "Are e and f independent": "dependent",
        "Keep, remove or reverse a -> c": "keep",
        "Keep, remove or reverse b -> c": ("keep", 0.9),
        "Which way does the edge between g and h": "g -> h",
    }
    frame, settings = linear_table("ac bc gh", 1500, alone="ef"), {"alpha": 1e-4, "sigma": 1.0, "skip": "rounds"}
    result = discover(frame, method="llm-cd", target="c", model=saying(script), **settings)
    assert supports(result.graph) == {"ac": "both", "bc": "data", "gh": "data", "ef": "expert"}
    counted = {x.a + x.b: x.counted for x in result.expert.answers if x.answer}
    assert counted == {"ac": True, "bc": False, "gh": True}


def test_llm_cd_tells_agreement_with_tiers_from_agreement_with_the_data():
    frame, expert = linear_table("ac bc gh", 1500), SimulatedExpert(["ac", "bc", "gh"], accuracy=1)
    settings = {"knowledge": {"tiers": [["g"], ["h"]]}, "skip": "rounds,screening", "alpha": 0.001, "sigma": 0}
    report = discover(frame, method="llm-cd", target="c", model=expert, **settings).expert
    assert (report.tested, report.agreed, report.tested_by_knowledge, report.agreed_with_knowledge) == (3, 3, 1, 1)


def test_nlpscm_names_the_answer_behind_an_arrow_and_a_promoted_edge_that_the_batch_lacks_is_the_models(tmp_path):
    (tmp_path / "answers.csv").write_text("a,b,answer,probability\na,b,a->b,1\n")
    study = Study(tmp_path / "study", method="nlpscm", alpha=0.001, model=f"table:{tmp_path / 'answers.csv'}")
    result = study.update(linear_table("ab bc cd", 500))
    assert supports(result.graph) == {"ab": "both", "bc": "data", "cd": "data"}
    assert {str(x): x.follows_from for x in result.edges} == {
        "a --> b": (),
        "b --> c": (("a", "b"),),
        "c --> d": (("a", "b"),),
    }
    later = study.update(linear_table("bc cd", 500, alone="a"))
    assert supports(later.graph)["ab"] == "expert"
    assert "the last batch does not show it" in later.explain("a", "b")


def test_what_a_method_has_filled_in_stays():
    result = result_of(Graph("abc", (Edge("a", "b", support="expert"), Edge("b", "c"))), method="weave")
    assert supports(with_support(result).graph) == {"ab": "expert", "bc": "data"}
