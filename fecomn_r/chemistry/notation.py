"""Write a composition the way that a table does, such as La0.2Sr0.8Co0.7Fe0.3O3-δ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Notation:
    total: float = 100.0
    """What the amounts of the counted elements add up to."""
    order: tuple[str, ...] = ()
    suffix: str = ""
    """The O and H that do not count."""

    def write(self, shares: Mapping[Any, float], digits: int = 4) -> str:
        """`digits` are significant ones."""
        terms = []
        for symbol in dict.fromkeys([*self.order, *shares]):
            if (share := shares.get(symbol, 0)) > 0:
                amount = self.total * share
                text = np.format_float_positional(amount, digits, fractional=False, trim="-")
                # After a lone capital the 1 stays: S1I is not SI.
                bare = text == "1" and len(symbol) > 1 and self.total != 100
                terms.append(symbol + text * (not bare))
        return "".join(terms) + self.suffix
