"""The questions on a table for an expert without an API: a sheet for a person, and a prompt for any assistant."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from causalweave.errors import InputError
from causalweave.expert.answer_tables import DESCRIPTIONS, NEEDED, OPTIONAL
from causalweave.expert.assistant import assistant_prompt
from causalweave.graph.knowledge import Knowledge
from causalweave.methods.experiments import in_conditions
from causalweave.methods.problem import load_problem
from causalweave.methods.weave.method import before_questions
from causalweave.methods.weave.pair_selection import PAIRS_PER_VARIABLE, choose_pairs, settled
from causalweave.options import Options
from causalweave.output import write_new
from causalweave.progress import Progress, silent
from causalweave.review.spreadsheets import check_new_sheet, write_sheet

MOST_PAIRS = 200
"""The default length of a sheet. A wide table's has `PAIRS_PER_VARIABLE` for each column instead."""
_CHOICES = ("yes", "reverse", "no", "hidden", "unsure")
_QUESTION = (
    "Does {a} directly cause {b}? yes / reverse ({b} causes {a}) / no (neither does) / hidden (an unmeasured cause of "
    "both) / unsure"
)


@dataclass(frozen=True)
class Questions:
    """What to ask about a table. The answers, in either form, serve as `model="table:FILE"`."""

    pairs: tuple[tuple[str, str], ...]
    """The rows of the sheet, the most useful first."""
    prompt: str
    """One message for a chat assistant, which covers every pair."""
    descriptions: Mapping[str, str]
    """For each column that is asked about."""
    open_pairs: int
    """How many pairs the user's knowledge leaves open, whether or not the sheet has room for them."""
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        lists = {"pairs": [list(pair) for pair in self.pairs], "warnings": list(self.warnings)}
        return {"format": 1, **vars(self), **lists}

    def save(self, sheet: str | os.PathLike[str]) -> None:
        """Write the sheet as CSV or xlsx, and the prompt beside it as NAME.prompt.txt. No file is ever replaced."""
        check_new_sheet(sheet)
        prompt = prompt_file(sheet).expanduser()
        if not (prompt.is_file() and prompt.read_bytes() == self.prompt.encode()):  # as after a sheet in another format
            write_new(prompt_file(sheet), self.prompt)
        rows = [
            [a, b, "", "", _QUESTION.format(a=a, b=b), self.descriptions[a], self.descriptions[b]]
            for a, b in self.pairs
        ]
        write_sheet(sheet, [[*NEEDED, *OPTIONAL, "question", *DESCRIPTIONS], *rows], {"answer": _CHOICES})


def prompt_file(sheet: str | os.PathLike[str]) -> Path:
    return Path(sheet).with_suffix(".prompt.txt")


def questions(
    data: Any,
    *,
    variables: str | os.PathLike[str] | Mapping[str, Any] | None = Options.variables,
    sheet: str | None = Options.sheet,
    header: int | None = Options.header,
    encoding: str | None = Options.encoding,
    decimal: str | None = Options.decimal,
    missing: str | Sequence[str | float] | None = Options.missing,
    context: str | None = Options.context,
    knowledge: str | os.PathLike[str] | Mapping[str, Any] | Knowledge | None = Options.knowledge,
    score: str = Options.score,
    time: str | None = Options.time,
    lags: int | None = Options.lags,
    group: str | None = Options.group,
    condition: str | None = Options.condition,
    interventions: str | os.PathLike[str] | Mapping[str, Sequence[str]] | None = Options.interventions,
    budget: int | None = Options.budget,
    seed: int = Options.seed,
    progress: Progress = silent,
) -> Questions:
    """The questions on a table, for a person or a chat assistant. It needs no model, and sends nothing.

    `budget` is the most pairs on the sheet. The other options are those of `discover`.
    """
    options = Options(**{name: value for name, value in locals().items() if name not in ("data", "progress")})
    whole = in_conditions(load_problem(data, options, progress))
    problem, posterior, constraints = before_questions(whole, progress)
    names, rng = problem.names, np.random.default_rng(options.seed)
    if len(names) < 2:
        raise InputError("Only one column of the table varies, so there is no pair to ask about.")
    most = max(MOST_PAIRS, PAIRS_PER_VARIABLE * len(names)) if options.budget is None else options.budget
    pairs, allowed = [], constraints.allowed
    for a, b in choose_pairs(posterior, constraints, most):
        # A pair stands either way round at random, so that a habit of saying yes does not pass for knowledge.
        turned = not allowed[a, b] or (allowed[b, a] and rng.random() < 0.5)
        pairs.append((names[b], names[a]) if turned else (names[a], names[b]))
    subjects = list(map(problem.subject, names))
    return Questions(
        tuple(pairs),
        assistant_prompt(
            subjects, problem.options.context or "", options.seed, bool(options.time), bool(options.group)
        ),
        {subject.name: subject.description for subject in subjects},
        int(np.triu(~settled(constraints), 1).sum()),
        tuple(map(str, (*whole.table.reading.notices(), *whole.warnings))),
    )
