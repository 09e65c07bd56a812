"""Prints the language model's part: disagreements, LLM-CD's and NLPSCM's answers, a dry run and a fine-tuning run."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from rich.console import Console

from causalweave.cli.views.terminal import new_table, printable, show_table, show_warnings
from causalweave.formatting import counted, dollars, first_few, two_decimals
from causalweave.graph.graph import by_pair
from causalweave.queries.glossary import describe_answer
from causalweave.result.provenance import Provenance
from causalweave.result.records import LlmCdRecord, Status
from causalweave.result.result import Result

if TYPE_CHECKING:
    from causalweave.expert.tuning.training import Tuning

_MOST_DISAGREEMENTS, _MOST_CHANGES, _MOST_NAMES, _MOST_PARENTS = 6, 10, 4, 6
_STATUSES: dict[Status, str] = {
    "promoted": "settled and used",
    "open": "not settled",
    "waiting": "waiting for the data to link them",
    "refused": "refused",
}


def show_disagreements(out: Console, result: Result, brief: bool = False) -> None:
    """List where the model and the data differ, leaving out associations and model-only links, which come earlier.

    Models freely give arrows on pairs that are not linked, so those are counted and not listed.
    """
    provenance, answers = Provenance(result), result.expert.answers if result.expert else ()
    uncounted = by_pair(said for said in answers if not provenance.counted(said))
    shown = by_pair(result.associations).keys() | by_pair(x for x in result.edges if x.support == "expert").keys()
    others = {pair: item for pair, item in by_pair(result.disagreements).items() if pair not in shown}
    linked = (pair for pair, item in others.items() if not (item.kind == "unsupported" and item.overruled))
    listed = sorted(linked, key=lambda x: (x in uncounted, others[x].kind != "direction"))
    listed = [] if brief else listed[:_MOST_DISAGREEMENTS]
    if listed:
        before = "data and knowledge" if result.knowledge else "data alone"
        table = new_table("disagreement", "the model", before, "its answer")
        for pair in listed:
            item = others[pair]
            found = {"open": "linked", "none": "no edge"}.get(item.data) or describe_answer(item.data, item.a, item.b)
            outcome = "did not count" if pair in uncounted else "overruled" if item.overruled else "followed"
            table.add_row(f"{item.a}, {item.b}", describe_answer(item.expert, item.a, item.b), found, outcome)
        out.print()
        show_table(out, table)
    if rest := len(others) - len(listed):
        unlisted = counted(rest, "other answer" if listed or shown else "answer")
        out.print(f"The data does not support {unlisted} of the language model. See --out or --json.", style="dim")


def show_llm_cd_record(out: Console, record: LlmCdRecord, brief: bool = False) -> None:
    """What the model changed, what each step cost, and the rounds."""
    changes = [said for said in record.decisions if said.change and said.accepted and said.step != "screening"]
    if brief:
        cost = dollars(None if any(x.cost is None for x in record.usage) else sum(x.cost or 0 for x in record.usage))
        done = f"In {counted(len(record.rounds), 'round')} the language model made {counted(len(changes), 'change')}"
        if record.decisions:
            out.print(f"\n{done} (cost: {cost}). --out and --json give every question and answer.")
        return
    if changes:
        table = new_table(">round", "step", "about", "the model", ">uncertainty")
        for said in changes[:_MOST_CHANGES]:
            table.add_row(said.round, said.step, ", ".join(said.about), said.change, two_decimals(said.uncertainty))
        out.print()
        show_table(out, table)
    if record.decisions:
        rest = f"{len(changes) - _MOST_CHANGES} more changes. " if len(changes) > _MOST_CHANGES else ""
        out.print(f"{rest}--out and --json give every question and answer.", style="dim")
    if record.usage:
        table = new_table("step", ">questions", ">calls", ">tokens in", ">tokens out", ">cost")
        for used in record.usage:
            counts = used.questions, used.calls, used.input_tokens, used.output_tokens
            cost = "unknown" if used.cost is None else f"${used.cost:.4f}"
            table.add_row(used.step, *(f"{count:,}" for count in counts), cost)
        out.print()
        show_table(out, table)
    table = new_table(">round", ">rows", ">edges added", "the target's direct causes")
    for one in record.rounds:
        table.add_row(one.number, f"{one.rows:,}", one.added, first_few(one.parents, _MOST_PARENTS) or "none")
    out.print()
    show_table(out, table)
    if record.stopped:
        out.print(f"The rounds stopped early: {record.stopped}.", style="dim")


def show_beliefs(out: Console, result: Result, brief: bool = False) -> None:
    """What became of NLPSCM's answers on edges, and the names that the model suggested for hidden causes."""
    if not (result.beliefs and result.beliefs.histograms):
        return
    pairs = Counter(x.status for x in result.beliefs.histograms)
    out.print(f"Pairs asked about: {', '.join(f'{pairs[x]} {words}' for x, words in _STATUSES.items() if pairs[x])}.")
    confounded = {(edge.a, edge.b) for edge in result.edges if edge.mark == "<->"}
    named = [x for x in result.beliefs.confounders if x.names and (x.a, x.b) in confounded]
    if named and not brief:
        table = new_table("hidden cause of", "suggested (times)")
        for x in named:
            names = [f"{name} ({count})" for name, count in x.names.items()]
            table.add_row(f"{x.a}, {x.b}", first_few(names, _MOST_NAMES))
        out.print()
        show_table(out, table)


def show_dry_run(out: Console, plan: dict[str, Any]) -> None:
    """The questions that a run would send, and their total."""
    for number, question in enumerate(plan["questions"], start=1):
        out.print(printable(f"{number}. {' and '.join(filter(None, (question['a'], question['b'])))}"), style="bold")
        for line in question["text"].split("\n"):
            out.print(f"   {printable(line)}")
    total = f"{counted(len(plan['questions']), 'question')} about {counted(plan['pairs'], 'pair')}"
    out.print(printable(f"{total} for {plan['model']}. Nothing was sent. {plan.get('note', '')}".rstrip()))


def show_tuning(out: Console, tuning: "Tuning", folder: str) -> None:
    """A local model's scores on the held-out questions, before and after fine-tuning."""
    table = new_table("", ">accuracy", ">AUROC of u", ">mean u")
    for name, scores in (("before", tuning.before), ("after", tuning.after)):
        auroc = "undefined" if scores.auroc is None else f"{scores.auroc:.3f}"
        table.add_row(name, f"{scores.accuracy:.3f}", auroc, f"{scores.uncertainty:.3f}")
    done = f"{counted(tuning.steps, 'step')} on {counted(tuning.trained_on, 'question')}"
    out.print(printable(f"{tuning.base}: {done}. On {tuning.held_out:,} held out:"), style="bold")
    show_table(out, table)
    out.print(f"Always giving the commoner answer has accuracy {tuning.majority:.3f}.", style="dim")
    out.print("u is the uncertainty that the model gives its answer.", style="dim")
    out.print("AUROC of u: the chance that a wrong answer is more uncertain than a right one.", style="dim")
    show_warnings(out, tuning.warnings)
    out.print(printable(f"Use it with --model local:{folder}"))
