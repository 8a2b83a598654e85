import numpy  # noqa: F401 (loads a BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from fecomn_r.machine import one_blas_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_callers_leave_the_users_blas_setting_as_it_was():
    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
