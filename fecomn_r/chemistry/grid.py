"""The compositions on a regular step, numbered so that any of them can be made on demand."""

import math
from collections.abc import Sequence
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


@dataclass(frozen=True, eq=False)
class Grid:
    """All ways to share `divisions` equal parts among `elements`, within bounds.

    `elements` are in order of atomic number; `low`, `high` and `strides` count parts.
    """

    elements: tuple[str, ...]
    divisions: int
    scale: float
    """The parts in a whole composition. It is more than `divisions` if this is one site of it."""
    low: Integers
    high: Integers
    strides: Integers
    """Each element's parts are a multiple of this."""
    max_elements: int

    @classmethod
    def create(cls, elements: Sequence[str], step: float, max_elements: int | None = None) -> Self:
        """The whole simplex."""
        ordered, zeros = tuple(by_atomic_number(elements)), np.zeros(len(elements))
        strides = np.ones(len(elements), np.int64)
        return cls.within(ordered, 1, divisions_of(step), zeros, zeros + 1, max_elements, strides)

    @classmethod
    def within(
        cls,
        elements: tuple[str, ...],
        total: float,
        scale: float,
        low: Floats,
        high: Floats,
        most: int | None,
        strides: Integers,
    ) -> Self:
        """`total`, `low` and `high` are fractions."""
        divisions = round(total * scale)
        least = np.ceil(low.clip(0, 2) * scale / strides - 1e-9).astype(np.int64) * strides
        greatest = (
            np.floor(high.clip(-1, total) * scale / strides + 1e-6).astype(np.int64) * strides
        )
        most = min(most or len(elements), len(elements), divisions)
        return cls(elements, divisions, scale, least, greatest, strides, most)

    @cached_property
    def _ways(self) -> Floats:
        """[i, m, r]: the ways for elements i onwards, at most m of them, to take r parts."""
        # Doubles count exactly up to 2**53, and never overflow on grids too big to list.
        ways = np.zeros((len(self.elements) + 1, self.max_elements + 1, self.divisions + 1))
        ways[-1, :, 0] = 1
        for i in reversed(range(len(self.elements))):
            if self.low[i] == 0 <= self.high[i]:
                ways[i] = ways[i + 1]
            stride = int(self.strides[i])
            first = max(int(self.low[i]), stride)
            if (count := (int(self.high[i]) - first) // stride + 1) > 0:
                _add_shifted(ways[i, 1:], ways[i + 1, :-1], first, count, stride)
        return ways

    @property
    def _limits(self) -> Integers:
        return np.column_stack([self.low, self.high, self.strides])

    @property
    def size(self) -> int:
        """The number of compositions; exact below 2**53."""
        return int(self._ways[0, -1, -1])

    def points(self, numbers: Integers) -> Floats:
        """The fractions of the compositions with these numbers, from 0 to `size - 1`."""
        return _unrank(self._ways, self._limits, np.asarray(numbers, np.int64), float(self.scale))

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """The whole grid if it has at most `n` points, or else up to `n` drawn evenly from it."""
        if self.size <= n:
            return self.points(np.arange(self.size))
        if self.size < 2**53:
            return self.points(np.sort(rng.choice(self.size, n, replace=False)))
        draws = rng.random((n, len(self.elements)))
        return np.unique(_draw(self._ways, self._limits, draws, float(self.scale)), axis=0)

    def contains(self, fractions: Floats) -> np.ndarray:
        """Which rows keep to the bounds and to the greatest number of elements."""
        parts = fractions * self.scale
        within = ((parts > self.low - 1e-6) & (parts < self.high + 1e-6)).all(axis=1)
        return within & ((parts > 1e-6).sum(axis=1) <= self.max_elements)

    def snap(self, fractions: Floats) -> Floats:
        """The nearest composition on the step to each row, bounds aside (largest remainders)."""
        totals = fractions.sum(axis=1, keepdims=True)
        even = np.full(fractions.shape, 1 / len(self.elements))
        exact = np.divide(fractions, totals, out=even, where=totals > 0) * self.divisions
        if (self.strides > 1).any():
            parts = np.rint(exact / self.strides) * self.strides
            taker = np.where(self.strides == 1, exact, -1).argmax(axis=1)
            parts[np.arange(len(parts)), taker] += self.divisions - parts.sum(axis=1)
            return parts / self.scale
        parts = np.floor(exact + 1e-9)
        missing = self.divisions - parts.sum(axis=1, keepdims=True)
        rank = np.argsort(np.argsort(parts - exact, axis=1, kind="stable"), axis=1)
        return (parts + (rank < missing)) / self.scale

    def moved(self, fractions: Floats, rng: np.random.Generator) -> Floats:
        """Each point with some of one element given to another: from one step to all there is."""
        parts, rows = np.rint(fractions * self.scale), np.arange(len(fractions))
        spare, room = parts - self.low, self.high - parts
        giver = ((spare > 0) * rng.random(parts.shape)).argmax(axis=1)
        # Of many elements few are present, and the balance among those few matters as much.
        present = (parts > 0) | (rng.random((len(parts), 1)) < 0.5)
        taker = ((room > 0) * present * rng.random(parts.shape)).argmax(axis=1)
        stride = np.lcm(self.strides[giver], self.strides[taker])
        wish = np.floor((self.divisions // stride + 1) ** rng.random(len(parts)))
        most = np.minimum(spare[rows, giver], room[rows, taker]) // stride
        amount = stride * np.minimum(wish, most)
        parts[rows, giver] -= amount
        parts[rows, taker] += amount
        return parts / self.scale

    def frame(self, fractions: Floats) -> pd.DataFrame:
        return pd.DataFrame(fractions, columns=list(self.elements))


def _add_shifted(total: Floats, rows: Floats, first: int, count: int, stride: int) -> None:
    """Add `rows`, moved right to each of `count` places, `stride` apart from `first` on.

    By doubling: differences of a running sum would lose small counts beside large ones.
    """
    block, span = rows.copy(), stride
    while count:
        if count & 1:
            total[:, first:] += block[:, : block.shape[1] - first]
            first += span
        block[:, span:] += block[:, :-span]
        count, span = count >> 1, 2 * span


def divisions_of(step: float) -> int:
    if not 1 / limits.GRID_DIVISIONS <= step <= 1:
        raise InputError(f"The step must be from {1 / limits.GRID_DIVISIONS:g} to 1, not {step:g}.")
    divisions = round(1 / step)
    if not math.isclose(divisions * step, 1, rel_tol=1e-6):
        raise InputError(f"A step of {step:g} does not divide 1. Try 0.01, 0.02, 0.05 or 0.1.")
    return divisions


@compiled(inline="always")
def _pick(
    ways: Floats, i: int, slots: int, left: int, limits: Integers, rank: float
) -> tuple[int, float]:
    """Element i's parts in the completion with this rank, and the rank that remains."""
    last = parts = limits[i, 0]
    high, stride = min(limits[i, 1], left if slots else 0), limits[i, 2]
    while parts <= high:
        block = ways[i + 1, slots - (parts > 0), left - parts]
        if rank < block:
            return parts, rank
        rank -= block
        last = parts if block else last
        parts += stride
    return last, 0.0


@compiled()
def _unrank(ways: Floats, limits: Integers, numbers: Integers, scale: float) -> Floats:
    n, divisions = len(limits), ways.shape[2] - 1
    out = np.empty((len(numbers), n))
    slots = left = parts = 0
    for row in range(len(numbers)):
        # The next number mostly differs in the last two elements alone, which saves a search.
        more = parts + limits[n - 2, 2]
        follows = row > 0 and n > 1 and numbers[row] == numbers[row - 1] + 1 and slots > 0
        if follows and more <= min(limits[n - 2, 1], left) and ways[n - 1, slots - 1, left - more]:
            for i in range(n - 2):
                out[row, i] = out[row - 1, i]
            parts = more
        else:
            rank, slots, left, parts = float(numbers[row]), ways.shape[1] - 1, divisions, 0
            for i in range(n - 1):
                slots, left = slots - (parts > 0), left - parts
                parts, rank = _pick(ways, i, slots, left, limits, rank)
                out[row, i] = parts / scale
        out[row, n - 2] = parts / scale
        out[row, n - 1] = (left - parts) / scale
    return out


@compiled()
def _draw(ways: Floats, limits: Integers, draws: Floats, scale: float) -> Floats:
    divisions = ways.shape[2] - 1
    out = np.empty(draws.shape)
    for row in range(len(draws)):
        slots, left = ways.shape[1] - 1, divisions
        for i in range(len(limits)):
            rank = draws[row, i] * ways[i, slots, left]
            parts, _ = _pick(ways, i, slots, left, limits, rank)
            out[row, i] = parts / scale
            slots, left = slots - (parts > 0), left - parts
    return out
