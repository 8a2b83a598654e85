"""What to make next."""

from collections.abc import Callable
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from fecomn_r import limits
from fecomn_r.chemistry.elements import by_atomic_number
from fecomn_r.chemistry.grid import Bounds, Grid
from fecomn_r.discovery import batch, pool
from fecomn_r.discovery.trust import conformal_margin, extrapolating
from fecomn_r.errors import InputError
from fecomn_r.models.gaussian_process import CENTRES, GaussianProcess
from fecomn_r.results import Floats
from fecomn_r.tables.cells import counted
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.reading import Table, read_table

STEP = 0.05
FEWEST_MEASUREMENTS = 5
COLUMNS = ("prediction", "lower", "upper", "extrapolating", "reason")


def suggest(
    data: Table | Measurements,
    n: int = 10,
    *,
    candidates: Any = None,
    step: float | None = None,
    bounds: Bounds | None = None,
    max_elements: int | None = None,
    maximize: bool = False,
    seed: int = 0,
    target: str | None = None,
) -> pd.DataFrame:
    """`n` distinct compositions that are neither measured nor pending, in the order chosen.

    They come from `candidates` (a DataFrame, a path or formulas), as its own rows, or else from
    the grid of `step` (0.05), as rows of the measured table. Each has a `prediction`, a 90%
    interval from `lower` to `upper`, `extrapolating` and a `reason`. `attrs["notes"]` says how
    the search went.
    """
    data = read_table(data, target)
    _check(data, n, seed)
    rng, notes = np.random.default_rng(seed), _data_notes(data)
    sign = -1 if maximize else 1
    rows, listed = (None, pd.DataFrame())
    if candidates is not None:
        rows, listed = pool.read_candidates(candidates, data.elements)
    elements = by_atomic_number({*data.elements, *listed.columns})
    x, pending, options = (
        frame.reindex(columns=elements, fill_value=0.0).to_numpy(float)
        for frame in (data.compositions, data.pending, listed)
    )
    y, known = data.target.to_numpy(float), np.vstack([x, pending])
    z = batch.tempered(sign * y)
    # Fitted on first use, so that refusals come first.
    guide = cache(lambda: GaussianProcess.fit(x, z))

    if rows is None:
        grid = Grid.create(elements, STEP if step is None else step, bounds, max_elements)
        options = _grid_points(grid, x, lambda points: guide().predict(points), rng, notes)
        free = pool.new_rows(options, known)
    else:
        inside = pool.allowed(pd.DataFrame(options, columns=elements), step, bounds, max_elements)
        free = np.flatnonzero(inside)[pool.new_rows(options[inside], known)]
        notes.append(
            f"Chose among {len(free):,} of {counted(len(rows), 'candidate')}: "
            f"{inside.sum() - len(free):,} measured, pending or listed twice, "
            f"{(~inside).sum():,} outside the step, bounds or number of elements."
        )
    if len(free) < n:
        remedy = "take a finer step or widen the bounds" if rows is None else "give more candidates"
        raise InputError(
            f"Cannot suggest {counted(n, 'composition')} with only {len(free):,} left to choose "
            f"from. {notes[-1]} Ask for fewer, or {remedy}."
        )

    # A pending sample is taken to come out as predicted, which settles its neighbourhood.
    z_known = np.append(z, guide().predict(pending))
    model = guide().refit(known, z_known) if len(pending) else guide()
    by_composition = np.array(pd.Series(z_known).groupby(list(known.round(6).T)).mean(), float)
    picks, explores = batch.choose(model, by_composition, pending, options[free], n, rng)
    chosen = pd.DataFrame(options[free[picks]], columns=elements)

    prediction, margin = predict_with_margin(x, y, chosen.to_numpy())
    reason = np.select(
        [sign * prediction < (sign * y).min(), explores],
        ["predicted to beat the best measurement", "tells most about a promising region"],
        "good chance of being among the best",
    )
    frame = data.as_rows(chosen) if rows is None else rows.iloc[free[picks]]
    frame = frame.drop(columns=list(COLUMNS), errors="ignore").assign(
        prediction=prediction,
        lower=prediction - margin,
        upper=prediction + margin,
        extrapolating=extrapolating(chosen, data.compositions),
        reason=reason,
    )
    frame.attrs = {"notes": notes}
    return frame


