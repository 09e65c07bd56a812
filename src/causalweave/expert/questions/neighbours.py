"""Questions answered by a list of columns: the direct causes or effects of X, and the roots, which have no cause."""

import math
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, TypeAlias

from causalweave.expert.backend import Json
from causalweave.expert.prompts import by_name, labelled, shuffled, text_plan
from causalweave.expert.question import AnswerPlan, Pair, ProbabilityMode, Prompt, PromptSettings, Question, Subject
from causalweave.expert.questions.pair import PairQuestion
from causalweave.expert.replies import json_values, plain_keys, unfenced, words
from causalweave.expert.simulated import SimulatedExpert
from causalweave.expert.verdicts import Answer
from causalweave.formatting import as_number

Role: TypeAlias = Literal["causes", "effects"]
ColumnProbabilities: TypeAlias = Mapping[str, float]
"""The probability of each column that an answer names. A chat model gives the others next to none."""
Arrow: TypeAlias = tuple[str, str]
_ASKED = {"causes": "directly cause X", "effects": "does X directly cause"}
_DIRECT = (
    "A direct cause changes its effect even when the table's other columns are held fixed. Leave out a column that is "
    "linked to X only through other columns or through a common cause, or whose influence runs the other way."
)
_LEAST = 0.1
"""A column with a lower probability need not be listed, so an unknown name with a lower one is ignored."""
_NAME_KEYS = ("label", "column", "name", "variable", "cause", "effect", "id")
_PROBABILITY_KEYS = ("probability", "prob", "p", "confidence")
_NOTHING = re.compile(
    r"((answer|causes|effects|columns) )?(none( of (them|these( columns)?))?|no (direct )?(causes|effects))"
)
_WHOLE = re.compile(r"{[^{}]*}|\[.*\]", re.DOTALL)
_LINE = re.compile(r"(?:[-*] |\d+[.)] )?(.{1,200}?)(?:[*\s]*[:=(][*\s]*([\d.]+ ?%?)[*)]*)?\.?")


class ColumnListQuestion(Question[ColumnProbabilities]):
    """A question whose answer is a list of columns. For any expert but a chat model, it is derived from `pairs`."""

    @abstractmethod
    def from_arrows(self, arrows: Mapping[Arrow, float]) -> ColumnProbabilities: ...

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, ColumnProbabilities]:
        questions = [PairQuestion(*by_name(*pair), settings.context) for pair in self.pairs]
        return AnswerPlan.combine([question.for_local(settings, tuned) for question in questions], self._from_answers)

    def for_pairs(self, settings: PromptSettings, truth: SimulatedExpert | None) -> AnswerPlan[Pair, Any]:
        return AnswerPlan([by_name(*pair) for pair in self.pairs], self._from_answers)

    def _from_answers(self, answers: list[Answer | None]) -> ColumnProbabilities | None:
        arrows = {
            (a.name, b.name) if answer.verdict == "a->b" else (b.name, a.name): answer.probability
            for (a, b), answer in zip((by_name(*pair) for pair in self.pairs), answers, strict=True)
            if answer and answer.verdict in ("a->b", "b->a")
        }
        return self.from_arrows(arrows) if any(answers) else None


@dataclass(frozen=True)
class NeighboursQuestion(ColumnListQuestion):
    subject: Subject
    others: tuple[Subject, ...]
    role: Role = "causes"
    sample: int = 0
    """Each sample lists the columns in its own order. An odd one reverses the one before, to cancel position bias."""
    graph: tuple[Arrow, ...] = ()
    """LLM-BFS shows the arrows so far and the variables that have no cause, and may show correlations with X."""
    roots: tuple[str, ...] = ()
    correlations: tuple[tuple[str, float], ...] = ()
    topic = "direct causes and effects"

    @property
    def pairs(self) -> list[Pair]:
        return [(self.subject, other) for other in self.others]

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, ColumnProbabilities]:
        order = shuffled(self.others, settings.seed, self.subject.name, self.role, self.sample // 2)
        shown = numbered(order[:: -1 if self.sample % 2 else 1], self.subject)
        lines = [*labelled({"X": self.subject}), "The table's other columns, in no particular order:", *labelled(shown)]
        lines += self._hints({self.subject.name: "X"} | {x.name: label for label, x in shown.items()})
        lines += [f"Which of those columns {_ASKED[self.role]}?", _DIRECT, _list_form(self.role)]
        return text_plan(settings, lines, lambda text: read_columns(text, self.role, shown, self.subject), self.sample)

    def from_arrows(self, arrows: Mapping[Arrow, float]) -> ColumnProbabilities:
        end = int(self.role == "causes")
        return {arrow[1 - end]: sure for arrow, sure in arrows.items() if arrow[end] == self.subject.name}

    def _hints(self, label: Mapping[str, str]) -> list[str]:
        facts = {
            "No other column causes these": [label[name] for name in self.roots],
            "The direct causes found so far": [f"{label[a]} -> {label[b]}" for a, b in self.graph],
            "In the rows, the correlations with X are": [
                f"{label[x]} {r:.2f}" for x, r in self.correlations if math.isfinite(r)
            ],
        }
        return [f"{lead}: {', '.join(items)}." for lead, items in facts.items() if items]


@dataclass(frozen=True)
class RootsQuestion(ColumnListQuestion):
    """LLM-BFS's first question."""

    columns: tuple[Subject, ...]
    topic = "variables without a cause"

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, ColumnProbabilities]:
        shown = numbered(shuffled(self.columns, settings.seed))
        lines = [*labelled(shown), "Which of those columns are caused by none of the others?", _list_form("columns")]
        return text_plan(settings, lines, lambda text: read_columns(text, "columns", shown))

    def from_arrows(self, arrows: Mapping[Arrow, float]) -> ColumnProbabilities:
        """Answers on pairs may give every variable a cause, so the roots are those with the fewest causes."""
        causes = Counter(effect for _, effect in arrows)
        fewest = min(causes[column.name] for column in self.columns)
        return {column.name: 1.0 for column in self.columns if causes[column.name] == fewest}


