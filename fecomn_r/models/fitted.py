"""One setting of one algorithm, and the models fitted with it."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from fecomn_r.errors import FitError, numerical_failure
from fecomn_r.models.algorithms import FOREST, Algorithm, Params
from fecomn_r.models.examples import Examples
from fecomn_r.models.forest import grow_forest
from fecomn_r.results import Floats


class Model(Protocol):
    def predict(self, x: Floats, /) -> Floats: ...

    def arrays(self) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True, eq=False)
class RModel:
    """A model that lives in R. It holds all that decides the fit, so any worker can remake it."""

    label: str
    params: Params
    x: Floats
    y: Floats
    seed: int
    weights: Floats | None = None

    def fitted(self) -> "RModel":
        """Fit now, so that errors show now, and keep the weights if the model has any."""
        return replace(self, weights=self._call(self.x[:1])["weights"])

    def predict(self, x: Floats, /) -> Floats:
        values = self._call(np.asarray(x, float))["values"]
        if not np.isfinite(values).all():
            raise FitError(f"{self.label} gave a prediction that is not a finite number.")
        return values

    def arrays(self) -> dict[str, np.ndarray]:
        return {} if self.weights is None else {"weights": self.weights}

    @cached_property
    def _key(self) -> str:
        digest = hashlib.sha256(json.dumps([self.label, self.params, self.seed]).encode())
        for array in (self.x, self.y, () if self.weights is None else self.weights):
            digest.update(np.ascontiguousarray(array, float).tobytes())
        return digest.hexdigest()

    def _call(self, new: Floats) -> dict[str, Floats]:
        from fecomn_r.r import pool

        return pool.call(
            "fit_and_predict",
            key=self._key,
            label=self.label,
            x=np.asarray(self.x, float),
            y=np.asarray(self.y, float),
            grid=json.dumps([self.params]),
            seed=self.seed,
            new=new,
            **({} if self.weights is None else {"weights": self.weights}),
        )


@dataclass(frozen=True)
class Recipe:
    """An algorithm with its tuning parameters and seed chosen."""

    algorithm: Algorithm
    params: Params
    seed: int

    def fit(self, examples: Examples) -> Model:
        x, y = examples.x, examples.y
        if self.algorithm.language != "R":
            from fecomn_r.models.gaussian_process import GaussianProcess

            with numerical_failure(self.algorithm.label):
                return GaussianProcess.fit(x, y, examples.excess)
        if self.algorithm.label == FOREST:
            return grow_forest(x, y, seed=self.seed, mtry=self.params["mtry"]).forest
        model = RModel(self.algorithm.label, self.params, x, y, self.seed)
        return model.fitted()


def fit_and_predict(recipe: Recipe, examples: Examples, new: Floats) -> dict[str, np.ndarray]:
    """A task: `values` for `new`, and an `error` if there are none to be had."""
    try:
        return {"values": recipe.fit(examples).predict(new)}
    except FitError as error:
        return {"values": np.full(len(new), np.nan), "error": np.array(str(error))}
