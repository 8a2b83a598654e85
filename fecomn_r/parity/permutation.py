"""Whether two groups of fits differ by more than a change of seed would explain."""

from dataclasses import dataclass

import numpy as np

from fecomn_r.results import Floats

ALPHA = 0.005
PERMUTATIONS = 9_999


@dataclass(frozen=True, eq=False)
class Difference:
    """Between the means of two groups."""

    first: Floats
    second: Floats
    noise: float
    """The RMS difference to expect between groups of these sizes from one source."""
    p: float

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean((self.first - self.second) ** 2)))

    def __str__(self) -> str:
        return f"RMS difference {self.rms:.3g}, seed noise {self.noise:.3g}"


def permutation_test(first: Floats, second: Floats) -> Difference:
    """Each row is one independent fit's answers. The statistic is the RMS between group means."""
    pooled = np.vstack([first, second])
    pooled = pooled - pooled.mean(axis=0)
    weights = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    shuffled = np.random.default_rng(0).permuted(np.tile(weights, (PERMUTATIONS, 1)), axis=1)
    # With the fits' inner products, a shuffle costs the same however many answers there are.
    inner = pooled @ pooled.T / pooled.shape[1]
    null = ((shuffled @ inner) * shuffled).sum(axis=1)
    as_large = null >= weights @ inner @ weights - 1e-9 * null.mean()
    noise = np.sqrt(np.mean(pooled.var(axis=0, ddof=1)) * (weights @ weights))
    p = (1 + as_large.sum()) / (1 + PERMUTATIONS)
    return Difference(first.mean(axis=0), second.mean(axis=0), float(noise), float(p))
