"""Where the data live: the sums that all rows share, and what lies outside the measurements."""

from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fecomn_r.chemistry.samples import first_of_each
from fecomn_r.compiled import compiled
from fecomn_r.results import Floats

BEYOND = 0.05
"""How far a share may lie outside its measured range; at most a tenth of that range."""
FAR = 0.15
"""A composition is far when more than this share of its atoms sets it apart from every sample."""
NARROW = 0.25
"""The differences in an element with a smaller range than this count for more, in proportion."""
ROUNDING = 0.01
"""By what part of itself a shared sum may vary, as 0.33 + 0.33 + 0.33 does."""
FEWEST_FOR_SITES = 5

Sites = dict[tuple[str, ...], float]
"""Groups of elements, each with the share that it has in every composition."""


def widths(shares: Floats) -> Floats:
    """Each element's own scale: its range, or a tenth of a share that hardly varies."""
    return np.maximum(np.ptp(shares, axis=0), 0.1 * shares.min(axis=0))


def tolerances(shares: Floats) -> Floats:
    return np.minimum(BEYOND, 0.1 * widths(shares))


def scales(shares: Floats) -> Floats:
    """What to divide each element's differences by."""
    return np.clip(widths(shares) / NARROW, 1e-9, 1)


def extrapolating(compositions: pd.DataFrame, measured: pd.DataFrame) -> NDArray[np.bool_]:
    """Which compositions lie outside what was measured. A missing column is a share of zero.

    These are those with any of an element never measured, with a share `BEYOND` its measured
    range, with another sum where all rows share one, or `FAR` from every measurement.
    """
    seen = measured.loc[:, measured.any()]
    unseen = (compositions.drop(columns=seen.columns, errors="ignore") > 0).any(axis=1)
    points = compositions.reindex(columns=seen.columns, fill_value=0).to_numpy(float)
    samples = seen.to_numpy(float)
    room = tolerances(samples) + 1e-9
    beyond = (points < samples.min(axis=0) - room) | (points > samples.max(axis=0) + room)
    flags = unseen.to_numpy() | beyond.any(axis=1)
    for site in _sites_of(samples.tobytes(), samples.shape[1]):
        sums, known = points[:, site].sum(axis=1), samples[:, site].sum(axis=1)
        flags |= np.abs(sums - np.median(known)) > np.ptp(known) + ROUNDING
    flags[~flags] = distances(points[~flags], samples, FAR + 1e-9) > FAR + 1e-9
    return flags


@lru_cache(maxsize=4)
def _sites_of(shares: bytes, count: int) -> list[list[Any]]:
    """A screen asks about the same measurements many times."""
    return [
        list(site) for site in shared_sums(pd.DataFrame(np.frombuffer(shares).reshape(-1, count)))
    ]


def distances(points: Floats, samples: Floats, enough: float = 0) -> Floats:
    """The share of atoms between each point and its nearest sample, or one within `enough`."""
    # An atom that is swapped counts twice in the Manhattan distance.
    unit = 2 * np.where(samples.any(axis=0), scales(samples), 1)
    return _nearest(np.array(points / unit, order="C"), np.array(samples / unit, order="C"), enough)


@compiled()
def _nearest(points: Floats, samples: Floats, enough: float) -> Floats:
    """A k-d tree would take longer to import than this to run, and is slow with many elements."""
    nearest = np.full(len(points), np.inf)
    last = 0
    for row in range(len(points)):
        # Neighbouring rows have the same nearest sample, so that one is tried first.
        first = last
        for turn in range(len(samples)):
            sample, distance = (first + turn) % len(samples), 0.0
            for element in range(points.shape[1]):
                distance += abs(points[row, element] - samples[sample, element])
                if distance >= nearest[row]:
                    break
            if distance < nearest[row]:
                nearest[row], last = distance, sample
                if distance <= enough:
                    break
    return nearest


def shared_sums(compositions: pd.DataFrame) -> Sites:
    """The smallest groups of elements whose sum is the same in every row. At least one."""
    shares = compositions.to_numpy(float)
    shares = shares[first_of_each(shares)]
    rest, sites = list(range(shares.shape[1])), {}
    while len(shares) >= FEWEST_FOR_SITES and (found := _smallest_sum(shares[:, rest])):
        group = [rest[i] for i in found]
        total = float(np.median(shares[:, group].sum(axis=1)))
        simple = float(Fraction(total).limit_denominator(50))
        total = simple if abs(simple - total) < 1e-6 else round(total, 4)
        sites[tuple(compositions.columns[group])] = total
        rest = [i for i in rest if i not in group]
    return sites | {tuple(compositions.columns[rest]): round(1 - sum(sites.values()), 12)}


def _smallest_sum(shares: Floats) -> list[int]:
    """The fewest columns, but not all, whose sum hardly varies beside its size and theirs."""
    rows, count = shares.shape
    # Each column on its own scale, so that a dopant is not taken for a constant.
    fixed = np.ptp(shares, axis=0) <= 0.1 * ROUNDING * np.minimum(
        shares.mean(0), 1 - shares.mean(0)
    )
    if count < 2 or fixed.any():
        return np.flatnonzero(fixed)[: count > 1].tolist()
    centred = shares - shares.mean(axis=0)
    # The whole is one shared sum. Most tables have no second, which is quick to show.
    strengths = np.linalg.svd(centred / np.linalg.norm(centred, axis=0), compute_uv=False)
    if (strengths > 0.05).sum() >= count - 1:
        return []
    from scipy.optimize import Bounds, LinearConstraint, milp

    extremes = [*shares.argmax(axis=0), *shares.argmin(axis=0)]
    some = shares[np.unique([*extremes, *range(0, rows, rows // 100 + 1)])]
    gaps = some - some.mean(axis=0)
    slack = np.minimum(ROUNDING * some.mean(axis=0), 0.03 * np.ptp(some, axis=0) / count)
    found = milp(
        1 + np.arange(count) / count**2,
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=[
            LinearConstraint(1e3 * np.vstack([gaps - slack, -gaps - slack]), ub=0),
            LinearConstraint(np.ones(count), 2, count - 2),
        ],
        options={"node_limit": 300},
    )
    if found.x is None:
        return []
    chosen = found.x > 0.5
    sums = shares[:, chosen].sum(axis=1)
    # Both sides must be sums of their own: a host is none merely because its dopants are small.
    least = min(np.ptp(shares[:, side], axis=0).max() for side in (chosen, ~chosen))
    return np.flatnonzero(chosen).tolist() if np.ptp(sums) <= 0.05 * least else []
