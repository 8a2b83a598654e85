"""The errors that the package raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class FecomnError(Exception):
    """Base class. The message is written for the user, and the command exits with `status`."""

    status = 1


class InputError(FecomnError, ValueError):
    """A table, formula, option or run folder cannot be used."""

    status = 2


class FitError(FecomnError, RuntimeError):
    """R could not be installed or started, or a model could not be fitted."""


@contextmanager
def numerical_failure(model: str) -> Iterator[None]:
    """Within this block, a failure such as NumPy's LinAlgError is that model's, like one in R."""
    try:
        yield
    except FecomnError:
        raise
    except (ArithmeticError, ValueError, RuntimeError) as error:
        raise FitError(f"{model} could not be fitted ({type(error).__name__}: {error}).") from error
