"""Replay measurement campaigns on fully measured plates, and check the model behind `suggest`.

python benchmarks/campaign.py replay --seeds 0 48
python benchmarks/campaign.py faces --seeds 0 8
python benchmarks/campaign.py coverage
python benchmarks/campaign.py error
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from fecomn_r.discovery.suggest import predict_with_margin, suggest
from fecomn_r.models.examples import Examples
from fecomn_r.models.gaussian_process import GaussianProcess
from fecomn_r.progress import quiet
from fecomn_r.tables.reading import read_table

PLATES = ("plate-3496", "plate-3851")
BATCH, BATCHES, BEST = 10, 9, 21


def by_suggest(measured, candidates):
    return suggest(measured, BATCH, candidates=candidates).index


def by_plain_gp(measured, candidates):
    """One-scale Matérn 3/2 plus noise on root fractions; the lowest mean minus deviation."""
    kernel = ConstantKernel() * Matern(nu=1.5) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, normalize_y=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(np.sqrt(measured.iloc[:, :-1].to_numpy()), measured.iloc[:, -1])
    mean, deviation = model.predict(np.sqrt(candidates.to_numpy()), return_std=True)
    return candidates.index[np.argsort(mean - deviation)[:BATCH]]


def campaign(table, seed, choose):
    """The share of the best rows found after 50 and 100 measurements, and CPU seconds a batch."""
    made = list(np.random.default_rng(seed).choice(len(table), BATCH, replace=False))
    start = time.process_time()
    for _ in range(BATCHES):
        made += list(choose(table.loc[made], table.drop(made).iloc[:, :-1]))
    seconds = (time.process_time() - start) / BATCHES
    found = np.isin(made, table.iloc[:, -1].nsmallest(BEST).index).cumsum() / BEST
    return {"after 50": found[49], "after 100": found[99], "s a batch": seconds}


def plates():
    return {plate: read_table(plate).overview() for plate in PLATES}


def faces():
    """Each plate without one of its elements: twelve smaller landscapes."""
    return {
        f"{name} without {element}": table[table[element] == 0]
        .drop(columns=element)
        .reset_index(drop=True)
        for name, table in plates().items()
        for element in table.columns[:-1]
    }


def replay(tables, seeds):
    scores = {}
    for name, choose in [("suggest", by_suggest), ("plain GP", by_plain_gp)]:
        runs = {(p, seed): campaign(tables[p], seed, choose) for p in tables for seed in seeds}
        scores[name] = pd.DataFrame(runs).T
        means = scores[name].groupby(level=0).mean()
        means.loc["mean"] = means.mean()
        print(f"{name}\n{means.round(3)}\n")
    # The plates share their first rows for a seed, so the seed is the unit that is independent.
    paired = (scores["suggest"] - scores["plain GP"]).groupby(level=1).mean()
    print(f"suggest minus plain GP\n{paired.agg(['mean', 'sem']).round(3)}")


def coverage():
    """The share of all other rows inside their 90% interval, over ten draws of training rows."""
    for plate in PLATES:
        data = read_table(plate)
        x, y = data.compositions.to_numpy(), data.target.to_numpy()
        for size in (5, 10, 20, 66, 300):
            shares, widths = [], []
            for seed in range(10):
                train, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [size])
                prediction, margin = predict_with_margin(x[train], y[train], x[rest])
                shares.append(np.mean(np.abs(y[rest] - prediction) <= margin))
                widths.append(margin.mean())
            print(f"{plate}, {size} rows: {np.mean(shares):.1%} within ±{np.mean(widths):.0f} mV")


def error():
    """The Gaussian process's RMSE over ten random folds."""
    for name in ("fecomn-3496", "fecomn-3851", *PLATES):
        data = read_table(name)
        x, y = data.compositions.to_numpy(), data.target.to_numpy()
        squares, start = [], time.process_time()
        for train, test in KFold(10, shuffle=True, random_state=0).split(x):
            squares += [
                *(GaussianProcess.fit(Examples(x, y).take(train)).predict(x[test]) - y[test]) ** 2
            ]
        rmse, seconds = np.sqrt(np.mean(squares)), (time.process_time() - start) / 10
        print(f"{name}: RMSE {rmse:.1f} mV (sd {y.std():.1f} mV), {seconds:.3f} s a fold")


if __name__ == "__main__":
    jobs = {
        "replay": lambda: replay(plates(), range(*args.seeds)),
        "faces": lambda: replay(faces(), range(*args.seeds)),
        "coverage": coverage,
        "error": error,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", nargs="?", choices=jobs, default="replay")
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 48], metavar=("FIRST", "END"))
    args = parser.parse_args()
    with threadpool_limits(1), quiet():
        jobs[args.what]()
