"""R's forest evaluated in Python, against R's own predictions."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fecomn_r.models.forest import Forest, grow_forest
from fecomn_r.parity.problem import Problem
from fecomn_r.results import Floats

TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Export:
    """A forest, and what R predicts with it."""

    forest: Forest
    points: Floats
    in_r: Floats

    def errors(self, forest: Forest | None = None) -> Floats:
        """Python's distance from R at each point, as a share of the largest prediction."""
        in_python = (forest or self.forest).predict(self.points)
        return np.abs(in_python - self.in_r) / np.abs(self.in_r).max()


def export_forest(problem: Problem) -> Export:
    """Predict the problem's points, and points on thresholds and one double to either side."""
    seed = problem.seeds("export", 1)[0]
    grow = partial(
        grow_forest, problem.x, problem.y, seed=seed, mtry=problem.mtry, nodesize=problem.nodesize
    )
    # The seed gives the same forest twice: once for its thresholds, once for R's answers there.
    points = np.vstack([problem.points, on_thresholds(grow().forest, problem.x)])
    grown = grow(new=points)
    return Export(grown.forest, points, grown.predictions)


def on_thresholds(forest: Forest, x: Floats) -> Floats:
    """Rows of `x`, each with one value moved onto, just below or just above a root's threshold."""
    roots = forest.roots[forest.feature[forest.roots] >= 0][:100]
    at = forest.threshold[roots]
    values = np.concatenate([at, np.nextafter(at, -np.inf), np.nextafter(at, np.inf)])
    rows = np.arange(len(values))
    points = x[rows % len(x)]
    points[rows, np.tile(forest.feature[roots], 3)] = values
    return points
