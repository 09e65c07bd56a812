"""The commands that write a file for a person to fill in or confirm."""

from functools import partial
from typing import Annotated, Any

import typer

from causalweave.cli.flags import AsJson, DataPath, with_options
from causalweave.options import Options

_ABOUT_ROWS = ("time", "group", "condition")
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

    with running("Stopping.") as progress:
        questionnaire.check_new_files(out)
        asked = questionnaire.questions(data, progress=progress, **options)
        asked.save(out)
    command = partial(discover_command, data, {**options, "budget": None})
    show_answer(asked, partial(show_questions, sheet=out, command=command), as_json)
