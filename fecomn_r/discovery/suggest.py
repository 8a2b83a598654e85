"""What to make next."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from fecomn_r import limits
from fecomn_r.chemistry.elements import by_atomic_number
from fecomn_r.chemistry.grid import divisions_of
from fecomn_r.chemistry.samples import Samples, first_of_each
from fecomn_r.config import SPACE, TABLE, Config, check_count
from fecomn_r.discovery import batch
from fecomn_r.discovery.bounds import Bounds
from fecomn_r.discovery.extent import extrapolating
from fecomn_r.discovery.scope import space_for
from fecomn_r.discovery.search import Loss, search_some
from fecomn_r.discovery.space import Space
from fecomn_r.discovery.trust import conformal_margin
from fecomn_r.errors import InputError, numerical_failure
from fecomn_r.models.examples import Examples, excess_of
from fecomn_r.models.gaussian_process import CENTRES, GaussianProcess
from fecomn_r.results import Floats
from fecomn_r.tables.cells import counted
from fecomn_r.tables.compositions import read_listing
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.names import ADDED_BY_SUGGEST
from fecomn_r.tables.reading import read_aloud
from fecomn_r.tables.sources import Table

STEP = 0.05
FEWEST_MEASUREMENTS = 5


def suggest(
    data: Table | Measurements, n: int = 10, *, candidates: Any = None, **options: Any
) -> pd.DataFrame:
    """`n` distinct compositions that are not measured, failed or pending, in the order chosen.

    They come from `candidates` (a DataFrame, a path or formulas), as its own rows, or else from
    a grid near the data, as rows of the measured table. Each has a `prediction`, an
    interval from `lower` to `upper`, `extrapolating` and a `reason`. `attrs["notes"]` says how
    the search went. The keywords are `seed`, and those of `read_table` and `Run.explore`.
    """
    config = Config.of(options, *TABLE, *SPACE, "seed")
    return next_batch(read_aloud(data, config), n, config, candidates)


def next_batch(
    data: Measurements, n: int, config: Config, candidates: Any = None, step: float = STEP
) -> pd.DataFrame:
    """`step` is the usual one, which `config` and narrow ranges override."""
    data = data.on_best_scale()
    sign = -1 if data.higher_is_better() else 1
    _check(data, n)
    rng, notes = np.random.default_rng(config.seed), [*_data_notes(data), data.aim]
    rows, listed = (None, pd.DataFrame())
    if candidates is not None:
        listing = read_listing(candidates, data.for_more(Config()), data.elements)
        rows, listed = listing.rows, listing.fractions
        notes += listing.notes
    bounds = Bounds.of(config)
    elements = by_atomic_number({*data.elements, *listed.columns, *bounds.named})
    x, pending, failed, options = (
        frame.reindex(columns=elements, fill_value=0.0).to_numpy(float)
        for frame in (data.compositions, data.pending, data.failed, listed)
    )
    y = data.schema.fitted(data.target.to_numpy(float))
    known, samples = np.vstack([x, pending]), Samples.of(x)
    z, slope = batch.tempered(sign * y)
    excess = excess_of(data.fitted_errors())
    z_excess = None if excess is None else excess * slope
    # Fitted on first use, so that refusals come first.
    guide = cache(lambda: _fit(x, z, z_excess))

    made = np.vstack([known, failed])
    if rows is None:
        if data.layout and data.layout.has_slots and (room := data.layout.room):
            config = replace(config, max_elements=min(room, config.max_elements or room))
        tried = pd.DataFrame(made, columns=elements)[data.elements]
        space = space_for(tried, config, [step], growing=True)
        if data.layout:
            layout = replace(data.layout, notation=space.placed(data.layout.notation))
            data = replace(data, layout=layout)
        own = [elements.index(element) for element in space.elements]
        widened = partial(_widened, own, len(elements))
        found = _points(space, x[:, own], lambda at, _: guide().predict(widened(at)), rng, notes)
        # Suggestions are written with few digits, and must still count as made when read back.
        snapped = widened(space.snap(made[:, own]))
        made = np.vstack(
            [made, snapped[np.abs(snapped - made).max(axis=1) < 0.1 * space.steps.min()]]
        )
        options, inside = widened(found), np.arange(len(found))
    else:
        on_step = _is_on_step(options, config.step) if config.step is not None else True
        inside = np.flatnonzero(bounds.allow(options, elements) & on_step)
    firsts = inside[first_of_each(options[inside])]
    free = firsts[~samples.among(options[firsts], made)]
    if rows is not None:
        notes.append(
            f"Chose among {len(free):,} of {counted(len(rows), 'candidate')}: "
            f"{len(inside) - len(free):,} measured, failed, pending or listed twice, "
            f"{len(rows) - len(inside):,} outside the step, bounds or number of elements."
        )
    if len(free) < n:
        remedy = (
            "take a finer --step or look --anywhere" if rows is None else "give more candidates"
        )
        raise InputError(
            f"Cannot suggest {counted(n, 'composition')} with only {len(free):,} left to choose "
            f"from. {notes[-1]} Ask for fewer, or {remedy}."
        )

    # A pending sample is taken to come out as predicted, which settles its neighbourhood.
    z_known = np.append(z, guide().predict(pending))
    z_excess = None if z_excess is None else np.pad(z_excess, (0, len(pending)))
    model = guide().refit(Examples(known, z_known, z_excess)) if len(pending) else guide()
    by_composition = np.array(pd.Series(z_known).groupby(Samples.of(known).groups).mean(), float)
    picks, explores = batch.choose(model, by_composition, pending, options[free], n, rng)
    chosen = pd.DataFrame(options[free[picks]], columns=elements)

    prediction, margin = predict_with_margin(x, y, chosen.to_numpy(), excess)
    reason = np.select(
        [sign * prediction < (sign * y).min(), explores],
        ["predicted to beat the best measurement", "tells most about a promising region"],
        "good chance of being among the best",
    )
    frame = data.as_rows(chosen) if rows is None else rows.iloc[free[picks]]
    frame = frame.drop(columns=list(ADDED_BY_SUGGEST), errors="ignore").assign(
        prediction=data.schema.measured(prediction),
        lower=data.schema.measured(prediction - margin),
        upper=data.schema.measured(prediction + margin),
        extrapolating=extrapolating(chosen, data.compositions),
        reason=reason,
    )
    frame.attrs = {"notes": notes}
    return frame


def _fit(x: Floats, y: Floats, excess: Floats | None) -> GaussianProcess:
    with numerical_failure("The Gaussian process"):
        return GaussianProcess.fit(Examples(x, y, excess))


def _check(data: Measurements, n: int) -> None:
    check_count("-n", n, most=limits.SUGGESTIONS)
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
    if len(data.samples) < 3:
        raise InputError(
            f"{data.name} has only {counted(len(data.samples), 'distinct composition')}. "
            "Measure 3 or more that lie far apart first."
        )
    if data.target.nunique() == 1:
        raise InputError(
            f"{data.target_name} is {data.target.iloc[0]:g} in every row of {data.name}, "
            "so there is nothing to learn from. Check --target."
        )
    if data.target_name in ADDED_BY_SUGGEST:
        raise InputError(
            f'The target is named "{data.target_name}", like a column that suggestions add. '
            "Rename it."
        )


def _data_notes(data: Measurements) -> list[str]:
    notes = []
    if len(data.pending):
        notes.append(
            f"Counted {counted(len(data.pending), 'row')} with an empty target as pending."
        )
    if len(data.samples) < 9:
        notes.append(
            f"Calibrating an interval to about 90% needs 9 measured compositions. With "
            f"{len(data.samples)}, the intervals assume normal errors."
        )
    if len(data.samples) > CENTRES:
        notes.append(f"The closest compositions were averaged, to leave {CENTRES:,}.")
    return notes


def _widened(own: list[int], count: int, points: Floats) -> Floats:
    """Points of a space, with zeros for the table's elements that it leaves out."""
    wide = np.zeros((len(points), count))
    wide[:, own] = points
    return wide


