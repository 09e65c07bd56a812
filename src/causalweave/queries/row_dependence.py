"""How the rows of a question depend on each other: by the result's flags, or as the cause and the outcome show."""

import numpy as np

from causalweave.estimation.dependence import Dependence
from causalweave.queries.rows import QueryRows
from causalweave.result.result import Result
from causalweave.stats.dependent_rows import row_dependence
from causalweave.table.likely_keys import named_like_a_unit, possible_units
from causalweave.table.units import UnitIndex


def dependence_of(result: Result, rows: QueryRows, cause: str, outcome: str) -> tuple[Dependence, list[str]]:
    """With a warning if the user did not say so."""
    if rows.units:
        return Dependence(clusters=rows.units), []
    if result.series:
        return Dependence(times=rows.steps), []
    if result.conditions:  # they are stacked, and are allowed for as strata
        return Dependence(), []
    named = [rows[x] for x in result.graph.nodes if named_like_a_unit(x) and x not in (cause, outcome) and rows.has(x)]
    groupings = (*rows.identifiers(np.ones(len(rows), np.bool_)), *possible_units(named))
    if (found := row_dependence([rows[cause], rows[outcome]], groupings)) is None:
        return Dependence(), []
    both = f"are alike in {cause!r} and {outcome!r}"
    if units := next((x for x in groupings if x.name == found.unit), None):
        return Dependence(clusters=UnitIndex.of(units.codes)), [
            f"Rows with the same {units.name!r} {both}, so the interval counts each such group once. Lasting "
            f"differences between the groups may still bias the estimate: give --group {units.name} to remove them."
        ]
    return Dependence(times=np.arange(len(rows), dtype=float)), [
        f"Neighbouring rows {both}, so the interval was widened. A shared trend, or differences between stacked "
        "groups, may still bias the estimate: find the graph with --time or --group."
    ]
