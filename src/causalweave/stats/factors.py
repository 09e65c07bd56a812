"""Factor analysis of a correlation matrix, and its comparison with a graph on one scale: the BIC."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.stats.moments import RIDGE, Moments

_COLUMNS_PER_FACTOR, _MOST_FACTORS = 4, 20
_LEAST_EIGENVALUE = 1.3
_WORTH_A_FACTOR = 0.02
_LEAST_UNIQUENESS = 0.01
_EM_STEPS, _ROTATIONS = 200, 50


@dataclass(frozen=True)
class Factors:
    """Each column is a sum of a few standard normal factors and noise of its own."""

    moments: Moments
    loadings: Floats  # [feature, factor]
    uniqueness: Floats  # [feature] the variance of its own noise

    @classmethod
    def of(cls, moments: Moments) -> "Factors":
        """One factor for each eigenvalue beyond chance, and then as many more as clearly raise the gain."""
        correlation, most = moments.correlation, min(len(moments.offsets[1:]) // _COLUMNS_PER_FACTOR + 1, _MOST_FACTORS)
        values, vectors = np.linalg.eigh(correlation)
        by_chance = (1 + np.sqrt(len(values) / moments.rows)) ** 2  # the edge of the Marchenko-Pastur law
        if not (count := min(int((values > max(by_chance, _LEAST_EIGENVALUE)).sum()), most)):
            return cls(moments, vectors[:, :0], np.ones(len(values)))
        best = cls._fitted(moments, values, vectors, count)
        while best.count < most:
            more = cls._fitted(moments, values, vectors, best.count + 1)
            if more.gain < best.gain + _WORTH_A_FACTOR * abs(best.gain):
                break
            best = more
        return best

    @classmethod
    def _fitted(cls, moments: Moments, values: Floats, vectors: Floats, count: int) -> "Factors":
        """By maximum likelihood (Rubin and Thayer, 1982), starting from the principal components."""
        correlation = moments.correlation
        loadings = vectors[:, -count:] * np.sqrt((values[-count:] - values[:-count].mean()).clip(RIDGE))
        uniqueness = (1 - np.square(loadings).sum(axis=1)).clip(_LEAST_UNIQUENESS)
        for _ in range(_EM_STEPS):
            weights, spread = _given_a_row(loadings, uniqueness)
            products = correlation @ weights.T
            loadings = np.linalg.solve(spread + weights @ products, products.T).T
            uniqueness = (1 - (loadings * products).sum(axis=1)).clip(_LEAST_UNIQUENESS)
        return cls(moments, loadings, uniqueness)

    @property
    def count(self) -> int:
        return self.loadings.shape[1]

    @cached_property
    def gain(self) -> float:
        """The log likelihood over that of independent columns, less the BIC's penalty."""
        (weights, spread), rows = _given_a_row(self.loadings, self.uniqueness), self.moments.rows
        log_determinant = np.log(self.uniqueness).sum() - np.linalg.slogdet(spread)[1]
        left = 1 - (self.loadings * (self.moments.correlation @ weights.T)).sum(axis=1)
        parameters = self.loadings.size - self.count * (self.count - 1) / 2
        misfit = log_determinant + (left / self.uniqueness).sum() - len(left)
        return float(-0.5 * (rows * misfit + np.log(rows) * parameters))

    @property
    def share(self) -> float:
        """Of the sum of squared correlations between columns, beyond chance, the share that the factors account for."""
        correlation, unique = self.moments.correlation, self.uniqueness
        left = np.square(np.triu(correlation - self.loadings @ self.loadings.T, 1)).sum()
        whole = np.square(np.triu(correlation, 1)).sum()
        by_chance = (unique.sum() ** 2 - unique @ unique) / 2 / self.moments.rows
        return float((whole - left) / max(whole - min(by_chance, left), RIDGE)) if self.count else 0.0

    @property
    def few(self) -> bool:
        """Whether they are few enough beside the columns to be told from a dense graph."""
        return self.count * _COLUMNS_PER_FACTOR < len(self.moments.offsets)

    @property
    def at_the_limit(self) -> bool:
        return self.count == _MOST_FACTORS

    def shared(self) -> Floats:
        """[variable, variable] the size of the largest correlation that the factors give their features."""
        starts = self.moments.offsets[:-1]
        return np.maximum.reduceat(np.maximum.reduceat(np.abs(self.loadings @ self.loadings.T), starts), starts, axis=1)

    def residuals(self) -> Moments:
        """The expected correlations of what the factors leave of the columns."""
        weights, spread = _given_a_row(self.loadings, self.uniqueness)
        leaving = np.eye(len(self.loadings)) - self.loadings @ weights
        covariance = leaving @ self.moments.correlation @ leaving.T + self.loadings @ spread @ self.loadings.T
        return Moments.whitened(self.moments.rows, self.moments.offsets, (covariance + covariance.T) / 2, ridge=True)

    def by_variable(self) -> Floats:
        """[variable, factor] the share of variance, after a varimax rotation. The largest factor comes first."""
        rotation = np.eye(self.count)
        for _ in range(_ROTATIONS):
            rotated = self.loadings @ rotation
            left, _, right = np.linalg.svd(self.loadings.T @ (rotated**3 - rotated * np.square(rotated).mean(axis=0)))
            rotation = left @ right
        offsets = self.moments.offsets
        shares = np.add.reduceat(np.square(self.loadings @ rotation), offsets[:-1]) / np.diff(offsets)[:, None]
        return shares[:, np.argsort(-shares.sum(axis=0))]


def _given_a_row(loadings: Floats, uniqueness: Floats) -> tuple[Floats, Floats]:
    """The weights [factor, feature] that give the factors' mean in a row, and their covariance there."""
    scaled = loadings.T / uniqueness
    spread = np.linalg.inv(np.eye(len(scaled)) + scaled @ loadings).astype(np.float64)
    return spread @ scaled, spread


def graph_gain(moments: Moments, dag: Bools) -> float:
    """As `Factors.gain`, for the linear equations of a DAG."""
    owners, total = np.repeat(np.arange(len(dag)), np.diff(moments.offsets)), 0.0
    for child in np.flatnonzero(dag.any(axis=0)):
        own, terms = np.flatnonzero(owners == child), np.flatnonzero(dag[owners, child])
        places = np.append(terms, own)
        factor = np.linalg.cholesky(moments.correlation[np.ix_(places, places)] + RIDGE * np.eye(len(places)))
        total -= moments.rows * np.log(factor.diagonal()[len(terms) :]).sum()
        total -= 0.5 * np.log(moments.rows) * len(own) * len(terms)
    return total
