"""Step 3: weigh the expert's answers against the data.

The likelihood is trusted in full only if the table passed its checks. Otherwise the recalibrated posterior is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.methods.weave.credibility import credibility
from causalweave.methods.weave.data_posterior import DataPosterior
from causalweave.methods.weave.error_model import WEAK_ARROW, ErrorModel, Reliability
from causalweave.methods.weave.recalibration import arrow_probabilities, posterior_of
from causalweave.methods.weave.witnesses import Witnesses
from causalweave.progress import Progress
from causalweave.search.score.boss import find_modes
from causalweave.search.score.order_mcmc import PairwiseModel, sample_dags
from causalweave.search.score.posterior import Posterior, sample_posterior

_CREDIBLE = 0.75
"""On a table that passed its checks, an expert less likely than this to beat chance is set aside."""
_CREDIBLE_ARROWS, _CREDIBLE_DENIALS = 0.6, 0.85
"""The limits on a table that failed its checks. Denials need more: random ones would remove most true links."""
_MOST_CREDIT = 0.9
"""The largest weight that the expert's graph gets, since no test catches errors that agree with each other."""
_DENIED_LINK = 0.6
"""The highest probability that a table with weight 0 gives a link that the expert denies.

However strong the association, the expert may know its other cause, so a denial and the rows are not independent
evidence.
"""
_OBEYED_RATES = np.array([[1, 1, 30, 8, 1], [30, 8, 1, 1, 1]])
_OBEYED_DIRECTIONS = np.array([[0.03, 0.97], [0.08, 0.92]])
"""The error rates that `--trust model` sets, laid out as an `ErrorModel`'s priors."""
_LEAST_DOUBT = 0.3
"""Under `--trust model`, the data leaves at least this probability to whatever the expert says."""


@dataclass(frozen=True)
class Weighing:
    """The posterior with the expert's answers, and what was learned about the expert."""

    posterior: Posterior
    errors: ErrorModel
    """The error model, with only the kinds of answer that counted switched on."""
    reliability: Reliability
    log_weights: Floats
    """The mean log-weight that those answers give each arrow."""
    sampled: ErrorModel | None = None
    """The error model that the sampler used, where it has other priors than `errors`."""
    credit: float = 1.0
    """The weight of the graphs that were sampled with the answers. The rest goes to the data's own."""

    @property
    def set_aside(self) -> bool:
        return not (self.errors.on_directions.any() or self.errors.on_links.any())


def weigh(errors: ErrorModel, data: DataPosterior, who: str, rng: np.random.Generator, progress: Progress) -> Weighing:
    """Combine the answers with the data. `who` is the value of `--trust`."""
    alone = data.posterior
    if not len(errors.outcomes):
        return Weighing(alone, errors, errors.reliability(alone.dags(), rng), 0 * alone.arrow)
    if who != "data" and not (errors.is_arrow | errors.is_denial).any():
        return set_aside(errors, data, replace(errors.reliability(alone.dags(), rng, credit=0), beats_chance=0.5))
    if who == "model":
        return _obeying(errors, data, rng, progress)
    if data.link_evidence is None:
        return _against_exact(errors, data, who == "auto", rng, progress)
    return _against_recalibrated(errors, data, rng, progress)


def weigh_together(
    alone: Sequence[Weighing], data: DataPosterior, who: str, rng: np.random.Generator, progress: Progress
) -> tuple[Posterior, Floats]:
    """The posterior with several experts' answers, and their log-weights. Each was weighed `alone`, and kept."""
    count = len(data.posterior.arrow)
    together = Witnesses.of([x.sampled or x.errors for x in alone], count)
    log_weights = together.total([x.log_weights for x in alone])
    favoured = favoured_arrows(log_weights)
    denied = np.any([x.errors.marked(x.errors.is_denial & x.errors.counts, count) for x in alone], axis=0)
    denied &= ~(favoured | favoured.T)
    if who == "model":
        arrows = np.any([x.errors.marked(x.errors.is_arrow, count) for x in alone], axis=0) & favoured
        denies = any(x.errors.denies for x in alone)
        return _sample_obeying(log_weights, arrows, denied, denies, data, rng, progress), log_weights
    if data.link_evidence is None:
        posterior = _sample_exact(together, data, rng, progress)
        return posterior, together.mean_log_weights(posterior.arrow)
    arrow, dags = _sample_recalibrated(together, denied, data, rng, progress)
    return _credited(max(x.credit for x in alone), arrow, dags, data, rng), together.mean_log_weights(arrow)


def favoured_arrows(log_weights: Floats) -> Bools:
    """The arrows that the answers favour, both over no edge and over their reverse."""
    return (log_weights > 0) & (log_weights > log_weights.T)


def _against_exact(
    errors: ErrorModel, data: DataPosterior, every_test: bool, rng: np.random.Generator, progress: Progress
) -> Weighing:
    """Sample graphs and error rates together, then drop the kinds of answer that proved no better than chance."""
    posterior = _sample_exact(errors, data, rng, progress)
    accuracy = errors.reliability(posterior.dags(), rng)
    if every_test:
        tested = credibility(errors, data, rng)
        # A few lucky arrows must not pass a coin, nor a few wrong ones in the data undo what all else bears out.
        if tested.links < 0.5 or (accuracy.beats_chance < _CREDIBLE and accuracy.reliability > 0.5):
            accuracy = replace(accuracy, beats_chance=tested.directions)
    if accuracy.beats_chance < _CREDIBLE:
        return set_aside(errors, data, accuracy)
    if (accuracy.by_strength <= 0.5).any():
        errors = replace(errors, on_directions=accuracy.by_strength > 0.5)
        posterior = _sample_exact(errors, data, rng, progress)
    return Weighing(posterior, errors, accuracy, errors.mean_log_weights(posterior.arrow))


