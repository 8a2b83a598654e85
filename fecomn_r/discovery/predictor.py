"""A fitted model that takes compositions, and says how far to trust each prediction."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fecomn_r.chemistry.descriptors import Describer
from fecomn_r.chemistry.elements import by_atomic_number
from fecomn_r.discovery.trust import extrapolating
from fecomn_r.models.algorithms import Algorithm
from fecomn_r.models.fitted import Model
from fecomn_r.results import Floats

PREDICTION_COLUMNS = ["prediction", "lower", "upper", "extrapolating"]


@dataclass(frozen=True, eq=False)
class Predictor:
    describer: Describer
    algorithm: Algorithm
    model: Model
    measured: pd.DataFrame
    """The compositions that the model was fitted on."""
    margin: float
    """Half the width of the interval, which holds about 90% of new measurements."""

    @cached_property
    def elements(self) -> list[str]:
        """The elements that the model has seen, in the table's order."""
        return list(self.measured.columns[self.measured.any()])

    def matrix(self, compositions: pd.DataFrame) -> Floats:
        """Compositions as the model sees them."""
        known = compositions.reindex(columns=by_atomic_number(self.measured.columns), fill_value=0)
        return self.algorithm.select(known.to_numpy(float), self.describer(compositions).to_numpy())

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
