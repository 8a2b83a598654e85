"""R's randomForest against scikit-learn, on one table."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fecomn_r import progress
from fecomn_r.chemistry.descriptors import Describer
from fecomn_r.config import DESCRIBING, TABLE, Config
from fecomn_r.r.tasks import Compute
from fecomn_r.results import Printable
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.properties import make_describer
from fecomn_r.tables.reading import read_aloud
from fecomn_r.tables.sources import Table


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
        """Every check agrees, and half the controls or more show that they could have failed."""
        checked = self.checks["role"].eq("check").any()
        sharp = len(self._with("caught")) >= max(len(self._with("not caught")), 1)
        return bool(checked and sharp and not self._failed())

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
            lines = ["Agreement is not shown: on this table the checks could hardly have failed."]
        if missed := self._with("not caught"):
            lines.append(
                f"Wrong on purpose, yet not caught: {'; '.join(missed)}. "
                "The table holds too little data to show a difference of that size."
            )
        return [*lines, *self.notes]

    def overview(self) -> pd.DataFrame:
        return self.checks


def crosscheck(
    data: Measurements | Table,
    *,
    mtry: int | None = None,
    nodesize: int = 5,
    describer: Describer | None = None,
    **options: Any,
) -> Crosscheck:
    """Compare R's randomForest with `sklearn_forest` on a table. The settings default to R's."""
    from fecomn_r.parity import checks
    from fecomn_r.parity.problem import Problem

    config = Config.of(options, *TABLE, *DESCRIBING, "seed", "jobs", "cache")
    describer, seed = describer or make_describer(config), config.seed
    data, compute = read_aloud(data, config), Compute.of(config)
    problem = Problem.create(data, seed=seed, mtry=mtry, nodesize=nodesize, describer=describer)
    rows = []
    with progress.bar("Cross-checking with scikit-learn", checks.COUNT) as advance:
        for row in checks.all_checks(problem, compute):
            rows.append(row)
            advance(1)
    notes = checks.method(problem)
    if len(problem.rows) < len(data):
        notes.append(
            f"The forests were grown on {len(problem.rows)} of the {len(data):,} rows, "
            f"drawn at random with seed {seed}."
        )
    if data.simulated:
        notes.append("The table is simulated, not measured.")
    return Crosscheck(pd.DataFrame(rows), tuple(notes))
