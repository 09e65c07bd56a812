"""Steps 2 and 3 for several experts: who is kept, their combined answer on each pair, and a report on each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Floats
from causalweave.expert.backend import Usage
from causalweave.expert.model_spec import members_of
from causalweave.expert.verdicts import Answer, Opinion, Verdict, mean_opinion, reverse
from causalweave.formatting import model_name
from causalweave.methods.problem import Problem
from causalweave.methods.weave.credibility import credibility
from causalweave.methods.weave.data_posterior import DataPosterior
from causalweave.methods.weave.expert_witness import ExpertContribution, Observations, ask, contribution, observe
from causalweave.methods.weave.lagged_answers import ColumnPairs
from causalweave.methods.weave.pair_selection import IndexPair
from causalweave.methods.weave.questioning import CollectedAnswers
from causalweave.methods.weave.weighing import Weighing, set_aside, weigh, weigh_together
from causalweave.methods.weave.witnesses import CHANCE_AGREEMENT, agreement
from causalweave.progress import Progress
from causalweave.result.expert_report import ExpertReport

_TIED = 0.5
"""Experts who give opposite arrows are together unsure, if the two log-weights differ by less than this."""


class _Member(NamedTuple):
    seen: Observations
    weighing: Weighing
    """Of its answers alone."""
    no_coin: float
    """The probability that it is no coin, by its links as well as its directions."""

    @property
    def name(self) -> str:
        return model_name(self.seen.collected.model)


def consult_panel(
    problem: Problem, data: DataPosterior, earlier: ExpertReport | None, rng: np.random.Generator, progress: Progress
) -> ExpertContribution:
    """As `consult_expert`. Each is first weighed exactly as if it were the only one."""
    assert problem.expert is not None
    members = []
    for expert, before in zip_longest(members_of(problem.expert), earlier.witnesses if earlier else ()):
        seen = observe(problem, data, ask(replace(problem, expert=expert), data, before, progress))
        alone = weigh(seen.errors, data, problem.options.trust, deepcopy(rng), progress)
        members.append(
            _Member(seen, alone, 0 if alone.set_aside else credibility(seen.errors, data, deepcopy(rng)).links)
        )
    ranked = sorted(range(len(members)), key=lambda at: _rank(members[at]))
    kept, warnings = list[_Member](), [notice for member in members for notice in member.seen.collected.notices]
    for at in ranked:
        member = members[at]
        if member.weighing.set_aside:
            warnings.append(f"{member.name} did not prove better than chance, so its answers were set aside.")
        elif twin := next((x for x in kept if _answers(x) == _answers(member)), None):
            warnings.append(f"{member.name} has the same answers as {twin.name}, so the two count as one.")
        elif kept and agreement(kept[0].seen.errors, member.seen.errors, len(problem.names)) < CHANCE_AGREEMENT:
            members[at] = member._replace(weighing=set_aside(member.seen.errors, data, member.weighing.reliability))
            warnings.append(
                f"{member.name} agrees with {kept[0].name} hardly more than chance would, and the data bears it out "
                "less, so its answers were set aside. To see what it gives, run with it alone."
            )
        else:
            kept.append(member)
    own = [contribution(problem, data, x.seen, x.weighing) for x in members]
    combined = _combined(problem, data, kept, rng, progress) if len(kept) > 1 else own[ranked[0]]
    assert combined.report is not None
    usage = sum((member.seen.collected.usage for member in members), Usage())
    report = replace(
        combined.report,
        model=problem.expert.name,
        calls=usage.calls,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost=usage.cost,
        witnesses=tuple(x.report for x in own if x.report),
    )
    return replace(combined, report=report, warnings=tuple(dict.fromkeys([*warnings, *combined.warnings])))


def _rank(member: _Member) -> tuple[bool, float, float, str]:
    """The most credible first, whatever the order in which they were given."""
    return member.weighing.set_aside, -member.no_coin, -member.weighing.reliability.reliability, member.name


def _answers(member: _Member) -> dict[IndexPair, Answer | None]:
    return dict(zip(member.seen.collected.pairs, member.seen.collected.answers, strict=True))


def _combined(
    problem: Problem, data: DataPosterior, kept: Sequence[_Member], rng: np.random.Generator, progress: Progress
) -> ExpertContribution:
    """The graph comes from every member's answers. It is then described as if one expert had given their consensus."""
    posterior, log_weights = weigh_together([x.weighing for x in kept], data, problem.options.trust, rng, progress)
    columns = ColumnPairs.of(problem)
    answers = dict(_consensus(kept, columns.likeliest(log_weights) if columns.lagged else log_weights))
    way = next((x.seen.collected.way for x in kept if x.seen.errors.denies), kept[0].seen.collected.way)
    seen = observe(problem, data, CollectedAnswers("", [*answers], [*answers.values()], way, (), Usage()))
    errors = replace(
        seen.errors,
        on_directions=np.any([x.weighing.errors.on_directions for x in kept], axis=0),
        on_links=np.any([x.weighing.errors.on_links for x in kept], axis=0),
    )
    rated = errors if data.link_evidence is None else errors.with_informative_prior(len(problem.names))
    graphs = (data.posterior if problem.options.trust == "model" else posterior).dags()
    reliability = replace(rated.reliability(graphs, rng), beats_chance=kept[0].weighing.reliability.beats_chance)
    together = contribution(problem, data, seen, Weighing(posterior, errors, reliability, log_weights))
    # An expert that only compares the two directions vouches for no link.
    affirmed = np.any([contribution(problem, data, x.seen, x.weighing).affirmed for x in kept], axis=0)
    return replace(together, affirmed=together.affirmed & affirmed)


def _consensus(kept: Sequence[_Member], log_weights: Floats) -> Iterator[tuple[IndexPair, Answer | None]]:
    """On each pair, the answer that the combined log-weights favour among those that were given."""
    given: dict[IndexPair, list[Opinion]] = defaultdict(list)
    for member in kept:
        for (a, b), answer in _answers(member).items():
            said = [{answer.verdict: answer.probability}] if answer else []
            given[min(a, b), max(a, b)] += said if a < b else map(reverse, said)
    for (a, b), opinions in given.items():
        mean = mean_opinion([x for x in opinions if "unsure" not in x] or opinions)
        weights: dict[Verdict, float] = {"a->b": log_weights[a, b], "b->a": log_weights[b, a]}
        verdict = max(mean, key=lambda x: (weights.get(x, 0.0), mean[x]), default=None)
        if verdict in weights and weights.keys() <= mean.keys() and abs(weights["a->b"] - weights["b->a"]) < _TIED:
            yield (a, b), Answer("unsure")
        else:
            yield (a, b), verdict and Answer(verdict, mean[verdict])
