"""How far to trust a prediction: its interval, and whether it lies outside what was measured."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fecomn_r.compiled import compiled
from fecomn_r.errors import InputError
from fecomn_r.results import Floats

FAR = 0.15
"""A composition is far when more than this share of its atoms sets it apart from every sample."""
BEYOND = 0.05
"""How far an element's share may lie outside the range in which it was measured."""


def extrapolating(compositions: pd.DataFrame, measured: pd.DataFrame) -> NDArray[np.bool_]:
    """Which compositions lie outside what was measured. A missing column is a share of zero.

    These are those with any of an element never measured, with a share `BEYOND` its measured
    range, or `FAR` from every measurement.
    """
    seen = measured.loc[:, (measured > 0).any()]
    unseen = (compositions.drop(columns=seen.columns, errors="ignore") > 0).any(axis=1)
    points = compositions.reindex(columns=seen.columns, fill_value=0).to_numpy(float)
    low, high = seen.min().to_numpy() - BEYOND, seen.max().to_numpy() + BEYOND
    beyond = ((points < low - 1e-9) | (points > high + 1e-9)).any(axis=1)
    flags = unseen.to_numpy() | beyond
    samples = np.array(seen.drop_duplicates(), float, order="C")
    flags[~flags] = _far(np.array(points[~flags], order="C"), samples)
    return flags


@compiled()
def _far(points: Floats, samples: Floats) -> NDArray[np.bool_]:
    """A k-d tree would take longer to import than this to run, and is slow with many elements."""
    # An atom that is swapped counts twice in the Manhattan distance.
    reach = 2 * FAR + 1e-9
    far = np.ones(len(points), np.bool_)
    for row in range(len(points)):
        for sample in range(len(samples)):
            distance = 0.0
            for element in range(points.shape[1]):
                distance += abs(points[row, element] - samples[sample, element])
                if distance > reach:
                    break
            if distance <= reach:
                far[row] = False
                break
    return far


def conformal_margin(residuals: ArrayLike, level: float = 0.9) -> float:
    """The half-width of an interval that holds a new measurement with probability `level`.

    `residuals` are held-out errors: one for each row, or an array of repeats by rows. Of n rows
    the margin is the ⌈level·(n + 1)⌉th smallest in size, with the repeats pooled.

    Under 9 rows no residual ranks high enough for 90%. The margin is then that of normal errors
    (Student's t), or the largest residual if that is more: an assumption, not a guarantee.
    """
    sizes = np.abs(np.atleast_2d(np.asarray(residuals, float)))
    if not 0 < level < 1:
        raise InputError(f"The level of an interval must be between 0 and 1, not {level:g}.")
    if sizes.size == 0 or not np.isfinite(sizes).all():
        raise InputError("An interval needs held-out residuals, all of them finite.")
    repeats, rows = sizes.shape
    rank = math.ceil(level * (rows + 1) - 1e-9)
    if rank <= rows:
        return float(np.sort(sizes, axis=None)[rank * repeats - 1])
    from scipy.special import stdtrit

    return float(max(sizes.max(), stdtrit(rows, (1 + level) / 2) * np.sqrt(np.mean(sizes**2))))
