"""What every method does about rows that are not independent, where no flag says how they depend on each other."""

from dataclasses import replace

import numpy as np

from causalweave.result.records import Assumption
from causalweave.result.result import Result
from causalweave.stats.dependent_rows import autocorrelation_of
from causalweave.stats.row_review import RowReview

INDEPENDENT_ROWS = "independent rows"
HARMLESS, SEVERE = 0.1, 0.4
"""The check passes up to the first autocorrelation, and fails outright from the second."""


def with_row_review(result: Result, review: RowReview | None) -> Result:
    """The result with a failed check and a warning that name the flag to use, if its rows are dependent."""
    if review is None:
        return result
    result = _with_duplicates(result, review) if review.duplicates else result
    own = next((check for check in result.assumptions if check.name == INDEPENDENT_ROWS), None)
    if not (review.dependence or (own and own.held is False)):
        return result
    if own is None:
        assert review.dependence is not None
        severity = float(np.interp(autocorrelation_of(review.dependence.worst), [HARMLESS, SEVERE], [0, 1]))
        done = f"The tests were discounted. {review.discount}"
        check = Assumption(INDEPENDENT_ROWS, False, round(severity, 2), review.finding, done, review.dependence.columns)
        checks = (*result.assumptions, replace(check, action=f"{done} {review.advice}"))
    elif own.held is False:
        done = review.discount if review.dependence else ""
        check = replace(own, finding=review.finding if review.dependence else own.finding)
        check = replace(check, action=f"{own.action} {review.advice}")
        checks = tuple(check if x is own else x for x in result.assumptions)
    else:
        return result
    return replace(result, assumptions=checks, warnings=(*result.warnings, review.warning(done)))


def _with_duplicates(result: Result, review: RowReview) -> Result:
    """Leaving the duplicates out is a full remedy, so the failure costs the data none of its weight."""
    check = Assumption("distinct rows", False, 0.0, *review.about_duplicates)
    warnings = (*result.warnings, *review.duplicates_warning())
    return replace(result, assumptions=(*result.assumptions, check), warnings=warnings)
