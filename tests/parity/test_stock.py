import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from fecomn_r.parity.stock import closest_settings, stock_trees


@pytest.mark.parametrize("settings", [{}, {"min_samples_leaf": 5}, closest_settings(5, 5)])
def test_the_trees_are_the_stock_forests_own(problem, settings):
    forest = RandomForestRegressor(10, random_state=3, **settings).fit(problem.x, problem.y)
    trees = stock_trees(problem.x, problem.y, settings, 10, 3)
    for ours, theirs in zip(trees, forest.estimators_, strict=True):
        np.testing.assert_array_equal(ours.predict(problem.points), theirs.predict(problem.points))


def test_closest_settings():
    assert closest_settings(5, 5) == {"max_features": 5, "min_samples_split": 4}
    assert closest_settings(2, 1) == {"max_features": 2, "min_samples_split": 2}
