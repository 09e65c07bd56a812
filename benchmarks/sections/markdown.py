"""Tables, and their places in the page: each stands between <!-- table: NAME --> and <!-- end -->."""

import re


def table(header, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def figure(value):
    return "undefined" if value is None else f"{value:.3f}"


def with_blocks(page, blocks):
    for name, text in blocks.items():
        place = re.search(rf"<!-- table: {re.escape(name)} -->\n((?:(?!<!--).)*)<!-- end -->", page, re.DOTALL)
        if place is None:
            raise SystemExit(f"The page has no <!-- table: {name} --> with an <!-- end --> after it. Add them.")
        page = f"{page[: place.start(1)]}{text}\n\n{page[place.end(1) :]}"
    return page
