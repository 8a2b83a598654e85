"""R's randomForest against scikit-learn, on one table."""

from dataclasses import dataclass

import pandas as pd

from fecomn_r.results import Printable


@dataclass(frozen=True, eq=False, repr=False)
class Crosscheck(Printable):
    """Whether scikit-learn grows R's forest, with the evidence."""

    checks: pd.DataFrame
    """`check`, `role`, `measure`, `value` (a number), `outcome` and `detail`.

    A `check` decides the verdict, and `agrees` or `differs`. A `control` is wrong on purpose, and
    is `caught` or `not caught`. A row for `information` decides nothing.
    """
    notes: tuple[str, ...] = ()

    @property
    def agrees(self) -> bool:
        """Every check agrees, and a control shows that they could have failed."""
        checked = self.checks["role"].eq("check").any()
        return bool(checked and self._with("caught") and not self._failed())

    def _with(self, outcome: str) -> list[str]:
        return self.checks.loc[self.checks["outcome"] == outcome, "check"].tolist()

    def _failed(self) -> list[str]:
        checks = self.checks[self.checks["role"] == "check"]
        return checks.loc[checks["outcome"] != "agrees", "check"].tolist()

    def summary(self) -> list[str]:
        if self.agrees:
            lines = ["R's randomForest and scikit-learn agree."]
        elif self._failed():
            lines = [f"R's randomForest and scikit-learn differ in: {'; '.join(self._failed())}."]
        else:
            lines = ["Agreement is not shown: no check ran that could have failed on this table."]
        if missed := self._with("not caught"):
            lines.append(
                f"Wrong on purpose, yet not caught: {'; '.join(missed)}. "
                "The table holds too little data to show a difference of that size."
            )
        return [*lines, *self.notes]

    def overview(self) -> pd.DataFrame:
        return self.checks
