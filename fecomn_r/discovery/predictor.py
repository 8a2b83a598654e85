"""A fitted model that takes compositions, and says how far to trust each prediction."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fecomn_r.discovery.trust import extrapolating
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
    """Half the width of the interval, which holds about 90% of new measurements."""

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
        return self.model.predict(self.matrix(compositions))

    def table(self, compositions: pd.DataFrame, values: Floats | None = None) -> pd.DataFrame:
        """Element fractions, then `prediction`, `lower`, `upper` and `extrapolating`."""
        values = self.values(compositions) if values is None else values
        columns = self.measured.columns.union(compositions.columns, sort=False)
        return compositions.reindex(columns=columns, fill_value=0.0).assign(
            prediction=values,
            lower=values - self.margin,
            upper=values + self.margin,
            extrapolating=extrapolating(compositions, self.measured),
        )
