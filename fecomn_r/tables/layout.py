"""How a user's table writes its compositions, so that new ones can be written the same way."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fecomn_r.chemistry.elements import by_atomic_number, element_table
from fecomn_r.chemistry.formulas import format_formula
from fecomn_r.errors import InputError


@dataclass(frozen=True)
class Layout:
    headers: tuple[str, ...]
    composition: int | dict[int, str]
    """The position of the formula column, or the element at each position."""
    whole: float = 1.0
    by_mass: bool = False

    def rows(self, compositions: pd.DataFrame) -> pd.DataFrame:
        """Fractions under the table's headers, with every other column empty."""
        by_atomic_number(compositions.columns)
        shares = compositions.astype(float)
        if self.by_mass:
            shares = shares * element_table().loc[shares.columns, "RAM"]
            shares = shares.div(shares.sum(axis=1), axis=0)
        rows = pd.DataFrame(np.nan, compositions.index, range(len(self.headers)))
        if isinstance(self.composition, int):
            formulas = [format_formula(row, digits=15) for row in shares.to_dict("records")]
            rows[self.composition] = formulas
        else:
            known = self.composition.values()
            if new := [name for name in shares if name not in known and shares[name].any()]:
                raise InputError(
                    f"The table has no column for {', '.join(map(str, new))}. "
                    "Add one, filled with zeros."
                )
            # 100 × 0.07 is 7.000000000000001.
            shares = shares if self.whole == 1 else (shares * self.whole).round(13)
            for position, element in self.composition.items():
                rows[position] = shares[element].to_numpy() if element in shares else 0.0
        return rows.set_axis(list(self.headers), axis=1)
