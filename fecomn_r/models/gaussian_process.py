"""A Gaussian process on element fractions."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from fecomn_r.results import Floats


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """A fitted model. Columns are element fractions, in the same order in every call."""

    hyperparameters: Floats
    centres: Floats
    weights: Floats
    offset: Floats

    @classmethod
    def fit(cls, fractions: Floats, y: Floats) -> "GaussianProcess":
        return cls._solve(np.array([0.8, 0.05]), fractions, y)

    def refit(self, fractions: Floats, y: Floats) -> "GaussianProcess":
        return self._solve(self.hyperparameters, fractions, y)

    @classmethod
    def _solve(cls, hyperparameters: Floats, fractions: Floats, y: Floats) -> "GaussianProcess":
        gram = _matern(fractions, fractions, hyperparameters[0])
        weights = np.linalg.solve(gram + hyperparameters[1] * np.eye(len(y)), y - y.mean())
        return cls(hyperparameters, fractions, weights, np.asarray(y.mean()))

    def predict(self, fractions: Floats) -> Floats:
        blocks = np.array_split(fractions, len(fractions) // 1000 + 1)
        parts = [_matern(b, self.centres, self.hyperparameters[0]) @ self.weights for b in blocks]
        return self.offset + np.concatenate(parts)

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "GaussianProcess":
        return cls(*(arrays[field.name] for field in fields(cls)))


def _matern(a: Floats, b: Floats, length: float) -> Floats:
    r = np.sqrt(np.maximum(6 - 6 * np.sqrt(a) @ np.sqrt(b).T, 0)) / length
    return (1 + r) * np.exp(-r)
