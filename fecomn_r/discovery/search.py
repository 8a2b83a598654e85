"""Find the best compositions of a grid: all of it in constant memory, or by climbing."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from fecomn_r import limits, progress
from fecomn_r.chemistry.grid import Bounds, Grid
from fecomn_r.discovery.predictor import Predictor
from fecomn_r.discovery.trust import extrapolating
from fecomn_r.errors import InputError
from fecomn_r.models.forest import Forest
from fecomn_r.models.forest_search import ForestSearch
from fecomn_r.r.pool import stop_if_abandoned
from fecomn_r.r.tasks import Compute
from fecomn_r.results import Floats, Integers

DEFAULT_STEPS = (0.01, 0.02, 0.05, 0.1)
DEFAULT_POINTS = 60_000
LOCAL_STEP = 0.05
SAMPLE_POINTS = 5_151
# Tasks per screen: enough to share out, few enough that sending the model with each is cheap.
MOST_TASKS = 64


def choose_grid(
    elements: Sequence[str], step: float | None, bounds: Bounds | None, max_elements: int | None
) -> tuple[Grid, bool]:
    """The grid, and whether to screen all of it. With no step, the finest that stays quick."""
    grid = Grid.create(elements, DEFAULT_STEPS[0] if step is None else step, bounds, max_elements)
    if step is None:
        grids = [grid]
        for coarser in DEFAULT_STEPS[1:]:
            # Bounds that leave something on a fine step may leave nothing on a coarse one.
            with contextlib.suppress(InputError):
                grids.append(Grid.create(elements, coarser, bounds, max_elements))
        if quick := [grid for grid in grids if grid.size <= DEFAULT_POINTS]:
            return quick[0], True
        return [grid for grid in grids if grid.step <= LOCAL_STEP][-1], False
    if grid.size > limits.GRID_POINTS:
        raise InputError(
            f"A step of {grid.step:g} gives {grid.size:.3g} compositions, and the limit is "
            f"{limits.GRID_POINTS:,}. Take a coarser step, or narrow it with --bound or "
            "--max-elements."
        )
    return grid, True


def search_all(
    predictor: Predictor, grid: Grid, sign: float, top: int, compute: Compute
) -> tuple[Floats, Floats]:
    """The `top` compositions by sign times prediction, and their predictions. Ties go by number."""
    cutoff, chunk = np.inf, 4_096
    losses: Callable[[Floats, float], Floats] = partial(_every_loss, predictor, grid, sign)
    if isinstance(predictor.model, Forest) and grid.size > 4 * max(top, SAMPLE_POINTS):
        # Any `top` compositions of the grid give a value that the best ones must reach.
        start = grid.sample(max(top, 1_000), np.random.default_rng(0))
        _, reached = climb(predictor, grid, sign, start, width=min(top, 100))
        cutoff, chunk = np.sort(reached)[top - 1], 262_144
        search = ForestSearch.create(predictor.model, sign)
        losses = partial(_forest_losses, search, predictor.describer.matrix, grid.elements)
    firsts = range(0, grid.size, chunk)
    count = min(MOST_TASKS, len(firsts))
    tasks = [
        partial(_best_of, losses, grid, firsts[i::count], chunk, top, cutoff) for i in range(count)
    ]
    best = (np.empty(0, np.int64), np.empty(0))

    def merge(number: int, found: tuple[Integers, Floats]) -> None:
        nonlocal best
        best = _merged(best, found, top)
        advance(1)

    with progress.bar(f"Screening {grid.size:,} compositions", count) as advance:
        compute.run(tasks, merge)
    return grid.points(best[0]), sign * best[1]


def search_nearby(predictor: Predictor, grid: Grid, sign: float) -> tuple[Floats, Floats]:
    """Every composition looked at around the measured ones, best first, and its prediction."""
    start = np.unique(grid.snap(predictor.measured[list(grid.elements)].to_numpy()), axis=0)
    start = start[grid.contains(start)]
    near = len(start) > 0
    if not near:
        start = grid.sample(SAMPLE_POINTS, np.random.default_rng(0))
    points, losses = climb(predictor, grid, sign, start, width=10, near=near)
    order = np.argsort(losses, kind="stable")
    return points[order], sign * losses[order]


def climb(
    predictor: Predictor, grid: Grid, sign: float, points: Floats, *, width: int, near: bool = False
) -> tuple[Floats, Floats]:
    """Add points until the `width` best have all their neighbours. Returns all, with losses."""
    losses = sign * predictor.values(grid.frame(points))
    expanded: set[int] = set()
    for _ in range(30):
        best = np.argsort(losses, kind="stable")[:width]
        leaders = [row for row in best if row not in expanded][:20]
        if not leaders:
            break
        expanded.update(leaders)
        found = grid.neighbours(points[leaders])
        found = found[~pd.DataFrame(np.vstack([points, found])).duplicated()[len(points) :]]
        if near:
            found = found[~extrapolating(grid.frame(found), predictor.measured)]
        if len(found):
            points = np.vstack([points, found])
            losses = np.append(losses, sign * predictor.values(grid.frame(found)))
    return points, losses


def _every_loss(
    predictor: Predictor, grid: Grid, sign: float, points: Floats, cutoff: float
) -> Floats:
    return sign * predictor.values(grid.frame(points))


def _forest_losses(
    search: ForestSearch, describe: Callable, elements: Sequence[str], points: Floats, cutoff: float
) -> Floats:
    return search.losses(describe(points, elements), cutoff)


def _best_of(
    losses: Callable[[Floats, float], Floats],
    grid: Grid,
    firsts: range,
    chunk: int,
    top: int,
    cutoff: float,
) -> tuple[Integers, Floats]:
    best = (np.empty(0, np.int64), np.empty(0))
    for first in firsts:
        stop_if_abandoned()
        numbers = np.arange(first, min(first + chunk, grid.size))
        found = losses(grid.points(numbers), cutoff)
        best = _merged(best, (numbers[found <= cutoff], found[found <= cutoff]), top)
        if len(best[1]) == top:
            cutoff = best[1][-1]
    return best


def _merged(
    first: tuple[Integers, Floats], second: tuple[Integers, Floats], top: int
) -> tuple[Integers, Floats]:
    numbers, losses = np.append(first[0], second[0]), np.append(first[1], second[1])
    order = np.lexsort((numbers, losses))[:top]
    return numbers[order], losses[order]
