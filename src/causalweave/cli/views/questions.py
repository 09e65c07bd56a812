"""Prints what was written for a person to fill in or confirm, and the command that uses it."""

import os
import shlex
import subprocess
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from causalweave.cli.views.terminal import printable, show_labelled, show_warnings
from causalweave.formatting import counted, first_few
from causalweave.options import Options
from causalweave.review.questionnaire import Questions, prompt_file
from causalweave.review.suggested_order import SuggestedOrder

_MOST_IN_A_TIER = 20


def discover_command(data: str, options: Mapping[str, Any], **changes: str) -> str:
    """The command line for `discover` on the same table, with the options that are not at their defaults."""
    words = ["causalweave", "discover", data]
    for name, value in {**options, **changes}.items():
        if value != getattr(Options, name):
            for one in value if isinstance(value, list | tuple) else [value]:
                words += [f"--{name.replace('_', '-')}", str(one)]
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([*words, "--out", "result"])


def show_command(out: Console, command: str) -> None:
    """It is never wrapped, so that it can be copied."""
    out.print(f"  {printable(command)}", style="bold", soft_wrap=True)


def show_questions(out: Console, asked: Questions, sheet: str, command: Callable[..., str]) -> None:
    count, reply = len(asked.descriptions), Path(sheet).with_suffix(".reply.txt")
    show_warnings(out, asked.warnings)
    if not any(asked.descriptions.values()):
        out.print("The columns go by their names alone. If those are cryptic, describe them: causalweave variables.")
    held = counted(len(asked.pairs), "pair")
    if len(asked.pairs) < asked.open_pairs:
        held = f"{len(asked.pairs):,} of the {asked.open_pairs:,} open pairs (--budget changes that)"
    settled = count * (count - 1) // 2 - asked.open_pairs
    rest = f" It leaves out {counted(settled, 'pair')} that your knowledge or the calendar settles." * bool(settled)
    out.print(printable(f"For a person: {sheet} has {held}, the most useful first.{rest}"))
    out.print("Fill in the answer column, as far as you know, and run:")
    show_command(out, command(model=f"table:{sheet}"))
    out.print(printable(f"For an assistant: {prompt_file(sheet)} names the {count:,} columns, and holds no rows."))
    out.print(printable(f"Paste it into a chat, save the whole reply as {reply}, and run:"))
    show_command(out, command(model=f"table:{reply}"))


def show_order(out: Console, order: SuggestedOrder, warnings: Iterable[str], file: str, command: str) -> None:
    show_warnings(out, warnings)
    out.print(printable(f"The order that {order.model} suggests, causes first:"), style="bold")
    for number, tier in enumerate(order.knowledge.tiers, start=1):
        show_labelled(out, f"{number:>3}.", first_few(tier, _MOST_IN_A_TIER))
    for caution in order.cautions:
        out.print(printable(caution))
    out.print(printable(f"Wrote {file}. It is only a suggestion: keep what you can vouch for, and then run:"))
    show_command(out, command)
