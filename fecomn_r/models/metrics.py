"""Errors of predictions, and how sure a difference between resampled errors is."""

import numpy as np

from fecomn_r.results import Floats


def scores(truth: Floats, predicted: Floats) -> dict[str, float]:
    """R² is one minus MSE over the variance, so unlike caret's `Rsquared` it punishes an offset."""
    miss = np.asarray(predicted) - np.asarray(truth)
    mse, variance = float(np.mean(miss**2)), float(np.var(truth))
    return {
        "mse": mse,
        "rmse": mse**0.5,
        "mae": float(np.mean(np.abs(miss))),
        "r2": 1 - mse / variance if variance else np.nan,
    }


def corrected_error(values: Floats, folds: int) -> float:
    """The standard error of a mean over overlapping resamples (Nadeau and Bengio, 2003)."""
    if len(values) < 2:
        return np.nan
    return float(np.std(values, ddof=1) * np.sqrt(1 / len(values) + 1 / (folds - 1)))


def clearly_positive(differences: Floats, folds: int) -> bool:
    """A one-sided test at 5% on paired differences, one for each resample."""
    from scipy.special import stdtrit

    critical = stdtrit(len(differences) - 1, 0.95)
    return bool(np.mean(differences) > critical * corrected_error(differences, folds))
