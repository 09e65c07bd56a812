"""Reads the files of Stata, SPSS and SAS with pyreadstat. Their labels become descriptions and category names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.table.cells import label
from causalweave.table.limits import FEW_NUMBERS
from causalweave.table.reading import Findings

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_NO_ANSWER = re.compile(
    r"(?i)(?<!no )(?<!none )(?<!never )(missing|refus)|(n.?t|not) (know|asked|applicable|ascertained|stated)"
    r"|no (answer|response)|unknown|inapplicable|\b(dk|n/?a)\b|keine angabe|nicht zutreffend"
)
_MOSTLY = 0.75


def read_statistical(path: Path, findings: Findings) -> pd.DataFrame:
    """Values that the file defines as missing are missing. SAS keeps its value labels in a catalog beside the file."""
    import pyreadstat

    suffix, settings = path.suffix.lower(), dict[str, Any]()
    if (encoding := findings.source.given.encoding or findings.source.earlier.encoding) and suffix != ".por":
        settings["encoding"] = findings.encoding = encoding
    catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if suffix == ".sas7bdat" else ()
    if catalog := next((file for file in catalogs if file.is_file()), None):
        settings["catalog_file"] = str(catalog)
    try:
        frame, about = getattr(pyreadstat, READERS[suffix])(str(path), **settings)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError, OSError) as error:
        advice = " Name its encoding with --encoding, such as cp1252." * bool(re.search("cod(ec|ing)", str(error)))
        raise InputError(f"{path} could not be read as a {suffix} file ({error}).{advice}") from None
    described = {name: " ".join(text.split()) for name, text in about.column_names_to_labels.items() if text}
    findings.descriptions |= described
    if described:
        findings.notes.append("The file's variable labels serve as descriptions.")
    for name, labels in about.variable_value_labels.items():
        if not isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = _labelled(frame[name], labels, about.variable_measure.get(name) == "ordinal", findings)
    return frame


def _labelled(codes: pd.Series, labels: Mapping[Any, str], ordinal: bool, findings: Findings) -> pd.Series:
    """Categories, if most values have a label. Otherwise numbers, less any code such as 99 for "Refused"."""
    values = sorted(codes.dropna().unique().tolist())
    no_answer = [value for value in values if _NO_ANSWER.search(labels.get(value, ""))]
    answers = [value for value in values if value not in no_answer]
    if sum(value in labels for value in answers) < _MOSTLY * len(answers) or not answers:
        findings.markers.update(f"{label(value)} ({labels[value]})" for value in no_answer)
        return codes.mask(codes.isin(no_answer))
    names = {value: labels.get(value, "").strip() or label(value) for value in values}
    ordered = ordinal and not no_answer
    if not ordered and len(values) <= FEW_NUMBERS:
        return codes.map(names).astype(object)
    return codes.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values())), ordered))