def numbered(shown: Sequence[Subject], *also: Subject) -> dict[str, Subject]:
    """Labels V1, V2 and so on, with more Vs if a column has such a name, since a reply may use either."""
    names = {words(subject.name) for subject in (*shown, *also)}
    prefix = next(x for x in ("V" * n for n in count(1)) if not any(re.fullmatch(rf"{x.lower()}\d+", y) for y in names))
    return {f"{prefix}{number}": subject for number, subject in enumerate(shown, start=1)}


def _list_form(key: str) -> str:
    return (
        f'Reply with one JSON object and nothing else, in this form: {{"{key}": {{"LABEL": PROBABILITY, ...}}}}. '
        f"Give the label of each column to which you give a probability of {_LEAST} or more, and your probability for "
        "it. Leave the inner object empty if there is no such column."
    )


def read_columns(
    text: str, key: str, shown: Mapping[str, Subject], asked: Subject | None = None
) -> dict[str, float] | None:
    """The probability of each column that the reply names. A list that is partly unclear is unreadable.

    A mention of the column that was `asked` about is skipped.
    """
    if (entries := _entries(text, key, shown)) is None:
        return None
    numbers: dict[str, float] = {}
    for written, stated in entries:
        column, number = _column(written, shown), _number(stated)
        itself = asked and _column(written, {"X": asked}) and not (column and column.name == written)
        if column is None and (itself or (number is not None and number < _LEAST)):
            continue
        if itself or column is None or number is None or numbers.setdefault(column.name, number) != number:
            return None
    if (top := max(numbers.values(), default=0)) <= 1:
        return numbers if numbers or not entries else None
    # Bare percentages are scaled down. Numbers up to 10 could as well be ratings, and a mix of scales is unclear.
    percentages = top > 10 and not any(0 < number < 1 for number in numbers.values())
    return {name: number / 100 for name, number in numbers.items()} if percentages else None


def _entries(text: str, key: str, shown: Mapping[str, Subject]) -> list[tuple[Any, Any]] | None:
    """Each (column, probability) in the reply, as the model wrote them."""
    values, bare = list(json_values(text)), unfenced(text)
    for value in values:
        if isinstance(value, dict) and isinstance(held := _field(value, (key, f"direct{key}", "answer")), dict | list):
            return _items(held)
    if bare in ("{}", "[]") or _NOTHING.fullmatch(words(bare)):
        return None if "none" in bare.casefold() and _column("none", shown) else []
    if values:  # Without a heading, a list may be only a part of the answer, or an aside.
        return _items(values[0]) or None if _WHOLE.fullmatch(bare) and all(x == values[0] for x in values) else None
    listed = re.sub(rf"^\W*(?:(?:the|direct) )*(?:{key}|answer)(?: of X)?(?: are)?\W*:", "", bare, flags=re.IGNORECASE)
    found = [_LINE.fullmatch(line.strip()) for line in re.split(r"[\n,]", listed.strip("{}[] \n")) if line.strip()]
    return [(x[1], x[2] or 1) for x in found if x] if found and all(found) else None


def _items(value: dict[str, Any] | list[Any]) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return [(key, _field(x, _PROBABILITY_KEYS) if isinstance(x, dict) else x) for key, x in value.items()]
    items: list[tuple[Any, Any]] = []
    for item in value:
        if isinstance(item, dict) and isinstance(name := _field(item, _NAME_KEYS), str):
            items.append((name, _field(item, _PROBABILITY_KEYS) if len(item) > 1 else 1))
        elif isinstance(item, dict):
            items += _items(item)
        else:
            items.append((item[0], item[1]) if isinstance(item, list) and len(item) == 2 else (item, 1))
    return items


def _field(record: dict[str, Any], keys: Sequence[str]) -> Any:
    fields = plain_keys(record)
    return next((fields[key] for key in keys if key in fields), None)


def _column(written: Any, shown: Mapping[str, Subject]) -> Subject | None:
    """The one column that matches: by its exact name, or else by its label, name or description, ignoring case."""
    if exact := [x for x in shown.values() if x.name == written]:
        return exact[0]
    if not isinstance(written, str) or not (said := words(written)):
        return None
    fitting = [x for label, x in shown.items() if said in (label.lower(), words(x.name), words(f"{label} {x.name}"))]
    fitting = fitting or [x for x in shown.values() if said == words(x.description)]
    return fitting[0] if len(fitting) == 1 else None


def _number(stated: Any) -> float | None:
    number = as_number(stated[:-1]) / 100 if isinstance(stated, str) and stated.endswith("%") else as_number(stated)
    return number if 0 <= number <= 100 else None
