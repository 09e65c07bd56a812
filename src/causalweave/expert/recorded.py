"""An expert whose answers are read from a file: a model's recorded answers, or a person's."""

from collections import defaultdict
from collections.abc import Sequence

from causalweave.errors import InputError, suggestion
from causalweave.expert.questions.pair import PairQuestion
from causalweave.expert.verdicts import VERDICTS, Answers, Opinion, pool, reverse
from causalweave.formatting import as_number
from causalweave.progress import Progress
from causalweave.spelling import respellings
from causalweave.table.readers.files import read_records
from causalweave.table.variables_file import unknown_names

_BLANK = ("", "NA")
"""R writes a missing value as NA."""


class RecordedExpert:
    """Rows of `a,b,answer` and optionally `probability`. It abstains on a pair that is not listed."""

    questions_per_pair = 1

    def __init__(self, path: str, columns: Sequence[str]) -> None:
        self.name = f"table:{path}"
        self._opinions = read_opinions(path, columns)
        self.listed = list(self._opinions)
        """The pairs that have an answer, each in both orders."""
        unknown = unknown_names(path, dict.fromkeys(a for a, _ in self._opinions), columns)
        self._notices: Sequence[str] = unknown if self.listed else [f"{path} holds no answers, so it changed nothing."]

    def preview(self, question: PairQuestion) -> list[str]:
        return [f"Look up {question.a.name} and {question.b.name}."]

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Answers:
        answers = [pool(self._opinions.get((question.a.name, question.b.name), ())) for question in questions]
        return Answers(answers, way="recorded", notices=self._notices)


def read_opinions(path: str, columns: Sequence[str] = ()) -> dict[tuple[str, str], list[Opinion]]:
    """The file's rows for each pair, under both orders. A name that differs from a column only in case is corrected."""
    records = list(read_records(path, ["a", "b", "answer"], optional=["probability"]))
    respelt = respellings({record[end] for _, record in records for end in "ab"}, columns)
    opinions: dict[tuple[str, str], list[Opinion]] = defaultdict(list)
    for place, record in records:
        a, b = (respelt.get(record[end], record[end]) for end in "ab")
        if not a or not b or a == b:
            raise InputError(f"{place}: 'a' and 'b' must name two different columns.")
        if record["answer"] not in _BLANK:
            opinion = _opinion(place, record)
            opinions[a, b].append(opinion)
            opinions[b, a].append(reverse(opinion))
    return opinions


def _opinion(place: str, record: dict[str, str]) -> Opinion:
    written = "".join(record["answer"].casefold().split())
    verdict = next((verdict for verdict in VERDICTS if verdict == written), None)
    if verdict is None:
        raise InputError(f"{place}: {record['answer']!r} is not an answer. {suggestion('', VERDICTS)}")
    number = record.get("probability", "")
    probability = 1.0 if number in _BLANK else as_number(number.replace(",", "."))
    if not 0 <= probability <= 1:
        raise InputError(f"{place}: the probability {number!r} must be a number from 0 to 1.")
    return {verdict: probability}
