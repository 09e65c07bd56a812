"""The command `finetune`."""

import json
from typing import Annotated, Any

import typer

from causalweave.cli.flags import AsJson, with_options
from causalweave.options import TuningOptions


@with_options(TuningOptions)
def finetune(
    out: Annotated[
        str, typer.Option(metavar="DIR", help="The folder to write. The same command again resumes a run cut short.")
    ],
    *,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Fine-tune a local model to say how sure it is."""
    from causalweave.cli.running import running
    from causalweave.cli.views.terminal import console, new_table, printable, show_labelled, show_table
    from causalweave.expert.tuning import training
    from causalweave.formatting import counted

    with running("Stopping. The same command resumes from the last checkpoint.") as progress:
        tuning = training.finetune(out, progress=progress, **options)
    if as_json:
        return typer.echo(json.dumps({"format": 1, **tuning.to_dict()}, indent=1))
    screen, table = console(), new_table("", ">accuracy", ">AUROC of u", ">mean u")
    for name, skill in (("before", tuning.before), ("after", tuning.after)):
        auroc = "undefined" if skill.auroc is None else f"{skill.auroc:.3f}"
        table.add_row(name, f"{skill.accuracy:.3f}", auroc, f"{skill.uncertainty:.3f}")
    done = f"{counted(tuning.steps, 'step')} on {counted(tuning.trained_on, 'question')}"
    screen.print(printable(f"{tuning.base}: {done}. On {tuning.held_out:,} held out:"), style="bold")
    show_table(screen, table)
    screen.print(f"Always giving the commoner answer has accuracy {tuning.majority:.3f}.", style="dim")
    screen.print("AUROC of u: the chance that a wrong answer is more uncertain than a right one.", style="dim")
    for warning in tuning.warnings:
        show_labelled(screen, "Warning:", warning, style="yellow")
    return screen.print(printable(f"Use it with --model local:{out}"))
