"""A table once it has been understood."""

from dataclasses import dataclass, field

import pandas as pd

from fecomn_r.results import Printable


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

    def __len__(self) -> int:
        return len(self.target)

    @property
    def elements(self) -> list[str]:
        return list(self.compositions.columns)

    @property
    def target_name(self) -> str:
        return str(self.target.name)

    def summary(self) -> list[str]:
        return [*self.notes, self.credit] if self.credit else list(self.notes)

    def overview(self) -> pd.DataFrame:
        return pd.concat([self.compositions, self.target], axis=1)
