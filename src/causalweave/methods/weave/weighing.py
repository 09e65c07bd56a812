"""Step 3: weigh the expert's answers against the data."""

from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.methods.weave.capping import posterior_of, within
from causalweave.methods.weave.credibility import Credibility, credibility
from causalweave.methods.weave.data_witness import View
from causalweave.methods.weave.reliability import DOUBT, ErrorModel, Trust
from causalweave.progress import Progress
from causalweave.search.order import find_modes
from causalweave.search.orders import PairModel, sample_dags
from causalweave.search.posterior import Posterior, sample_posterior

OUTCOME_PRIOR = 2.5 * np.array([[0.15, 0.3, 2.5, 1.2, 0.3], [2.0, 1.5, 0.15, 0.5, 0.3]])
"""As `reliability.OUTCOME_PRIOR`, but firmer: a table that failed its checks can teach little of the expert's rates."""
DIRECTION_PRIOR = np.array([[1.0, 9.0], [1.5, 6.0]])
"""Likewise, for [strong, weak] arrows."""
_MOST_CREDIT = 0.9
"""An expert can be wrong in a way that fits together, which no test shows. The data alone keeps the rest."""
_OVERRIDING = np.log([30.0, 8.0, 1 / 30, 1 / 8, 1.0]), np.array([0.97, 0.92])
"""For `--trust model`: the log-weight that each outcome gives a link, and the accuracy of [strong, weak] arrows."""
_LEAST_DOUBT = 0.3
"""There the data leaves this much chance to any answer."""


@dataclass(frozen=True)
class Weighing:
    posterior: Posterior
    errors: ErrorModel
    """With only what was heeded switched on."""
    trust: Trust
    beats_chance: float
    log_weights: Floats
    """What the answers that were heeded give each arrow, on average."""

    @property
    def set_aside(self) -> bool:
        return not (self.errors.heeded.any() or self.errors.on_links.any())


def weigh(
    errors: ErrorModel, data: View, who: str, denies: bool, rng: np.random.Generator, progress: Progress
) -> Weighing:
    """`who` is the value of `--trust`. An expert that only compares the two directions never `denies` a link."""
    if not len(errors.outcomes):
        trust = errors.trust([data.posterior.arrow > 0], rng)
        return Weighing(data.posterior, errors, trust, _OF_NO_ANSWERS, np.zeros_like(data.posterior.arrow))
    if who == "model":
        return _overriding(errors, data, denies, rng, progress)
    if data.reading is None:
        return _against_exact(errors, data, who, denies, rng, progress)
    return _against_capped(errors, data, denies, rng, progress)


_OF_NO_ANSWERS = 0.8


def _against_exact(
    errors: ErrorModel, data: View, who: str, denies: bool, rng: np.random.Generator, progress: Progress
) -> Weighing:
    """Sample graphs and error rates together, then stop heeding what proved no better than chance."""
    known = data.exact

    def sample(model: ErrorModel) -> Posterior:
        modes = find_modes(known.store, rng, model.mean_log_weights(known.posterior.arrow), known.modes, progress)
        return sample_posterior(known.store, modes, rng, model.draw_log_weights, progress)

    posterior = sample(errors)
    trust = errors.trust(map(posterior.families.arrows, posterior.graphs), rng)
    beats_chance, credible = trust.beats_chance, trust.beats_chance >= CREDIBLE
    if not credible and who == "auto" and trust.reliability > 0.5:
        # A few wrong arrows in the data must not undo an expert that every other test bears out.
        rescue = _tested(_firm(errors, data, denies), data, rng).directions
        beats_chance, credible = (rescue, True) if rescue >= CREDIBLE else (beats_chance, False)
    if not credible:
        return _unheeded(errors, data, trust, beats_chance)
    if (trust.by_strength <= 0.5).any():
        errors = errors.heeding(trust.by_strength > 0.5)
        posterior = sample(errors)
    return Weighing(posterior, errors, trust, beats_chance, errors.mean_log_weights(posterior.arrow))


CREDIBLE = 0.75
"""On a table that passed its checks, an expert less likely than this to beat chance is set aside."""


