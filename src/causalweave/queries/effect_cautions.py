"""What an effect's estimate assumes, and the warnings about the rows and the checks behind it."""

from collections.abc import Iterator, Sequence

from causalweave.errors import listing
from causalweave.estimation.effects.estimand import EffectData, FrontDoor, Instrumental
from causalweave.estimation.effects.estimate import EffectEstimate
from causalweave.estimation.effects.overlap import POOR_OVERLAP, share_without_outcomes
from causalweave.estimation.effects.two_stage import WEAK
from causalweave.queries.effect_answer import EffectAnswer
from causalweave.queries.effect_question import EffectQuestion
from causalweave.queries.formatting import shown
from causalweave.queries.rows import is_counted
from causalweave.table.table import Column

_FEW_ROWS = 10
"""A compared category with fewer rows is reported."""
_DISAGREEMENT = 0.01
_MATERIAL = 0.1
"""A sham cause that fails is only warned of if its effect is this share of the real one's."""


def assumptions(data: EffectData) -> Iterator[str]:
    cause, outcome, estimand = data.cause.variable.name, data.outcome.variable.name, data.estimand
    besides = ", beyond what is adjusted for" * bool(estimand.covariates)
    if isinstance(estimand, Instrumental):
        names = " and ".join(estimand.instruments)
        yield f"Any effect of {names} on {outcome} passes through {cause}. No data can test that."
        yield f"Nothing affects both {names} and {outcome}{besides}."
        yield f"{cause} responds to {names} in the same direction in every row, if at all."
        if data.contrast.levels and not data.cause.categorical:
            yield f"The effect is a straight line in {cause}."
    elif isinstance(estimand, FrontDoor):
        names = " and ".join(estimand.mediators)
        yield f"All of the effect passes through {names}. No data can test that."
        yield f"No hidden cause acts on {names} except through {cause}."
    elif data.within_units:
        yield f"Nothing that changes within a unit affects both {cause} and {outcome}{besides}."
    else:
        yield f"Nothing affects both {cause} and {outcome}{besides}."
    if not data.observed[data.usable].all():
        known = ", ".join([cause, *estimand.auxiliary])
        yield f"Whether {outcome} is missing depends only on {known} and what is adjusted for, not on its own value."


def about_the_rows(data: EffectData, estimate: EffectEstimate) -> Iterator[str]:
    """Missing values, poor overlap and rare categories, for the estimand that the answer names."""
    complete, name = data.complete_cases(), data.cause.variable.name
    averaged = not (isinstance(data.estimand, Instrumental) or data.within_units)
    unobserved = int((data.usable & ~data.observed).sum()) * averaged
    if left_out := data.rows - complete.rows - unobserved:
        yield f"{left_out:,} of {data.rows:,} rows have an empty cell in a needed column, and are left out."
    if unobserved:
        yield (
            f"{unobserved:,} of {data.rows:,} rows have no {data.outcome.variable.name!r}. They count in the average, "
            "by what rows like them show."
        )
        usable = data.on_rows(data.usable)
        yield from about_missing_outcomes(usable.outcome, [usable.cause, *usable.columns.values()])
    if estimate.slopes:
        yield (
            f"The effect is not a straight line, and this is only its mean slope over the rows. Most rows' own slopes "
            f"lie between {estimate.slopes[0]:.3g} and {estimate.slopes[1]:.3g}. To compare two values of "
            f"{name!r}, give --baseline and --treatment."
        )
    if estimate.poor_overlap >= POOR_OVERLAP:
        narrower = {"all": "--over treated or --over overlap", "treated": "--over overlap"}.get(data.contrast.over)
        remedy = (
            f" For an effect that the rows can show, try {narrower}." if narrower and data.cause.categorical else ""
        )
        yield (
            f"Overlap is poor for {estimate.poor_overlap:.0%} of the rows: others like them in "
            f"{listing(data.estimand.covariates)} were hardly or never seen at one of the two levels of {name!r}. "
            f"For them the model extrapolates, which the interval does not cover.{remedy}"
        )
    levels, event = [(complete.cause, code) for code in data.compared_categories], data.contrast.event
    for column, code in levels if event is None else [*levels, (complete.outcome, event)]:
        if (count := int((column.values == code).sum())) < _FEW_ROWS:
            yield f"Few rows ({count}) have {column.variable.name!r} at {shown(column, code)!r}: the interval is rough."


def about_missing_outcomes(outcome: Column, predictors: Sequence[Column]) -> Iterator[str]:
    if (share := share_without_outcomes(outcome.present, predictors)) >= POOR_OVERLAP:
        yield (
            f"For {share:.0%} of the rows, hardly any others like them have a value of {outcome.variable.name!r}. For "
            "them the model extrapolates, which the interval does not cover, so the answer may be far off."
        )


def about_the_checks(answer: EffectAnswer) -> Iterator[str]:
    if strength := answer.instrument_strength:
        if strength.first_stage_f < WEAK:
            yield (
                f"{listing(answer.instruments)} moves {answer.cause!r} only weakly, so the estimate may be far off. "
                "The interval is Anderson and Rubin's, which allows for that."
            )
        if strength.agreement_p is not None and strength.agreement_p < _DISAGREEMENT:
            yield (
                "The instruments give different effects. Either one of them is not valid, or the effect differs "
                "between the rows that they move. Try each alone."
            )
    if (placebo := answer.placebo) and not placebo.passed:
        if placebo.outcome:
            yield (
                f"The placebo failed: the same analysis finds an effect on {placebo.outcome!r}, where there can be "
                "none. Unless adjusting for that column removes it, the bias behind this is in the estimate too."
            )
        elif answer.instruments or abs(placebo.estimate) > _MATERIAL * abs(answer.estimate or 0):
            yield "The placebo failed: the adjustment may leave some confounding in, so the estimate may be biased."


def about_the_question(question: EffectQuestion, answer: EffectAnswer) -> Iterator[str]:
    rows, cause, outcome = question.rows, question.cause.variable, question.rows[answer.outcome].variable
    if (
        rows.units
        and rows.group != question.graphs.result.options.get("group")
        and not question.graphs.result.traits.user_graph
    ):
        yield (
            f"The graph was found without --group {rows.group}, so its paths and what is adjusted for may "
            "rest on differences between units. Find it again with that flag."
        )
    if rows.units and answer.model and rows.units.is_constant(question.cause):
        yield (
            f"{answer.cause!r} is constant within each unit, so this compares one unit with another. Unless it was "
            "assigned at random, a hidden difference between the units may account for it."
        )
    if answer.model and is_counted(cause):
        per_unit = " For a slope, give it the type continuous in the variables file and find the graph again."
        yield (
            f"{cause.name!r} is read as {len(cause.categories)} categories, and this compares two. Choose them with "
            f"--baseline and --treatment.{per_unit * (not question.graphs.result.traits.user_graph)}"
        )
    if answer.model and is_counted(outcome) and not outcome.ordered and answer.category is None:
        yield f"The values of {outcome.name!r} are taken as numbers. If they are only codes, name one with --category."