def _sample_exact(
    errors: ErrorModel | Witnesses, data: DataPosterior, rng: np.random.Generator, progress: Progress
) -> Posterior:
    known = data.exact
    modes = find_modes(known.store, rng, errors.mean_log_weights(known.posterior.arrow), known.modes, progress)
    return sample_posterior(known.store, modes, rng, errors.draw_log_weights, progress)


def _against_recalibrated(
    errors: ErrorModel, data: DataPosterior, rng: np.random.Generator, progress: Progress
) -> Weighing:
    """The posterior with the answers, averaged with the data's own by the probability that the expert beats chance."""
    alone, tested = data.posterior, credibility(errors, data, rng)
    beats_chance = tested.links if errors.denies else tested.directions
    accuracy = replace(errors.reliability(alone.dags(), rng), beats_chance=beats_chance)
    if beats_chance < _CREDIBLE_ARROWS:
        return set_aside(errors, data, accuracy)
    directions = tested.directions >= 0.5
    informed = replace(errors.with_informative_prior(len(alone.arrow)), on_directions=np.full(2, directions))
    if beats_chance < _CREDIBLE_DENIALS:
        informed = replace(informed, on_links=informed.on_links & (np.arange(5) <= WEAK_ARROW))
    denied = errors.marked(errors.is_denial & informed.on_links[errors.outcomes], len(alone.arrow))
    arrow, dags = _sample_recalibrated(informed, denied, data, rng, progress)
    if directions:
        graphs = posterior_of(arrow, alone.compelled, dags).dags()
        accuracy = replace(informed.reliability(graphs, rng, tested.directions), beats_chance=beats_chance)
    credit = min(_MOST_CREDIT, tested.directions if directions else tested.links)
    posterior = _credited(credit, arrow, dags, data, rng)
    counted = replace(errors, on_directions=informed.on_directions, on_links=informed.on_links)
    return Weighing(posterior, counted, accuracy, informed.mean_log_weights(arrow), informed, credit)


def _sample_recalibrated(
    errors: ErrorModel | Witnesses, denied: Bools, data: DataPosterior, rng: np.random.Generator, progress: Progress
) -> tuple[Floats, Ints]:
    alone = data.posterior
    linked = np.minimum(alone.adjacency, 1 - (denied | denied.T) * (1 - data.weights) * (1 - _DENIED_LINK))
    model = PairwiseModel.of(arrow_probabilities(data.constraints, linked, alone.direction), data.constraints)
    return sample_dags(model, rng, errors.draw_log_weights, progress, data.exact.effort)


def _credited(credit: float, arrow: Floats, dags: Ints, data: DataPosterior, rng: np.random.Generator) -> Posterior:
    """A mixture of the graphs that were sampled with the answers and the data's own."""
    alone = data.posterior
    dags = np.where(rng.random((len(dags), 1, 1)) < credit, dags, alone.families.parents[alone.graphs])
    return posterior_of(credit * arrow + (1 - credit) * alone.arrow, alone.compelled, dags)


def _obeying(errors: ErrorModel, data: DataPosterior, rng: np.random.Generator, progress: Progress) -> Weighing:
    """The expert wins every conflict, as far as its answers make no cycle and obey the knowledge."""
    alone, count = data.posterior, len(data.posterior.arrow)
    accuracy = replace(errors.reliability(alone.dags(), rng), beats_chance=credibility(errors, data, rng).directions)
    errors = replace(errors, on_links=errors.with_informative_prior(count).on_links)
    arrows, denials = errors.marked(errors.is_arrow, count), errors.marked(errors.is_denial, count)
    log_weights = errors.log_weights(_OBEYED_RATES, _OBEYED_DIRECTIONS, count)
    posterior = _sample_obeying(log_weights, arrows, denials, errors.denies, data, rng, progress)
    return Weighing(posterior, errors, accuracy, log_weights)


def _sample_obeying(
    log_weights: Floats,
    arrows: Bools,
    denials: Bools,
    denies: bool,
    data: DataPosterior,
    rng: np.random.Generator,
    progress: Progress,
) -> Posterior:
    alone = data.posterior
    least, most = _LEAST_DOUBT * (arrows | arrows.T) * denies, 1 - _LEAST_DOUBT * (denials | denials.T)
    direction = alone.direction.clip(_LEAST_DOUBT * arrows, 1 - _LEAST_DOUBT * arrows.T)
    model = PairwiseModel.of(
        arrow_probabilities(data.constraints, alone.adjacency.clip(least, most), direction), data.constraints
    )
    arrow, dags = sample_dags(model.weighted(log_weights), rng, progress=progress, effort=data.exact.effort)
    return posterior_of(arrow, alone.compelled, dags)


def set_aside(errors: ErrorModel, data: DataPosterior, accuracy: Reliability) -> Weighing:
    errors = replace(errors, on_directions=np.zeros_like(errors.on_directions), on_links=np.zeros_like(errors.on_links))
    return Weighing(data.posterior, errors, accuracy, 0 * data.posterior.arrow)
