"""The errors that the package raises on purpose."""


class FecomnError(Exception):
    """Base class. The message is written for the user, and the command exits with `status`."""

    status = 1


class InputError(FecomnError, ValueError):
    """A table, formula, option or run folder cannot be used."""

    status = 2


class FitError(FecomnError, RuntimeError):
    """R could not be installed or started, or a model could not be fitted."""
