import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import fecomn_r as fr
from fecomn_r.r import pool

# Runs only where SciPy was imported with SCIPY_ARRAY_API set; these estimators take NumPy alone.
NOT_RUN = {"check_array_api_input"}


@pytest.mark.parametrize(
    "estimator",
    [
        fr.CorrelationFilter(),
        pytest.param(fr.RRegressor("RF", {"mtry": 1}), marks=pytest.mark.r),
        pytest.param(fr.RRegressor("SVM_radial"), marks=pytest.mark.r),
        pytest.param(fr.RRegressor("Cubist", {"committees": 1}), marks=pytest.mark.r),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    unpassed = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    assert len(results) > 40
    assert unpassed.keys() <= NOT_RUN, unpassed


def test_transformers_clone_pickle_and_keep_names(plate):
    steps = make_pipeline(fr.Descriptors(), fr.CorrelationFilter()).set_output(transform="pandas")
    fitted = pickle.loads(pickle.dumps(clone(steps).fit(plate[["Fe", "Co", "Mn"]])))
    names = ["FIE", "DE", "delta_RAM", "delta_FIE", "delta_DE"]
    assert list(fitted.get_feature_names_out()) == names
    assert list(fitted.feature_names_in_) == ["Fe", "Co", "Mn"]
    assert fitted.transform(["Fe12Co40Mn48Ox"]).loc[0, "delta_DE"] == pytest.approx(0.8736)


def test_descriptors_take_added_and_overridden_properties():
    added = pd.DataFrame({"symbol": ["Fe", "Co"], "price": [1.0, 31.0], "RC": [1.0, np.nan]})
    found = fr.Descriptors(["price", "delta_price", "RC"], added).fit_transform(["FeCo"])
    assert list(found.iloc[0]) == pytest.approx([16, 225, 1.09])
    with pytest.raises(fr.InputError, match="Mn has no value for price"):
        fr.descriptors(["FeMn"], properties=added)


@pytest.mark.r
def test_a_pipeline_in_a_parallel_grid_search(plate):
    x, y = plate[["Fe", "Co", "Mn"]], plate["overpotential_mV"]
    steps = make_pipeline(fr.Descriptors(), fr.CorrelationFilter(), fr.RRegressor("Cubist"))
    grid = {"rregressor__algorithm": ["Cubist", "CART"]}
    folds = KFold(3, shuffle=True, random_state=0)
    parallel, serial = (
        GridSearchCV(steps, grid, cv=folds, n_jobs=jobs, error_score="raise").fit(x, y)
        for jobs in (2, 1)
    )
    assert parallel.best_score_ == serial.best_score_ > 0.7
    pool.close()
    assert np.array_equal(pickle.loads(pickle.dumps(parallel)).predict(x), serial.predict(x))


@pytest.mark.r
def test_the_final_model_is_carets(plate, test_scripts):
    x, y = fr.descriptors(plate).to_numpy(), plate["overpotential_mV"].to_numpy()
    for label, method, params, scaled in [
        ("RF", "rf", {"mtry": 4}, False),
        ("CART", "rpart", {"cp": 0.01}, False),
        ("Cubist", "cubist", {"committees": 10, "neighbors": 0}, False),
        ("MARS", "earth", {"degree": 2, "nprune": 5}, False),
        ("SVM_poly", "svmPoly", {"degree": 2, "scale": 0.1, "C": 1}, True),
    ]:
        ours = fr.RRegressor(label, params, random_state=7).fit(x[::2], y[::2]).predict(x)
        theirs, control = (
            pool.call(
                "caret_predictions",
                **{"method": method, "x": x[rows], "y": y[rows], "grid": json.dumps([params])},
                **{"seed": 7, "new": x, "scaled": scaled},
            )
            for rows in (slice(0, None, 2), slice(2, None, 2))
        )
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, err_msg=label)
        assert not np.allclose(ours, control, rtol=1e-6)


@pytest.mark.r
def test_a_wrong_parameter_is_named(plate):
    with pytest.raises(fr.InputError, match=r"No such tuning parameter: trees\. Choose from mtry"):
        fr.RRegressor("RF", {"trees": 5}).fit(plate.iloc[:, :3], plate.iloc[:, 3])
