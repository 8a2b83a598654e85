"""The choices that decide a result, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from fecomn_r import limits
from fecomn_r.errors import InputError
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.options import listed

FEWEST_COMPOSITIONS = 10


@dataclass(frozen=True)
class Settings:
    algorithms: tuple[str, ...] | None = None
    exhaustive: bool = False
    repeats: int | None = None
    test_fraction: float = 0.2
    seed: int = 0
    filtered: tuple[str, ...] | None = None
    """The descriptors for the distance and kernel models, in place of the correlation filter's."""
    with_python: bool = False
    """Whether the default algorithms include the Gaussian process."""

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"--seed must be a whole number, 0 or more, not {self.seed}.")
        if self.repeats is not None and self.repeats not in range(1, limits.REPEATS + 1):
            raise InputError(f"--repeats must be from 1 to {limits.REPEATS}, not {self.repeats}.")
        if not 0 <= self.test_fraction < 1:
            raise InputError(
                f"--test-fraction must be at least 0 and below 1, not {self.test_fraction:g}."
            )


def labels(algorithms: Sequence[str] | None) -> tuple[str, ...] | None:
    """From a list, or from one string with commas."""
    return None if algorithms is None else listed(algorithms)


def default_repeats(n_rows: int) -> int:
    """Repeats average out the luck of the folds, which matters less the more rows there are."""
    return min(10, max(1, 1000 // n_rows))


def check_learnable(data: Measurements) -> None:
    """Refuse a table from which no model can be tuned."""
    present = [element for element in data.elements if data.compositions[element].any()]
    if len(data) > limits.TRAINING_ROWS:
        raise InputError(
            f"{data.name} has {len(data):,} rows, and the limit for fitting is "
            f"{limits.TRAINING_ROWS:,}. Take a sample of them."
        )
    if len(present) == 1:
        raise InputError(
            f"{data.name} holds one element, {present[0]}. A composition needs at least two."
        )
    distinct = len(data.samples)
    if distinct < FEWEST_COMPOSITIONS:
        raise InputError(
            f"{data.name} has too few rows: {distinct} different compositions, and comparing "
            f"algorithms needs {FEWEST_COMPOSITIONS}. `fecomn suggest` works from 5."
        )
    if data.target.nunique() == 1:
        raise InputError(
            f'{data.name}: "{data.target_name}" is constant ({data.target.iloc[0]:g} in every '
            "row), so there is nothing to predict. Name another column with --target."
        )
    # Cubist computes in single precision, where the squares of such values do not fit.
    if not 1e-15 < np.abs(data.target).max() < 1e15:
        raise InputError(
            f'{data.name}: "{data.target_name}" reaches {np.abs(data.target).max():g}, and the '
            "limits are 1e-15 and 1e15. Give it in another unit."
        )
