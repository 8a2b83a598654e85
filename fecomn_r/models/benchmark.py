"""Tune every algorithm on the same folds, rank them, and score them on the test rows."""

import json
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fecomn_r.chemistry.descriptors import Describer
from fecomn_r.chemistry.elements import by_atomic_number
from fecomn_r.errors import FitError, InputError
from fecomn_r.models.algorithms import Algorithm, find_algorithms, r_facts
from fecomn_r.models.correlation import uncorrelated
from fecomn_r.models.examples import Examples, excess_of
from fecomn_r.models.fitted import Recipe, fit_and_predict
from fecomn_r.models.folds import FOLDS, Folds, make_folds, r_seeds
from fecomn_r.models.metrics import scores
from fecomn_r.models.settings import Settings, check_learnable, default_repeats, labels
from fecomn_r.r.tasks import Compute
from fecomn_r.results import Floats, Printable
from fecomn_r.tables.features import make_describer
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.reading import read_aloud
from fecomn_r.tables.sources import Table


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark(Printable):
    """The comparison of algorithms on one table."""

    data: Measurements
    settings: Settings
    describer: Describer
    descriptors: pd.DataFrame
    """What the models saw, a row per measurement."""
    folds: Folds
    algorithms: dict[str, Algorithm]
    tuning: pd.DataFrame
    """A row per grid point."""
    leaderboard: pd.DataFrame
    """A row per algorithm at its best grid point, and one for predicting the mean."""
    held_out: dict[str, Floats]
    """For each fully scored algorithm, [repeat, training row] held-out predictions."""
    test_predictions: dict[str, Floats]
    notes: tuple[str, ...]
    versions: dict[str, str]
    """Of R and its packages."""

    @property
    def best(self) -> str:
        """The algorithm with the least cross-validated MSE."""
        return str(self.leaderboard.loc[self.leaderboard["status"] == "ok", "algorithm"].iloc[0])

    @property
    def beats_mean(self) -> bool:
        return not self.row("mean")["tied"]

    @property
    def tied(self) -> list[str]:
        """The other algorithms that cannot be told from the best."""
        board = self.leaderboard
        return [
            name for name in board["algorithm"][board["tied"]] if name not in (self.best, "mean")
        ]

    def row(self, algorithm: str) -> pd.Series:
        return self.leaderboard.set_index("algorithm").T[algorithm]

    def recipe(self, algorithm: str) -> Recipe:
        """That algorithm at its best grid point."""
        params = json.loads(self.row(algorithm)["params"])
        return Recipe(self.algorithms[algorithm], params, final_seed(self.settings.seed))

    def matrix(self, algorithm: str) -> Floats:
        """All rows as that algorithm sees them."""
        return self.algorithms[algorithm].select(_fractions(self.data), self.descriptors.to_numpy())

    def examples(self, algorithm: str) -> Examples:
        y = self.data.target.to_numpy(float)
        return Examples(self.matrix(algorithm), y, excess_of(self.data.errors))

    def warnings(self) -> list[str]:
        """What anyone who uses these models must know."""
        lines = ["The training data are simulated."] if self.data.simulated else []
        if not self.beats_mean:
            lines.append(
                "No algorithm is clearly better than predicting the mean. Do not rely on the "
                "predictions."
            )
        return lines

    def summary(self) -> list[str]:
        best, mean = self.row(self.best), self.row("mean")
        python = " (a Python model)" if best["language"] == "Python" else ""
        lines = [
            f"{self.best}{python} has the least cross-validated error: RMSE {best['rmse']:.3g} ± "
            f"{best['rmse_se']:.2g}, against {mean['rmse']:.3g} for predicting the mean."
        ]
        if self.tied:
            stopped = set(self.leaderboard["algorithm"][self.leaderboard["status"] == "stopped"])
            names = (f"{name} (stopped early)" if name in stopped else name for name in self.tied)
            lines.append(f"These cannot be told from {self.best}: {', '.join(names)}.")
        return self.warnings() + lines

    def overview(self) -> pd.DataFrame:
        shown = ["algorithm", "status", "rmse", "rmse_se", "mae", "test_rmse", "resamples"]
        return self.leaderboard[shown]


def final_seed(seed: int) -> int:
    """R's seed for every fit outside cross-validation."""
    return int(r_seeds(seed, "final", 1)[0])


def benchmark(
    data: Table | Measurements,
    *,
    algorithms: Sequence[str] | None = None,
    exhaustive: bool = False,
    repeats: int | None = None,
    test_fraction: float = 0.2,
    seed: int = 0,
    descriptors: Sequence[str] | None = None,
    properties: Table | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    cache: bool = True,
    **how: Any,
) -> Benchmark:
    """Compare the paper's 11 algorithms, or those named, by repeated 10-fold cross-validation.

    Grid points that are clearly beaten are stopped early, unless `exhaustive`. `repeats` falls
    from 10 to 1 as tables grow. `jobs`, `executor` and `cache` change only the speed. The other
    keywords, such as `target`, are `read_table`'s.
    """
    settings = Settings(labels(algorithms), exhaustive, repeats, test_fraction, seed)
    describer = make_describer(properties, descriptors)
    return compare(read_aloud(data, **how), settings, describer, Compute(jobs, executor, cache))


