import errno
import gzip
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from chunking import saved, treat_as_large

from causalweave import InputError
from causalweave.options import ReadOptions
from causalweave.table.chunked import load, sources
from causalweave.table.chunked.load import load_any_size
from causalweave.table.chunked.table import ChunkedTable
from causalweave.table.load import load_table
from causalweave.table.reading import as_source

ROWS = 4500
RNG = np.random.default_rng(0)
PLAIN = pd.DataFrame({"x": RNG.normal(size=ROWS).round(4), "c": RNG.choice(["u", "v", "w"], ROWS)})
AWKWARD = PLAIN.assign(
    **{
        "late": np.where(np.arange(ROWS) < ROWS - 9, RNG.choice(["1", "2"], ROWS), "other"),
        "padded": RNG.choice(["1", "2"], ROWS - 9).tolist() + ["007"] * 9,
        "cased": ["yes", *RNG.choice(["Yes", " No"], ROWS - 1)],
        'a "b", X': RNG.choice(["one\nline more", 'five "inch", wide'], ROWS),
        "X": RNG.integers(3, size=ROWS) * 1.0,
        "flag": RNG.random(ROWS) < 0.5,
        "count": RNG.poisson(30, ROWS),
        "number": RNG.permutation(ROWS),
        "nearly": np.append(np.arange(ROWS - 2), [5, ROWS - 1]),
        "day": pd.date_range("2000-01-01", periods=ROWS),
        "void": None,
    }
)


@pytest.fixture(autouse=True)
def _every_file_is_large(monkeypatch):
    treat_as_large(monkeypatch, cells=6000)


def assert_read_as_in_memory(path, variables=None):
    found, expected = load_any_size(path, variables), load_table(path, variables)
    assert len(found.chunks) > 1
    assert (found.rows, found.set_aside, found.notices) == (expected.rows, expected.set_aside, expected.notices)
    assert replace(found.reading, notes=()) == replace(expected.reading, notes=())
    assert len(found.reading.notes) == len(expected.reading.notes)
    parts = found.chunks.total(lambda chunk: [[column.values] for column in chunk])
    for heading, values, column in zip(found.columns, parts, expected.columns, strict=True):
        assert (heading.variable, heading.varies) == (column.variable, column.varies)
        np.testing.assert_array_equal(np.concatenate(values), column.values)
    return found


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_types_categories_cells_and_notices_are_those_in_memory(tmp_path, monkeypatch, name):
    treat_as_large(monkeypatch, cells=45_000)
    assert assert_read_as_in_memory(saved(AWKWARD, tmp_path / name)).set_aside == ("number", "day")


def test_declared_types_hold(tmp_path):
    types = {"count": "categorical", "X": "continuous", "number": "continuous", "c": "ignore"}
    path = saved(AWKWARD[["x", *types]], tmp_path / "t.parquet")
    found = assert_read_as_in_memory(path, {name: {"type": kind} for name, kind in types.items()})
    assert [column.categorical for column in found.columns] == [False, True, False, False]


def test_semicolons_decimal_commas_blank_rows_and_gzip_are_read_alike(tmp_path):
    text = "\ufeff" + PLAIN.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n") + ";\r\n;\r\n"
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert assert_read_as_in_memory(path).rows == ROWS


def test_a_title_an_old_encoding_prices_a_repeated_header_and_totals_are_read_alike(tmp_path):
    prices = [f"{price:,} €".replace(",", ".") for price in RNG.integers(1000, 9000, ROWS)]
    lines = PLAIN.assign(prix=prices).to_csv(sep=";", decimal=",", index=False).splitlines()
    lines = ["Enquête;;", *lines[:3000], lines[0], *lines[3000:], "Total;;9", "", "Source: nous"]
    (path := tmp_path / "t.csv").write_text("\n".join(lines), "cp1252")
    found = assert_read_as_in_memory(path)
    assert (found.rows, found.reading.decimal, found.column("prix").low >= 1000) == (ROWS, ",", True)


def test_the_flags_and_a_frames_categories_hold_in_a_folder_of_parquet(tmp_path):
    grades = pd.Categorical(RNG.choice(list("zma"), ROWS), list("zma"), ordered=True)
    frame = PLAIN.assign(
        grade=grades, ward=pd.Categorical(RNG.integers(15, size=ROWS)), dose=RNG.choice(["1,250", "2,500"], ROWS)
    )
    frame.to_parquet(path := tmp_path / "t.parquet", partition_cols=["c"])
    found = assert_read_as_in_memory(as_source(path, ReadOptions(decimal=",")))
    assert found.column("grade").variable.order == ("z", "m", "a")
    assert (found.column("ward").categorical, {*found.column("dose").variable.categories}) == (True, {"1.25", "2.5"})


def test_no_row_is_lost_after_a_long_run_of_blank_lines(tmp_path):
    (path := tmp_path / "t.csv").write_text(PLAIN.to_csv(index=False).replace("\n", "\n" * 300, 1))
    assert assert_read_as_in_memory(path).rows == ROWS


def test_free_text_is_set_aside(tmp_path):
    path = saved(PLAIN.assign(note=[f"seen by nurse {row}" for row in range(ROWS)]), tmp_path / "t.parquet")
    assert load_any_size(path, None).set_aside == ("note",)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("<5,u", "column 'x', row 4000: '<5' is not"),
        ("1,u,2", "line 4001: more"),
    ],
)
def test_a_fault_in_a_late_chunk_is_placed_in_the_whole_file(tmp_path, line, complaint):
    lines = PLAIN.to_csv(index=False).splitlines()
    (path := tmp_path / "t.csv").write_text("\n".join([*lines[:4000], line, *lines[4000:]]))
    with pytest.raises(InputError, match=complaint) as refused:
        load_any_size(path, None)
    assert str(refused.value).startswith(str(path))


@pytest.mark.parametrize("name", ["t.parquet", "t.csv.gz"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, name):
    path = saved(PLAIN, tmp_path / name)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="could not be read"):
        load_any_size(path, None)


def test_a_full_disk_is_named_with_the_remedy(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = saved(PLAIN, tmp_path / "t.parquet")
    monkeypatch.setattr(pickle, "dump", full)
    with pytest.raises(InputError, match=r"No space left.*Set TMPDIR"):
        load_any_size(path, None)


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_the_number_of_cells_decides_between_memory_and_chunks(tmp_path, monkeypatch, name):
    path = saved(PLAIN, tmp_path / name)
    for limit, chunked in ((1.1 * PLAIN.size, False), (0.9 * PLAIN.size, True)):
        monkeypatch.setattr(sources, "LARGE_CELLS", limit)
        assert isinstance(load_any_size(path, None), ChunkedTable) == chunked


def test_long_text_makes_a_file_large_with_few_cells(tmp_path, monkeypatch):
    path = saved(PLAIN[:200].assign(note="word " * 100), tmp_path / "t.csv")
    monkeypatch.setattr(sources, "LARGE_CELLS", 2000)
    assert isinstance(load_any_size(path, None), ChunkedTable)


def test_a_wide_file_is_loaded_if_it_can_be(tmp_path, monkeypatch):
    path = saved(pd.DataFrame(RNG.normal(size=(10, 101))).add_prefix("v"), tmp_path / "t.parquet")
    monkeypatch.setattr(load, "LOADABLE_CELLS", 1010)
    assert not isinstance(load_any_size(path, None), ChunkedTable)
