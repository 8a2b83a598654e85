"""The compositions on a regular step, numbered so that any of them can be made on demand."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fecomn_r import limits
from fecomn_r.chemistry.elements import by_atomic_number
from fecomn_r.compiled import compiled
from fecomn_r.errors import InputError
from fecomn_r.results import Floats, Integers

Bounds = Mapping[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Grid:
    """All ways to share `divisions` equal parts among `elements`, within bounds.

    `elements` are in order of atomic number; `low` and `high` count parts.
    """

    elements: tuple[str, ...]
    divisions: int
    low: Integers
    high: Integers
    max_elements: int

    @classmethod
    def create(
        cls,
        elements: Sequence[str],
        step: float,
        bounds: Bounds | None = None,
        max_elements: int | None = None,
    ) -> Self:
        """Check the options, and refuse a grid with nothing on it."""
        ordered = by_atomic_number(elements)
        divisions = _divisions(step)
        low, high = checked_bounds(ordered, bounds)
        grid = cls(
            tuple(ordered),
            divisions,
            np.ceil(low * divisions - 1e-9).astype(np.int64),
            np.floor(high * divisions + 1e-9).astype(np.int64),
            min(max_elements or len(ordered), len(ordered), divisions),
        )
        if grid.size == 0:
            most = f", with at most {max_elements} elements," if max_elements else ""
            raise InputError(
                f"No composition on a step of {step:g}{most} adds up to 1 within the bounds. "
                "Widen the bounds or take a finer step."
            )
        return grid

    @property
    def step(self) -> float:
        return 1 / self.divisions

    @cached_property
    def _ways(self) -> Floats:
        """[i, m, r]: the ways for elements i onwards, at most m of them, to take r parts."""
        # Doubles count exactly up to 2**53, and never overflow on grids too big to list.
        ways = np.zeros((len(self.elements) + 1, self.max_elements + 1, self.divisions + 1))
        ways[-1, :, 0] = 1
        for i in reversed(range(len(self.elements))):
            if self.low[i] == 0:
                ways[i] = ways[i + 1]
            first = max(self.low[i], 1)
            if self.high[i] < first:
                continue
            _add_shifted(ways[i, 1:], ways[i + 1, :-1], int(first), int(self.high[i] - first + 1))
        return ways

    @property
    def size(self) -> int:
        """The number of compositions; exact below 2**53."""
        return int(self._ways[0, -1, -1])

    def points(self, numbers: Integers) -> Floats:
        """The fractions of the compositions with these numbers, from 0 to `size - 1`."""
        return _unrank(self._ways, self.low, self.high, np.asarray(numbers, np.int64))

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """The whole grid if it has at most `n` points, or else up to `n` drawn evenly from it."""
        if self.size <= n:
            return self.points(np.arange(self.size))
        if self.size < 2**53:
            return self.points(np.sort(rng.choice(self.size, n, replace=False)))
        draws = rng.random((n, len(self.elements)))
        return np.unique(_draw(self._ways, self.low, self.high, draws), axis=0)

    def contains(self, fractions: Floats) -> np.ndarray:
        """Which rows keep to the bounds and to the greatest number of elements."""
        parts = fractions * self.divisions
        within = ((parts > self.low - 1e-6) & (parts < self.high + 1e-6)).all(axis=1)
        return within & ((parts > 1e-6).sum(axis=1) <= self.max_elements)

    def snap(self, fractions: Floats) -> Floats:
        """The nearest composition on the step to each row, bounds aside (largest remainders)."""
        exact = fractions * self.divisions
        parts = np.floor(exact + 1e-9)
        missing = self.divisions - parts.sum(axis=1, keepdims=True)
        rank = np.argsort(np.argsort(parts - exact, axis=1, kind="stable"), axis=1)
        return (parts + (rank < missing)) / self.divisions

    def frame(self, fractions: Floats) -> pd.DataFrame:
        return pd.DataFrame(fractions, columns=list(self.elements))


def checked_bounds(elements: Sequence[str], bounds: Bounds | None) -> tuple[Floats, Floats]:
    """The least and greatest fraction of each element."""
    low, high = np.zeros(len(elements)), np.ones(len(elements))
    for element, (least, most) in (bounds or {}).items():
        if element not in elements:
            raise InputError(f"There is a bound on {element}, but only {', '.join(elements)} vary.")
        if not 0 <= least <= most <= 1:
            raise InputError(
                f"The bound {element}={least:g}:{most:g} is impossible. "
                f"Give two fractions from 0 to 1, the smaller first, like {element}=0:0.3."
            )
        position = list(elements).index(element)
        low[position], high[position] = least, most
    return low, high


def _add_shifted(total: Floats, rows: Floats, first: int, count: int) -> None:
    """Add `rows`, moved right by each of `count` places from `first`.

    By doubling: differences of a running sum would lose small counts beside large ones.
    """
    block, span = rows.copy(), 1
    while count:
        if count & 1:
            total[:, first:] += block[:, : block.shape[1] - first]
            first += span
        block[:, span:] += block[:, :-span]
        count, span = count >> 1, 2 * span


def _divisions(step: float) -> int:
    if not 1 / limits.GRID_DIVISIONS <= step <= 1:
        raise InputError(f"The step must be from {1 / limits.GRID_DIVISIONS:g} to 1, not {step:g}.")
    divisions = round(1 / step)
    if not math.isclose(divisions * step, 1, rel_tol=1e-6):
        raise InputError(f"A step of {step:g} does not divide 1. Try 0.01, 0.02, 0.05 or 0.1.")
    return divisions


@compiled(inline="always")
def _pick(
    ways: Floats, i: int, slots: int, left: int, low: int, high: int, rank: float
) -> tuple[int, float]:
    """Element i's parts in the completion with this rank, and the rank that remains."""
    last = low
    for parts in range(low, min(high, left if slots else 0) + 1):
        block = ways[i + 1, slots - (parts > 0), left - parts]
        if rank < block:
            return parts, rank
        rank -= block
        last = parts if block else last
    return last, 0.0


@compiled()
def _unrank(ways: Floats, low: Integers, high: Integers, numbers: Integers) -> Floats:
    n, divisions = len(low), ways.shape[2] - 1
    out = np.empty((len(numbers), n))
    for row in range(len(numbers)):
        rank, slots, left = float(numbers[row]), ways.shape[1] - 1, divisions
        for i in range(n - 1):
            parts, rank = _pick(ways, i, slots, left, low[i], high[i], rank)
            out[row, i] = parts / divisions
            slots, left = slots - (parts > 0), left - parts
        out[row, n - 1] = left / divisions
    return out


@compiled()
def _draw(ways: Floats, low: Integers, high: Integers, draws: Floats) -> Floats:
    divisions = ways.shape[2] - 1
    out = np.empty(draws.shape)
    for row in range(len(draws)):
        slots, left = ways.shape[1] - 1, divisions
        for i in range(len(low)):
            rank = draws[row, i] * ways[i, slots, left]
            parts, _ = _pick(ways, i, slots, left, low[i], high[i], rank)
            out[row, i] = parts / divisions
            slots, left = slots - (parts > 0), left - parts
    return out
