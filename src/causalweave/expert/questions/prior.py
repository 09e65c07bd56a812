"""NLPSCM: how is this unmeasured cause distributed, and how does it correlate with each of its children?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from causalweave.expert.prompts import labelled, named, text_plan
from causalweave.expert.question import AnswerPlan, ProbabilityMode, Prompt, PromptSettings, Question, Subject
from causalweave.expert.replies import json_values, plain_keys
from causalweave.formatting import as_number

_LARGEST = 1e100
"""Beyond this, a variance's products overflow."""
_SD = ("sd", "std", "stdev", "stddev", "standarddeviation", "sigma")


@dataclass(frozen=True)
class LatentPrior:
    mean: float
    sd: float
    correlations: tuple[float | None, ...]
    """One for each child."""


@dataclass(frozen=True)
class PriorQuestion(Question[LatentPrior]):
    latent: Subject
    children: tuple[Subject, ...]
    topic = "priors"

    @property
    def about(self) -> tuple[Subject, ...]:
        return self.children

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, LatentPrior]:
        children = {f"V{number}": child for number, child in enumerate(self.children, start=1)}
        form = ", ".join(f'"{label}": NUMBER' for label in children)
        lines = [
            f"U is not a column of the table. It is {named(self.latent)}",
            *labelled(children),
            "U causes each of those columns. Among rows like these, what are the mean and the standard deviation of U "
            "in its usual unit, and what is its Pearson correlation with each column?",
            "Reply with one JSON object and nothing else, in this form: "
            f'{{"mean": NUMBER, "sd": NUMBER, "correlations": {{{form}}}}}',
        ]
        return text_plan(settings, lines, lambda text: read_prior(text, children))


def read_prior(text: str, children: Mapping[str, Subject]) -> LatentPrior | None:
    """`children` is keyed by the prompt's labels. A correlation that is missing or impossible is None."""
    objects = (plain_keys(value) for value in json_values(text) if isinstance(value, dict))
    fields = next((fields for fields in objects if "mean" in fields), {})
    mean, sd = _number(fields.get("mean")), next((_number(fields[key]) for key in _SD if key in fields), None)
    if fields.keys().isdisjoint(_SD) and (variance := _number(fields.get("variance"))):
        sd = math.sqrt(max(variance, 0))
    if mean is None or sd is None or sd <= 0:
        return None
    given = fields.get("correlations", fields.get("correlation", fields))
    if isinstance(given, dict):
        by_label, by_name = plain_keys(given), {key.casefold(): value for key, value in given.items()}
        given = [by_label.get(label.casefold(), by_name.get(one.name.casefold())) for label, one in children.items()]
    given = given if isinstance(given, list) else [given]
    numbers = map(_number, given if len(given) == len(children) else [None] * len(children))
    return LatentPrior(mean, sd, tuple(rho if rho is not None and abs(rho) <= 1 else None for rho in numbers))


def _number(value: Any) -> float | None:
    return number if abs(number := as_number(value)) < _LARGEST and not isinstance(value, bool) else None