def _is_on_step(points: Floats, step: float) -> np.ndarray:
    parts = points * divisions_of(step)
    return np.abs(parts - parts.round()).max(axis=1) < 1e-6 / step


def _points(
    space: Space, measured: Floats, loss: Loss, rng: np.random.Generator, notes: list[str]
) -> Floats:
    notes += space.notes
    if space.listed is not None:
        notes.append(
            f"The search covers {counted(len(space.listed), 'composition')} on {space.step_text}."
        )
        return space.listed
    points, _ = search_some(space, loss, measured, rng)
    notes.append(
        f"On {space.step_text} there are too many to list. Looked at {len(points):,} "
        "compositions: an even sample, and more where predictions are good."
    )
    return points


def predict_with_margin(
    x: Floats, y: Floats, chosen: Floats, excess: Floats | None = None
) -> tuple[Floats, Floats]:
    """Predictions, and conformal margins that widen with the model's own uncertainty."""
    model = _fit(x, y, excess)
    residuals, deviations = model.left_out(x, y)
    deviations = deviations if excess is None else np.hypot(deviations, excess)
    # Replicates are not independent evidence, so each composition has the same say.
    replicates = pd.Series(residuals / deviations).groupby(Samples.of(x).groups)
    counts = replicates.size().to_numpy()
    ordered = (residuals / deviations)[np.argsort(replicates.ngroup().to_numpy(), kind="stable")]
    repeats = np.arange(turns := min(int(counts.max()), 20))[:, None]
    scores = ordered[counts.cumsum() - counts + repeats * counts // turns]
    return model.predict(chosen), conformal_margin(scores) * model.deviation(chosen)
