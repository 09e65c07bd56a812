"""Rewrites the tables of docs/benchmarks.md in place. Needs Linux, and: pip install ".[peers]"

    python benchmarks/page.py --data FOLDER [SECTION_OR_GROUP ...]

The folder holds answers/asia.gpt-4.csv, answers/child.gpt-4o.csv and answers/alarm.gpt-4o.csv, and for each measured
table a folder real/NAME/ as `causalweave bench` takes it, with answers.claude.csv. A section that lacks a file or a
package names it and is left as it is, with exit status 1. Run the group `timed` on a quiet machine.
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from sections.markdown import with_blocks
from sections.notebook import Notebook
from sections.setting import Setting, UnavailableError

ROOT = Path(__file__).resolve().parents[1]
GROUPS = {
    "untimed": [
        *("measured", "fitted", "flawed", "accuracy", "losses", "experts", "calibration", "cost"),
        *("llm-cd", "studies", "crashes", "hidden-causes"),
    ],
    "timed": [
        "curves",
        "ratings",
        "series",
        "experiments",
        "units",
        "effects",
        "speed",
        "wide",
        "beside-release",
        "long-study",
    ],
    "slow": ["hospital", "llm-cd-live", "local-models", "fine-tuning"],
}
SECTIONS = [name for group in GROUPS.values() for name in group]


def arguments(words):
    listing = "\n".join(f"{group}: {' '.join(names)}" for group, names in GROUPS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"groups:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", default=SECTIONS, help="default: all")
    add("--data", type=Path, metavar="FOLDER", help="holds answers/ and real/")
    add("--variables", type=Path, metavar="FOLDER", default=ROOT / "benchmarks/variables", help="the descriptions")
    add("--page", type=Path, metavar="FILE", default=ROOT / "docs/benchmarks.md")
    add("--notebook", type=Path, metavar="FILE", default=ROOT / "build/benchmarks.jsonl", help="keeps each measurement")
    add("--release", type=Path, metavar="FOLDER", help="the src folder of the first release")
    add("--resume", action="store_true", help="reuse the notebook's measurements, whatever code made them")
    add("--quick", action="store_true", help="run at a tiny size, print the tables and leave the page alone")
    given = parser.parse_args(words)
    given.sections = list(dict.fromkeys(name for word in given.sections for name in GROUPS.get(word, [word])))
    if unknown := [name for name in given.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}. Choose from:\n{listing}")
    if not given.page.is_file():
        parser.error(f"there is no page {given.page}")
    return given


def main(words=None):
    given, status = arguments(words), 0
    setting = Setting(given.data, given.variables, given.quick, Notebook(given.notebook, given.resume), given.release)
    for name in given.sections:
        try:
            # Imported late: a timed process imports this file again, and its peak memory must be its own.
            blocks = import_module(f"sections.{name.replace('-', '_')}").blocks(setting)
        except UnavailableError as error:
            print(f"{name} is left as it is, since {error}", file=sys.stderr)
            status = 1
            continue
        page = with_blocks(given.page.read_text("utf-8"), blocks)
        if given.quick:
            print(*blocks.values(), sep="\n\n", end="\n\n", flush=True)
        else:
            given.page.write_text(page, "utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main())
