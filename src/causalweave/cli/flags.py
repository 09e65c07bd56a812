"""Turns the fields of an options class into command-line flags, and declares the parameters that commands share."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import Field, fields
from typing import Annotated, Any, TypeVar

import typer

from causalweave.options import ReadOptions

Command = TypeVar("Command", bound=Callable[..., None])
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
DataPath = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A CSV, Excel, Parquet, Stata, SPSS or SAS file, example:diabetes or example:asia."
    ),
]
ResultPath = Annotated[str, typer.Argument(metavar="RESULT", help="A result.json, its folder, or a study.")]


def with_options(
    options: type,
    remembered: bool = False,
    only: Collection[str] = (),
    repeatable: Collection[str] = (),
    **other_help: str,
) -> Callable[[Command], Command]:
    """Give a command a flag for each field of an options class, or `only` some. It receives them in its `**options`.

    `other_help` replaces the help of some fields. Where a study has `remembered` the settings, a flag that is left
    out is None, and each switch gets a `--no-` form. A `repeatable` flag arrives as a list.
    """

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        arguments = sum(x.kind != x.KEYWORD_ONLY for x in own)
        chosen = (x for x in fields(options) if x.name in only or not only)
        helps = {x.name: x.metadata["help"] for x in fields(options)} | other_help
        flags = [_flag(x, helps[x.name], remembered, x.name in repeatable) for x in chosen]
        command.__signature__ = signature.replace(parameters=[*own[:arguments], *flags, *own[arguments:]])  # type: ignore[attr-defined]
        return command

    return decorate


def with_read_options(command: Command) -> Command:
    """Give a command the flags for reading its table, after its own. It receives them in its `**reading`."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    flags = [_flag(option, option.metadata["help"], False, False) for option in fields(ReadOptions)]
    command.__signature__ = signature.replace(parameters=[*own, *flags])  # type: ignore[attr-defined]
    return command


def _flag(option: Field[Any], text: str, remembered: bool, repeatable: bool) -> inspect.Parameter:
    """Switches and numbers are parsed here. Any other option arrives as text, and its class checks it."""
    kind: Any = int | None if "least" in option.metadata else str | None
    kind = option.type if option.type in (bool, float, float | None) else kind
    kind = list[str] | None if repeatable else kind
    name, default = f"--{option.name.replace('_', '-')}", option.default
    if remembered:
        name += f"/--no-{name[2:]}" if kind is bool else ""
        text += "" if default is None or kind is bool else f"  [at first: {default}]"
        kind, default = kind | None, None
    annotation = Annotated[kind, typer.Option(name, metavar=option.metadata["placeholder"], help=text)]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
