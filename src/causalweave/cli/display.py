"""Results as a person reads them."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from causalweave.bench.metrics import Band
from causalweave.bench.runner import Score
from causalweave.cli.terminal import printable
from causalweave.methods.result import DATA_ALONE, Disagreement, Result

_SOURCES = {
    "data": "every graph that fits equally well agrees",
    "expert": "the model's answers settled it",
    "knowledge": "your constraints settled it",
    "prior": "most graphs that fit equally well agree",
}
_COLOURS = {"expert": "magenta", "knowledge": "cyan", "prior": "yellow"}
_MOST_DISAGREEMENTS = 15


def show_result(out: Console, result: Result) -> None:
    """The columns' types, the edges, the expert, and any warnings."""
    out.print(f"{result.rows:,} rows, {_count(len(result.variables), 'variable')}", style="bold")
    for kind in ("continuous", "categorical"):
        names = [
            f"{variable.name} ({len(variable.categories)})" if variable.categories else variable.name
            for variable in result.variables
            if variable.type == kind
        ]
        if names:
            _hanging(out, f"{kind}:".ljust(len("categorical:")), ", ".join(names))
    _show_edges(out, result)
    out.print()
    out.print(printable(result.expert or DATA_ALONE))
    if not result.expert and any(edge.source in (None, "prior") for edge in result.edges):
        out.print("Add --model to have the open directions judged.")
    _show_disagreements(out, result.disagreements)
    if result.warnings:
        out.print()
    for warning in result.warnings:
        _hanging(out, "Warning:", warning, style="yellow")


def _show_edges(out: Console, result: Result) -> None:
    out.print()
    if result.edges:
        table = _table("a", "", "b", ">probability", ">direction", "source")
        for edge in result.edges:
            cells = (
                edge.a,
                edge.mark,
                edge.b,
                _figure(edge.probability),
                _figure(edge.direction),
                edge.source or "",
            )
            table.add_row(*map(printable, cells), style=_COLOURS.get(edge.source or ""))
        _show_table(out, table)
        out.print()
        out.print("probability: the chance that a and b are directly linked.", style="dim")
        out.print("direction: the chance that the link runs from a to b.", style="dim")
    else:
        out.print("No edge is more likely than not.")
    sources = {edge.source for edge in result.edges}
    for source, meaning in _SOURCES.items():
        if source in sources:
            out.print(f"{source}: {meaning}.", style="dim")
    if None in sources:
        out.print("---: the direction is open.", style="dim")
    if result.doubtful:
        likeliest = ", ".join(f"{edge.a} and {edge.b} ({_figure(edge.probability)})" for edge in result.doubtful[:3])
        out.print(printable(f"Left out as doubtful: {len(result.doubtful)}, led by {likeliest}."), style="dim")


def _show_disagreements(out: Console, disagreements: Sequence[Disagreement]) -> None:
    """Arrows on pairs that are not linked, which models give freely, and on edges left open are only counted."""
    listed = [
        item
        for item in disagreements
        if not (item.kind == "unsupported" and item.overruled) and (item.data, item.final) != ("open", "open")
    ][:_MOST_DISAGREEMENTS]
    if listed:
        out.print()
        table = _table("disagreement", "the model", "data alone", "followed")
        for item in listed:
            words = {
                "a->b": f"{item.a} --> {item.b}",
                "b->a": f"{item.b} --> {item.a}",
                "none": "no edge",
                "hidden": "a hidden cause",
            }
            said, found = (words.get(state, state) for state in (item.expert, item.data))
            cells = f"{item.a}, {item.b}", said, found, "not the model" if item.overruled else "the model"
            table.add_row(*map(printable, cells))
        _show_table(out, table)
    if rest := len(disagreements) - len(listed):
        out.print(f"Other answers that the data does not bear out: {rest}. --out and --json list them.", style="dim")


def show_plan(out: Console, plan: dict[str, Any]) -> None:
    """The questions of a dry run."""
    for number, question in enumerate(plan["questions"], start=1):
        out.print(printable(f"{number}. {question['a']} and {question['b']}"), style="bold")
        for line in question["text"].split("\n"):
            out.print(f"   {printable(line)}")
    total = f"{_count(len(plan['questions']), 'question')} about {_count(plan['pairs'], 'pair')}"
    out.print(printable(f"{total} for {plan['model']}. Nothing was sent."))


def show_scores(out: Console, scores: Sequence[Score]) -> None:
    """A benchmark's accuracy, then its calibration."""
    table = _table("network", ">rows", "expert", ">F1", ">sd", ">SHD", ">reliability", ">pairs", ">time")
    for score in scores:
        table.add_row(
            *_case(score),
            f"{score.f1:.3f}",
            f"{score.f1_sd:.3f}",
            f"{score.shd:.1f}",
            _figure(score.reliability),
            f"{score.pairs_asked:.0f}",
            f"{score.seconds:.1f}s",
        )
    out.print(f"{scores[0].method}, means of {_count(scores[0].samples, 'sample')}", style="bold")
    _show_table(out, table)
    out.print("\nCalibration: mean probability claimed / share found true (edges)", style="bold")
    table = _table("network", ">rows", "expert", "probability", "direction")
    for score in scores:
        table.add_row(*_case(score), _bands(score.calibration), _bands(score.direction_calibration))
    _show_table(out, table)


def _case(score: Score) -> tuple[str, str, str]:
    return score.network, f"{score.rows:,}", printable(score.expert or "none")


def _bands(bands: Iterable[Band]) -> str:
    return "\n".join(f"{band.claimed:.2f} / {band.observed:.2f} ({band.count})" for band in bands)


def _table(*headers: str) -> Table:
    """A header that starts with > is aligned to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header in headers:
        table.add_column(header.lstrip(">"), justify="right" if header.startswith(">") else "left", overflow="fold")
    return table


def _show_table(out: Console, table: Table) -> None:
    """Close up the gaps between columns before folding any name."""
    if out.measure(table, options=out.options.update_width(2 * out.width)).maximum > out.width:
        table.padding = (0, 0, 0, 0)
    out.print(table)


def _hanging(out: Console, label: str, text: str, style: str | None = None) -> None:
    """A label, then text whose later lines stay clear of it."""
    lines = Text(printable(text)).wrap(out, max(20, out.width - len(label) - 1))
    indent = "\n" + " " * (len(label) + 1)
    out.print(f"{label} {indent.join(line.plain.rstrip() for line in lines)}", style=style)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _figure(value: float | None) -> str:
    """Rounded down, so that 0.797 does not pass for the 0.8 that makes an arrow."""
    return "" if value is None else f"{int(value * 100 + 1e-9) / 100:.2f}"