def compare(
    data: Measurements,
    settings: Settings,
    describer: Describer,
    compute: Compute,
    descriptors: pd.DataFrame | None = None,
) -> Benchmark:
    """`descriptors` replaces the computed ones, for a table that came with its own."""
    from fecomn_r.models import cache, leaderboard, tuning

    check_learnable(data)
    compute.warm()
    repeats = int(settings.repeats or default_repeats(len(data)))
    folds = make_folds(data.samples.groups, settings.test_fraction, repeats, settings.seed)
    descriptors = describer(data.compositions) if descriptors is None else descriptors
    x, y, fractions = descriptors.to_numpy(), data.target.to_numpy(float), _fractions(data)
    filtered, notes = _filter(descriptors.iloc[folds.training], settings.filtered)
    if np.ptp(y[folds.training]) == 0:
        raise InputError(f"{data.name}: the target is constant in the training rows.")
    if folds.count < FOLDS:
        notes.append(f"With so few rows there are {folds.count} folds, not {FOLDS}.")
    algorithms = {
        entry.label: replace(entry, columns=_columns(entry, filtered, x.shape[1]))
        for entry in find_algorithms(settings.algorithms, settings.with_python)
    }
    matrices = {label: entry.select(fractions, x) for label, entry in algorithms.items()}
    trials = {}
    for label, entry in algorithms.items():
        examples = Examples(matrices[label], y, excess_of(data.errors))
        problem = (entry, examples.take(folds.training), folds)
        trials[label] = tuning.Trial(*problem, tuning.grid_for(*problem))
    if len(folds.training) < 12 or x.shape[1] < 16:
        notes.append("Grids are cut to fit: k to the rows of a fold, mtry to the descriptors.")
    tuning.tune(list(trials.values()), settings.exhaustive, compute)
    board = leaderboard.rank(list(trials.values()))
    complete = list(board["algorithm"][board["status"] == "ok"])
    if not complete:
        failed = board[board["status"] == "failed"]
        causes = (f"  {row.algorithm} {row.note}" for row in failed.itertuples())
        raise FitError("\n".join(["Every algorithm failed.", *causes]))

    tasks = {
        label: partial(
            fit_and_predict,
            Recipe(trial.algorithm, trial.grid[trial.best], final_seed(settings.seed)),
            trial.examples,
            matrices[label][folds.test],
        )
        for label, trial in trials.items()
        if label in complete and len(folds.test)
    }
    tested = dict(zip(tasks, cache.run_cached(list(tasks.values()), compute), strict=True))
    notes += [f"{k} has no test score: {v['error']}" for k, v in tested.items() if "error" in v]
    test_predictions = {label: result["values"] for label, result in tested.items()}
    if compute.cache:
        cache.trim()
    versions = r_facts()["versions"]
    for entry in algorithms.values():
        versions |= entry.versions
    return Benchmark(
        data,
        replace(settings, repeats=repeats, seed=int(settings.seed), algorithms=tuple(algorithms)),
        describer,
        descriptors,
        folds,
        algorithms,
        leaderboard.tuning_table(list(trials.values())),
        _with_test_scores(board, test_predictions, y, folds),
        {label: trials[label].predictions[trials[label].best] for label in complete},
        test_predictions,
        tuple(notes),
        versions,
    )


def _fractions(data: Measurements) -> Floats:
    return data.compositions[by_atomic_number(data.elements)].to_numpy(float)


def _columns(algorithm: Algorithm, filtered: tuple[int, ...], count: int) -> tuple[int, ...]:
    return {"all": tuple(range(count)), "fractions": ()}.get(algorithm.inputs, filtered)


def _filter(
    training: pd.DataFrame, fixed: tuple[str, ...] | None
) -> tuple[tuple[int, ...], list[str]]:
    """The columns for the distance and kernel models, and what to say about them."""
    constant = list(training.columns[training.nunique() == 1])
    if len(constant) == training.shape[1]:
        raise InputError(f"No descriptor varies: {', '.join(constant)}. Choose others.")
    kept = fixed or tuple(training.columns[uncorrelated(training.to_numpy())])
    notes = [f"The distance and kernel models use {', '.join(kept)}."]
    if constant:
        notes.append(f"These descriptors are constant, and tell nothing: {', '.join(constant)}.")
    return tuple(list(training.columns).index(name) for name in kept), notes


def _with_test_scores(
    board: pd.DataFrame, predictions: dict[str, Floats], y: Floats, folds: Folds
) -> pd.DataFrame:
    if len(folds.test):
        predictions = {**predictions, "mean": np.full(len(folds.test), y[folds.training].mean())}
    table = pd.DataFrame(
        [scores(y[folds.test], values) for values in predictions.values()],
        index=list(predictions),
        columns=["mse", "rmse", "mae", "r2"],
        dtype=float,
    )
    joined = board.join(table.add_prefix("test_"), on="algorithm")
    last = ["params", "language", "note"]
    return joined[[*joined.columns.drop(last), *last]]
