"""The commands that write a file for a person to fill in or confirm."""

from functools import partial
from typing import Annotated, Any

import typer

from causalweave.cli.flags import AsJson, DataPath, with_options
from causalweave.errors import InputError
from causalweave.options import Options
from causalweave.output import check_new

_ABOUT_ROWS = ("sheet", "header", "encoding", "decimal", "missing", "time", "group", "condition")
_ABOUT_TABLE = ("variables", "context", "knowledge", "score", *_ABOUT_ROWS, "lags", "interventions", "seed")


@with_options(
    Options,
    only=(*_ABOUT_TABLE, "budget"),
    budget="The most pairs on the sheet. Without it, 200, or 3 per variable if that is more.",
)
def questions(
    data: DataPath,
    *,
    out: Annotated[
        str, typer.Option(metavar="SHEET", help="The CSV or xlsx to write. The prompt goes beside it.")
    ] = "questions.csv",
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Write questions for a colleague or any chat assistant.

    It needs no model and no key. The filled sheet, or the assistant's reply, serves as --model table:FILE.
    """
    from causalweave.cli.running import running
    from causalweave.cli.views.questions import discover_command, show_questions
    from causalweave.cli.views.terminal import show_answer
    from causalweave.review import questionnaire
    from causalweave.review.spreadsheets import check_new_sheet

    with running("Stopping.") as progress:
        check_new_sheet(out)
        asked = questionnaire.questions(data, progress=progress, **options)
        asked.save(out)
    command = partial(discover_command, data, {**options, "budget": None})
    show_answer(asked, partial(show_questions, sheet=out, command=command), as_json)


@with_options(
    Options, only=("variables", *_ABOUT_ROWS), variables="A variables file to start from, for some of the columns."
)
def variables(
    data: DataPath,
    *,
    out: Annotated[str, typer.Option(metavar="FILE", help="The CSV or xlsx to write.")] = "variables.csv",
    **options: Any,
) -> None:
    """Write a variables file to fill in, with the inferred types."""
    from causalweave.cli.running import relaying_warnings, running
    from causalweave.cli.views.questions import discover_command, show_command
    from causalweave.cli.views.terminal import console, show_line
    from causalweave.review.variables_sheet import write_variables

    with relaying_warnings(), running("Stopping."):
        write_variables(data, out, **options)
    show_line(f"Wrote {out}. Describe each column in a few words, correct any type that is wrong, and run:")
    show_command(console(), discover_command(data, options, variables=out))


@with_options(
    Options,
    only=("model", *_ABOUT_TABLE, "budget", "max_cost", "base_url", "probabilities", "concurrency", "cache"),
    repeatable=["model"],
    knowledge="What you know already. The file keeps it, and the order obeys it.",
)
def knowledge(
    data: DataPath,
    *,
    out: Annotated[str, typer.Option(metavar="FILE", help="The TOML file to write.")] = "knowledge.toml",
    **options: Any,
) -> None:
    """Write the causal order that a model suggests, for you to confirm."""
    from causalweave.cli.running import running
    from causalweave.cli.views.questions import discover_command, show_order
    from causalweave.cli.views.terminal import console
    from causalweave.methods.discovery import discover
    from causalweave.review.suggested_order import SuggestedOrder

    with running() as progress:
        if Options(**options).model is None:
            raise InputError(
                "Name the model that suggests the order with --model. For table:FILE, run questions first."
            )
        check_new(out)
        result = discover(data, progress=progress, **options)
        order = SuggestedOrder.of(result)
        order.save(out)
    warnings = (*(result.reading.notices() if result.reading else ()), *result.warnings)
    show_order(console(), order, warnings, out, discover_command(data, options, knowledge=out))