def _check(data: Measurements, n: int, seed: int) -> None:
    if not isinstance(n, Integral) or not 1 <= n <= limits.SUGGESTIONS:
        raise InputError(f"-n must be a whole number from 1 to {limits.SUGGESTIONS:,}, not {n!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"--seed must be a whole number, 0 or more, not {seed!r}.")
    if (rows := len(data) + len(data.pending)) > limits.TRAINING_ROWS:
        raise InputError(
            f"{data.name} has {rows:,} measured and pending rows, more than the limit of "
            f"{limits.TRAINING_ROWS:,}. Keep the rows of the elements that you can make."
        )
    if len(data) < FEWEST_MEASUREMENTS:
        raise InputError(
            f"Suggestions need {FEWEST_MEASUREMENTS} measurements, and {data.name} has "
            f"{len(data)}. Measure a few compositions that lie far apart first."
        )
    if _distinct(data) < 3:
        raise InputError(
            f"{data.name} has only {counted(_distinct(data), 'distinct composition')}. "
            "Measure 3 or more that lie far apart first."
        )
    if data.target.nunique() == 1:
        raise InputError(
            f"{data.target_name} is {data.target.iloc[0]:g} in every row of {data.name}, "
            "so there is nothing to learn from. Check --target."
        )
    if data.target_name in COLUMNS:
        raise InputError(
            f'The target is named "{data.target_name}", like a column that suggestions add. '
            "Rename it."
        )


def _distinct(data: Measurements) -> int:
    return len(data.compositions.round(6).drop_duplicates())


def _data_notes(data: Measurements) -> list[str]:
    notes = []
    if len(data.pending):
        notes.append(
            f"Counted {counted(len(data.pending), 'row')} with an empty target as pending."
        )
    if _distinct(data) < 9:
        notes.append(
            f"A calibrated 90% interval needs 9 measured compositions. With {_distinct(data)}, "
            "the intervals assume normal errors."
        )
    if _distinct(data) > CENTRES:
        notes.append(f"The closest compositions were averaged, to leave {CENTRES:,}.")
    return notes


def _grid_points(
    grid: Grid,
    measured: Floats,
    loss: Callable[[Floats], Floats],
    rng: np.random.Generator,
    notes: list[str],
) -> Floats:
    if grid.size <= pool.LISTED:
        notes.append(f"The step of {grid.step:g} allows {counted(grid.size, 'composition')}.")
        return grid.points(np.arange(grid.size))
    points = pool.search(grid, measured, loss, rng)
    notes.append(
        f"The step of {grid.step:g} allows {grid.size:.3g} compositions, too many to list. "
        f"Looked at {len(points):,}: an even sample, and more where predictions are good."
    )
    return points


def predict_with_margin(x: Floats, y: Floats, chosen: Floats) -> tuple[Floats, Floats]:
    """Predictions, and conformal margins that widen with the model's own uncertainty."""
    model = GaussianProcess.fit(x, y)
    residuals, deviations = model.held_out(x, y)
    # Replicates are not independent evidence, so each composition has the same say.
    replicates = pd.Series(residuals / deviations).groupby(list(x.round(6).T))
    counts = replicates.size().to_numpy()
    ordered = (residuals / deviations)[np.argsort(replicates.ngroup().to_numpy(), kind="stable")]
    repeats = np.arange(turns := min(int(counts.max()), 20))[:, None]
    scores = ordered[counts.cumsum() - counts + repeats * counts // turns]
    return model.predict(chosen), conformal_margin(scores) * model.deviation(chosen)
