"""An expert whose answers are read from a file: a filled-in sheet, or an assistant's reply."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import TypeAlias

from causalweave.errors import InputError, listing
from causalweave.expert.answer_tables import DESCRIPTIONS, NEEDED, OPTIONAL, Row, is_sheet, read_text, table_rows
from causalweave.expert.assistant import OPENING, CauseList, cause_lists
from causalweave.expert.question import Subject
from causalweave.expert.questions.pair import PairQuestion
from causalweave.expert.verdicts import (
    NAMED,
    VERDICTS,
    Answers,
    Opinion,
    Verdict,
    listed_opinion,
    pool,
    reverse,
    without_hesitation,
)
from causalweave.expert.written_answers import (
    BLANK,
    Meaning,
    Reading,
    read_answer,
    read_probability,
    unformatted,
    weighed,
)
from causalweave.expert.written_links import written_links
from causalweave.formatting import counted, first_few, model_name
from causalweave.output import as_cell
from causalweave.progress import Progress
from causalweave.spelling import folded, grouped
from causalweave.table.readers.files import read_records
from causalweave.table.variables_file import unknown_names

Opinions: TypeAlias = dict[tuple[str, str], list[Opinion]]
_VERDICT_OF: dict[Meaning, Verdict] = {"yes": "a->b", "a->b": "a->b", "reverse": "b->a", "b->a": "b->a"}
_VERDICT_OF |= {"hidden": "hidden", "unsure": "unsure"}
_HOW = "Write yes (or a->b), reverse (or b->a), no, hidden or unsure, or a sentence such as 'B causes A'."
_MOST_FAULTS = 5


class RecordedExpert:
    """It abstains on a pair that the file does not answer."""

    questions_per_pair = 1

    def __init__(self, path: str, columns: Sequence[str]) -> None:
        self.name = f"table:{path}"
        self._file = _AnswerFile.read(path, columns)
        self.listed = list(self._file.opinions)
        """The pairs that have an answer, each in both orders."""
        unknown = unknown_names(path, dict.fromkeys([*self._file.lists, *self._file.named]), columns)
        empty = [f"{path} holds no answers, so it changed nothing."]
        self._notices: Sequence[str] = [*unknown, *self._file.notices] if self.listed else empty

    def preview(self, question: PairQuestion) -> list[str]:
        return [f"Look up {question.a.name} and {question.b.name}."]

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Answers:
        answers = [pool(self._file.opinions.get((question.a.name, question.b.name), ())) for question in questions]
        return Answers(answers, way="recorded", notices=self._notices)

    def gaps(self, variables: Iterable[str]) -> list[str]:
        """A warning if the file is an assistant's reply that has no list for some of these variables."""
        missing = [name for name in variables if name in self._file.columns and name not in self._file.lists]
        warning = (
            f"The reply in {model_name(self.name).removeprefix('table:')} does not give the causes of "
            f"{listing(missing, most=6)}, so it denies no link there. If it was cut short, ask the assistant to go "
            "on, and add the rest to the file."
        )
        return [warning] if missing and self._file.lists else []


def read_opinions(path: str, columns: Sequence[str] = ()) -> Opinions:
    """The file's answers on each pair, under both orders. A name's letter case and spacing do not matter."""
    return _AnswerFile.read(path, columns).opinions


