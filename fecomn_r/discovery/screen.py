"""The best compositions, and the region around them that the data cannot tell from the best."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fecomn_r.chemistry.formulas import format_formula
from fecomn_r.config import Config, check_count
from fecomn_r.discovery.predictor import PREDICTION_COLUMNS, Predictor
from fecomn_r.discovery.refits import Refits
from fecomn_r.discovery.search import search_all, search_some
from fecomn_r.discovery.space import LISTED, Space
from fecomn_r.discovery.trust import extrapolating
from fecomn_r.r.tasks import Compute
from fecomn_r.results import Floats, Printable

DEFAULT_STEPS = (0.01, 0.02, 0.05, 0.1)
SAMPLE_POINTS = 5_151
# One-sided 5% point of Student's t for 20 refits.
CRITICAL = 1.729
REGION_LEADERS = 200
NAMED_ELEMENTS = 8


@dataclass(frozen=True, eq=False, repr=False)
class Screen(Printable):
    top: pd.DataFrame
    """Best first: element fractions, `prediction`, `lower`, `upper`, `extrapolating`."""
    step: float
    size: int
    """How many compositions were screened."""
    complete: bool
    """False if only compositions around the measured ones were."""
    best_measured: str
    """The best sample's formula, whatever the bounds."""
    best_measured_value: float
    region: pd.DataFrame | None = None
    """Of the compositions examined, those that cannot be told from the best."""
    region_share: float | None = None
    """The region's share of the screened compositions."""
    refits: int = 0

    @property
    def best(self) -> pd.Series:
        """The best composition's element fractions."""
        return self.top.drop(columns=PREDICTION_COLUMNS).iloc[0]

    def summary(self) -> list[str]:
        first = self.top.iloc[0]
        among = f"{self.size:,} compositions on a {self.step:.3g} step"
        lines = [
            f"The best of {among} is {format_formula(self.best.to_dict())}: "
            f"{first['prediction']:.4g} (about 90% within {first['lower']:.4g} to "
            f"{first['upper']:.4g})"
            + (", but it lies outside what was measured." if first["extrapolating"] else ".")
        ]
        if not self.complete:
            lines.append(
                "With this many elements the whole grid is too large, so the search stayed around "
                "the measured compositions."
            )
        if self.region is not None and self.region_share is not None:
            main = self.region.mean().nlargest(NAMED_ELEMENTS).index
            present = self.region.loc[:, self.region.any()]
            ranges = ", ".join(
                f"{element} {100 * shares.min():.3g} to {100 * shares.max():.3g}%"
                for element, shares in present.items()
                if element in main
            )
            if present.shape[1] > NAMED_ELEMENTS:
                ranges += f", and less of {present.shape[1] - NAMED_ELEMENTS} other elements"
            share = f"{self.region_share:.1%}" if self.region_share >= 0.001 else "under 0.1%"
            lines.append(
                f"The best region, which {self.refits} refits cannot tell from that point, holds "
                f"{share} of them: {ranges}."
            )
        lines.append(
            f"The best measured sample is {self.best_measured}: {self.best_measured_value:.4g}."
        )
        return lines

    def overview(self) -> pd.DataFrame:
        return self.top


def screen(predictor: Predictor, config: Config, top: int, refits: Refits | None = None) -> Screen:
    """With `refits`, the best region too."""
    check_count("--top", top)
    data, compute = predictor.inputs.data, Compute.of(config)
    space = Space.of(predictor.elements, config, DEFAULT_STEPS)
    sign = -1.0 if data.higher_is_better() else 1.0
    loss, rng = partial(_loss, predictor, space, sign), np.random.default_rng(0)
    if complete := config.step is not None or space.size <= LISTED:
        space.check_size()
        wanted = min(max(top, REGION_LEADERS) if refits else top, space.size)
        points, losses = search_all(space, loss, wanted, compute, predictor.model.prunes)
    else:
        starts = predictor.measured[list(space.elements)].to_numpy()
        points, losses = search_some(
            space, partial(_near_loss, predictor, space, sign), starts, rng
        )
        order = np.argsort(losses, kind="stable")[: max(np.isfinite(losses).sum(), 1)]
        points, losses = points[order], loss(points[order], np.inf)
    values = sign * losses
    row = int(np.argmin(sign * data.target.to_numpy()))
    found = Screen(
        predictor.table(space.frame(points[:top]), values[:top]),
        space.step,
        space.size if complete else len(points),
        complete,
        format_formula(data.compositions.iloc[row].to_dict(), 3),
        float(data.target.iloc[row]),
    )
    if not refits:
        return found
    # The leaders give the region's core, and an even sample its extent and share.
    sample = (
        space.sample(SAMPLE_POINTS, rng) if complete else rng.permutation(points)[:SAMPLE_POINTS]
    )
    examined = space.frame(np.vstack([points[:REGION_LEADERS], sample]))
    x = predictor.matrix(examined)
    again = refits.predict(x, compute)
    if len(again) < 2:
        return found
    predicted = predictor.model.predict(x)
    spread = (again - again[:, :1]).std(axis=0, ddof=1)
    inside = sign * (predicted - predicted[0]) <= CRITICAL * spread + 1e-12 * abs(predicted[0])
    return replace(
        found,
        region=examined.loc[inside, predictor.elements].drop_duplicates().reset_index(drop=True),
        region_share=float(inside[-len(sample) :].mean()),
        refits=len(again),
    )


def _loss(predictor: Predictor, space: Space, sign: float, points: Floats, cutoff: float) -> Floats:
    return predictor.model.losses(predictor.matrix(space.frame(points)), sign, cutoff)


def _near_loss(predictor: Predictor, space: Space, sign: float, points: Floats, _: float) -> Floats:
    outside = extrapolating(space.frame(points), predictor.measured)
    return np.where(outside, np.inf, _loss(predictor, space, sign, points, np.inf))
