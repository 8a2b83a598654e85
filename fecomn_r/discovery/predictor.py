"""A fitted model that takes compositions, and says how far to trust each prediction."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fecomn_r.discovery.extent import extrapolating
from fecomn_r.models.algorithms import Recipe
from fecomn_r.models.examples import Examples
from fecomn_r.models.features import Inputs
from fecomn_r.models.model import Model
from fecomn_r.results import Floats, Integers
from fecomn_r.tables.measurements import present

PREDICTION_COLUMNS = ["prediction", "lower", "upper", "extrapolating"]


@dataclass(frozen=True, eq=False)
class Predictor:
    inputs: Inputs
    rows: Integers
    """Those that the model was fitted on."""
    recipe: Recipe
    model: Model
    margin: float
    """Half the width of the interval, which holds about 90% of new measurements. It is on the
    scale of the model."""

    @cached_property
    def measured(self) -> pd.DataFrame:
        return self.inputs.data.compositions.iloc[self.rows]

    @cached_property
    def examples(self) -> Examples:
        return self.inputs.examples(self.recipe.algorithm.features).take(self.rows)

    @cached_property
    def elements(self) -> list[str]:
        """The elements that the model has seen, in the table's order."""
        return present(self.measured)

    def matrix(self, compositions: pd.DataFrame) -> Floats:
        """Compositions as the model sees them."""
        return self.inputs.features.matrix(compositions, self.recipe.algorithm.features)

    def values(self, compositions: pd.DataFrame) -> Floats:
        """In the target's own unit."""
        return self.inputs.data.schema.measured(self.model.predict(self.matrix(compositions)))

    def interval(self, values: Floats) -> tuple[Floats, Floats]:
        if self.inputs.data.schema.log:
            return values / 10**self.margin, values * 10**self.margin
        return values - self.margin, values + self.margin

    @property
    def margin_text(self) -> str:
        log = self.inputs.data.schema.log
        return f"a factor of {10**self.margin:.3g}" if log else f"±{self.margin:.3g}"

    def table(self, compositions: pd.DataFrame, values: Floats | None = None) -> pd.DataFrame:
        """Element fractions, then `prediction`, `lower`, `upper` and `extrapolating`."""
        values = self.values(compositions) if values is None else values
        lower, upper = self.interval(values)
        columns = self.measured.columns.union(compositions.columns, sort=False)
        return compositions.reindex(columns=columns, fill_value=0.0).assign(
            prediction=values,
            lower=lower,
            upper=upper,
            extrapolating=extrapolating(compositions, self.measured),
        )
