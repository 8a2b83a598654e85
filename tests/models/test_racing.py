import numpy as np

from fecomn_r.models.folds import make_folds
from fecomn_r.models.racing import beaten, looks


def folds_for(rows, repeats):
    return make_folds(np.arange(rows), 0, repeats, seed=0)


def test_small_tables_are_judged_by_repeat_and_large_ones_by_fold():
    assert looks(folds_for(53, 10)) == [10, 20, 30, 50, 100]
    assert looks(folds_for(1700, 1)) == list(range(1, 11))


def test_a_near_twin_is_stopped_within_an_algorithm_but_not_between_two():
    rng = np.random.default_rng(0)
    leader = rng.chisquare(1, (1, 1700))
    twin = leader * rng.normal(1.005, 0.1, leader.shape)
    squared, folds = np.stack([leader, twin, 2 * leader]), folds_for(1700, 1)
    assert beaten(squared, np.array([0, 0, 1]), folds, 2).sum() == 2
    assert list(beaten(squared, np.array([0, 1, 2]), folds, 2)) == [False, False, True]


def test_one_volatile_row_does_not_stop_a_grid_point():
    steady, volatile, worse = np.ones((3, 10, 53))
    volatile[:2, 0], worse[:] = (40, 30), 1.2
    found = beaten(np.stack([steady, volatile, worse]), np.arange(3), folds_for(53, 10), 20)
    assert list(found) == [False, False, True]
