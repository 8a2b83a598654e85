"""From a table to a finished run."""

from collections.abc import Sequence
from concurrent.futures import Executor
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fecomn_r import progress
from fecomn_r.discovery.explain import Explanation, explain
from fecomn_r.discovery.findings import Findings
from fecomn_r.discovery.predictor import Predictor
from fecomn_r.discovery.refits import Refits, predictions_by_region
from fecomn_r.discovery.screen import screen
from fecomn_r.discovery.search import choose_grid
from fecomn_r.discovery.trust import conformal_margin
from fecomn_r.models.algorithms import FOREST
from fecomn_r.models.benchmark import Benchmark, compare, final_seed
from fecomn_r.models.forest import Forest, grow_forest
from fecomn_r.models.settings import Settings, labels
from fecomn_r.parity.crosscheck import crosscheck
from fecomn_r.r.tasks import Compute
from fecomn_r.results import Integers
from fecomn_r.runs.run import Run
from fecomn_r.tables.features import make_describer
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.reading import read_aloud
from fecomn_r.tables.sources import Table

# Enough for the whole 1% grid of three elements.
STORED_SCREEN = 5_151


def run(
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
) -> Run:
    """Choose the best algorithm by cross-validation, refit it on all rows, screen and explain.

    The paper's 11 algorithms and a Gaussian process compete, unless `algorithms` names others.
    The other options are `benchmark`'s and `read_table`'s.
    Nothing is written until `Run.save`.
    """
    settings = Settings(
        labels(algorithms), exhaustive, repeats, test_fraction, seed, with_python=True
    )
    compute, table = Compute(jobs, executor, cache), read_aloud(data, **how)
    table.higher_is_better()
    compared = compare(table, settings, make_describer(properties, descriptors), compute)
    return investigate(compared, compared.best, np.arange(len(table)), compute)


def investigate(compared: Benchmark, algorithm: str, rows: Integers, compute: Compute) -> Run:
    """All that follows the benchmark, with `algorithm` refitted on `rows`."""
    data, seed = compared.data, compared.settings.seed
    with progress.bar("Refitting, screening and explaining", 5) as advance:
        predictor = refit(compared, algorithm, rows)
        refits = Refits.create(
            predictor.model,
            compared.recipe(algorithm),
            compared.examples(algorithm).take(rows),
            pd.factorize(data.samples.groups[rows])[0],
            compute,
        )
        advance(1)
        grid, complete = choose_grid(predictor.elements, None, None, None)
        screened = screen(
            predictor,
            data,
            grid,
            complete,
            top=STORED_SCREEN,
            refits=refits,
            compute=compute,
        )
        advance(1)
        by_region = predictions_by_region(compared, algorithm, compute)
        advance(1)
        explanation = explain_forest(compared, predictor, rows, compute)
        advance(1)
        checked = crosscheck(data, seed=seed, describer=compared.describer, jobs=compute.jobs)
    findings = Findings(compared, predictor, screened, explanation, checked, by_region)
    return Run(compared, predictor, partial(copy, findings), partial(copy, refits))


def refit(compared: Benchmark, algorithm: str, rows: Integers) -> Predictor:
    y = compared.data.target.to_numpy()
    return Predictor(
        compared.describer,
        compared.algorithms[algorithm],
        compared.recipe(algorithm).fit(compared.examples(algorithm).take(rows)),
        compared.data.compositions.iloc[rows],
        conformal_margin(compared.held_out[algorithm] - y[compared.folds.training]),
    )


def explain_forest(
    compared: Benchmark, predictor: Predictor, rows: Integers, compute: Compute
) -> Explanation:
    """SHAP values come from the forest even when another algorithm predicts."""
    x, seed = compared.descriptors.to_numpy()[rows], compared.settings.seed
    tuned = FOREST in compared.algorithms and compared.row(FOREST)["status"] != "failed"
    forest = predictor.model
    if not isinstance(forest, Forest):
        mtry = compared.recipe(FOREST).params["mtry"] if tuned else None
        y = compared.data.target.to_numpy()[rows]
        forest = grow_forest(x, y, mtry=mtry, seed=final_seed(seed)).forest
    return explain(forest, x, compared.descriptors, tuned=tuned, seed=seed, jobs=compute.jobs)
