"""The wording of every warning about a table or its columns. A member's name, in lower case, is its notice's kind."""

from enum import Enum

from causalweave.notices import Notice

_GIVE_A_TYPE = "so it was set aside. To use it, give it a type in the variables file."
_KEPT_APART = "They were kept apart; spell them alike if they mean the same."
_CHECK = "Check it against its source."
_ADD_A_HEADER = "If the first line is data, give --header 0, or name a data frame's columns."


class ColumnNotice(Enum):
    """Warnings about one column, which a later query about that column repeats. Each follows "Column 'name' "."""

    # Columns that cannot be variables.
    DATES = "looks like dates, so it was set aside. To use it, make it a number and give it a type."
    ID = "looks like an ID, " + _GIVE_A_TYPE
    FREE_TEXT = "looks like an ID or free text{count}, " + _GIVE_A_TYPE
    CODES = "looks like postal codes or other labels, with too many for categories, " + _GIVE_A_TYPE
    UNITS = "looks like numbers with different units, so it was set aside. To use it, convert them to one unit."

    # Likely mistakes of data entry.
    SPELLINGS_MERGED = (
        "spells a category in more than one letter case or way. {labels} counted as the commoner spelling; "
        "rename any that means something else."
    )
    SIMILAR_CATEGORIES = "has categories that differ only in letter case or a mark ({labels}). " + _KEPT_APART
    ABBREVIATED_CATEGORIES = "has the categories {labels}. " + _KEPT_APART
    TEXT_AMONG_NUMBERS = (
        "holds numbers and also {labels}, so it was read as categories. "
        "List those in --missing if they are not values, or give it the type categorical in the variables file."
    )
    MISSING_VALUE_CODE = (
        "holds {code:g} again and again, far from its other values. It was read as a number, which can make false "
        "edges. If it stands for a missing value, give --missing={code:g}."
    )
    THOUSANDS_POINT = (
        "holds whole hundreds beside numbers such as 1.234, whose point was read as a decimal point. "
        'If it marks thousands, give --decimal ",".'
    )

    # Changes between a study's batches.
    NEW_CATEGORIES = "has new categories: {labels}. If one is a misspelling, undo this batch and correct it."
    NO_PLACE_IN_ORDER = (
        "is scored in the order {order}, which has no place for {labels}, so those cells count as missing. "
        "To use them, undo this batch and give the column's whole order in --variables."
    )
    MOSTLY_MISSING = "is filled in {now:.0%} of the rows, against {before:.0%} in the last batch. " + _CHECK
    RESCALED = "has a spread of {now:.3g}, against {before:.3g} before, as if its unit had changed. " + _CHECK
    OUTLIER = "holds {value:.12g}, where most values are within {reach:.3g} of {median:.3g}. " + _CHECK
    MEAN_SHIFT = (
        "has a mean of {now:.4g}, against {before:.4g} in the last batch. "
        "If its unit has changed, undo this batch and convert it."
    )

    def of(self, name: str, **facts: object) -> Notice:
        return Notice(f"Column {name!r} {self.value.format(**facts)}", self.name.lower(), (name,))


class TableNotice(Enum):
    """Warnings about the table as a whole or about how it was read, which queries do not repeat."""

    UNNAMED_COLUMNS = "Columns with no name in the header were set aside. Name them to use them."
    NUMERIC_HEADER = "Every column's name is a number. " + _ADD_A_HEADER
    MEASUREMENTS_IN_HEADER = "The header holds numbers such as {names}. " + _ADD_A_HEADER
    HEADER_AMONG_VALUES = "Every column's name is one of its values. " + _ADD_A_HEADER
    ODD_ROW = (
        "The {which} row holds {labels}, found in no other row, and was read as data. "
        "If it is a title, a row of units or a note, list its cells in --missing."
    )
    CONSTANT = "These columns never vary, so the data gives them no edges: {names}. If they should, check the file."
    CALENDAR = (
        "These columns look like calendar time, so nothing was allowed to cause them: {names}. If one can be an "
        "effect, put it in a later tier of the knowledge. If the rows are a series, give --time."
    )
    COMPLETE_ROWS_ONLY = (
        "{origin} was read in chunks, which needs complete rows: {found}, and only those were used. "
        "If a cell's being empty depends on any column, the graph may be biased. {remedy}"
    )

    # The variables file, and other files that name columns.
    NO_DECLARATIONS = "{origin} has no rows below its header, so it changed nothing. Add a row for each column."
    UNKNOWN_NAMES = "{origin} names {names}, not in the table; those rows were not used. Check their spelling."

    # A study's batches.
    EMPTY_COLUMNS = (
        "These columns are empty, so the study sets them aside for good: {names}. "
        "To use one later, undo this batch and give its type in --variables."
    )
    EXTRA_COLUMNS = "The first batch had no column {names}, so that was set aside. To use it, start a new study."
    STILL_SET_ASIDE = "A study cannot take up a column that it has set aside: {names}. To use it, start a new study."

    SHORT_PANEL = (
        "Each unit has about {length:.0f} usable rows. In so short a panel, removing the units' means biases lagged "
        "links, so weak ones may be false or missed, and lagged effects come out too low. Rely on strong links only."
    )
    UNEVEN_TIMES = (
        "The times in {time!r} are uneven: {share:.0%} of the intervals are not a whole number of steps of {step}. "
        "Each was rounded to one, so the lags are rough. Resampling to even steps would be better."
    )

    # Rows given to a query or a predictor.
    CATEGORIES_ADDED = (
        "{place}: the graph was found without {labels}, which count as categories here. Check their spelling."
    )
    CATEGORIES_AVERAGED = (
        "{place}: the predictor knows {known}, and not {labels}. "
        "Those cells, {count:,} in all, count as the column's average. Check their spelling."
    )
    EMPTY_LAGS = "A lagged value counts as an empty cell in the first rows of a series, and after each gap in time."
    NO_PAST = (
        "{count:,} of the rows lack a row at {lags} before them. Their lagged values count as the "
        "column's average, so their predictions are rough. Put the earlier rows in the same table."
    )
    NON_DATA_ROW = "{origin}, {row}, and got a prediction like any other."
    BLANK_ROWS = (
        "{origin}: {count:,} of {rows:,} rows, from row {first}, have no usable value for any parent, "
        "and get the prediction for an average row."
    )

    def of(self, **facts: object) -> Notice:
        return Notice(self.value.format(**facts), self.name.lower())
