"""Step 3: weigh the expert's answers against the data, which is taken at its word only if it passed its checks."""

from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Floats
from causalweave.methods.weave.credibility import credibility
from causalweave.methods.weave.data_posterior import DataPosterior
from causalweave.methods.weave.error_model import WEAK_ARROW, ErrorModel, Reliability
from causalweave.methods.weave.recalibration import arrow_probabilities, posterior_of
from causalweave.progress import Progress
from causalweave.search.score.boss import find_modes
from causalweave.search.score.order_mcmc import PairwiseModel, sample_dags
from causalweave.search.score.posterior import Posterior, sample_posterior

_CREDIBLE = 0.75
"""On a table that passed its checks, an expert less likely than this to beat chance is set aside."""
_CREDIBLE_ARROWS, _CREDIBLE_DENIALS = 0.6, 0.85
"""The same on one that failed them. Denials need more, since a coin's would take away most of what the data found."""
_MOST_CREDIT = 0.9
"""An expert can be wrong in a way that fits together, which no test shows. The data alone keeps the rest."""
_DENIED_LINK = 0.6
"""The most that a table with no weight can say for a link that the expert denies. However strong the association, the
expert may know its other cause, so a denial and the rows are not independent evidence."""
_OBEYED_RATES = np.array([[1, 1, 30, 8, 1], [30, 8, 1, 1, 1]])
_OBEYED_DIRECTIONS = np.array([[0.03, 0.97], [0.08, 0.92]])
"""The error rates that `--trust model` sets, laid out as an `ErrorModel`'s priors."""
_LEAST_DOUBT = 0.3
"""There the data leaves at least this chance to whatever the expert says."""


@dataclass(frozen=True)
class Weighing:
    posterior: Posterior
    errors: ErrorModel
    """With only what was heeded switched on."""
    trust: Reliability
    log_weights: Floats
    """What the answers that were heeded give each arrow, on average."""

    @property
    def set_aside(self) -> bool:
        return not (self.errors.heeded.any() or self.errors.on_links.any())


def weigh(errors: ErrorModel, data: DataPosterior, who: str, rng: np.random.Generator, progress: Progress) -> Weighing:
    """`who` is the value of `--trust`."""
    if not len(errors.outcomes):
        return Weighing(data.posterior, errors, errors.trust(data.posterior.dags(), rng), 0 * data.posterior.arrow)
    if who != "data" and not (errors.is_arrow | errors.is_denial).any():
        return _set_aside(errors, data, replace(errors.trust(data.posterior.dags(), rng, credit=0), beats_chance=0.5))
    if who == "model":
        return _obeying(errors, data, rng, progress)
    if data.reading is None:
        return _against_exact(errors, data, who == "auto", rng, progress)
    return _against_capped(errors, data, rng, progress)


def _against_exact(
    errors: ErrorModel, data: DataPosterior, every_test: bool, rng: np.random.Generator, progress: Progress
) -> Weighing:
    """Sample graphs and error rates together, then stop heeding what proved no better than chance."""
    known = data.exact

    def sample(model: ErrorModel) -> Posterior:
        modes = find_modes(known.store, rng, model.mean_log_weights(known.posterior.arrow), known.modes, progress)
        return sample_posterior(known.store, modes, rng, model.draw_log_weights, progress)

    posterior = sample(errors)
    trust = errors.trust(posterior.dags(), rng)
    if every_test:
        tested = credibility(errors, data, rng)
        # A few lucky arrows must not pass a coin, nor a few wrong ones in the data undo what all else bears out.
        if tested.links < 0.5 or (trust.beats_chance < _CREDIBLE and trust.reliability > 0.5):
            trust = replace(trust, beats_chance=tested.directions)
    if trust.beats_chance < _CREDIBLE:
        return _set_aside(errors, data, trust)
    if (trust.by_strength <= 0.5).any():
        errors = errors.heeding(trust.by_strength > 0.5)
        posterior = sample(errors)
    return Weighing(posterior, errors, trust, errors.mean_log_weights(posterior.arrow))


def _against_capped(errors: ErrorModel, data: DataPosterior, rng: np.random.Generator, progress: Progress) -> Weighing:
    """The graph with the expert heard, averaged with the data's own by the chance that the expert is any good."""
    alone, tested = data.posterior, credibility(errors, data, rng)
    beats_chance = tested.links if errors.denies else tested.directions
    trust = replace(errors.trust(alone.dags(), rng), beats_chance=beats_chance)
    if beats_chance < _CREDIBLE_ARROWS:
        return _set_aside(errors, data, trust)
    directions = tested.directions >= 0.5
    firm = errors.firmer(len(alone.arrow)).heeding(np.full(2, directions))
    if beats_chance < _CREDIBLE_DENIALS:
        firm = replace(firm, on_links=firm.on_links & (np.arange(5) <= WEAK_ARROW))
    denied = errors.marked(errors.is_denial & firm.on_links[errors.outcomes], len(alone.arrow))
    linked = np.minimum(alone.adjacency, 1 - (denied | denied.T) * (1 - data.weights) * (1 - _DENIED_LINK))
    model = PairwiseModel.of(arrow_probabilities(data.constraints, linked, alone.direction), data.constraints)
    arrow, dags = sample_dags(model, rng, firm.draw_log_weights, progress)
    if directions:
        heard = posterior_of(arrow, alone.compelled, dags).dags()
        trust = replace(firm.trust(heard, rng, tested.directions), beats_chance=beats_chance)
    credit = min(_MOST_CREDIT, tested.directions if directions else tested.links)
    dags = np.where(rng.random((len(dags), 1, 1)) < credit, dags, alone.families.parents[alone.graphs])
    posterior = posterior_of(credit * arrow + (1 - credit) * alone.arrow, alone.compelled, dags)
    heeded = replace(errors, heeded=firm.heeded, on_links=firm.on_links)
    return Weighing(posterior, heeded, trust, firm.mean_log_weights(arrow))


def _obeying(errors: ErrorModel, data: DataPosterior, rng: np.random.Generator, progress: Progress) -> Weighing:
    """The expert wins every conflict, as far as its answers make no cycle and obey the knowledge."""
    alone, count = data.posterior, len(data.posterior.arrow)
    trust = replace(errors.trust(alone.dags(), rng), beats_chance=credibility(errors, data, rng).directions)
    errors = replace(errors, on_links=errors.firmer(count).on_links)
    arrows, denials = errors.marked(errors.is_arrow, count), errors.marked(errors.is_denial, count)
    least, most = _LEAST_DOUBT * (arrows | arrows.T) * errors.denies, 1 - _LEAST_DOUBT * (denials | denials.T)
    direction = alone.direction.clip(_LEAST_DOUBT * arrows, 1 - _LEAST_DOUBT * arrows.T)
    model = PairwiseModel.of(
        arrow_probabilities(data.constraints, alone.adjacency.clip(least, most), direction), data.constraints
    )
    log_weights = errors.log_weights(_OBEYED_RATES, _OBEYED_DIRECTIONS, count)
    arrow, dags = sample_dags(model.weighted(log_weights), rng, progress=progress)
    return Weighing(posterior_of(arrow, alone.compelled, dags), errors, trust, log_weights)


def _set_aside(errors: ErrorModel, data: DataPosterior, trust: Reliability) -> Weighing:
    errors = replace(errors, heeded=np.zeros_like(errors.heeded), on_links=np.zeros_like(errors.on_links))
    return Weighing(data.posterior, errors, trust, 0 * data.posterior.arrow)
