"""NLPSCM: what unmeasured thing causes both of these variables? An answer is one sample of its name."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from causalweave.expert.backend import Json
from causalweave.expert.prompts import named, text_plan
from causalweave.expert.question import AnswerPlan, ProbabilityMode, Prompt, PromptSettings, Question, Subject
from causalweave.expert.questions.edge_type import alternated, draw, pair_in_graph
from causalweave.expert.replies import json_values, unfenced, words
from causalweave.expert.statements import causing, causing_unrelated, contrast_plan
from causalweave.graph.graph import Edge

_NO_CANDIDATES = "A local model cannot name a confounder by itself. Give it some candidates with --confounders FILE."
MOST_WORDS, MOST_CHARACTERS = 6, 60
_HEADING = r"(?:answer|name|candidate|confounder|(?<!be)cause)"
_ANNOUNCED = re.compile(
    rf"^[^\w\n]*(?:(?:the|my|final|likely|hidden|unmeasured|common) )*{_HEADING}(?:\**:\**| is\b:?)\s*(.+)",
    re.IGNORECASE | re.MULTILINE,
)
_WRAPPING = " \t*_`\"'\u201c\u201d\u2018\u2019.\u3002"
_DECLINED = re.compile(
    r"none( of .*| fits?)?|null|n a|no|nothing|unknown|unsure|unclear|not (sure|known|applicable)"
    r"|no (\w+ )?(confounder|cause|idea)|i (do not|don t|cannot|can t) (know|tell|say)"
)
_SENTENCE = re.compile(
    r"^(?:I|It|There|This|That|They|Both|Sorry|Sure|Yes|Hmm+)\b|[?!:;,{}\[\]|]|<[^\s\d=]|[a-z]{4}\. [A-Z]"
    r"|\b(?:is|are|was|were|has|causes|affects|influences|drives|could|would|might|may|cannot|because)\b"
)


@dataclass(frozen=True)
class ConfounderQuestion(Question[str]):
    a: Subject
    b: Subject
    sample: int = 0
    graph: tuple[Edge, ...] = ()
    candidates: tuple[Subject, ...] = ()
    """The user's candidates. If there are any, the answer is one of their names."""
    topic = "confounders"

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, str]:
        lines = pair_in_graph(*alternated(self.a, self.b, self.sample), self.graph)
        lines.append("Something that is not a column of the table seems to cause both X and Y.")
        if self.candidates:
            turn = self.sample % len(self.candidates)  # Each candidate comes first in its turn.
            lines += [f"Candidate: {named(one)}" for one in (*self.candidates[turn:], *self.candidates[:turn])]
            lines.append("Which candidate is it? Reply with its name and nothing else. If none fits, reply: none")
        else:
            asked = "What is it? Reply with its name, in four words at most, and nothing else."
            lines.append(f"{asked} If you cannot tell, reply: unknown")
        plan = text_plan(settings, lines, lambda text: read_name(text, self), self.sample)
        return AnswerPlan(plan.needs, lambda names: names[0] or None)

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, str]:
        """A candidate's logit is how much likelier it is to cause each of the pair than something unrelated."""
        if not self.candidates:
            return AnswerPlan((), lambda _: None, notice=_NO_CANDIDATES)

        def drawn(values: list[float]) -> str | None:
            each = iter(values)
            logits = {one.name: next(each) + next(each) - 2 * next(each) for one in self.candidates}
            logits = {name: logit for name, logit in logits.items() if math.isfinite(logit)}
            weights = {name: math.exp(logit - max(logits.values())) for name, logit in logits.items()}
            return draw(weights, settings.seed, self.a, self.b, f"confounder {self.sample}") if weights else None

        plain = PromptSettings(settings.context)
        contrasts = []
        for one in self.candidates:
            contrasts += [causing(one, self.a, plain), causing(one, self.b, plain), causing_unrelated(one, plain)]
        return contrast_plan(contrasts, drawn)


def read_name(text: str, question: ConfounderQuestion) -> str | None:
    """A short name or, if there are candidates, one of theirs. "" if the model declines, and None if unreadable."""
    said = _answer_line(text)
    if said is None:
        return None
    if candidate := _candidate(said, question.candidates):
        return candidate.name
    name = " ".join(said.removeprefix("- ").strip(_WRAPPING).split())
    if _DECLINED.fullmatch(words(name)):
        return ""
    measured = {"x", "y", words(question.a.name), words(question.b.name)}
    return name if not question.candidates and _is_name(name) and words(name) not in measured else None


def _answer_line(text: str) -> str | None:
    """The one line that holds the answer."""
    text = unfenced(text)
    for value in json_values(text) if text.startswith(("{", "[")) else ():
        if isinstance(value, dict):
            value = [held for key, held in value.items() if len(value) == 1 or re.search(_HEADING, key, re.IGNORECASE)]
        if len(value) == 1 and isinstance(value[0], str | None):
            return value[0] or "none"
    if announced := _ANNOUNCED.findall(text):
        text = announced[-1].strip()
    try:
        decoded = json.loads(text) if text.startswith('"') else text
    except ValueError:
        decoded = text
    return decoded if len(text.splitlines()) == 1 else None


def _candidate(said: str, candidates: tuple[Subject, ...]) -> Subject | None:
    """The one candidate that matches, by the strictest test that any candidate passes."""
    tests: list[Callable[[Subject], bool]] = [
        lambda one: one.name == said,
        lambda one: one.name == said.strip(_WRAPPING),
        lambda one: words(one.name) == words(said) != "",
        lambda one: words(said) in {words(one.description), words(f"{one.name} {one.description}")} - {""},
    ]
    fitting = next(filter(None, ({one.name: one for one in candidates if test(one)} for test in tests)), {})
    return fitting.popitem()[1] if len(fitting) == 1 else None


def _is_name(name: str) -> bool:
    short = len(name) <= MOST_CHARACTERS and len(name.split()) <= MOST_WORDS
    return short and name.isprintable() and any(map(str.isalpha, name)) and not _SENTENCE.search(name)
