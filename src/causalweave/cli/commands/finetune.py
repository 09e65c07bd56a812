"""The command `finetune`."""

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
    from causalweave.cli.views.expert import show_tuning
    from causalweave.cli.views.terminal import console, show_json
    from causalweave.expert.tuning import training

    with running("Stopping. The same command resumes from the last checkpoint.") as progress:
        tuning = training.finetune(out, progress=progress, **options)
    if as_json:
        show_json({"format": 1, **tuning.to_dict()})
    else:
        show_tuning(console(), tuning, out)
