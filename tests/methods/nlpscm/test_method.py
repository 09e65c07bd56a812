import numpy as np
import pytest
from loopback import sampled
from truth import linear_table

from causalweave import Result, Study
from causalweave.methods.nlpscm.confounders import name_key

CHAIN = [("a", "b"), ("b", "c")]
CONFOUNDED = "ab ub uc dc"
"""With u hidden, FCI finds a o-> b <-> c <-o d."""


def answers(tmp_path, *rows):
    (tmp_path / "answers.csv").write_text("\n".join(["a,b,answer,probability", *rows]))
    return f"table:{tmp_path / 'answers.csv'}"


def study(tmp_path, name="study", **options):
    return Study(tmp_path / name, method="nlpscm", alpha=0.001, **options)


def drawn(result):
    return {str(edge): edge.source for edge in result.edges}


def totals(result):
    return {x.a + x.b: x.total for x in result.beliefs.histograms}


def test_without_a_model_each_batch_gets_its_own_fci(tmp_path):
    made = study(tmp_path)
    assert drawn(made.update(linear_table("ac bc", 500))) == {"a o-> c": "data", "b o-> c": "data"}
    assert set(drawn(made.update(linear_table(CHAIN, 500)))) == {"a o-o b", "b o-o c"}


def test_a_promoted_arrow_is_oriented_and_fci_carries_it_on(tmp_path):
    result = study(tmp_path, model=answers(tmp_path, "a,b,a->b,1")).update(linear_table(CHAIN, 500))
    assert drawn(result) == {"a --> b": "expert", "b --> c": "expert"}
    assert {edge.mark for edge in result.data_only.edges} == {"o-o"}
    assert "a --> b (3). Its commonest answer was given often enough" in result.explain("b", "a")


def test_histograms_grow_over_batches_within_each_budget_and_a_promoted_pair_is_left_alone(tmp_path):
    made = study(tmp_path, model=answers(tmp_path, "a,b,a->b,1", "b,c,a->b,1", "a,c,none,1"), budget=2)
    results = [made.update(linear_table(CHAIN, 500, seed)) for seed in range(6)]
    assert [batch.questions for batch in made.history()] == [2, 2, 2, 2, 1, 0]
    assert set(drawn(results[0])) == {"a o-o b", "b o-o c"}
    assert totals(results[2]) == {"ab": 3, "bc": 3}, "the pairs that the data leaves unsure come first"
    assert totals(results[-1]) == {"ab": 3, "bc": 3, "ac": 3}


def test_promoted_knowledge_outlasts_a_batch_that_lacks_the_edge(tmp_path):
    made = study(tmp_path, model=answers(tmp_path, "a,b,a->b,1"))
    made.update(linear_table(CHAIN, 500))
    assert "a --> b" in drawn(made.update(linear_table("bc", 500, alone="a")))


def test_an_arrow_that_no_batch_bears_out_waits(tmp_path):
    made = study(tmp_path, model=answers(tmp_path, "a,c,a->b,1"), budget=20)
    first = made.update(linear_table("ab", 500, alone="c"))
    assert first.graph.edge("a", "c") is None
    assert "too few batches link the pair" in first.explain("a", "c")
    assert "a --> c" in drawn(made.update(linear_table("ab ac", 500)))


def test_a_promoted_no_edge_is_followed_and_makes_no_collider(tmp_path):
    made = study(tmp_path, model=answers(tmp_path, "a,c,none,1"), budget=20)
    assert set(drawn(made.update(linear_table(CHAIN, 500)))) == {"a o-o b", "b o-o c"}
    result = made.update(linear_table("ab bc ac", 500))
    assert result.graph.edge("a", "c") is None
    assert any("answer of no edge was promoted" in warning for warning in result.warnings)


def test_of_three_arrows_in_a_cycle_one_is_refused_and_named(tmp_path):
    model = answers(tmp_path, "a,b,a->b,1", "b,c,a->b,1", "c,a,a->b,1")
    result = study(tmp_path, model=model).update(linear_table("ab bc ac", 2000, slope=0.5))
    assert sorted(x.status for x in result.beliefs.histograms) == ["promoted", "promoted", "refused"]
    assert any("close a cycle, so they were refused" in warning for warning in result.warnings)


def test_knowledge_given_later_overrules_what_was_promoted(tmp_path):
    study(tmp_path, model=answers(tmp_path, "a,b,a->b,1")).update(linear_table(CHAIN, 500))
    result = study(tmp_path, knowledge={"required": [("b", "a")]}).update(linear_table(CHAIN, 500, seed=1))
    assert drawn(result)["b --> a"] == "knowledge"


