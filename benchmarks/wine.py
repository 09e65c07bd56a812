"""NLPSCM's wine experiment (its Figure 5). Needs matplotlib, which is in: pip install ".[peers]"

    python benchmarks/wine.py winequality-red.csv [--batches N] [--shuffles N] [--picture FILE]

The table is the red wines of Cortez et al. (2009). Alcohol is dropped, and fitted as a latent cause of quality and
density. The error is the distance from the least-squares coefficients with alcohol observed, in the table's units.

The error falls with sampling error, and then levels off, because the model does not quite hold: alcohol correlates
with the other parents. The prior's variance and correlations set the loadings, and its mean moves only the intercepts.
The correlations given are the table's own, which is the best that an expert could do.
"""

import argparse
from itertools import accumulate

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from causalweave.estimation.latent_sem.equations import Latent
from causalweave.estimation.latent_sem.fitting import fit_equations
from causalweave.stats.moments import Feature, Scatter

HIDDEN = "alcohol"
# Besides alcohol, the parents in the DAG that causalweave.discover gives for the whole table.
PARENTS = {
    "quality": ["volatile acidity", "total sulfur dioxide", "sulphates"],
    "density": ["fixed acidity", "residual sugar", "pH", "sulphates"],
}
ARROWS = [(parent, child) for child, parents in PARENTS.items() for parent in parents]
# Mean and variance.
PRIORS = [(11, 1), (12.5, 2.5), (0, 1), (50, 1.5)]


def least_squares(table):
    """With alcohol observed: the other coefficients, alcohol's, and the intercepts."""
    fits = [
        np.linalg.lstsq(table[[*parents, HIDDEN]].assign(one=1.0), table[child])[0]
        for child, parents in PARENTS.items()
    ]
    return np.concatenate([fit[:-2] for fit in fits]), *np.array([fit[-2:] for fit in fits]).T


def errors(fitted, truth):
    """Of all coefficients, of alcohol's alone, and of the intercepts."""
    equations = {equation.child: equation for equation in fitted.equations}
    found = {(term.parent, child): term.coefficient.value for child in PARENTS for term in equations[child].terms}
    observed = np.linalg.norm(truth[0] - [found[arrow] for arrow in ARROWS])
    hidden = np.linalg.norm(truth[1] - [loading.value for loading in fitted.latents[0].loadings])
    intercepts = np.linalg.norm(truth[2] - [equations[child].intercept.value for child in PARENTS])
    return np.hypot(observed, hidden), hidden, intercepts


def batch_by_batch(table, latent, batches, seed):
    seen = table.drop(columns=HIDDEN).sample(frac=1, random_state=seed)
    features, fits = [Feature(name) for name in seen], [None]
    for moments in accumulate(Scatter.of(batch.T) for batch in np.array_split(seen.to_numpy(float), batches)):
        fits.append(fit_equations(moments, features, ARROWS, [latent], previous=fits[-1]))
    return fits[1:]


def draw(curves, products, true_product, path):
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    panels = figure.subplot_mosaic("abp;cdp")
    batches, last = np.arange(1, len(products) + 1), panels["p"]
    for column, (part, names) in enumerate((("All coefficients", "ab"), ("Loadings", "cd"))):
        top = 1.1 * max(curve[:, column].max() for by_prior in curves.values() for curve in by_prior.values())
        for name, (title, by_prior) in zip(names, curves.items(), strict=True):
            for (prior, curve), style in zip(by_prior.items(), ("o-", "s-", "x--", "^-"), strict=True):
                panels[name].plot(batches, curve[:, column], style, label=prior, markersize=5)
            panels[name].set(title=f"{part}, {title}", xlabel="batch", ylabel="‖θ* - θ‖", ylim=(0, top))
    panels["a"].legend(ncols=2, loc="lower left")
    values, lows, highs = np.array([(one.value, one.low, one.high) for one in products], float).T * 1e4
    last.fill_between(batches, lows, highs, color="0.85", label="95% interval")
    last.plot(batches, values, "ko-", markersize=4, label="fitted, first shuffle")
    last.axhline(true_product * 1e4, color="tab:red", linestyle="--", label="with alcohol observed")
    last.set(title="Loading x loading x variance", xlabel="batch", ylabel="covariance x 10,000")
    last.legend()
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table")
    for flag, default in (("--batches", 8), ("--shuffles", 10), ("--picture", "wine.png")):
        parser.add_argument(flag, type=type(default), default=default)
    given = parser.parse_args()
    table = pd.read_csv(given.table, sep=None, engine="python")
    truth, measured = least_squares(table), tuple(float(table[HIDDEN].corr(table[child])) for child in PARENTS)
    curves, products = {}, []
    print("| prior | correlations | first batch | last batch | of which loadings | intercepts | product |")
    print("|---" * 7 + "|")
    for title, correlations in (("correlations", measured), ("no correlations", ())):
        for mean, variance in PRIORS:
            prior = f"N({mean}, {variance})"
            latent = Latent(HIDDEN, tuple(PARENTS), mean, variance**0.5, correlations, "knowledge")
            runs = [batch_by_batch(table, latent, given.batches, seed) for seed in range(given.shuffles)]
            curve = np.mean([[errors(fitted, truth) for fitted in run] for run in runs], axis=0)
            curves.setdefault(title, {})[prior] = curve
            products = products or [fitted.products[0].covariance for fitted in runs[0]]
            figures = " | ".join(f"{error:.3f}" for error in (curve[0, 0], *curve[-1]))
            product = runs[0][-1].products[0].covariance.value
            print(f"| {prior} | {'given' if correlations else 'none'} | {figures} | {product:.3g} |")
    true_product = truth[1].prod() * table[HIDDEN].var(ddof=0)
    print(f"\nThe product is {products[-1]}, and {true_product:.4g} with alcohol observed.")
    draw(curves, products, true_product, given.picture)


if __name__ == "__main__":
    main()
