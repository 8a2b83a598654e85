"""How far to trust a prediction."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fecomn_r.errors import InputError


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
