import itertools
import math

import numpy as np
import pytest

from fecomn_r.chemistry.elements import symbols
from fecomn_r.chemistry.grid import Grid
from fecomn_r.errors import InputError

THREE = ["Mn", "Fe", "Co"]


@pytest.mark.parametrize(
    ("n", "step", "size"), [(3, 0.1, 66), (3, 0.01, 5151), (8, 0.01, math.comb(107, 7))]
)
def test_sizes(n, step, size):
    assert Grid.create(symbols()[20 : 20 + n], step).size == size


@pytest.mark.parametrize("most", [None, 1, 2, 3])
@pytest.mark.parametrize("bounds", [{}, {"Fe": (0.25, 1), "Ni": (0, 0.3)}, {"Mn": (0, 0)}])
def test_points_are_those_of_a_plain_enumeration(bounds, most):
    elements = [*THREE, "Ni"]
    limits = [bounds.get(element, (0, 1)) for element in elements]
    expected = [
        [part / 10 for part in parts]
        for parts in itertools.product(range(11), repeat=4)
        if sum(parts) == 10
        and np.count_nonzero(parts) <= (most or 4)
        and all(low <= part / 10 <= high for part, (low, high) in zip(parts, limits, strict=True))
    ]
    grid = Grid.within(tuple(elements), 1, 10, *np.array(limits, float).T, most, np.ones(4, int))
    points = grid.points(np.arange(grid.size))
    assert sorted(points.tolist()) == expected
    assert grid.contains(points).all()


def test_a_grid_too_large_to_count_can_be_sampled():
    grid = Grid.create(symbols()[20:50], 0.01)
    points = grid.sample(200, np.random.default_rng(0))
    assert len(points) == 200
    assert np.allclose(points.sum(axis=1), 1)
    assert grid.contains(points).all()


def test_snap():
    grid = Grid.create(THREE, 0.1)
    assert grid.snap(np.array([[0.33, 0.34, 0.33]])).tolist() == [[0.3, 0.4, 0.3]]


def test_a_site_with_strides():
    grid = Grid.within(
        ("Mn", "Fe", "Co"), 0.5, 20, np.zeros(3), np.ones(3), None, np.array([1, 5, 2])
    )
    expected = [[10 - a - b, a, b] for a in (0, 5, 10) for b in range(0, 11 - a, 2)]
    assert (20 * grid.points(np.arange(grid.size))).round().tolist() == sorted(expected)


@pytest.mark.parametrize(
    ("step", "reason"),
    [(0.03, "does not divide 1"), (0, "must be from"), (math.nan, "must be from")],
)
def test_refusals(step, reason):
    with pytest.raises(InputError, match=reason):
        Grid.create(THREE, step)
