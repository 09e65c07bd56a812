import json

import msgspec
import numpy as np
import pytest
from scipy import stats

from causalweave.estimation.latent_sem.equations import Equations, Latent
from causalweave.estimation.latent_sem.fitting import fit_equations
from causalweave.stats.moments import Feature, Scatter

AB, ABC = Latent("U", ("a", "b")), Latent("U", ("a", "b", "c"))
BELIEVED = Latent("U", ("a", "b"), 10, 2, (0.5, -0.4), "expert")


def simulate(weights, rows=4000, seed=0):
    """`weights` is {"za": z's coefficient in a}, causes first. Capitals are hidden, and every noise is N(0, 1)."""
    random = np.random.default_rng(seed)
    columns = {name: random.normal(size=rows) for name in dict.fromkeys("".join(weights))}
    for (parent, child), weight in weights.items():
        columns[child] += weight * columns[parent]
    arrows = [arrow for arrow in weights if arrow.islower()]
    return {name: values for name, values in columns.items() if name.islower()}, arrows


def fit(columns, arrows, *latents, **options):
    moments = Scatter.of(np.array(list(columns.values()), float))
    features = [Feature(*name.split("=")) for name in columns]
    fitted = fit_equations(moments, features, [tuple(arrow) for arrow in arrows], latents, **options)
    assert msgspec.json.decode(json.dumps(fitted, default=vars, allow_nan=False), type=Equations) == fitted
    return fitted


def equation(fitted, child):
    return next(one for one in fitted.equations if one.child == child)


def coefficient(fitted, arrow):
    return next(term.coefficient for term in equation(fitted, arrow[1]).terms if term.parent == arrow[0])


def covers(estimate, true):
    return estimate.low < true < estimate.high


def loadings(fitted):
    return [loading.value for loading in fitted.latents[0].loadings]


def noted(fitted, *words):
    return any(all(word in note for word in words) for note in fitted.notes)


def test_without_latents_it_is_least_squares_with_exact_intervals():
    columns, arrows = simulate({"ab": 2}, rows=12)
    a, b = columns["a"] + 5, columns["b"]
    found, line, t = equation(fit({"a": a, "b": b}, arrows), "b"), stats.linregress(a, b), stats.t.ppf(0.975, 10)
    for estimate, value, error in (
        (found.terms[0].coefficient, line.slope, line.stderr),
        (found.intercept, line.intercept, line.intercept_stderr),
    ):
        assert [estimate.low, estimate.value, estimate.high] == pytest.approx(value + np.array([-t, 0, t]) * error)
    squares, noise = np.sum((b - line.intercept - line.slope * a) ** 2), found.noise_variance
    assert [noise.low, noise.value, noise.high] == pytest.approx(squares / np.array([20.483, 12, 3.247]), rel=1e-4)


@pytest.mark.parametrize("latent", [AB, BELIEVED, Latent("U", ("a", "b"), 50, 0.1, (0.3, 0.3))])
def test_two_children_give_the_product_whatever_the_prior_and_nothing_else(latent):
    fitted = fit(*simulate({"Ua": 0.8, "Ub": -0.6, "za": 1}), latent)
    product = fitted.products[0].covariance
    assert product.basis == "data"
    assert product.value == pytest.approx(-0.48, abs=0.05)
    assert product.value == pytest.approx(np.prod(loadings(fitted)) * latent.sd**2)
    a = equation(fitted, "a")
    for estimate in (*fitted.latents[0].loadings, a.intercept, a.noise_variance):
        assert (estimate.basis, estimate.low, estimate.high) == ("prior", None, None)
    assert a.intercept.value + loadings(fitted)[0] * latent.mean == pytest.approx(0, abs=0.06)
    assert noted(fitted, "'U', the data fixes the covariance", "correlations")


def test_one_correlation_sets_its_loading_and_the_data_the_other():
    columns, arrows = simulate({"Ua": -0.9, "Ub": 0.5})
    fitted = fit(columns, arrows, Latent("U", ("a", "b"), 0, 3, (-0.67, None)))
    first = -0.67 * columns["a"].std() / 3
    assert loadings(fitted) == pytest.approx([first, np.cov(*columns.values(), ddof=0)[0, 1] / 9 / first], rel=1e-3)


