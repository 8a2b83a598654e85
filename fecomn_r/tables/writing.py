"""The one way in which tables are written."""

import re

import pandas as pd

from fecomn_r.tables.numbers import is_number

# What a spreadsheet would run. Apostrophes before it match too, so that escaping can be undone.
_ACTIVE = re.compile(r"'*+(?:\s*+[-=+@]|[\t\r])")


def to_csv(frame: pd.DataFrame, separator: str = ",", decimal: str = ".") -> str:
    """CSV with LF line ends, no index and every digit. Text stays text in a spreadsheet."""
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for position, column in safe.items():
        if column.dtype == "float32":
            safe[position] = column.astype(float)
        elif column.dtype.kind in "OSU":
            safe[position] = pd.Series(map(_escaped, column), column.index, object)
    return safe.to_csv(
        index=False,
        header=[str(_escaped(name)) for name in frame.columns],
        sep=separator,
        decimal=decimal,
        # Between spaces an empty field would vanish.
        na_rep="NA" if separator == " " else "",
        lineterminator="\n",
    )


def unescaped(text: str) -> str:
    """A name as it was before `to_csv` wrote it."""
    return text[1:] if text.startswith("'") and _ACTIVE.match(text) else text


def _escaped(cell: object) -> object:
    active = isinstance(cell, str) and _ACTIVE.match(cell) and not is_number(cell)
    return f"'{cell}" if active else cell
