"""The chosen model, fitted again on other rows: bootstrap samples, or all but one region."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fecomn_r.errors import FitError, numerical_failure
from fecomn_r.models.benchmark import Benchmark
from fecomn_r.models.examples import Examples
from fecomn_r.models.fitted import Model, Recipe, RModel, fit_and_predict
from fecomn_r.models.folds import r_seeds
from fecomn_r.models.forest import Forest, grow_forest
from fecomn_r.r.tasks import Compute
from fecomn_r.results import Floats, Integers

REFITS = 20
REFIT_TREES = 50
REGIONS = 5


@dataclass(frozen=True, eq=False)
class Refits:
    """A model on bootstrap samples of its rows.

    Forests are grown at once, since they must later work without R. The others fit when used.
    """

    model: Model
    examples: Examples
    counts: Integers
    """[refit, row]: how often the row was drawn."""
    seeds: Integers
    forests: tuple[Forest, ...] = ()

    @classmethod
    def create(
        cls, model: Model, recipe: Recipe, examples: Examples, groups: Integers, compute: Compute
    ) -> "Refits":
        """Replicates, which share a number in `groups`, are drawn together."""
        count = groups.max() + 1
        draws = np.random.default_rng(recipe.seed).multinomial(count, [1 / count] * count, REFITS)
        refits = cls(model, examples, draws[:, groups], r_seeds(recipe.seed, "refits", REFITS))
        if not isinstance(model, Forest):
            return refits
        grow = partial(grow_forest, mtry=recipe.params["mtry"], ntree=REFIT_TREES)
        samples = zip(map(refits._sample, range(REFITS)), refits.seeds, strict=True)
        tasks = [partial(grow, sample.x, sample.y, seed=seed) for sample, seed in samples]
        return replace(refits, forests=tuple(grown.forest for grown in compute.run(tasks)))

    def predict(self, new: Floats, compute: Compute) -> Floats:
        """[refit, row], for the refits that could be fitted."""
        tasks = [partial(forest.predict, new) for forest in self.forests] or [
            partial(_refit_and_predict, self.model, self._sample(i), int(seed), new)
            for i, seed in enumerate(self.seeds)
        ]
        return np.array([values for values in compute.run(tasks) if len(values)])

    def arrays(self) -> dict[str, np.ndarray]:
        return {"counts": self.counts, "seeds": self.seeds} | {
            f"{number}/{name}": array
            for number, forest in enumerate(self.forests)
            for name, array in forest.arrays().items()
        }

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], model: Model, examples: Examples
    ) -> "Refits":
        x, y = examples.x, examples.y
        counts, seeds = (
            arrays[name].astype(np.int64, casting="safe") for name in ("counts", "seeds")
        )
        if counts.shape != (*seeds.shape, len(y)) or not (
            0 <= counts.min() <= counts.max() <= len(y)
        ):
            raise ValueError("its samples do not fit the rows")
        forests = tuple(
            Forest.from_arrays({name: arrays[f"{i}/{name}"] for name in model.arrays()}, x.shape[1])
            for i in range(len(seeds) if isinstance(model, Forest) else 0)
        )
        return cls(model, examples, counts, seeds, forests)

    def _sample(self, number: int) -> Examples:
        return self.examples.take(np.arange(len(self.examples)).repeat(self.counts[number]))


def _refit_and_predict(model: Any, sample: Examples, seed: int, new: Floats) -> Floats:
    try:
        if isinstance(model, RModel):
            return RModel(model.label, model.params, sample.x, sample.y, seed).predict(new)
        with numerical_failure("A refit"):
            return model.refit(sample.x, sample.y, sample.excess).predict(new)
    except FitError:
        return np.empty(0)


def predictions_by_region(benchmark: Benchmark, algorithm: str, compute: Compute) -> Floats:
    """Each training row, predicted with its whole k-means cluster of compositions left out."""
    from scipy.cluster.vq import kmeans, vq

    from fecomn_r.models.cache import run_cached

    training = benchmark.folds.training
    examples = benchmark.examples(algorithm).take(training)
    points = benchmark.data.compositions.sort_index(axis=1).to_numpy()[training]
    centres, _ = kmeans(np.unique(points, axis=0), REGIONS, seed=benchmark.settings.seed % 2**32)
    regions = vq(points, centres)[0]
    outs = [regions == region for region in np.unique(regions)]
    recipe = benchmark.recipe(algorithm)
    tasks = [partial(fit_and_predict, recipe, examples.take(~out), examples.x[out]) for out in outs]
    values = np.empty(len(examples))
    for out, result in zip(outs, run_cached(tasks, compute), strict=True):
        values[out] = result["values"]
    return values