def test_the_ablations_change_which_pairs_are_asked_and_how_often(tmp_path):
    rows = [f"{a},{b},none,1" for a in "abcdef" for b in "abcdef" if a < b and a + b != "ab"]
    model, table = answers(tmp_path, "a,b,a->b,1", *rows), linear_table("ab", 500, alone="cdef")
    options = {"score": {}, "random": {"selection": "random"}, "fixed": {"threshold": 5}}
    asked = {
        name: totals(study(tmp_path, name, model=model, budget=6, **x).update(table)) for name, x in options.items()
    }
    assert (asked["score"]["ab"], len(asked["score"]), asked["fixed"]) == (3, 2, {"ab": 6})
    assert len(asked["random"]) > 2


def test_each_batch_reports_the_mean_entropy_of_the_histograms(tmp_path):
    model = answers(tmp_path, "a,b,a->b,0.5", "b,c,a->b,1")
    result = study(tmp_path, model=model, min_count=20, budget=40).update(linear_table(CHAIN, 500))
    shares = [np.array(list(x.counts.values())) / x.total for x in result.beliefs.histograms if x.counts]
    assert result.batches[0].entropy == pytest.approx(np.mean([-p @ np.log(p) for p in shares]), abs=1e-4)
    assert result.batches[0].entropy > 0.2


def test_an_endpoint_sees_the_graph_names_the_hidden_cause_and_gives_its_prior(tmp_path, serve):
    priors = {"age": (50.0, 10.0, {"b": 0.5, "c": 0.5})}
    server = serve(sampled([("a", "b"), ("d", "c")], {("b", "c"): "age"}, priors))
    made = study(tmp_path, model="server:m", base_url=server.url, budget=9)
    table = linear_table(CONFOUNDED, 4000).drop(columns="u")
    made.update(table[:2000])
    result = made.update(table[2000:])
    assert set(drawn(result)) == {"a --> b", "b <-> c", "d --> c"}
    (confounder,), (latent,), (product,) = (
        result.beliefs.confounders,
        result.equations.latents,
        result.equations.products,
    )
    assert (confounder.names, latent.prior.mean, latent.prior.source) == ({"age": 3}, 50, "expert")
    assert product.covariance.low < 0.8 * 0.8 < product.covariance.high < 0.8
    assert {loading.basis for loading in latent.loadings} == {"prior"}
    assert (result.equations.rows, sum(request.topic == "prior" for request in server.requests)) == (4000, 1)
    assert all('"d"' in request.prompt for request in server.requests if request.topic == "edge")
    assert not any(f"{table.a[0]:.3f}"[:-1] in request.prompt for request in server.requests)
    assert Result.from_dict(result.to_dict()) == result == made.result()


def test_the_confounder_budget_holds_and_the_users_prior_outranks_the_models(tmp_path, serve):
    server = serve(sampled([], {("b", "c"): "age"}, {"age": (50.0, 10.0, {})}))
    candidates = ["diet", {"name": "age", "mean": 8, "sd": 2}]
    made = study(tmp_path, model="server:m", base_url=server.url, budget=1, confounder_budget=2, confounders=candidates)
    (latent,) = made.update(linear_table(CONFOUNDED, 2000).drop(columns="u")).equations.latents
    assert sum(request.topic == "confounder" for request in server.requests) == 2
    assert (latent.prior.name, latent.prior.mean, latent.prior.source) == ("age", 8, "knowledge")


def test_a_column_of_the_table_is_no_hidden_cause(tmp_path, serve):
    server = serve(sampled([], {("b", "c"): "D"}))
    made = study(tmp_path, model="server:m", base_url=server.url, budget=1)
    result = made.update(linear_table(CONFOUNDED, 2000).drop(columns="u"))
    assert [latent.prior.name for latent in result.equations.latents] == ["U1"]


def test_spellings_of_one_name_merge_and_other_names_do_not():
    assert len(set(map(name_key, ["Alcohol_content", "alcohol level", "AlcoholContent", "the level of alcohol"]))) == 1
    assert len(set(map(name_key, ["vitamin A", "vitamin D", "vitamin", "level"]))) == 4


def test_with_no_latent_the_fit_is_least_squares_on_the_rows_of_all_batches(tmp_path):
    table = linear_table("ab", 600) * [10, 0.1] + 5
    made = study(tmp_path, knowledge={"required": [("a", "b")]})
    made.update(table[:200])
    (equation,) = (x for x in made.update(table[200:]).equations.equations if x.child == "b")
    fitted = equation.terms[0].coefficient.value, equation.intercept.value
    assert fitted == pytest.approx(np.polyfit(table.a, table.b, 1))
