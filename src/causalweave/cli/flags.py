"""Turns the fields of `Options` into command-line flags."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, TypeVar

import typer

from causalweave.options import Options

Command = TypeVar("Command", bound=Callable[..., None])


def with_options(**other_help: str) -> Callable[[Command], Command]:
    """Give a command a flag for each option; it receives them as keywords. `other_help` rewords some."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        data, *own, _ = signature.parameters.values()
        shared = []
        for option in fields(Options):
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
