"""Lines 6 to 8 of Alg. 1, and 3 to 4 of Alg. 2: a name for the hidden cause behind each <->, and a prior for it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from unicodedata import normalize

from causalweave.estimation.latent_sem.equations import Latent
from causalweave.expert.questions import Subject
from causalweave.expert.questions.confounder import ConfounderQuestion
from causalweave.expert.questions.prior import PriorQuestion
from causalweave.expert.session import Session
from causalweave.graph.graph import Edge
from causalweave.methods.nlpscm.edge_sampling import passes
from causalweave.methods.problem import Problem
from causalweave.options import StudyOptions
from causalweave.result.records import Confounder
from causalweave.table.candidates import Candidate

_FILLERS = {"the", "a", "an", "of", "level", "content", "amount"}


def name_key(name: str) -> str:
    """A key that is equal for "Alcohol_content", "alcohol level" and "AlcoholContent"."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", name)).casefold())
    words = [word.removesuffix("s") if len(word) > 3 else word for word in words]
    # In "vitamin A" the last word is no article.
    kept = [word for at, word in enumerate(words) if word not in _FILLERS or (word == "a" and at)]
    return " ".join(sorted(kept or words)) or name


@dataclass
class ConfounderNaming:
    problem: Problem
    options: StudyOptions
    session: Session
    graph: tuple[Edge, ...]
    questions: int = 0

    def ask(self, confounders: Sequence[Confounder]) -> list[Confounder]:
        """The confounders with this batch's suggested names added, each with a prior for its commonest name."""
        candidates = tuple(Subject(x.name, x.description) for x in self.options.confounders or ())
        found, total = list(confounders), sum(sum(x.names.values()) for x in confounders)
        for _ in range(self.options.confounder_budget):
            open_ = [at for at, x in enumerate(found) if self._undecided(x, total)]
            questions = [
                ConfounderQuestion(*self._subjects(x), sum(x.names.values()) + x.abstained, self.graph, candidates)
                for x in (found[at] for at in open_)
            ]
            for at, name in zip(open_, self.session.ask(questions), strict=True):
                found[at] = self._with_name(found[at], name)
            total, self.questions = sum(sum(x.names.values()) for x in found), self.questions + len(questions)
        return self._with_priors(found, {candidate.name: candidate for candidate in candidates})

    def _undecided(self, confounder: Confounder, total: int) -> bool:
        counts = list(confounder.names.values())
        return confounder.abstained < sum(counts) + 2 and not passes(counts, total, self.options)

    def _with_name(self, confounder: Confounder, name: str | None) -> Confounder:
        """Count one suggestion. A column's name counts as an abstention, and a name keeps its first spelling."""
        listed = bool(self.options.confounders)
        if name is None or (not listed and name_key(name) in map(name_key, self.problem.table.names)):
            return replace(confounder, abstained=confounder.abstained + 1)
        if not listed:
            name = next((known for known in confounder.names if name_key(known) == name_key(name)), name)
        names = {**confounder.names, name: confounder.names.get(name, 0) + 1}
        return replace(confounder, names=dict(sorted(names.items(), key=lambda item: -item[1])))

    def _with_priors(self, found: list[Confounder], candidates: dict[str, Subject]) -> list[Confounder]:
        stale = {at: x.name for at, x in enumerate(found) if x.name and x.name != x.prior_for}
        questions = [
            PriorQuestion(candidates.get(name, Subject(name)), self._subjects(found[at])) for at, name in stale.items()
        ]
        for (at, name), belief in zip(stale.items(), self.session.ask(questions), strict=True):
            stated = vars(belief) if belief else {"mean": None, "sd": None, "correlations": ()}
            found[at] = replace(found[at], prior_for=name, **stated)
        self.questions += len(questions)
        return found

    def _subjects(self, confounder: Confounder) -> tuple[Subject, Subject]:
        return self.problem.subject(confounder.a), self.problem.subject(confounder.b)


def latents(confounders: Iterable[Confounder], problem: Problem, candidates: Iterable[Candidate]) -> list[Latent]:
    """A latent variable for each <->, as the paper assumes. The user's prior takes precedence over the model's."""
    given, taken, found = {x.name: x for x in candidates if x.sd}, set(problem.table.names), []
    for x in confounders:
        names = chain([x.name], (f"{x.name} {n}" for n in count(2))) if x.name else (f"U{n}" for n in count(1))
        name = next(name for name in names if name not in taken)
        taken.add(name)
        # The model never sees a category's label, so it cannot know the sign for one.
        measured = [not problem.table.column(child).categorical for child in (x.a, x.b)]
        correlations = tuple(rho if usable else None for rho, usable in zip(x.correlations, measured, strict=False))
        latent = Latent(name, (x.a, x.b), correlations=correlations)
        if x.name in given:
            latent = replace(latent, mean=given[x.name].mean or 0.0, sd=given[x.name].sd or 1.0, source="knowledge")
        elif x.mean is not None and x.sd is not None:
            latent = replace(latent, mean=x.mean, sd=x.sd, source="expert")
        found.append(latent)
    return found
