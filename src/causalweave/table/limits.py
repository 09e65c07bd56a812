"""How much a table may hold. Each limit is checked before the memory is spent."""

from causalweave.errors import InputError

FEWEST_ROWS = 5
MOST_COLUMNS = 2000
MOST_CATEGORIES = 200
FEW_NUMBERS = 10
"""A column of repeated numbers with at most this many distinct values is categorical."""
MOST_COUNTED_VALUES = 512
"""In a table read in chunks, only a sample of a column's distinct values is counted beyond this many."""
MOST_CELLS_IN_A_LINE = 4000
"""More than the columns, to allow for the blank cells that a spreadsheet leaves beside a table."""
LONGEST_LINE = 2_000_000
LONGEST_NAME = 2000
"""The characters in a column's name or a category. Surveys use whole questions and answers as names."""
MOST_TEXT_BYTES = 2_000_000_000
"""The unpacked size of a CSV file that is read whole."""
MOST_JSON_BYTES = 500_000_000
MOST_WORKBOOK_BYTES = 500_000_000
MOST_WORKBOOK_CELLS = 10_000_000

# A file of records, such as a variables or answers file, has lower limits than the data.
MOST_RECORD_BYTES = 20_000_000
MOST_RECORD_CELLS = 1_000_000
LONGEST_RECORD_CELL = 32_767
"""As many characters as a spreadsheet's cell holds."""


def check_width(origin: object, columns: int) -> None:
    if not 2 <= columns <= MOST_COLUMNS:
        raise too_wide(origin, columns)


def too_wide(origin: object, columns: int) -> InputError:
    return InputError(
        f"{origin} must have 2 to {MOST_COLUMNS:,} columns, and has {columns:,}. Give one column per variable."
    )


def too_much_text(origin: object) -> InputError:
    return InputError(
        f"{origin} holds more than {MOST_TEXT_BYTES // 10**9} GB of text, the limit for a file that is read whole. "
        "Drop any columns of long text, give fewer rows at a time, or save it as Parquet."
    )


def too_much_json(origin: object) -> InputError:
    return InputError(
        f"{origin} holds more than {MOST_JSON_BYTES // 10**6} MB, the limit for JSON. Give CSV or Parquet."
    )


def too_many_records(origin: object) -> InputError:
    return InputError(
        f"{origin} holds more than {MOST_RECORD_BYTES // 10**6} MB or {MOST_RECORD_CELLS:,} cells, the limit for a "
        "file that is not the data. Check that it is the right file, and delete the rows and columns not needed."
    )


def out_of_memory(origin: object) -> InputError:
    return InputError(f"{origin} does not fit in memory. Drop any columns of long text, or give a sample of the rows.")
