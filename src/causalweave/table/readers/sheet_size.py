"""A script that prints, as JSON, the rows, columns and longest text of some sheets of a workbook.

calamine fills the whole rectangle that a sheet's cells span, and aborts the process if that does not fit. So a workbook
is first opened here, in a process of its own that imports nothing of the package.
"""

import json
import os
import sys

from python_calamine import CalamineWorkbook

_MOST_MEMORY = 1_500_000_000


def _measure(book: CalamineWorkbook, name: str, most_cells: int) -> tuple[int, int, int]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.iter_rows() if 0 < sheet.height * sheet.width <= most_cells else ()
    longest = max((len(cell) for row in rows for cell in row if isinstance(cell, str)), default=0)
    return sheet.height, sheet.width, longest


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        if not 0 <= resource.getrlimit(resource.RLIMIT_AS)[1] < _MOST_MEMORY:
            resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        path, most, names = json.load(sys.stdin)
        opened = CalamineWorkbook.from_path(path)
        json.dump({name: _measure(opened, name, most) for name in names}, sys.stdout)
    except MemoryError:
        os.abort()
