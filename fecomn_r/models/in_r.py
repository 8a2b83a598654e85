"""The algorithms of r_scripts/algorithms.R, and caret's other methods."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fecomn_r.errors import FitError
from fecomn_r.models.algorithms import Algorithm, Params, Recipe
from fecomn_r.models.examples import Examples
from fecomn_r.models.model import Arrays, Model
from fecomn_r.r import pool
from fecomn_r.r.process import WorkerLostError
from fecomn_r.results import Floats, Integers


class TunedInR(Model):
    """R describes it, gives its grid, and scores a whole grid at once."""

    @classmethod
    def describe(cls, label: str) -> Algorithm | None:
        facts = json.loads(pool.call("describe_algorithm", label=label))
        return facts and Algorithm(label, "R", **{**facts, "versions": dict(facts["versions"])})

    @classmethod
    def grid(cls, label: str, examples: Examples) -> list[Params]:
        return json.loads(pool.call("tuning_grid", label=label, x=examples.x, y=examples.y))

    @classmethod
    def held_out(
        cls,
        algorithm: Algorithm,
        grid: list[Params],
        examples: Examples,
        held: Sequence[Integers],
        seeds: Integers,
    ) -> list[Arrays]:
        rows = {"x": examples.x, "y": examples.y, "held": [out + 1 for out in held], "seeds": seeds}
        try:
            return pool.call("held_out", label=algorithm.label, grid=json.dumps(grid), **rows)
        except WorkerLostError as error:
            lost = np.full((sum(map(len, held)), len(grid)), np.nan)
            return [{"values": lost, "error": np.array(str(error))}]


@dataclass(frozen=True, eq=False)
class RModel(TunedInR):
    """A model that lives in R. It holds all that decides the fit, so any worker can remake it."""

    label: str
    params: Params
    x: Floats
    y: Floats
    seed: int
    weights: Floats | None = None

    @classmethod
    def fit(cls, examples: Examples, recipe: Recipe) -> Self:
        """Fits now, so that errors show now, and keeps the weights if the model has any."""
        model = cls.from_arrays({}, examples, recipe)
        return replace(model, weights=model._call(model.x[:1])["weights"])

    def refit(self, examples: Examples, recipe: Recipe) -> Self:
        return self.from_arrays({}, examples, recipe)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], examples: Examples, recipe: Recipe) -> Self:
        label, weights = recipe.algorithm.label, arrays.get("weights")
        return cls(label, recipe.params, examples.x, examples.y, recipe.seed, weights)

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
