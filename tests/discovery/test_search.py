import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor

from fecomn_r.chemistry.descriptors import Describer
from fecomn_r.chemistry.grid import Grid
from fecomn_r.discovery.predictor import Predictor
from fecomn_r.discovery.search import choose_grid, search_all, search_nearby
from fecomn_r.discovery.validate import Validation
from fecomn_r.errors import InputError
from fecomn_r.models.algorithms import Algorithm
from fecomn_r.models.forest import Forest
from fecomn_r.models.forest_search import ForestSearch
from fecomn_r.paper.published import table_2
from fecomn_r.r.tasks import Compute

SIX = ["Mn", "Fe", "Co", "Ni", "La", "Ce"]
MANY = [*SIX, "Ti", "V", "Cr", "Cu", "Zn", "Zr", "Nb", "Mo"]


def as_forest(trees):
    """scikit-learn's trees in our layout, so that these tests need no R."""
    roots, nodes = [], []
    for tree in (estimator.tree_ for estimator in trees):
        roots.append(len(nodes))
        order = [0]
        for node in order:
            inner = tree.children_left[node] >= 0
            column, left = tree.feature[node] if inner else -1, roots[-1] + len(order)
            nodes.append((column, tree.threshold[node], left, tree.value[node, 0, 0]))
            order += [tree.children_left[node], tree.children_right[node]] if inner else []
    feature, threshold, left, value = np.array(nodes).T.copy()
    whole = [np.array(part, np.int32) for part in (roots, feature, left)]
    return Forest(whole[0], whole[1], threshold, whole[2], value, np.zeros((0, 0), np.int32))


def predictor_for(elements):
    rng, describer = np.random.default_rng(0), Describer.create()
    measured = pd.DataFrame(rng.dirichlet(np.full(len(elements), 0.4), 150), columns=elements)
    y = 400 + 100 * (measured["Co"] - 0.4) ** 2 - 60 * measured["Ni"] * measured["Fe"]
    trees = RandomForestRegressor(15, random_state=0).fit(describer(measured).to_numpy(), y)
    algorithm = Algorithm("RF", "R", "rf", "all", columns=tuple(range(16)))
    return Predictor(describer, algorithm, as_forest(trees), measured, 1.0)


@pytest.fixture(scope="module")
def predictor():
    return predictor_for(SIX)


@pytest.mark.parametrize("sign", [1.0, -1.0])
@pytest.mark.parametrize("options", [{}, {"bounds": {"Co": (0.1, 0.3)}}, {"max_elements": 4}])
def test_pruning_finds_exactly_what_predicting_everything_does(predictor, sign, options):
    grid = Grid.create(SIX, 1 / 32, **options)
    everything = grid.points(np.arange(grid.size))
    values = predictor.values(grid.frame(everything))
    expected = np.argsort(sign * values, kind="stable")[:50]
    for jobs in (1, 2):
        points, found = search_all(predictor, grid, sign, 50, Compute(jobs))
        assert np.array_equal(points, everything[expected])
        assert np.array_equal(found, values[expected])


@given(st.floats(0, 1), st.sampled_from([1.0, -1.0]), st.integers(0, 99))
def test_no_row_at_or_under_the_cutoff_is_lost(predictor, quantile, sign, seed):
    grid = Grid.create(SIX, 0.05)
    x = predictor.describer.matrix(grid.sample(2000, np.random.default_rng(seed)), grid.elements)
    exact = sign * predictor.model.predict(x)
    cutoff = np.quantile(exact, quantile, method="lower")
    found = ForestSearch.create(predictor.model, sign).losses(x, cutoff)
    assert ((found == exact) | (np.isinf(found) & (exact > cutoff))).all()
    assert quantile > 0.01 or np.isinf(found).any()


def test_memory_does_not_grow_with_the_grid(predictor):
    peaks = []
    for step in (1 / 32, 1 / 64):
        tracemalloc.start()
        search_all(predictor, Grid.create(SIX, step), 1.0, 20, Compute(1))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(
    ("count", "step", "complete"),
    [
        (2, 0.01, True),
        (3, 0.01, True),
        (4, 0.02, True),
        (6, 0.05, True),
        (9, 0.1, True),
        (14, 0.05, False),
    ],
)
def test_the_default_step_suits_the_number_of_elements(count, step, complete):
    grid, whole = choose_grid(MANY[:count], None, None, None)
    assert (grid.step, whole) == (step, complete)


def test_with_many_elements_the_search_stays_near_the_measurements():
    predictor = predictor_for(MANY)
    grid, _ = choose_grid(MANY, None, {"Co": (0, 0.3)}, None)
    points, values = search_nearby(predictor, grid, 1.0)
    snapped = grid.snap(predictor.measured[list(grid.elements)].to_numpy())
    assert values[0] < predictor.values(grid.frame(snapped[grid.contains(snapped)])).min()
    assert grid.contains(points).all()
    assert not predictor.table(grid.frame(points[:20]))["extrapolating"].any()


@pytest.mark.parametrize(
    ("step", "bounds", "message"),
    [
        (0.03, None, "does not divide 1"),
        (0.05, {"Fe": (0.6, 1), "Co": (0.6, 1)}, "No composition"),
        (0.001, None, r"8\.46e\+12 compositions, and the limit is 1,000,000,000"),
        (0.05, {"Cu": (0, 1)}, "bound on Cu"),
        (0.05, {"Fe": (0, 30)}, "impossible"),
    ],
)
def test_impossible_screens_are_refused(step, bounds, message):
    with pytest.raises(InputError, match=message):
        choose_grid(SIX, step, bounds, None)


def test_the_error_of_the_papers_table_2_is_an_offset():
    table = table_2().eval("lower = prediction - 30").eval("upper = prediction + 30")
    checked = Validation(table.assign(extrapolating=False))
    found = checked.metrics
    expected = {"offset": 34.36, "rank": 1, "mre": 0.093, "mse": 1305.4, "coverage": 0.6}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    assert found["offset"] ** 2 + found["scatter"] ** 2 == pytest.approx(found["mse"])
    assert "Most of the error is the offset" in repr(checked)
