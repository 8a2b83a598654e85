"""The one search: a space and a loss in, the best points out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fecomn_r import progress
from fecomn_r.chemistry.samples import first_of_each
from fecomn_r.discovery.space import Space
from fecomn_r.r.pool import stop_if_abandoned
from fecomn_r.r.tasks import Compute
from fecomn_r.results import Floats, Integers

Loss = Callable[[Floats, float], Floats]
"""Lower is better. A loss above the cutoff, its second argument, may come back as infinity."""

# Tasks per search: enough to share out, few enough that sending the model with each is cheap.
MOST_TASKS = 64
_ROUNDS, _CHILDREN = 12, 25


def search_all(
    space: Space, loss: Loss, top: int, compute: Compute, prunes: bool = False
) -> tuple[Floats, Floats]:
    """The `top` points and their losses, in constant memory. Ties go by number."""
    cutoff, chunk = np.inf, 4_096
    if prunes and space.size > 4 * max(top, 5_000):
        # Any `top` points of the space give a loss that the best ones must reach.
        rng, none = np.random.default_rng(0), np.empty((0, len(space.elements)))
        _, reached = search_some(space, loss, none, rng, drawn=max(top, 1_000), parents=10)
        cutoff, chunk = np.sort(np.append(reached, [np.inf] * top))[top - 1], 262_144
    firsts = range(0, space.size, chunk)
    count = min(MOST_TASKS, len(firsts))
    tasks = [
        partial(_best_of, loss, space, firsts[i::count], chunk, top, cutoff) for i in range(count)
    ]
    best = (np.empty(0, np.int64), np.empty(0))

    def merge(number: int, found: tuple[Integers, Floats]) -> None:
        nonlocal best
        best = _merged(best, found, top)
        advance(1)

    with progress.bar(f"Screening {space.size:,} compositions", count) as advance:
        compute.run(tasks, merge)
    return space.points(best[0]), best[1]


def search_some(
    space: Space,
    loss: Loss,
    starts: Floats,
    rng: np.random.Generator,
    drawn: int = 20_000,
    parents: int = 100,
) -> tuple[Floats, Floats]:
    """Part of a space too big to list: an even sample, and ever more points where `loss` is low."""
    near = space.snap(starts)
    points = np.vstack([near[space.contains(near)], space.sample(drawn, rng)])
    points = points[first_of_each(points)]
    losses = loss(points, np.inf)
    for _ in range(_ROUNDS):
        chosen, _ = favour_lowest(losses, parents, rng)
        both = np.vstack([points, space.neighbours(points[chosen].repeat(_CHILDREN, axis=0), rng)])
        points = both[first_of_each(both)]
        if len(points) > len(losses):
            losses = np.append(losses, loss(points[len(losses) :], np.inf))
    return points, losses


def favour_lowest(values: Floats, size: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """`size` positions: the lowest values, then ever fewer. Also how many each stands for.

    This is priority sampling with weights of 1 / rank.
    """
    if len(values) <= size:
        return np.arange(len(values)), np.ones(len(values))
    ranks = np.arange(1, len(values) + 1)
    keys = ranks * rng.random(len(values))
    drawn = np.argsort(keys)
    kept, cut = drawn[:size], keys[drawn[size]]
    return np.argsort(values, kind="stable")[kept], np.maximum(ranks[kept] / cut, 1)


def _best_of(
    loss: Loss,
    space: Space,
    firsts: range,
    chunk: int,
    top: int,
    cutoff: float,
) -> tuple[Integers, Floats]:
    best = (np.empty(0, np.int64), np.empty(0))
    for first in firsts:
        stop_if_abandoned()
        numbers = np.arange(first, min(first + chunk, space.size))
        found = loss(space.points(numbers), cutoff)
        best = _merged(best, (numbers[found <= cutoff], found[found <= cutoff]), top)
        if len(best[1]) == top:
            cutoff = best[1][-1]
    return best


def _merged(
    first: tuple[Integers, Floats], second: tuple[Integers, Floats], top: int
) -> tuple[Integers, Floats]:
    numbers, losses = np.append(first[0], second[0]), np.append(first[1], second[1])
    order = np.lexsort((numbers, losses))[:top]
    return numbers[order], losses[order]
