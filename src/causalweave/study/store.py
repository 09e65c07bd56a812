"""The study's SQLite file. It holds JSON and plain arrays, and every change to it is one transaction."""

import io
import json
import os
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from causalweave.errors import InputError
from causalweave.output import writable_folder
from causalweave.progress import Progress, silent
from causalweave.result import storage
from causalweave.result.records import Batch
from causalweave.result.result import Result
from causalweave.stats.moments import StoredArrays
from causalweave.table.batches import StudySchema

FORMAT = 1
FILE = "study.sqlite"
_APPLICATION = 0x43575354
"""SQLite's application id. It is in the file's header, so that no other database is taken for a study."""
_SCHEMA = (
    "CREATE TABLE batches (number INTEGER PRIMARY KEY, fingerprint TEXT UNIQUE NOT NULL, entry TEXT NOT NULL)",
    "CREATE TABLE states (number INTEGER PRIMARY KEY, settings TEXT NOT NULL, layout TEXT NOT NULL, "
    "result TEXT NOT NULL, summaries BLOB NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)
_TURN_MILLISECONDS, _PATIENCE_MILLISECONDS = 250, 60_000


@dataclass(frozen=True)
class State:
    """A study as one batch left it."""

    number: int
    settings: dict[str, Any]
    layout: StudySchema
    result: Result
    summaries: StoredArrays


@dataclass(frozen=True)
class Transaction:
    _database: sqlite3.Connection
    _new: bool

    def state(self) -> State | None:
        """The latest state, or None before the first batch."""
        row = None if self._new else self._database.execute("SELECT * FROM states ORDER BY number DESC").fetchone()
        if row is None:
            return None
        try:
            settings, layout, result = map(json.loads, row[1:4])
            with np.load(io.BytesIO(row[4]), allow_pickle=False) as arrays:
                summaries = dict(arrays)
            entries = self._database.execute("SELECT entry FROM batches ORDER BY number")
            whole = Result.from_dict(result | {"batches": [json.loads(entry) for (entry,) in entries]})
            return State(row[0], settings, msgspec.convert(layout, StudySchema), whole, summaries)
        except (ValueError, msgspec.ValidationError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
            raise sqlite3.DatabaseError(f"its contents are damaged: {error}") from None

    def number_of(self, fingerprint: str) -> int | None:
        """The number of the batch that had these rows, if any did."""
        row = self._database.execute("SELECT number FROM batches WHERE fingerprint = ?", [fingerprint]).fetchone()
        return row and row[0]

    def append(self, state: State, batch: Batch, fingerprint: str) -> None:
        """Store a new state. The one before it is kept for `remove_last`, and older ones are deleted."""
        for statement in _SCHEMA if self._new else ():
            self._database.execute(statement)
        arrays, result = io.BytesIO(), state.result.to_dict()
        np.savez_compressed(arrays, **state.summaries)  # type: ignore[arg-type]
        del result["batches"]
        texts = map(storage.dumps, (state.settings, state.layout, result))
        self._database.execute("DELETE FROM states WHERE number < ?", [state.number - 1])
        self._database.execute("INSERT INTO states VALUES (?, ?, ?, ?, ?)", [state.number, *texts, arrays.getvalue()])
        self._database.execute(
            "INSERT INTO batches VALUES (?, ?, ?)", [state.number, fingerprint, storage.dumps(batch)]
        )

    def remove_last(self, number: int) -> bool:
        """Delete the last batch. Returns False, and changes nothing, if the state before it is no longer stored."""
        if number > 1 and not self._database.execute("SELECT 1 FROM states WHERE number = ?", [number - 1]).fetchone():
            return False
        self._database.execute("DELETE FROM states WHERE number = ?", [number])
        self._database.execute("DELETE FROM batches WHERE number = ?", [number])
        return True


def holds_study(folder: str | os.PathLike[str]) -> bool:
    return os.path.isfile(os.path.join(os.path.expanduser(folder), FILE))  # noqa: PTH111, PTH113, PTH118 (these never raise)


@contextmanager
def transaction(folder: str | os.PathLike[str], writing: bool, progress: Progress = silent) -> Iterator[Transaction]:
    """Committed if the block ends without an error. A writer waits for any other; readers see the last commit."""
    path = (writable_folder(folder) if writing else Path(folder).expanduser()) / FILE
    try:
        with closing(sqlite3.connect(path, timeout=_PATIENCE_MILLISECONDS / 1000, isolation_level=None)) as database:
            if writing:
                _begin_writing(database, progress)
            else:
                database.execute("BEGIN")
            yield Transaction(database, _is_new(database, path))
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise InputError(
            f"The study {path} cannot be used ({error}). It was not changed. "
            "Check the disk's space and the file's permissions, or restore a copy."
        ) from None


def _begin_writing(database: sqlite3.Connection, progress: Progress) -> None:
    """Wait for the write lock in short turns, so that the wait can be shown and interrupted."""
    database.execute(f"PRAGMA busy_timeout = {_TURN_MILLISECONDS}")
    while True:
        try:
            # A summary that is undone or outdated is overwritten, and not left in the file's free pages.
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            progress("Waiting for another update of this study", 0, None)
    database.execute(f"PRAGMA busy_timeout = {_PATIENCE_MILLISECONDS}")


def _is_new(database: sqlite3.Connection, path: Path) -> bool:
    application, version, tables = (
        database.execute(query).fetchone()[0]
        for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
    )
    if tables and application != _APPLICATION:
        raise InputError(f"{path} is a database, but not a causalweave study. Choose another folder.")
    if version > FORMAT:
        raise InputError(f"The study {path} has format {version}, from a newer causalweave. Upgrade to open it.")
    return not tables