@dataclass
class _AnswerFile:
    """What one file says. Where it has a table or lists of causes, the prose around them is not read."""

    columns: frozenset[str]
    opinions: Opinions = field(default_factory=lambda: defaultdict(list))
    lists: dict[str, dict[str, float] | None] = field(default_factory=dict)
    """The last list of causes for each column."""
    named: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._exact = {spelt(name): name for spelt in (as_cell, str) for name in self.columns}
        self._alike = {key: group[0] for key, group in grouped(self.columns).items() if len(group) == 1}
        self._column = cache(self._find_column)

    @classmethod
    def read(cls, path: str, columns: Sequence[str]) -> "_AnswerFile":
        file, text = cls(frozenset(columns)), read_text(path)
        if text is None:
            file._add_rows([Row(*record) for record in read_records(path, NEEDED, optional=OPTIONAL)], prose=False)
            return file
        lists = [] if is_sheet(text) else [*cause_lists(text, path, file._is_column)]
        # The prompt asks for lists, so a table beside them is part of the reasoning.
        rows = None if any(file._is_column(x.effect) for x in lists) else table_rows(text, path)
        file._add_rows(rows or [], prose=bool(columns))
        if not file.opinions:
            file._add_lists(lists or cause_lists(text, path, file._is_column))
        if rows is None and not file.lists:
            file._add_sentences(path, text)
        return file

    def _is_column(self, written: str) -> bool:
        return self._column(written) in self.columns

    def _find_column(self, written: str) -> str:
        """The column that is meant, or else the name as it was written."""
        for text in (written, unformatted(written)):
            if found := self._exact.get(text) or self._alike.get(folded(text)):
                return found
        return written

    def _add(self, a: str, b: str, opinion: Opinion) -> None:
        self.opinions[a, b].append(opinion)
        self.opinions[b, a].append(reverse(opinion))

    def _add_readings(self, readings: Sequence[tuple[str, str, Reading]]) -> None:
        """A denial of one direction denies the link, unless another answer gives the opposite direction."""
        ends = {"a->b": 1, "b->a": -1}
        arrows = {(a, b)[:: ends[way]] for a, b, x in readings if (way := _VERDICT_OF.get(x.meaning)) in ends}
        for a, b, (meaning, probability) in readings:
            if {"no": (b, a), "not a->b": (b, a), "not b->a": (a, b)}.get(meaning) not in arrows:
                self._add(a, b, {_VERDICT_OF.get(meaning, "none"): 1.0 if probability is None else probability})
            self.named += [a, b]

    def _add_rows(self, rows: Iterable[Row], prose: bool) -> None:
        """With `prose`, a row is passed over if it neither names a column nor holds an answer."""
        readings, faults = [], []
        for row in rows:
            a, b = (self._column(row.cells[end]) for end in "ab")
            try:
                if (reading := _read_row(row, a, b)) and (self.columns >= {a, b} or not row.maybe_prose):
                    readings.append((a, b, reading))
            except InputError as fault:
                if not row.maybe_prose and (not prose or (self.columns & {a, b} and (b or row.cells["answer"]))):
                    faults.append(str(fault))
        if faults:
            how = f" {_HOW}" * any("is not an answer" in fault for fault in faults)
            raise InputError(first_few(faults, _MOST_FAULTS, " ") + "." * (len(faults) > _MOST_FAULTS) + how)
        self._add_readings(readings)

    def _add_lists(self, lists: Iterable[CauseList]) -> None:
        """A link is denied only if both of its columns have a list, so a truncated reply denies nothing more.

        Nor does a list that names a cause which is nowhere else: that may be any column, misspelt.
        """
        for effect, causes in lists:
            self.lists[self._column(effect)] = causes and {self._column(x): chance for x, chance in causes.items()}
        told = {effect: causes for effect, causes in self.lists.items() if causes is not None}
        unclear = self.lists.keys() - told.keys()
        known = self.columns | self.lists.keys()
        misspelt = {effect for effect, causes in told.items() if self.columns and causes.keys() - known}
        for a, b in combinations(told, 2):
            forward, backward = told[b].get(a, 0.0), told[a].get(b, 0.0)
            if forward or backward or not misspelt & {a, b}:
                self._add(a, b, without_hesitation(listed_opinion(forward, backward)))
        for effect, causes in told.items():
            self.named += causes
            for cause, probability in causes.items():
                if cause not in told and probability >= NAMED:
                    self._add(cause, effect, {"a->b": probability})
        if unclear:
            self.notices.append(
                f"The assistant could not tell what {listing(sorted(unclear), most=6)} means. Describe the columns "
                "with --variables, and write the questions again."
            )

    def _add_sentences(self, path: str, text: str) -> None:
        """Lines such as "smoking -> cancer (0.9)"."""
        readings, unread = written_links(text, self.columns, self._column)
        if text.lstrip().startswith(OPENING) and not readings:
            raise InputError(f"{path} holds the prompt, and no reply. Paste it into an assistant, and save its reply.")
        if not readings:
            raise InputError(
                f"{path} holds no answers that can be read. Give a sheet with a header that has {listing(NEEDED)}, or "
                "an assistant's reply to the prompt. causalweave questions writes both."
            )
        if unread:
            self.notices.append(
                f"{path}: {counted(len(unread), 'line')} that may state a link could not be read, and did not count: "
                f"{first_few([*map(str, unread)], 10)}. Write one link on a line, as in 'smoking -> cancer (0.9)'."
            )
        self._add_readings(readings)


def _read_row(row: Row, a: str, b: str) -> Reading | None:
    """None if its answer is blank."""
    answer, number = row.cells["answer"], row.cells.get("probability", "")
    if not a or not b or a == b:
        raise InputError(f"{row.place}: 'a' and 'b' must name two different columns.")
    if row.surplus:
        raise InputError(f"{row.place}: it has more cells than the header. Put quotes around a cell with a separator.")
    if answer.casefold() in BLANK:
        return None
    first, second = (Subject(name, row.cells.get(key, "")) for name, key in zip((a, b), DESCRIPTIONS, strict=True))
    if (reading := read_answer(answer, first, second)) is None:
        raise InputError(f"{row.place}: {answer[:80]!r} is not an answer on {a!r} and {b!r}.")
    if number in ("", "NA", "-"):
        return weighed(reading)
    if (probability := read_probability(number)) is None:
        raise InputError(f"{row.place}: the probability {number[:80]!r} must be from 0 to 1, like 0.8 or 80%.")
    stated = Reading(reading.meaning, probability)
    # A recorded verdict is the likeliest of five, however low its probability.
    return stated if "".join(answer.casefold().split()) in VERDICTS else weighed(stated)
