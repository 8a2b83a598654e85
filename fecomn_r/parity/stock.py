"""scikit-learn's own `RandomForestRegressor`, at settings that people take for R's."""

import math

import numpy as np
from sklearn import config_context
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from fecomn_r.results import Floats

Settings = dict[str, int]


def closest_settings(mtry: int, nodesize: int) -> Settings:
    """The stock forest counts a node's distinct rows, which are about 63% of R's draws."""
    distinct = round((1 - 1 / math.e) * (nodesize + 1))
    return {"max_features": mtry, "min_samples_split": max(distinct, 2)}


def spelled(settings: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def stock_trees(
    x: Floats, y: Floats, settings: Settings, ntree: int, seed: int
) -> list[DecisionTreeRegressor]:
    """`RandomForestRegressor(ntree, random_state=seed, **settings).fit(x, y).estimators_`.

    The very same trees in a third of the time: on a small table the forest spends the rest on
    cloning, checking and making generators.
    """
    forest = RandomForestRegressor(**settings)
    parameters = {name: getattr(forest, name) for name in forest.estimator_params}
    single, random = np.ascontiguousarray(x, np.float32), np.random.RandomState(seed)
    trees = []
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for tree_seed in random.randint(np.iinfo(np.int32).max, size=ntree):
            random.seed(tree_seed)
            counts = np.bincount(random.randint(len(y), size=len(y)), minlength=len(y))
            random.seed(tree_seed)
            tree = DecisionTreeRegressor(**parameters | {"random_state": random})
            trees.append(tree.fit(single, y, counts.astype(float), check_input=False))
    return trees
