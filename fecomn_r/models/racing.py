"""When to look at a race between grid points, and which of them are clearly beaten."""

import numpy as np
from numpy.typing import NDArray

from fecomn_r.models.folds import Folds
from fecomn_r.results import Floats

# Of the one-sided test that stops a grid point.
CONFIDENCE = 0.99
# Held-out rows needed for a first verdict, unless one repeat has fewer.
FIRST_LOOK_ROWS = 150


def looks(folds: Folds) -> list[int]:
    """Numbers of resamples after which to judge. The last is all of them."""
    first = int(np.ceil(FIRST_LOOK_ROWS * folds.count / len(folds.training)))
    early = [count for count in (first, 2 * first, 4 * first) if count < folds.count]
    repeats = [repeat for repeat in (1, 2, 3, 5, 10, 20, 50) if repeat < folds.repeats]
    return [*early, *(repeat * folds.count for repeat in repeats), folds.resamples]


def beaten(squared: Floats, folds: Folds, scored: int) -> NDArray[np.bool_]:
    """Which grid points trail the leader too far to catch up over the remaining resamples.

    `squared` is [grid point, repeat, training row], filled for the first `scored` resamples.
    Pairing row by row, and not fold by fold, gives a usable test from the very first fold.
    """
    from scipy.special import stdtrit

    seen = folds.resample_of < scored
    resample = folds.resample_of[seen]
    weights = 1 / np.bincount(resample)[resample] / scored
    errors = squared[:, seen]
    gaps = errors - errors[np.argmin(errors @ weights)]
    gap = gaps @ weights
    repeats = scored // folds.count
    if repeats < 2:
        variance, freedom = (gaps - gap[:, None]) ** 2 @ weights**2, len(weights) - 1
    else:
        # Later repeats reuse these rows, so only how a row varies between repeats is uncertain.
        by_row = (gaps * weights).reshape(len(gaps), repeats, -1).var(axis=1, ddof=1)
        variance = repeats * by_row.sum(axis=1) * (1 - repeats / folds.repeats)
        # Satterthwaite's degrees of freedom: few, when one or two rows make most of the variance.
        shares = by_row / np.maximum(by_row.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        freedom = (repeats - 1) / np.maximum((shares**2).sum(axis=1), 1 / shares.shape[1])
    return gap > stdtrit(freedom, CONFIDENCE) * np.sqrt(variance)
