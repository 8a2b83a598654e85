"""The unmeasured compositions to choose from: a user's candidates, or points of a grid."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fecomn_r.chemistry.grid import Bounds, Grid, checked_bounds
from fecomn_r.chemistry.samples import first_of_each
from fecomn_r.discovery.batch import favour_lowest
from fecomn_r.errors import InputError
from fecomn_r.results import Floats, Integers

LISTED = 60_000
"""A grid of up to this many points is looked at in full."""
_DRAWN = 20_000
_ROUNDS, _PARENTS, _CHILDREN = 12, 100, 25


def new_rows(fractions: Floats, known: Floats) -> Integers:
    """The rows that repeat neither a known composition nor an earlier row."""
    firsts = first_of_each(np.vstack([known, fractions])) - len(known)
    return firsts[firsts >= 0]


def allowed(
    compositions: pd.DataFrame, step: float | None, bounds: Bounds | None, max_elements: int | None
) -> np.ndarray:
    """Which candidates keep to the options that were given."""
    fractions = compositions.to_numpy()
    if step is not None:
        grid = Grid.create(list(compositions.columns), step, bounds, max_elements)
        return grid.contains(fractions) & (np.abs(grid.snap(fractions) - fractions) < 1e-6).all(1)
    if max_elements is not None and max_elements < 1:
        raise InputError(f"--max-elements must be 1 or more, not {max_elements}.")
    low, high = checked_bounds(list(compositions.columns), bounds)
    within = ((fractions > low - 1e-9) & (fractions < high + 1e-9)).all(axis=1)
    return within & ((fractions > 0).sum(axis=1) <= (max_elements or np.inf))


def search(
    grid: Grid, measured: Floats, loss: Callable[[Floats], Floats], rng: np.random.Generator
) -> Floats:
    """Part of a grid too big to list: an even sample, and ever more points where `loss` is low."""
    near = grid.snap(measured)
    points = np.vstack([near[grid.contains(near)], grid.sample(_DRAWN, rng)])
    losses = loss(points)
    for _ in range(_ROUNDS):
        parents, _ = favour_lowest(losses, _PARENTS, rng)
        children = _moved(grid, points[parents].repeat(_CHILDREN, axis=0), rng)
        children = children[new_rows(children, points)]
        points, losses = np.vstack([points, children]), np.append(losses, loss(children))
    return points


def _moved(grid: Grid, points: Floats, rng: np.random.Generator) -> Floats:
    """Each point with some of one element given to another: from one step to all there is."""
    parts, rows = np.rint(points * grid.divisions), np.arange(len(points))
    spare, room = parts - grid.low, grid.high - parts
    giver = ((spare > 0) * rng.random(parts.shape)).argmax(axis=1)
    # Of many elements few are present, and the balance among those few matters as much.
    present = (parts > 0) | (rng.random((len(parts), 1)) < 0.5)
    taker = ((room > 0) * present * rng.random(parts.shape)).argmax(axis=1)
    wish = np.floor((grid.divisions + 1) ** rng.random(len(parts)))
    amount = np.minimum.reduce([wish, spare[rows, giver], room[rows, taker]])
    parts[rows, giver] -= amount
    parts[rows, taker] += amount
    moved = parts / grid.divisions
    return moved[grid.contains(moved)]
