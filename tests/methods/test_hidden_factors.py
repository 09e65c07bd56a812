import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import FactorAnalysis
from truth import columns_of, linear_table, named_edges, random_dag

from causalweave import Result, Study, check, discover, effect
from causalweave.notices import Notice
from causalweave.queries.overview import overview
from causalweave.stats.factors import Factors
from causalweave.stats.moments import Moments
from causalweave.stats.transforms import near_normal

pytestmark = pytest.mark.usefixtures("short_chains")


def questionnaire(rows=500, seed=0):
    """Three scales of six items each, and the traits behind them."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(rows, 3))
    items = np.repeat(traits, 6, axis=1) + rng.normal(size=(rows, 18))
    return pd.DataFrame(items, columns=[f"{scale}{item}" for scale in "abc" for item in range(6)]), traits


def finding(result):
    return next((x for x in result.warnings if isinstance(x, Notice) and x.kind == "hidden_factors"), None)


def pairs(result):
    return {frozenset((edge.a, edge.b)) for edge in result.edges}


def test_the_factor_model_equals_scikit_learns():
    frame, _ = questionnaire()
    factors = Factors.of(Moments.of(near_normal(columns_of(frame))[0]))
    theirs = FactorAnalysis(3, tol=1e-8, svd_method="lapack").fit((frame - frame.mean()) / frame.std(ddof=0))
    np.testing.assert_allclose(factors.uniqueness, theirs.noise_variance_, atol=1e-3)
    np.testing.assert_allclose(
        factors.loadings @ factors.loadings.T, theirs.components_.T @ theirs.components_, atol=1e-3
    )


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda x: x,
        lambda x: x.round().clip(-2, 2).astype(int) + 3,
        lambda x: x > 0,
        lambda x: x.mask(np.random.default_rng(1).random(x.shape) < 0.05),
    ],
    ids=["numbers", "ratings", "yes or no", "with empty cells"],
)
def test_a_questionnaires_factors_are_the_finding_and_make_no_edges(saved_as):
    result = discover(saved_as(questionnaire()[0]))
    assert finding(result).startswith("3 hidden factors explain")
    assert not result.edges
    assert "Hidden factors" in overview(result)["Found"]
    assert [x.name for x in result.assumptions if x.held is False] == ["no hidden causes"]


def test_a_direct_link_between_items_is_kept_and_no_query_takes_a_missing_edge_for_a_finding():
    frame, _ = questionnaire()
    frame["b0"] += 0.6 * frame["a0"]
    result = Result.from_dict(discover(frame).to_dict())
    assert pairs(result) == {frozenset(("a0", "b0"))}
    answer = effect(result, frame, cause="a1", outcome="a2")
    assert (answer.status, finding(result) in answer.warnings) == ("not identified", True)
    assert "could not be judged" in result.explain("a1", "a2")
    assert "implies no association" not in result.explain("a1", "a2")
    assert not check(result, frame).violations


def test_a_cause_of_a_factor_keeps_its_effect_once_it_is_in_an_earlier_tier():
    (frame, _), rng = questionnaire(800), np.random.default_rng(1)
    items, treated = list(frame), rng.random(800) < 0.5
    frame[items[:6]] = frame[items[:6]].add(1.0 * treated, axis=0)
    frame["treated"] = treated
    assert effect(discover(frame), frame, cause="treated", outcome="a0").status == "not identified"
    result = discover(frame, knowledge={"tiers": [["treated"], items]})
    assert pairs(result) == {frozenset(("treated", item)) for item in items[:6]}
    low, high = effect(result, frame, cause="treated", outcome="a0").interval
    assert 0.5 < low < 1 < high < 1.5


def test_a_chain_beside_the_items_is_kept_and_does_not_stand_in_for_their_factor():
    (frame, traits), noise = questionnaire(1000), np.random.default_rng(1).normal(size=(3, 1000))
    age = traits[:, 0] + noise[0]
    result = discover(frame.assign(age=age, income=age + noise[1], savings=age + noise[1] + noise[2]))
    assert pairs(result) == {frozenset(("age", "income")), frozenset(("income", "savings"))}


def test_a_scales_total_hides_no_factor_and_causes_no_item():
    frame, _ = questionnaire()
    result = discover(frame.assign(total=frame.iloc[:, :6].sum(axis=1)))
    assert finding(result).startswith("3 hidden factors")
    assert set(result.dag) == {(f"a{item}", "total") for item in range(6)}


def test_measured_causes_that_all_act_on_every_column_are_no_factors():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(600, 3))
    effects = causes @ rng.normal(0, 0.7, (3, 15)) + rng.normal(size=(600, 15))
    assert finding(discover(pd.DataFrame(np.hstack([causes, effects])).add_prefix("x"))) is None
    assert finding(discover(pd.DataFrame(effects).add_prefix("x"))).startswith("3 hidden factors")


@pytest.mark.parametrize("kind", ["yes or no", "counts", "skewed cause"])
def test_a_measured_cause_of_many_columns_is_no_factor_whatever_their_kind(kind):
    rng = np.random.default_rng(0)
    hub = rng.normal(size=(1500, 1))
    effects = {
        "yes or no": hub + rng.logistic(size=(1500, 12)) / 1.5 > 0,
        "counts": rng.poisson(np.exp(1 + 0.6 * hub), (1500, 12)),
        "skewed cause": np.exp(hub) + 2 * rng.normal(size=(1500, 12)),
    }[kind]
    frame = pd.DataFrame(effects).add_prefix("sign").assign(hub=np.exp(hub) if kind == "skewed cause" else hub)
    result = discover(frame, score="linear")
    assert finding(result) is None
    assert len(result.graph.neighbours("hub")) >= 8


def test_a_measured_common_cause_is_no_hidden_factor_and_keeps_its_edges():
    frame, traits = questionnaire()
    result = discover(frame.assign(trait=traits[:, 0]))
    assert finding(result).startswith("2 hidden factors")
    assert pairs(result) == {frozenset(("trait", f"a{item}")) for item in range(6)}
    assert finding(discover(frame.assign(x=traits[:, 0], y=traits[:, 1], z=traits[:, 2]))) is None


@pytest.mark.parametrize(
    "frame",
    [
        linear_table(named_edges(random_dag(15, 45, np.random.default_rng(0))), 500),
        linear_table("ab bc cd de ef fg gh hi ij jk kl", 500, slope=0.95),
        pd.DataFrame(np.random.default_rng(0).normal(size=(300, 15)).cumsum(axis=0)).add_prefix("walk"),
    ],
    ids=["dense graph", "chain", "random walks"],
)
def test_other_strong_correlation_is_not_blamed_on_factors(frame):
    assert finding(discover(frame, score="linear")) is None


def test_a_measured_cause_with_curved_effects_is_no_hidden_factor():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 13)), columns=list("abcdefghijklm"))
    frame.iloc[:, 1:] = frame.iloc[:, 1:].add(frame["a"] ** 2 / 2, axis=0)
    result = discover(frame)
    assert finding(result) is None
    assert set(result.dag) >= {("a", x) for x in frame.columns[1:]}


@pytest.mark.parametrize("options", [{"method": "pc"}, {"method": "fci"}, {"trust": "data"}, {"hidden": True}])
def test_a_run_that_keeps_the_edges_says_that_they_stand_for_the_factors(options):
    result = discover(questionnaire()[0], **options)
    assert "Most edges between such columns stand for the factors" in finding(result)
    assert len(result.edges) > 18


def test_a_study_finds_them_too(tmp_path):
    study = Study(tmp_path)
    study.update(questionnaire(250)[0])
    result = study.update(questionnaire(250, seed=1)[0])
    assert finding(result).startswith("3 hidden factors")
    assert not result.edges
