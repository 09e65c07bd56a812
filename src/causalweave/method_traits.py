"""One record for each method: what it needs and what it gives. Other code reads these traits, never the name."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Method:
    """The traits of a discovery method. The defaults describe PC."""

    name: str
    own_options: tuple[str, ...] = ()
    """The options that no other method reads."""
    asks_expert: bool = False
    weighs_expert: bool = False
    """Whether it learns how reliable the expert is, and trusts each answer only that far."""
    adaptive_questions: bool = False
    """Whether the expert's answers decide its later questions, so that a dry run cannot foresee them all."""
    gives_probabilities: bool = False
    """Whether it samples graphs from a posterior, rather than testing independences."""
    hidden_causes: Literal["never", "optional", "always"] = "never"
    """When it allows for hidden common causes, and so gives a PAG. "optional" means with `--hidden`."""
    needs_target: bool = False
    has_rounds: bool = False
    """Whether it searches again on the rows that a predictor gets wrong. Each edge then records its round."""
    tests_last_batch: bool = False
    """Whether, in a study, its tests and its data-only graph describe the latest batch alone."""
    as_published: bool = False
    """Whether it follows a paper, and so makes no use of an order among categories or of calendar columns."""
    user_graph: bool = False
    """Whether the user drew the graph, so that a missing edge is their assertion and not a failure to find one."""


WEAVE = Method(
    "weave",
    own_options=("trust", "effort"),
    asks_expert=True,
    weighs_expert=True,
    gives_probabilities=True,
    hidden_causes="optional",
)
LLM_CD = Method(
    "llm-cd",
    own_options=("skip", "relevance", "sigma", "rounds", "omega", "shots", "verb", "repeats", "temperature", "top_p"),
    asks_expert=True,
    adaptive_questions=True,
    needs_target=True,
    has_rounds=True,
    as_published=True,
)
NLPSCM = Method(
    "nlpscm",
    own_options=("selection", "threshold", "min_count", "balance", "weights", "confounder_budget", "confounders"),
    asks_expert=True,
    adaptive_questions=True,
    hidden_causes="always",
    tests_last_batch=True,
    as_published=True,
)
PC = Method("pc")
FCI = Method("fci", hidden_causes="always")
OWN_GRAPH = Method("your graph", user_graph=True)

TABLE_METHODS = {method.name: method for method in (WEAVE, LLM_CD, PC, FCI)}
"""The methods of `discover`."""
STUDY_METHODS = {method.name: method for method in (WEAVE, NLPSCM)}
"""The methods of `update`."""


def traits_of(name: str) -> Method:
    """A benchmark's baseline, or a method from a later release, gets the default traits."""
    return (TABLE_METHODS | STUDY_METHODS | {OWN_GRAPH.name: OWN_GRAPH}).get(name, Method(name))
