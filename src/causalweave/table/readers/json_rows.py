"""Reads JSON that holds rows: one object on each line, a list of objects, or any layout that pandas writes."""

import json
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.table.readers.layout import EMPTY_FILE


def read_json(text: str, origin: str) -> pd.DataFrame:
    """The key `b` of an object under `a` becomes the column `a.b`."""
    decoder, values, at = json.JSONDecoder(), [], 0
    try:
        while at < len(text):
            if text[at].isspace():
                at += 1
            else:
                value, at = decoder.raw_decode(text, at)
                values.append(value)
        if not values:
            raise InputError(f"{origin} {EMPTY_FILE}")
        if (frame := _frame(values[0] if len(values) == 1 else values)) is not None:
            return frame
    except json.JSONDecodeError as error:
        raise InputError(f"{origin}, line {error.lineno}: it is not valid JSON ({error.msg}).") from None
    except RecursionError:
        pass
    raise InputError(f"{origin} is JSON, but not a table. It needs an object for each row, or a list for each column.")


def _frame(value: Any) -> pd.DataFrame | None:
    if isinstance(value, list):
        return pd.json_normalize(value) if value and all(isinstance(row, dict) for row in value) else None
    if not isinstance(value, dict) or not value:
        return None
    if isinstance(names := value.get("columns"), list) and isinstance(rows := value.get("data"), list):
        return (
            pd.DataFrame(rows, columns=names)
            if all(isinstance(x, list) and len(x) == len(names) for x in rows)
            else None
        )
    if all(key.isdigit() and isinstance(row, dict) and not all(map(str.isdigit, row)) for key, row in value.items()):
        return _frame(list(value.values()))
    if len(tables := [x for x in value.values() if isinstance(x, list) and x and isinstance(x[0], dict)]) == 1:
        return _frame(tables[0])
    kinds = {(type(x), len(x)) if isinstance(x, list | dict) else None for x in value.values()}
    return pd.DataFrame(value) if len(kinds) == 1 and None not in kinds else pd.json_normalize([value])
