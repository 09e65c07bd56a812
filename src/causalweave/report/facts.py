"""What the page's script shows in the panel, as JSON: every drawn edge's account, and one for each pair of variables.

Most pairs share their sentences, so each distinct value is stored once, in `shared`, and referred to by its position.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

from causalweave.formatting import counted, percent
from causalweave.queries import conditions, summary
from causalweave.queries.accounts import chance_as_drawn
from causalweave.queries.explain import MOST_PATHS, PATHS, PairExplainer
from causalweave.queries.glossary import RESTS_ON, UNICODE_MARKS
from causalweave.queries.overview import outcome_of
from causalweave.report.drawing import Stroke
from causalweave.report.graph_views import StyledEdge
from causalweave.report.rerun import rerun
from causalweave.result.result import Result
from causalweave.table.table import Variable

_MOST_VARIABLES = 250
"""With more, only the pairs that have an edge or come near to one get an account of their own."""
_TOO_MANY = "With so many variables this page leaves out the figures for such pairs. `causalweave explain` gives them."
_MARKS_ONLY = "Of an earlier graph, a study keeps only the edges: not how probable they were, or who decided them."


class _Shared:
    def __init__(self) -> None:
        self.values: list[Any] = []
        self._positions: dict[str, int] = {}

    def __call__(self, value: Any) -> int:
        position = self._positions.setdefault(json.dumps(value), len(self.values))
        if position == len(self.values):
            self.values.append(value)
        return position


def facts(
    result: Result,
    numbers: Mapping[str, int],
    strokes: Mapping[StyledEdge, Stroke],
    shown_in: Mapping[StyledEdge, list[str]],
) -> dict[str, Any]:
    """`numbers` gives the box of each variable, and of each lagged copy. The edges are in the order of `strokes`."""
    explainer, share = PairExplainer(result, UNICODE_MARKS, percent), _Shared()
    variables = sorted(summary.own_variables(result), key=lambda variable: numbers[variable.name])
    edges = [
        {"ends": [numbers[x.edge.a], numbers[x.edge.b]], "views": shown_in[x], **_edge(x, stroke, explainer, share)}
        for x, stroke in strokes.items()
    ]
    pairs, usual = _pairs([variable.name for variable in variables], explainer, share)
    marks = {} if result.series else explainer.path_finder.marks
    outcome, series = outcome_of(result), result.series
    return {
        "variables": [[x.name, x.description, share(_about_variable(result, x))] for x in variables],
        "outcome": outcome and numbers[outcome[0]],
        "edges": edges,
        "pairs": pairs,
        "usual": usual,
        "shared": share.values,
        "neighbours": [[[numbers[other], mark] for other, mark in marks.get(x.name, {}).items()] for x in variables],
        "paths": {"sentence": PATHS, "most": MOST_PATHS, "symbols": UNICODE_MARKS},
        "lagged": series and {x: [numbers[x], series.split(x)[1]] for x in series.derived if x in numbers},
        "hidden": result.dag is None,
        "rerun": rerun(result),
    }


def _edge(shown: StyledEdge, stroke: Stroke, explainer: PairExplainer, share: _Shared) -> dict[str, Any]:
    edge, account, test = shown.edge, shown.account, explainer.test(shown.edge.a, shown.edge.b)
    told = {"link": _MARKS_ONLY, "standing": shown.standing, "doubts": ()}
    if account:
        told |= {"link": account.link, "direction": account.direction, "doubts": account.doubts}
        told |= {"decider": account.decider, "decidedBy": account.decided_by, "restsOn": RESTS_ON[edge.support]}
    look = {"colour": stroke.style.colour, "dashes": stroke.style.dashes, "width": round(stroke.width, 1)}
    found = {
        "from": share(edge.a),
        "mark": edge.mark,
        "style": shown.style,
        "claim": share(explainer.claim(edge)),
        "told": share(told),
        "look": share(look | {"gap": stroke.gap, "label": stroke.label}),
        "chances": [percent(edge.probability), percent(edge.direction), percent(chance_as_drawn(edge))],
        "probability": edge.probability,
        "p": test.p_value if test else None,
        "doubtful": shown.doubtful or None,
        "modelOnly": shown.model_only or None,
    }
    return {key: value for key, value in found.items() if value is not None}


def _pairs(names: Sequence[str], explainer: PairExplainer, share: _Shared) -> tuple[dict[str, int], int]:
    """The account of each pair, by its two numbers, less those that have the usual one; and that one."""

    def account(why: Iterable[str], without_paths: str, evidence: Mapping[str, list[str]]) -> int:
        sections = [[share(heading), *map(share, lines)] for heading, lines in evidence.items()]
        return share([list(map(share, why)), share(without_paths), sections])

    number, whole = {name: at for at, name in enumerate(names)}, len(names) <= _MOST_VARIABLES
    notable = (sorted(map(number.__getitem__, pair)) for pair in explainer.notable_pairs() if pair <= number.keys())
    found = {}
    for first, second in combinations(range(len(names)), 2) if whole else sorted(notable):
        a, b = names[first], names[second]
        why = [] if explainer.edges_between(a, b) else explainer.why_no_edge(a, b)
        found[f"{first} {second}"] = account(why, explainer.without_paths(a, b), explainer.evidence(a, b))
    if whole and found:
        usual = Counter(found.values()).most_common(1)[0][0]
    else:
        usual = account([_TOO_MANY], explainer.without_paths("", ""), {})
    return {pair: at for pair, at in found.items() if at != usual}, usual


def _about_variable(result: Result, variable: Variable) -> str:
    kind = f"Has {counted(len(variable.categories), 'value')}" if variable.categories else "A number"
    sentences = [
        f"{kind}; {counted(variable.missing, 'empty cell')}." if variable.missing else "",
        conditions.about_variable(result, variable.name),
        "It shifts between batches." * (not result.conditions and variable.name in result.shifting),
        "It was dropped as irrelevant to the target, so its links were not tested."
        * bool(result.record and variable.name in result.record.dropped),
    ]
    return " ".join(filter(None, sentences))
