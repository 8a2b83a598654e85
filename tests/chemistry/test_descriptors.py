import numpy as np
import pandas as pd
import pytest

from fecomn_r.chemistry.descriptors import Describer, identical_groups
from fecomn_r.chemistry.elements import element_table
from fecomn_r.chemistry.grid import Grid
from fecomn_r.errors import InputError


def on_grid(step):
    grid = Grid.create(["Fe", "Co", "Mn"], step)
    return Describer.create()(grid.frame(grid.points(np.arange(grid.size))))


def test_the_papers_optimum():
    row = Describer.create()(pd.DataFrame({"Fe": [0.12], "Co": [0.4], "Mn": [0.48]})).iloc[0]
    assert list(row[["VEN", "RC", "delta_DE", "delta_RC"]]) == pytest.approx(
        [7.92, 1.24, 0.8736, 0.00264]
    )


def test_descriptors_are_weighted_means_and_variances():
    elements = ["La", "Ni", "B", "W", "Sn"]
    shares = np.random.default_rng(0).dirichlet([1] * 5, 40)
    values = element_table().loc[elements].to_numpy()
    means = shares @ values
    found = Describer.create()(pd.DataFrame(shares, columns=elements))
    assert np.allclose(found, np.hstack([means, shares @ values**2 - means**2]), rtol=1e-6, atol=0)


def test_what_is_equal_on_paper_is_equal_in_fact():
    assert on_grid(0.1)["VEN"].nunique() == 21
    fine = on_grid(0.01)
    assert fine["VEN"].nunique() == 201
    assert fine["delta_AN"].equals(fine["delta_DE"])
    assert fine.equals(fine.astype("float32").astype(float))


def test_identical_descriptors_are_grouped():
    assert identical_groups(on_grid(0.1)) == [
        ["VEN", "AN", "DE"],
        ["delta_VEN", "delta_AN", "delta_DE"],
    ]


def test_a_missing_property_matters_only_where_the_element_is_present():
    describe = Describer.create()
    assert describe(pd.DataFrame({"Fe": [1.0], "He": [0.0]}))["EP"][0] == pytest.approx(1.83)
    with pytest.raises(InputError, match="He has no value for EP"):
        describe(pd.DataFrame({"Fe": [0.9], "He": [0.1]}))


def test_chosen_descriptors_of_a_users_property():
    price = pd.DataFrame({"price": [1, 3]}, ["Fe", "Co"])
    found = Describer.create(price, ["delta_price", "AN"])(pd.DataFrame({"Fe": [0.5], "Co": [0.5]}))
    assert found.to_dict("list") == {"delta_price": [1], "AN": [26.5]}
    with pytest.raises(InputError, match="No such descriptor: price"):
        Describer.create(None, ["price"])
