"""How much a table may hold. Each limit is checked before the memory is spent."""

from causalweave.errors import InputError

MOST_COLUMNS = 2000
MOST_CELLS_IN_A_LINE = 4000
"""With the blank ones that a spreadsheet leaves beside a table."""
LONGEST_LINE = 2_000_000
LONGEST_NAME = 2000
"""Of a column or a category. Surveys use whole questions and answers as names."""
MOST_TEXT_BYTES = 2_000_000_000
"""Of a CSV file that is read whole, once unpacked."""
MOST_WORKBOOK_BYTES = 500_000_000
MOST_WORKBOOK_CELLS = 10_000_000
MOST_RECORD_BYTES = 20_000_000
MOST_RECORD_CELLS = 1_000_000
LONGEST_RECORD_CELL = 32_767
"""What a spreadsheet's cell holds."""


def too_wide(origin: object, columns: int) -> InputError:
    return InputError(
        f"{origin} must have 2 to {MOST_COLUMNS:,} columns, and has {columns:,}. "
        "Give one column per variable, with the header on the first line."
    )


def too_much_text(origin: object) -> InputError:
    return InputError(
        f"{origin} holds more than {MOST_TEXT_BYTES // 10**9} GB of text, the limit for a file that is read whole. "
        "Drop any columns of long text, give fewer rows at a time, or save it as Parquet."
    )


def too_long_a_list(origin: object) -> InputError:
    return InputError(
        f"{origin} holds more than {MOST_RECORD_BYTES // 10**6} MB or {MOST_RECORD_CELLS:,} cells, the limit for a "
        "file that is not the data. Check that it is the right file, and delete the rows and columns not needed."
    )


FEWEST_ROWS = 5
