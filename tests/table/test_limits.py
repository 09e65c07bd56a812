"""Files past a limit. Where a file of the real size is slow to make, the limit is lowered."""

import gzip

import openpyxl
import pandas as pd
import pytest

from causalweave import InputError
from causalweave.table import limits
from causalweave.table.load import load_table
from causalweave.table.readers.files import read_records, read_table

ROWS = "a,b\n" + "x,u\ny,v\n" * 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",".join(f"c{number}" for number in range(2001)), "2 to 2,000 columns, and has 2,001"),
        (ROWS + "x" * 2 * (limits.LONGEST_LINE + 1), "line 42: it is longer than 2 MB"),
        (ROWS + "x," + "u" * limits.LONGEST_LINE + "\n", "line 42: it is longer than 2 MB"),
        ("n" * 2001 + ROWS, "header: .* 2,002 characters, and the limit is 2,000"),
        (ROWS + "x," + "u" * 2001, "column 'b', row 41: a category of 2,001 characters"),
    ],
    ids=["columns", "an endless line", "a long line", "a name", "a category"],
)
def test_a_csv_past_a_limit_is_refused_with_the_limit(tmp_path, text, message):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode(), 1))
    with pytest.raises(InputError, match=f"t.csv.gz.*{message}"):
        load_table(tmp_path / "t.csv.gz")


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_text_is_measured_once_unpacked(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MOST_TEXT_BYTES", len(ROWS) - 1)
    (tmp_path / name).write_bytes(gzip.compress(ROWS.encode()) if name.endswith("gz") else ROWS.encode())
    with pytest.raises(InputError, match="the limit for a file that is read whole"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("limit", ["MOST_RECORD_BYTES", "MOST_RECORD_CELLS"])
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_side_file_has_lower_limits_than_the_data(tmp_path, monkeypatch, limit, form):
    path = tmp_path / f"t.{form}"
    getattr(pd.DataFrame({"a": range(40), "b": "text"}), f"to_{form}")(path, index=False)
    monkeypatch.setattr(limits, limit, 50)
    assert len(read_table(path).frame) == 40
    with pytest.raises(InputError, match="the limit for a file that is not the data"):
        list(read_records(path, ["a"]))


@pytest.mark.parametrize(("cell", "message"), [("XFD1048576", "too large"), ("XFD2", "16,384 columns")])
def test_a_workbook_with_a_stray_cell_far_away_is_refused(tmp_path, cell, message):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[cell] = "a", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=f"{message}.*stray cells"):
        read_table(tmp_path / "t.xlsx")
