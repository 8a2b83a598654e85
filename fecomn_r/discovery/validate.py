"""New measurements against the predictions for them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fecomn_r.models.metrics import scores
from fecomn_r.results import Printable


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Printable):
    """The error, split into a shift common to all samples and the scatter around it."""

    table: pd.DataFrame
    """`predict`'s columns, then `measured`."""

    @property
    def errors(self) -> pd.Series:
        return self.table["prediction"] - self.table["measured"]

    @property
    def metrics(self) -> dict[str, float]:
        """`mse` is `offset`² + `scatter`². `rank` is Spearman's ρ, and `mre` a share."""
        measured, predicted = self.table["measured"], self.table["prediction"]
        ordered = measured.nunique() > 1 and predicted.nunique() > 1
        return {
            **scores(measured.to_numpy(), predicted.to_numpy()),
            "offset": float(self.errors.mean()),
            "scatter": float(self.errors.std(ddof=0)),
            "rank": float(measured.rank().corr(predicted.rank())) if ordered else np.nan,
            "mre": float((self.errors / measured).abs().mean()) if measured.all() else np.nan,
            "coverage": float(measured.between(self.table["lower"], self.table["upper"]).mean()),
        }

    def summary(self) -> list[str]:
        m, count = self.metrics, len(self.table)
        relative = "" if np.isnan(m["mre"]) else f", mean relative error {m['mre']:.1%}"
        rank = "cannot be judged" if np.isnan(m["rank"]) else f"is {m['rank']:.2f} (Spearman)"
        lines = [
            f"On {count} samples: RMSE {m['rmse']:.4g}, MAE {m['mae']:.4g}{relative}.",
            f"Predictions are {abs(m['offset']):.4g} too {'high' if m['offset'] > 0 else 'low'} "
            f"on average (offset), with a scatter of {m['scatter']:.4g} around that.",
            f"Rank agreement {rank}. The 90% intervals hold {round(m['coverage'] * count)} of "
            f"{count} ({m['coverage']:.0%}).",
        ]
        if count > 2 and abs(m["offset"]) > 2 * m["scatter"]:
            lines.append(
                "Most of the error is the offset, as when conditions or the reference differ. "
                "Measure an earlier sample again to check."
            )
        if outside := int(self.table["extrapolating"].sum()):
            lines.append(f"{outside} of the samples lie outside what the model was fitted on.")
        return lines

    def overview(self) -> pd.DataFrame:
        return self.table.assign(error=self.errors)
