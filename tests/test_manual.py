"""The manual's examples run, its commands exist, and its links lead somewhere."""

import doctest
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from causalweave.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix().removeprefix("docs/"): page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


def blocks(name):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", PAGES[name].read_text("utf-8"))


def arguments(line):
    return shlex.split(line.partition("causalweave ")[2].partition(" > ")[0], comments=True)


def command_lines(name):
    lines = (line for kind, text in blocks(name) if kind in ("sh", "console") for line in text.splitlines())
    return [line for line in lines if re.search(r"(^|\$ |&& )causalweave ", line)]


def run(line):
    ran = CliRunner().invoke(app, arguments(line))
    assert ran.exit_code == 0, (line, ran.output)
    return ran.output


def is_shown(line, output):
    """The examples are seeded, so every printed digit must match. A line may be cut short, but not inside a number."""
    return re.search(rf"(?<![\d.,]){re.escape(line.strip())}(?![.,]?\d)", output)


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("name", [name for name in PAGES if ">>>" in PAGES[name].read_text("utf-8")])
def test_a_pages_python_examples_give_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "".join(text for kind, text in blocks(name) if kind == "python")
    assert not doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, name, None, 0)).failed


@pytest.fixture
def tutorial(tmp_path, monkeypatch):
    """Its commands, each with the lines that it shows, in a folder that has the files that it copies."""
    monkeypatch.chdir(tmp_path)
    (_, copying), *steps = blocks("tutorial.md")
    for file in ROOT.glob(copying.split()[1]):
        shutil.copy(file, tmp_path)
    assert dict(steps)["toml"] in Path("diabetes.knowledge.toml").read_text("utf-8")
    return [step.splitlines() for kind, text in steps if kind == "console" for step in text.split("$ ")[1:]]


def follow(line, *shown):
    output = run(line)
    assert [part for part in shown if not is_shown(part, output)] == [], output
    return output


def leads_to_an_effect(step):
    return " --knowledge " in step[0] or " effect " in step[0]


def test_the_tutorials_effects_are_as_shown_and_the_model_changes_the_answer(tutorial):
    output = "".join(follow(*step) for step in tutorial if leads_to_an_effect(step))
    before, after = re.findall(r"Effect of bmi on progression: (\S+)", output)
    assert 1.2 < float(after) / float(before) < 1.45, "the prose says that it rose by about a third"
    run(command_lines("effects.md")[-1])  # its what-if continues from the tutorial
    assert Path("bmi.png").exists()


@pytest.mark.usefixtures("short_chains")
def test_the_tutorials_other_steps_print_what_it_shows(tutorial):
    for step in tutorial:
        if not leads_to_an_effect(step):
            follow(*step)
    assert Path("questions.prompt.txt").exists()


@pytest.mark.usefixtures("short_chains")
def test_the_guides_commands_that_need_no_model_and_no_file_of_the_readers_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("knowledge.toml").write_text(next(text for kind, text in blocks("knowledge.md") if kind == "toml"), "utf-8")
    for name in ("graph.md", "knowledge.md", "sharing.md"):
        for line in command_lines(name):
            if not re.search(r"patients\.csv|first\.csv", line):
                run(line)
    written = {path.name for path in tmp_path.iterdir()}
    assert {"informed", "graph.graphml", "graph.svg", "sheet.csv"} <= written


def test_every_other_command_in_the_manual_is_accepted_by_the_parser():
    root, lines = typer.main.get_command(app), [line for name in PAGES for line in command_lines(name)]
    for line in lines:
        command, rest = root, arguments(line)
        while hasattr(command, "commands"):
            command = command.commands[rest.pop(0)]
        command.make_context(line, rest)
    assert len(lines) > 30


def test_the_page_of_commands_is_current():
    written = runpy.run_path(ROOT / "docs" / "commands.py")["page"]()
    assert PAGES["commands.md"].read_text("utf-8") == written, "run python docs/commands.py"


def test_every_link_leads_to_a_file_and_heading_and_every_page_is_listed():
    for page in PAGES.values():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
                anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in anchors, (page.name, target, anchor)
    listed = PAGES["README.md"].read_text("utf-8")
    assert [name for name in PAGES if f"docs/{name}" not in listed] == ["README.md"]
