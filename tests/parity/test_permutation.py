import numpy as np
import pytest
from scipy import stats

from fecomn_r.parity.permutation import ALPHA, permutation_test


def test_p_is_scipys_exact_p():
    first, second = np.random.default_rng(0).normal(size=(2, 6, 4))
    pooled = np.vstack([first + 0.5, second[:5]])
    exact = stats.permutation_test(
        (np.arange(6), np.arange(6, 11)),
        lambda a, b: np.mean((pooled[a].mean(axis=0) - pooled[b].mean(axis=0)) ** 2),
        alternative="greater",
    )
    assert 0.02 < exact.pvalue < 0.9
    assert permutation_test(pooled[:6], pooled[6:]).p == pytest.approx(exact.pvalue, abs=0.015)


def test_noise_is_the_difference_between_groups_from_one_source():
    first, second = np.random.default_rng(0).normal(size=(2, 20, 2000))
    found = permutation_test(first, second)
    assert found.noise == pytest.approx(0.1**0.5, rel=0.02)
    assert found.rms == pytest.approx(found.noise, rel=0.05)


@pytest.mark.parametrize("unit", [1e-14, 1, 1e14])
def test_a_shift_is_found_in_any_unit(unit):
    first, second = np.random.default_rng(0).normal(size=(2, 20, 50))
    assert permutation_test(first * unit, second * unit).p > ALPHA
    assert permutation_test(first * unit, (second + 0.4) * unit).p <= ALPHA


def test_equal_answers_agree_and_missing_ones_do_not():
    ones = np.ones((10, 3))
    assert permutation_test(ones, ones).p == 1
    assert permutation_test(ones, ones * np.nan).p <= ALPHA
