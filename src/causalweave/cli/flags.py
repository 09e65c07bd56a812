"""Turns the fields of an options class into command-line flags, and names those that commands share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, TypeVar

import typer

Command = TypeVar("Command", bound=Callable[..., None])
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the questions and their cost; send nothing.")]
OutFolder = Annotated[
    str | None, typer.Option("--out", metavar="DIR", help="Write result.json, edges.csv and report.html here.")
]
ResultPath = Annotated[str, typer.Argument(metavar="RESULT", help="A result.json, its folder, or a study.")]


def with_options(options: type, remembered: bool = False, **other_help: str) -> Callable[[Command], Command]:
    """Give a command a flag for each option; it receives them as keywords. `other_help` rewords some.

    Where settings are `remembered`, a flag that is left out is None, and a switch can be turned off again.
    """

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        arguments, shared = [x for x in own if x.kind != x.KEYWORD_ONLY], []
        for option in fields(options):
            kind: Any = int | None if "least" in option.metadata else str | None
            kind = option.type if option.type in (bool, float, float | None) else kind
            name, default = f"--{option.name.replace('_', '-')}", option.default
            text = other_help.get(option.name, option.metadata["help"])
            if remembered:
                name += f"/--no-{name[2:]}" if kind is bool else ""
                text += "" if default is None or kind is bool else f"  [at first: {default}]"
                kind, default = kind | None, None
            flag = typer.Option(name, metavar=option.metadata["placeholder"], help=text)
            keyword = inspect.Parameter.KEYWORD_ONLY
            shared.append(inspect.Parameter(option.name, keyword, default=default, annotation=Annotated[kind, flag]))
        command.__signature__ = signature.replace(parameters=[*arguments, *shared, *own[len(arguments) :]])  # type: ignore[attr-defined]
        return command

    return decorate