def test_three_children_give_the_loadings_on_the_priors_scale_and_the_noise():
    latent = Latent("U", ("a", "b", "c"), 0, 2, (None, 0.1, None))
    fitted = fit(*simulate({"Ua": 1, "Ub": -0.8, "Uc": 0.6}), latent)
    for loading, true in zip(fitted.latents[0].loadings, (-0.5, 0.4, -0.3), strict=True):
        assert loading.basis == "scale"
        assert covers(loading, true)
    assert covers(equation(fitted, "c").noise_variance, 1)


def test_a_bow_rests_on_the_prior_and_follows_it():
    columns, arrows = simulate({"Ua": 1, "Ub": 1, "ab": 0.5})
    true = (1 / columns["a"].std(), 1 / columns["b"].std())
    for correlations, expected in ((true, 0.5), ((), 1)):
        fitted = fit(columns, arrows, Latent("U", ("a", "b"), correlations=correlations))
        assert coefficient(fitted, "ab").value == pytest.approx(expected, abs=0.05)
        assert coefficient(fitted, "ab").basis == fitted.products[0].covariance.basis == "prior"
        assert noted(fitted, "rest on the prior", "'a -> b'")


def test_an_instrument_identifies_a_bow_unless_it_is_a_parent_of_both():
    columns, arrows = simulate({"Ua": 1, "Ub": 1, "za": 1, "ab": 0.5})
    assert covers(coefficient(fit(columns, arrows, AB), "ab"), 0.5)
    assert not covers(coefficient(fit(columns, arrows), "ab"), 0.5)
    both = fit(columns, [*arrows, "zb"], AB)
    assert [coefficient(both, arrow).basis for arrow in ("za", "ab", "zb")] == ["data", "prior", "prior"]


def test_an_instrument_with_no_effect_gives_no_confident_number():
    found = coefficient(fit(*simulate({"Ua": 1, "Ub": 1, "za": 0, "ab": 0.5}), BELIEVED), "ab")
    assert found.basis == "prior" or found.high - found.low > 1


def test_two_latents_on_one_pair_give_only_their_sum():
    fitted = fit(*simulate({"Ua": 1, "Ub": 0.5, "Va": 0.5, "Vb": 0.6}), AB, Latent("V", ("b", "a"), 3, 5))
    (product,) = fitted.products
    assert product.latents == ("U", "V")
    assert covers(product.covariance, 0.8)
    assert {loading.basis for latent in fitted.latents for loading in latent.loadings} == {"prior"}


def test_a_penalty_that_overrides_the_data_is_said_to():
    columns, arrows = simulate({"Ua": 1, "Ub": 1})
    fitted = fit(columns, arrows, BELIEVED, penalty=1e6)
    assert loadings(fitted) == pytest.approx([0.5 * columns["a"].std() / 2, -0.4 * columns["b"].std() / 2])
    assert fitted.products[0].covariance.basis == "prior"


def test_intervals_cover_the_truth_as_often_as_they_say():
    weights = {"Ua": 0.8, "Ub": 0.7, "Vb": 0.6, "Vc": -0.9, "za": 1, "ab": 0.5}
    gaps = []
    for seed in range(40):
        fitted = fit(*simulate(weights, 300, seed), AB, Latent("V", ("b", "c")))
        found = [coefficient(fitted, "ab"), *(product.covariance for product in fitted.products)]
        gaps += [(x.value - true) / (x.high - x.value) for x, true in zip(found, (0.5, 0.56, -0.54), strict=True)]
    assert 0.9 < np.mean(np.abs(gaps) < 1) < 0.99
    assert np.std(gaps) * 1.96 == pytest.approx(1, abs=0.15)


def test_changing_units_changes_nothing_else():
    columns, arrows = simulate({"Ua": 0.8, "Ub": -0.6, "za": 1, "ab": 0.5})
    usual = fit(columns, arrows, BELIEVED)
    scaled = fit(columns | {"a": 1e-6 * columns["a"], "b": 1e9 * (columns["b"] + 100)}, arrows, BELIEVED)
    assert coefficient(scaled, "ab").high == pytest.approx(1e15 * coefficient(usual, "ab").high, rel=1e-4)
    assert loadings(scaled) == pytest.approx(np.array([1e-6, 1e9]) * loadings(usual), rel=1e-3)


