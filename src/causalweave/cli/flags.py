"""Turns the fields of an options class into command-line flags, and names those that commands share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, TypeVar

import typer

Command = TypeVar("Command", bound=Callable[..., None])
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
ResultPath = Annotated[str, typer.Argument(metavar="RESULT", help="A result.json, or the folder that holds one.")]


def with_options(options: type, **other_help: str) -> Callable[[Command], Command]:
    """Give a command a flag for each option; it receives them as keywords. `other_help` rewords some."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        data, *own, _ = signature.parameters.values()
        shared = []
        for option in fields(options):
            kind: Any = int | None if "least" in option.metadata else str | None
            kind = option.type if option.type in (bool, float) else kind
            flag = typer.Option(
                f"--{option.name.replace('_', '-')}",
                metavar=option.metadata["placeholder"],
                help=other_help.get(option.name, option.metadata["help"]),
            )
            keyword = inspect.Parameter.KEYWORD_ONLY
            shared.append(
                inspect.Parameter(option.name, keyword, default=option.default, annotation=Annotated[kind, flag])
            )
        command.__signature__ = signature.replace(parameters=[data, *shared, *own])  # type: ignore[attr-defined]
        return command

    return decorate
