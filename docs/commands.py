"""Writes commands.md from the command line's own help: python docs/commands.py"""

from pathlib import Path

import typer

from causalweave.cli.app import app

GUIDES = {
    "graph": ["discover", "variables", "explain", "check", "predict"],
    "knowledge": ["knowledge", "compare", "review"],
    "models": ["questions"],
    "studies": ["update", "history", "undo"],
    "effects": ["effect", "what-if"],
    "sharing": ["report", "export"],
    "methods/llm-cd": ["finetune"],
    "bench": ["bench"],
}
PAGES = {command: page for page, names in GUIDES.items() for command in names}
HEAD = """# Commands

<!-- Written by docs/commands.py. -->

`causalweave COMMAND --help` says the same. `RESULT` is a result's folder, its JSON file or a study's folder. An
*endpoint* is a chat model on a server, and a variable's *parents* are its direct causes.

The exit status is 0 on success, 2 for bad input or a missing extra, and 1 when a model cannot be loaded or reached.
Progress and errors go to standard error."""


def commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield (*path, name), command


def section(path, command, shared):
    """A flag that reads as it does for discover is only named."""
    usage = " ".join([*path, *(x.metavar for x in command.params if x.param_type_name == "argument")])
    lines = [f"## {' '.join(path)}", "", f"`causalweave {usage}`", ""]
    lines.append(f"{command.help.splitlines()[0]} [More]({PAGES[path[0]]}.md).")
    flags = [x for x in command.params if x.param_type_name == "option"]
    same = [x for x in flags if x.help.split("  [at first")[0] == shared.get(x.opts[0])]
    if own := [x for x in flags if x not in same]:
        lines += ["", "| flag | default | meaning |", "|---|---|---|", *map(row, own)]
    if same:
        lines += ["", f"As for [discover](#discover): {', '.join(f'`{x.opts[0]}`' for x in same)}."]
    return "\n".join(lines)


def row(flag):
    meaning, _, first = flag.help.partition("  [at first: ")
    default = "required" if flag.required else "" if flag.default is None or flag.is_flag else flag.default
    name = " ".join(filter(None, [", ".join([*flag.opts, *flag.secondary_opts]), flag.metavar]))
    return f"| `{name}` | {first.removesuffix(']') or default} | {meaning} |"


def page():
    (path, discover), *others = commands(typer.main.get_command(app))
    shared = {x.opts[0]: x.help for x in discover.params}
    return "\n\n".join([HEAD, section(path, discover, {}), *(section(*other, shared) for other in others)]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), "utf-8")
