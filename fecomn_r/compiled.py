"""The one way in which loops are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable], Callable]:
    """`numba.njit`, free of the interpreter lock, and cached on disk wherever that is possible."""

    def decorate(function: Callable) -> Callable:
        dispatcher = numba.njit(nogil=True, **options)(function)
        # With no writable folder, as in a read-only container, `cache=True` fails at import.
        with contextlib.suppress(RuntimeError):
            dispatcher.enable_caching()
        return dispatcher

    return decorate
