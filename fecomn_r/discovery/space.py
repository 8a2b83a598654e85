"""Where to look: the compositions that a screen or a suggestion may hold."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fecomn_r import limits
from fecomn_r.chemistry.grid import Grid, checked_bounds
from fecomn_r.config import Config
from fecomn_r.errors import InputError
from fecomn_r.results import Floats

LISTED = 60_000
"""A space of up to this many points is looked at in full."""
COARSEST_UNLISTED = 0.05


@dataclass(frozen=True, eq=False)
class Space(Grid):
    @classmethod
    def of(cls, elements: Sequence[str], config: Config, steps: Sequence[float]) -> "Space":
        """On the user's step, or else on the finest of `steps` that can be listed."""
        own, limit = steps if config.step is None else [config.step], _bounds(config)
        spaces = [cls.create(elements, own[0], limit, config.max_elements)]
        for coarser in own[1:]:
            # Bounds that leave something on a fine step may leave nothing on a coarse one.
            with suppress(InputError):
                spaces.append(cls.create(elements, coarser, limit, config.max_elements))
        unlisted = [space for space in spaces if space.step <= COARSEST_UNLISTED] or spaces
        return next((space for space in spaces if space.size <= LISTED), unlisted[-1])

    def check_size(self) -> None:
        if self.size > limits.GRID_POINTS:
            raise InputError(
                f"A step of {self.step:g} gives {self.size:.3g} compositions, and the limit is "
                f"{limits.GRID_POINTS:,}. Take a coarser step, or narrow it with --bound or "
                "--max-elements."
            )

    def neighbours(self, points: Floats, rng: np.random.Generator) -> Floats:
        """Each point with some of one element given to another: from one step to all there is."""
        parts, rows = np.rint(points * self.divisions), np.arange(len(points))
        spare, room = parts - self.low, self.high - parts
        giver = ((spare > 0) * rng.random(parts.shape)).argmax(axis=1)
        # Of many elements few are present, and the balance among those few matters as much.
        present = (parts > 0) | (rng.random((len(parts), 1)) < 0.5)
        taker = ((room > 0) * present * rng.random(parts.shape)).argmax(axis=1)
        wish = np.floor((self.divisions + 1) ** rng.random(len(parts)))
        amount = np.minimum.reduce([wish, spare[rows, giver], room[rows, taker]])
        parts[rows, giver] -= amount
        parts[rows, taker] += amount
        moved = parts / self.divisions
        return moved[self.contains(moved)]


def allowed(fractions: Floats, elements: Sequence[str], config: Config) -> np.ndarray:
    """Which of a user's candidates keep to the options that were given."""
    if config.step is not None:
        space = Space.of(elements, config, [])
        return space.contains(fractions) & (np.abs(space.snap(fractions) - fractions) < 1e-6).all(1)
    low, high = checked_bounds(elements, _bounds(config))
    within = ((fractions > low - 1e-9) & (fractions < high + 1e-9)).all(axis=1)
    return within & ((fractions > 0).sum(axis=1) <= (config.max_elements or np.inf))


def _bounds(config: Config) -> Mapping[str, tuple[float, float]]:
    """`Fe=0:0.3`; either end may be left out, and `Fe=0.2` fixes the share."""
    if isinstance(config.bounds, Mapping):
        return config.bounds
    parsed = {}
    for text in config.bounds:
        name, _, span = text.partition("=")
        low, colon, high = span.partition(":")
        element = name.strip().capitalize()
        if element in parsed:
            raise InputError(f"--bound is given twice for {element}.")
        try:
            parsed[element] = (float(low or 0), float(high or 1)) if colon else (float(low),) * 2
        except ValueError:
            raise InputError(f'--bound "{text}" cannot be read. Write it like Fe=0:0.3.') from None
    return parsed
