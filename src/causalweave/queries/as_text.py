"""What `print(result)` shows, and the choice of edges and remarks that it shares with the terminal."""

from causalweave.formatting import counted, two_decimals
from causalweave.queries import summary
from causalweave.queries.accounts import EdgeAccount, EdgeExplainer
from causalweave.queries.conditions import about_conditions
from causalweave.queries.glossary import SUPPORT_LABELS
from causalweave.queries.overview import merged_warnings, outcome_of, overview
from causalweave.result.result import Result

_MOST_IN_FULL, _LISTED_OF_MANY = 30, 15


def is_large(result: Result) -> bool:
    """Whether the result has too many edges to print them all, and so is told in brief."""
    return len(summary.shown_edges(result)) > _MOST_IN_FULL


def listed_edges(result: Result) -> tuple[list[EdgeAccount], str]:
    """The edges to print and, where those are not all, a sentence that says which they are."""
    edges, choice = summary.shown_edges(result), ""
    if is_large(result):
        outcome, explainer = (outcome_of(result) or [None])[0], EdgeExplainer(result)

        def weakest_test(a: str, b: str) -> float:
            return (test.p_value or 0) if (test := explainer.test(a, b)) else 0

        edges.sort(key=lambda x: (outcome not in (x.a, x.b), -(x.probability or 0), weakest_test(x.a, x.b)))
        which = f"those of {outcome}, then the surest" if outcome else "the surest"
        edges, choice = (
            edges[:_LISTED_OF_MANY],
            f"These are {_LISTED_OF_MANY} of {counted(len(edges), 'edge')}: {which}.",
        )
    return list(map(EdgeExplainer(result).account, edges)), choice


def remarks(result: Result) -> list[str]:
    """What a table of edges would hide, and how the rows were treated."""
    lines = [
        *([] if is_large(result) else summary.about_model_edges(result)),
        summary.about_associations(result),
        *summary.about_series(result, pairs=not is_large(result)),
        summary.about_units(result),
        *about_conditions(result),
    ]
    return list(filter(None, lines))


def as_text(result: Result) -> str:
    accounts, choice = listed_edges(result)
    width = max((len(x.written) for x in accounts), default=0)
    table = [f"{'edge':<{width}}  probability  direction  source     support"] * bool(accounts)
    for account in accounts:
        edge, source = account.edge, account.label
        chances = f"{two_decimals(edge.probability):>11}  {two_decimals(edge.direction):>9}"
        table.append(f"{account.written:<{width}}  {chances}  {source:<9}  {SUPPORT_LABELS[edge.support]}".rstrip())
    paragraphs = [
        [f"{heading}: {text}" for heading, text in overview(result).items()],
        [*table, choice and f"{choice} `edges` has them all."],
        [
            *remarks(result),
            summary.about_curves(result),
            *(summary.about_table(result) if summary.failed_checks(result) else ()),
            summary.about_expert(result) if result.expert else "",
            str(result.prediction or ""),
        ],
        [f"Warning: {warning}" for warning, _ in merged_warnings(result.warnings)],
    ]
    return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in paragraphs)))
