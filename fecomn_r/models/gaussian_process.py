"""A Gaussian process on element fractions.

scikit-learn's has no priors on hyperparameters, and its gradient holds an n × n matrix for each
element.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fecomn_r import limits
from fecomn_r.errors import InputError
from fecomn_r.models.algorithms import Recipe
from fecomn_r.models.examples import Examples
from fecomn_r.models.kernel import Kernel, blocks, whitener
from fecomn_r.models.model import Model
from fecomn_r.results import Floats, Integers

CENTRES = 3_000
"""Up to this many distinct compositions the fit is exact. Past it, the closest are averaged."""
TUNING_CENTRES = 600
"""The kernel is learnt from at most this many centres, drawn with a fixed seed."""


@dataclass(frozen=True, eq=False)
class GaussianProcess(Model):
    """A fitted model. Columns are element fractions, in the same order in every call."""

    kernel: Kernel
    scale: float
    """The kernel's unit: the target's standard deviation when the kernel was learnt."""
    centres: Floats
    """The square roots of the distinct training compositions."""
    counts: Floats
    weights: Floats
    offset: float
    extra: Floats
    """Each centre's variance from stated errors, in the kernel's unit."""

    inputs = "fractions"

    @classmethod
    def fit(cls, examples: Examples, recipe: Recipe | None = None) -> "GaussianProcess":
        """Learn the kernel, then fit all rows. The same rows always give the same model."""
        centres, means, counts, spread = _pooled(examples)
        span = np.ptp(means)
        # Squares of a target in a very large or small unit would not fit in a double.
        scale = float(span * np.std(means / span)) if span else 1.0
        some = np.random.default_rng(0).permutation(len(centres))[:TUNING_CENTRES]
        z, extra = (means[some] - means.mean()) / scale, (spread[some] / scale) ** 2
        kernel = Kernel.learn(centres[some], z, counts[some], extra)
        return cls._solve(kernel, scale, centres, means, counts, spread)

    def refit(self, examples: Examples, recipe: Recipe | None = None) -> "GaussianProcess":
        """The same kernel on other rows."""
        return self._solve(self.kernel, self.scale, *_pooled(examples))

    @classmethod
    def _solve(
        cls,
        kernel: Kernel,
        scale: float,
        centres: Floats,
        means: Floats,
        counts: Floats,
        spread: Floats,
    ) -> "GaussianProcess":
        from scipy.linalg import cho_factor, cho_solve

        extra, offset = (spread / scale) ** 2, float(means.mean())
        gram = _gram(kernel, centres, kernel.noise / counts + extra)
        weights = cho_solve(cho_factor(gram.T, lower=True, overwrite_a=True), means - offset)
        return cls(kernel, scale, centres, counts, weights, offset, extra)

    def predict(self, fractions: Floats) -> Floats:
        """The expected target of each row."""
        predictions = np.empty(len(fractions))
        for rows in blocks(len(fractions), self.centres.shape[1], 2**16):
            roots = np.sqrt(fractions[rows], dtype=float)
            predictions[rows] = self.kernel.times(roots, self.centres, self.weights)
        return predictions + self.offset

    def deviation(self, fractions: Floats) -> Floats:
        """The standard deviation of a new measurement of each row, noise included."""
        variances = self.kernel.diagonal(np.sqrt(fractions))
        for rows in blocks(len(fractions), len(self.centres)):
            variances[rows] -= (self._explained(fractions[rows]) ** 2).sum(axis=1)
        return self.scale * np.sqrt(variances + self.kernel.noise)

    def covariance(self, fractions: Floats) -> Floats:
        """The covariance of one new measurement of each row, noise included."""
        explained = self._explained(fractions)
        prior = _gram(self.kernel, np.sqrt(fractions), self.kernel.noise)
        return self.scale**2 * (prior - explained @ explained.T)

    def left_out(self, fractions: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Each training row's residual and `deviation`, had its centre been left out of the fit.

        Replicates share a centre, so they are left out together. The kernel is not learnt again.
        """
        centre = _centre_of(fractions)
        precision = np.einsum("ij,ij->j", self._whitener, self._whitener)
        variances = 1 / precision - self._noise
        residuals = y - self.predict(fractions) + (self.weights * variances)[centre]
        return residuals, self.scale * np.sqrt(variances + self.kernel.noise)[centre]

    def _explained(self, fractions: Floats) -> Floats:
        from scipy.linalg.blas import dtrmm

        with_centres = self.kernel(np.sqrt(fractions), self.centres)
        return dtrmm(1.0, self._whitener, with_centres.T, lower=True, overwrite_b=True).T

    @property
    def _noise(self) -> Floats:
        return self.kernel.noise / self.counts + self.extra

    @cached_property
    def _whitener(self) -> Floats:
        return whitener(_gram(self.kernel, self.centres, self._noise))

    def arrays(self) -> dict[str, np.ndarray]:
        return super().arrays() | {"kernel": self.kernel.array()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], *_: Any) -> "GaussianProcess":
        """The inverse of `arrays`."""
        try:
            kernel, *saved = (np.asarray(arrays[name], float) for name in ("kernel", *_SAVED))
            scale, centres, counts, weights, offset = saved
            n, d = centres.shape
            extra = np.broadcast_to(np.asarray(arrays.get("extra", 0), float), n)
        except (KeyError, ValueError) as error:
            raise InputError(f"The Gaussian process's arrays are incomplete: {error}.") from None
        shapes = [array.shape for array in (kernel, scale, counts, weights, offset)]
        finite = all(np.isfinite(array).all() for array in (kernel, extra, *saved))
        if shapes != [(d + 3,), (), (n,), (n,), ()] or not finite or (kernel <= 0).any():
            raise InputError("The Gaussian process's arrays do not fit together.")
        return cls(
            Kernel.from_array(kernel), float(scale), centres, counts, weights, float(offset), extra
        )