def test_batch_by_batch_ends_where_one_fit_does_though_the_graph_changes():
    columns, arrows = simulate({"Ua": 0.8, "Ub": -0.6, "Uc": 1, "za": 1, "ab": 0.5})
    last = None
    for rows, graph, latent in ((100, ["ba"], ABC), (200, [], Latent("V", ("b", "a"))), (4000, arrows, BELIEVED)):
        last = fit({name: values[:rows] for name, values in columns.items()}, graph, latent, previous=last)
    assert loadings(last) == pytest.approx(loadings(fit(columns, arrows, BELIEVED)))


def test_em_resumes_from_the_last_batch_and_says_when_it_has_not_settled():
    columns, arrows = simulate({"Ua": 1, "Ub": 1, "Uc": 2, "za": 0.3, "ab": 0.5})
    settled = fit(columns, arrows, ABC)
    cold, warm = (fit(columns, arrows, ABC, previous=last, iterations=1) for last in (None, settled))
    assert loadings(warm) == pytest.approx(loadings(settled), rel=1e-4)
    assert loadings(cold) != pytest.approx(loadings(settled), rel=1e-3)
    assert noted(cold, "still improving")
    assert not noted(settled, "still improving")


def test_twenty_linked_latents_among_a_hundred_variables_are_recovered():
    random = np.random.default_rng(0)
    values, hidden = random.normal(size=(100, 3000)), random.normal(size=(20, 3000))
    for index in range(20):
        values[2 * index : 2 * index + 3] += 0.8 * hidden[index]
    values[:50] += values[50:]
    arrows = [(f"x{index + 50}", f"x{index}") for index in range(50)]
    latents = [Latent(f"U{index}", tuple(f"x{2 * index + step}" for step in range(3))) for index in range(20)]
    fitted = fit({f"x{index}": row for index, row in enumerate(values)}, arrows, *latents)
    assert [product.covariance.value for product in fitted.products] == pytest.approx([0.64] * 60, abs=0.12)


def test_two_categories_get_a_probability_and_more_are_only_parents():
    group = np.arange(300) % 3
    columns = {"g=q": group == 1, "g=r": group == 2, "a=yes": (group == 2) | (np.arange(300) < 150)}
    fitted = fit(columns, ["ga"], Latent("U", ("g", "a")))
    (only,) = fitted.equations
    assert (only.label, [term.label for term in only.terms]) == ("P(a=yes)", ["g=q", "g=r"])
    assert [only.intercept.value, *(term.coefficient.value for term in only.terms)] == pytest.approx([0.5, 0, 0.5])
    assert noted(fitted, "linear probability", "'a'")
    assert noted(fitted, "'U' is left out", "no equation for 'g'")
    assert all(term.assumed for term in only.terms)


def test_assumed_arrows_are_flagged():
    fitted = fit(*simulate({"ab": 1, "cb": 1}), assumed=[("a", "b")])
    assert [term.assumed for term in equation(fitted, "b").terms] == [True, False]
    assert noted(fitted, "leaves open: 'a -> b'.")


def test_constant_collinear_and_featureless_parents_are_named_and_not_trusted():
    columns, _ = simulate({"ab": 1, "zb": 1})
    columns |= {"k": np.full(4000, 0.1), "t": 3 * columns["a"]}
    fitted = fit(columns, ["ab", "zb", "kb", "tb", "nb", "at", "ak"], Latent("U", ("t", "b")))
    bases = [(term.parent, term.coefficient.basis) for term in equation(fitted, "b").terms]
    assert bases == [("a", "collinear"), ("z", "data")]
    for words in (("constant", "'k'"), ("collinear", "'t -> b'"), ("no numbers", "'n'"), ("'U' is left out", "'t'")):
        assert noted(fitted, *words)


@pytest.mark.parametrize(("rows", "children"), [(0, ""), (1, ""), (2, "z"), (3, "az"), (11, "abz")])
def test_few_rows_give_what_they_can_and_say_so(rows, children):
    fitted = fit(*simulate({"Ua": 1, "Ub": 1, "za": 1, "ab": 1, "zb": 1}, rows), AB)
    assert "".join(one.child for one in fitted.equations) == children
    assert not fitted.latents
    assert noted(fitted, "too few rows")


@pytest.mark.parametrize(
    "latent",
    [Latent("U", ("a",)), Latent("U", ("a", "b"), sd=0), Latent("U", ("a", "b"), correlations=(np.nan, 2))],
)
def test_an_unusable_latent_is_left_out(latent):
    assert noted(fit(*simulate({"Ua": 1, "Ub": 1}), latent), "'U' is left out")
