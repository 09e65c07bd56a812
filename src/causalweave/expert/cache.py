"""A cache of raw replies on disk, so that no request is paid for twice."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from causalweave.errors import InputError

FORMAT = 1


class ReplyCache:
    """A SQLite file of JSON values. Each is committed as it is put, and several processes may share the file."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        folder = folder or os.environ.get("CAUSALWEAVE_CACHE") or platformdirs.user_cache_dir("causalweave")
        self.path = Path(folder).expanduser() / "replies.sqlite"

    def get(self, key: object) -> Any:
        """The value stored under this key, or None. A lookup creates no file."""
        if not os.path.exists(self.path):  # noqa: PTH110 (Path.exists raises where a folder may not be entered)
            return None
        with self._open() as database:
            row = database.execute("SELECT reply FROM replies WHERE key = ?", [_digest(key)]).fetchone()
        return None if row is None else json.loads(row[0])

    def put(self, key: object, value: object) -> None:
        """Only a digest of the key is stored, so the file holds no address and no question."""
        with self._open() as database:
            database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", [_digest(key), json.dumps(value)])

    def check_writable(self) -> None:
        """Raise now if the cache cannot be written, before a reply is paid for and lost."""
        with self._open() as database:
            database.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise InputError(
                        f"The cache {self.path} has format {version}, from a newer causalweave. "
                        "Upgrade, or choose another folder with --cache."
                    )
                if version == 0:
                    database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL)")
                    database.execute(f"PRAGMA user_version = {FORMAT}")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"The cache {self.path} cannot be used ({error}). Choose another folder with --cache."
            ) from None


def _digest(key: object) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