_SAVED = ("scale", "centres", "counts", "weights", "offset")


def _gram(kernel: Kernel, centres: Floats, noise: Floats | float) -> Floats:
    gram = kernel(centres, centres)
    gram[np.diag_indices_from(gram)] += noise
    return gram


def _pooled(examples: Examples) -> tuple[np.ndarray, ...]:
    """The centres, and at each the mean target, the number of rows and the mean's excess."""
    fractions, y = np.asarray(examples.x, float), np.asarray(examples.y, float)
    if not 1 <= len(y) <= limits.TRAINING_ROWS:
        raise InputError(
            f"A Gaussian process takes 1 to {limits.TRAINING_ROWS:,} rows, not {len(y):,}."
        )
    if not (np.isfinite(y).all() and np.isfinite(fractions).all() and (fractions >= 0).all()):
        raise InputError("A Gaussian process needs finite targets, and fractions of 0 or more.")
    centre = _centre_of(fractions)
    counts = np.bincount(centre, np.ones(len(y)))
    sums = np.column_stack([np.bincount(centre, column) for column in np.sqrt(fractions).T])
    if examples.excess is None:
        return sums / counts[:, None], np.bincount(centre, y) / counts, counts, 0 * counts
    # The shared noise is not learnt yet, so replicates are weighted as if it were its prior.
    usual = np.sqrt(0.1) * y.std() or 1.0
    ratios = np.minimum(examples.excess / usual, 1e6)
    weights = 1 / (1 + ratios**2)
    weights /= np.bincount(centre, weights)[centre]
    spread = usual * np.sqrt(np.bincount(centre, (weights * ratios) ** 2))
    worth = 1 / np.bincount(centre, weights**2)
    return sums / counts[:, None], np.bincount(centre, weights * y), worth, spread


def _centre_of(fractions: Floats) -> Integers:
    """Each row's centre. Where there are too many, the one farthest from the others goes first."""
    distinct, centre = np.unique(fractions.round(9), axis=0, return_inverse=True)
    if len(distinct) <= CENTRES:
        return centre
    roots = np.sqrt(distinct)
    norms = (roots**2).sum(axis=1)
    gaps, nearest = np.full(len(roots), np.inf), np.zeros(len(roots), np.int64)
    for number in range(CENTRES):
        farthest = gaps.argmax()
        new = norms + norms[farthest] - roots @ (2 * roots[farthest])
        new[farthest] = -np.inf
        closer = new < gaps
        gaps[closer], nearest[closer] = new[closer], number
    return nearest[centre]
