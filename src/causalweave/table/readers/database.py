"""DuckDB, set up to read the user's files and do nothing else."""

import glob
from pathlib import Path
from typing import Any


def connect() -> Any:
    """A connection that prints nothing and downloads nothing."""
    import duckdb

    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    return database


def literal(path: Path) -> str:
    """The path with its wildcards escaped, since DuckDB reads a path as a glob pattern."""
    return glob.escape(str(path.absolute()))
