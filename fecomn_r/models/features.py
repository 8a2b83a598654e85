"""From compositions to the named columns that models learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fecomn_r.chemistry.descriptors import Describer
from fecomn_r.chemistry.elements import by_atomic_number
from fecomn_r.models.examples import Examples, excess_of
from fecomn_r.results import Floats
from fecomn_r.tables.measurements import Measurements


@dataclass(frozen=True, eq=False)
class Features:
    describer: Describer
    elements: Sequence[str]
    """The table's."""

    @property
    def shares(self) -> dict[str, str]:
        return {f"share of {element}": element for element in by_atomic_number(self.elements)}

    def names(self, inputs: str, filtered: Sequence[str]) -> tuple[str, ...]:
        """The features for a kind of `Algorithm.inputs`."""
        return (*{"all": self.describer.names, "fractions": self.shares}.get(inputs, filtered),)

    def matrix(
        self, points: pd.DataFrame, names: Sequence[str], given: pd.DataFrame | None = None
    ) -> Floats:
        """Descriptors are computed, and stay in single precision, unless they are `given`."""
        if names[0] in self.shares:
            return points.reindex(columns=list(self.shares.values()), fill_value=0).to_numpy(float)
        if given is not None:
            return given[list(names)].to_numpy(float)
        elements = by_atomic_number(points.columns)
        describer = Describer(self.describer.properties, tuple(names))
        # A screen's points are in order already, and copying them would be a tenth of its time.
        ordered = points if list(points) == elements else points[elements]
        return np.asarray(describer.matrix(ordered.to_numpy(float), elements))


@dataclass(frozen=True, eq=False)
class Inputs:
    """A table as the models see it."""

    data: Measurements
    features: Features
    descriptors: pd.DataFrame
    """A row per measurement."""

    @property
    def y(self) -> Floats:
        return self.data.schema.fitted(self.data.target.to_numpy(float))

    def examples(self, names: Sequence[str]) -> Examples:
        x = self.features.matrix(self.data.compositions, names, self.descriptors)
        return Examples(x, self.y, excess_of(self.data.fitted_errors()))
