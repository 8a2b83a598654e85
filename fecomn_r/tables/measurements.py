"""A table once it has been understood."""

from dataclasses import dataclass, field

import pandas as pd

from fecomn_r.results import Printable
from fecomn_r.tables.layout import Layout
from fecomn_r.tables.writing import to_csv


@dataclass(frozen=True, eq=False, repr=False)
class Measurements(Printable):
    """Checked compositions, each with a finite target. Rows count from 0."""

    compositions: pd.DataFrame
    """A column per element, in the table's own order. Each row adds up to 1."""
    target: pd.Series
    """The measured property, under its own name."""
    name: str = "table"
    sha256: str = ""
    notes: tuple[str, ...] = ()
    """How the table was understood, and whatever was converted, left out or looks odd."""
    pending: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The compositions of the rows with an empty target."""
    credit: str = ""
    simulated: bool = False
    layout: Layout | None = None
    """How the table wrote its compositions; as fractions before the target if not given."""
    separator: str = ","
    decimal: str = "."

    def __len__(self) -> int:
        return len(self.target)

    @property
    def elements(self) -> list[str]:
        return list(self.compositions.columns)

    @property
    def target_name(self) -> str:
        return str(self.target.name)

    def as_rows(self, compositions: pd.DataFrame) -> pd.DataFrame:
        """New compositions as rows of the user's own table, with all other columns empty."""
        plain = Layout((*self.elements, self.target_name), dict(enumerate(self.elements)))
        return (self.layout or plain).rows(compositions)

    def as_csv(self, rows: pd.DataFrame) -> str:
        """Rows with the separator and decimal mark of the user's table, to be appended to it."""
        return to_csv(rows, self.separator, self.decimal)

    def summary(self) -> list[str]:
        return [*self.notes, self.credit] if self.credit else list(self.notes)

    def overview(self) -> pd.DataFrame:
        return pd.concat([self.compositions, self.target], axis=1)
