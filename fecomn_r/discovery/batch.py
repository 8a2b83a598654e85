"""Which compositions of a pool to measure together. Lower targets are better throughout."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from fecomn_r.discovery.extent import scales
from fecomn_r.discovery.search import favour_lowest
from fecomn_r.models.gaussian_process import GaussianProcess
from fecomn_r.results import Floats, Integers

BEST = 20
"""The aim is to find this many best compositions, or two batches of them if that is more."""
RESOLUTION = 2_000
"""A larger pool counts as this many compositions: a finer step holds no more discoveries."""
SPACING = 0.1
"""Picks that differ by less than this share of the pool's width lose worth in proportion."""
_ASSESSED = 3_000
_SHORTLIST = 400


def tempered(y: Floats) -> tuple[Floats, Floats]:
    """The target about its median, with the worse half on a log scale; and the slope of that.

    How badly a sample failed says little about where the best are, but would set the kernel.
    """
    gaps = (y - np.median(y)) / np.ptp(y)
    unit = np.sqrt(np.mean(gaps[gaps <= 0] ** 2)) or gaps.std()
    z = gaps / unit
    return np.where(z > 0, np.log1p(np.abs(z)), z), 1 / (unit * np.ptp(y) * (1 + z.clip(0)))


def choose(
    model: GaussianProcess,
    known: Floats,
    pending: Floats,
    pool: Floats,
    n: int,
    rng: np.random.Generator,
) -> tuple[Integers, NDArray[np.bool_]]:
    """`n` rows of `pool`, and whether each was chosen more for what it tells than for itself.

    `known` holds a target for each measured or pending composition.
    """
    means = model.predict(pool)
    rows, stands_for = favour_lowest(means, _ASSESSED + n, rng)
    stands_for *= min(1, RESOLUTION / len(pool))
    means, deviations = means[rows], model.deviation(pool[rows])
    bar = _bar(means, deviations, stands_for, known, max(BEST, 2 * n))
    short, more = favour_lowest((means - bar) / deviations, _SHORTLIST + n, rng)
    points = pool[rows[short]]
    # An atom that is swapped counts twice in the Manhattan distance.
    unit = np.where(np.ptp(pool, axis=0) > 0, scales(pool), 1)
    spacing = 2 * SPACING * (np.ptp(pool, axis=0) / unit).max() or 1
    gaps = cdist(points / unit, np.vstack([points, pending]) / unit, "cityblock")
    apart = np.minimum(gaps / spacing, 1)
    leads, covariance = bar - means[short], model.covariance(points)
    chosen, explores = _greedy(leads, covariance, stands_for[short] * more, apart, n)
    return rows[short[chosen]], explores


def _bar(means: Floats, deviations: Floats, stands_for: Floats, known: Floats, best: int) -> float:
    """The target that `best` compositions are expected to beat, or the better half of a few."""
    wanted = min(best, (stands_for.sum() + len(known)) / 2)

    def excess(bar: float) -> float:
        return stands_for @ ndtr((bar - means) / deviations) + (known < bar).sum() - wanted

    ends = np.concatenate([means - 10 * deviations, means + 10 * deviations, known])
    return brentq(excess, ends.min() - 1, ends.max() + 1, xtol=1e-4)


def _greedy(
    leads: Floats, covariance: Floats, stands_for: Floats, apart: Floats, n: int
) -> tuple[Integers, NDArray[np.bool_]]:
    """Pick by the chance of beating the bar, plus the doubt removed about whether others do.

    `apart` is 1 for two points that are far enough apart. Its extra columns are pending samples.
    """
    novelty = apart[:, len(leads) :].min(axis=1, initial=1)
    chosen, explores = np.empty(n, np.int64), np.empty(n, bool)
    variances = covariance.diagonal().copy()
    free = np.ones(len(leads), bool)
    for turn in range(n):
        np.fill_diagonal(covariance, 0)
        chance = ndtr(leads / np.sqrt(variances))
        uncertainty = free * stands_for * chance * (1 - chance)
        # A measurement removes the share of another's variance that is their squared correlation.
        insight = covariance**2 @ (uncertainty / variances) / variances
        pick = np.where(free, novelty * (chance + insight), -1).argmax()
        chosen[turn], explores[turn], free[pick] = pick, insight[pick] > chance[pick], False
        novelty = np.minimum(novelty, apart[:, pick])
        # What this pick will tell cannot be learnt a second time.
        update = covariance[pick] / np.sqrt(variances[pick])
        covariance -= np.outer(update, update)
        covariance[pick] = covariance[:, pick] = 0
        variances -= update**2
    return chosen, explores
