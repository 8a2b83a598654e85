"""A user's limits on compositions: weighted sums of fractions, and the number of elements."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fecomn_r.chemistry.elements import symbols
from fecomn_r.chemistry.formulas import quoted
from fecomn_r.config import Config
from fecomn_r.errors import InputError
from fecomn_r.results import Floats

_TERM = re.compile(
    r"([-+])(?:((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\*?)?([A-Za-z]{1,2})"
)


@dataclass(frozen=True)
class Bound:
    text: str
    weights: dict[str, float]
    low: float
    high: float

    @classmethod
    def parse(cls, text: str) -> "Bound":
        """Like `160*Ir+15*Ru=0:20`. Either end may be left out, and one number fixes the sum."""
        name, _, span = "".join(text.split()).replace("−", "-").partition("=")
        name, ends = name if name.startswith(("+", "-")) else f"+{name}", span.split(":")
        weights: dict[str, float] = {}
        for sign, factor, symbol in _TERM.findall(name):
            weights[symbol.title()] = weights.get(symbol.title(), 0) + float(sign + (factor or "1"))
        try:
            low, high = float(ends[0] or -math.inf), float(ends[-1] or math.inf)
        except ValueError:
            low = high = math.nan
        sound = span and len(ends) < 3 and np.isfinite([*weights.values()]).all()
        if _TERM.sub("", name) or not sound or np.isnan([low, high]).any():
            raise InputError(
                f"--bound {quoted(text)} cannot be read. Write it like Fe=0:0.3, Ir+Ru=0:0.2 or "
                "160*Ir+15*Ru=0:20."
            )
        if unknown := [symbol for symbol in weights if symbol not in symbols()]:
            raise InputError(f"--bound {quoted(text)} names {unknown[0]}, which is no element.")
        bound = cls(text, {e: w for e, w in weights.items() if w}, low, high)
        given = [end for end in (low, high) if math.isfinite(end)]
        if low > high or (bound.is_plain and not all(0 <= end <= 1 for end in given)):
            raise InputError(
                f"The bound {text} is impossible. Give the smaller end first, and shares as "
                "fractions from 0 to 1, like Fe=0:0.3."
            )
        return bound

    @property
    def is_plain(self) -> bool:
        """Whether it is a sum of shares with no weights."""
        return set(self.weights.values()) == {1}

    def vector(self, elements: Sequence[str]) -> Floats:
        return np.array([self.weights.get(element, 0.0) for element in elements])


@dataclass(frozen=True)
class Bounds:
    sums: tuple[Bound, ...] = ()
    fewest: int | None = None
    most: int | None = None

    @classmethod
    def of(cls, config: Config) -> "Bounds":
        return cls(tuple(map(Bound.parse, config.bounds)), config.min_elements, config.max_elements)

    @property
    def named(self) -> list[str]:
        return list(dict.fromkeys(element for bound in self.sums for element in bound.weights))

    def allow(self, points: Floats, elements: Sequence[str]) -> np.ndarray:
        allowed = np.ones(len(points), bool)
        if self.fewest or self.most:
            counts = (points > 0).sum(axis=1)
            allowed &= (counts >= (self.fewest or 0)) & (counts <= (self.most or np.inf))
        for bound in self.sums:
            weights = bound.vector(elements)
            sums, slack = points @ weights, 1e-9 * np.abs(weights).max(initial=0)
            allowed &= (sums >= bound.low - slack) & (sums <= bound.high + slack)
        return allowed

    def box(self, elements: Sequence[str]) -> tuple[Floats, Floats]:
        """The least and greatest share of each element, as far as one bound alone shows them."""
        low, high = np.zeros(len(elements)), np.ones(len(elements))
        for bound in self.sums:
            weights = bound.vector(elements)
            for i in np.flatnonzero(weights > 0) if (weights >= 0).all() else []:
                high[i] = min(high[i], bound.high / weights[i])
                low[i] = max(low[i], bound.low / weights[i] if len(bound.weights) == 1 else 0)
        return low, high

    def each_left_out(self) -> Iterator[tuple[str, "Bounds"]]:
        """Each limit as the user gave it, with the others."""
        for i, bound in enumerate(self.sums):
            yield f'--bound "{bound.text}"', replace(self, sums=self.sums[:i] + self.sums[i + 1 :])
        if self.fewest:
            yield f"--min-elements {self.fewest}", replace(self, fewest=None)
        if self.most:
            yield f"--max-elements {self.most}", replace(self, most=None)
