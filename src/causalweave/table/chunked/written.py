"""A chunk's cells as they were written, before anything is known of their columns' types."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalweave.arrays import Ints
from causalweave.table.cells import factorize
from causalweave.table.types import label

_VARIED = 1024
"""Numbers that hardly repeat in this many rows are stored as they come."""


@dataclass(frozen=True)
class Written:
    """Numbers, dates or text, and each row's position among them (-1 for null). With no codes, a value to each row."""

    values: NDArray[Any]
    codes: Ints | None = None

    @classmethod
    def of(cls, series: pd.Series) -> "Written":
        if series.dtype.kind == "m":
            series = series.dt.total_seconds()
        if series.dtype.kind == "M":
            series = series.dt.tz_localize(None).astype("datetime64[us]")
        if series.dtype.kind in "iuf" and series.iloc[:_VARIED].nunique() > _VARIED / 2:
            return cls(series.to_numpy(np.float64, na_value=np.nan, copy=True))
        codes, distinct = factorize(series)
        plain = series.dtype.kind in "iufM"
        values = np.array(distinct) if plain else np.array([str(value) for value in distinct.tolist()], object)
        return cls(values, codes.astype(np.min_scalar_type(-1 - len(values))))

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def by_row(self, per_value: NDArray[Any], null: float) -> NDArray[Any]:
        """Spread over the rows something that is known for each of the values."""
        return per_value if self.codes is None else np.append(per_value, per_value.dtype.type(null)).take(self.codes)

    def counted(self) -> tuple[NDArray[Any], Ints]:
        """The values that occur, and how often."""
        if self.codes is None:
            return np.unique(self.values[~np.isnan(self.values)], return_counts=True)
        return self.values, np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]


RawChunk: TypeAlias = dict[str, Written]


def raw_chunk(frame: pd.DataFrame, wanted: Collection[str]) -> RawChunk:
    return {name: Written.of(series) for name, series in frame.items() if name in wanted}


def as_text(values: NDArray[Any]) -> NDArray[Any]:
    """For a column that holds numbers in some chunks and text in others."""
    return values if values.dtype == object else np.array([label(value) for value in values], object)