def _against_capped(
    answered: ErrorModel, data: View, denies: bool, rng: np.random.Generator, progress: Progress
) -> Weighing:
    """The graph with the expert heard, averaged with the data's own by the chance that the expert is any good."""
    errors, alone = _firm(answered, data, denies), data.posterior
    tested = _tested(errors, data, rng)
    links, directions = denies and tested.links >= 0.5, tested.directions >= 0.5
    errors = replace(errors, heeded=np.full(2, directions), on_links=errors.on_links & links)
    model = PairModel.of(alone.arrow, data.exact.store.constraints)
    arrow, dags = (
        sample_dags(model, rng, errors.draw_log_weights, progress)
        if links or directions
        else (alone.arrow, _dags(alone))
    )
    heard = posterior_of(arrow, alone.compelled, dags)
    trust = errors.trust(map(heard.families.arrows, heard.graphs), rng).doubted(_MOST_CREDIT * tested.directions)
    if not (links or directions):
        return _unheeded(answered, data, trust, tested.links if denies else tested.directions)
    beats_chance = tested.directions if directions else tested.links
    credit = _MOST_CREDIT * beats_chance
    dags = np.where(rng.random((len(dags), 1, 1)) < credit, dags, _dags(alone))
    posterior = posterior_of(credit * arrow + (1 - credit) * alone.arrow, alone.compelled, dags)
    heeded = replace(answered, heeded=errors.heeded, on_links=errors.on_links)
    return Weighing(posterior, heeded, trust, beats_chance, errors.mean_log_weights(arrow))


def _overriding(errors: ErrorModel, data: View, denies: bool, rng: np.random.Generator, progress: Progress) -> Weighing:
    """The expert wins every conflict, as far as its answers make no cycle and obey the knowledge."""
    alone, constraints = data.posterior, data.exact.store.constraints
    errors = replace(errors, on_links=(np.arange(5) != DOUBT) & denies)
    arrows, denials, log_weights = (
        errors.marked(errors.is_arrow, len(alone.arrow)),
        errors.marked(errors.is_denial, len(alone.arrow)),
        np.zeros_like(alone.arrow),
    )
    on_link, accuracy = (
        (_OVERRIDING[0] * errors.on_links)[errors.outcomes],
        np.append(_OVERRIDING[1], [0.5] * 3)[errors.outcomes],
    )
    log_weights[errors.tails, errors.heads] = on_link + np.log(2 * accuracy)
    log_weights[errors.heads, errors.tails] = on_link + np.log(2 - 2 * accuracy)
    linked = alone.adjacency.clip(
        _LEAST_DOUBT * ((arrows | arrows.T) & denies), 1 - _LEAST_DOUBT * (denials | denials.T)
    )
    direction = alone.direction.clip(_LEAST_DOUBT * arrows, 1 - _LEAST_DOUBT * arrows.T)
    model = PairModel.of(within(constraints, linked, direction), constraints).weighted(log_weights)
    arrow, dags = sample_dags(model, rng, progress=progress)
    trust = errors.trust(map(alone.families.arrows, alone.graphs), rng)
    tested = _tested(_firm(errors, data, denies), data, rng)
    return Weighing(posterior_of(arrow, alone.compelled, dags), errors, trust, tested.directions, log_weights)


def _firm(errors: ErrorModel, data: View, denies: bool) -> ErrorModel:
    """With the firmer priors. An expert that lists only arrows shows how choosy it is by the pairs that it leaves out."""
    errors = replace(errors, outcome_prior=OUTCOME_PRIOR, direction_prior=DIRECTION_PRIOR)
    if denies and not errors.is_denial.any():
        answered = errors.marked(np.ones(len(errors.outcomes), np.bool_), len(data.posterior.arrow))
        tails, heads = np.nonzero(np.triu(~(answered | answered.T), 1))
        ends = {"tails": np.append(errors.tails, tails), "heads": np.append(errors.heads, heads)}
        errors = replace(errors, **ends, outcomes=np.append(errors.outcomes, np.full(len(tails), DOUBT)))
    return replace(errors, on_links=(np.arange(5) != DOUBT) & denies)


def _tested(errors: ErrorModel, data: View, rng: np.random.Generator) -> Credibility:
    arrow = data.posterior.arrow
    on_links = errors.heeding(np.zeros(2, np.bool_)).mean_log_weights(arrow)
    return credibility(errors, arrow, PairModel.of(arrow, data.exact.store.constraints).weighted(on_links), rng)


def _unheeded(errors: ErrorModel, data: View, trust: Trust, beats_chance: float) -> Weighing:
    errors = replace(errors, heeded=np.zeros(2, np.bool_), on_links=np.zeros(5, np.bool_))
    return Weighing(data.posterior, errors, trust, beats_chance, np.zeros_like(data.posterior.arrow))


def _dags(posterior: Posterior) -> Ints:
    return posterior.families.parents[posterior.graphs]
