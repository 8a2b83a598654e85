"""What the paper states (Zhang et al., Catalysts 2024, 14(8), 513, doi:10.3390/catal14080513)."""

import pandas as pd

ELEMENTS = ["Fe", "Co", "Mn"]
PROPERTIES = ["VEN", "RAM", "AN", "RA", "RC", "FIE", "EP", "DE"]
DESCRIPTORS = [*PROPERTIES, *(f"delta_{name}" for name in PROPERTIES)]
SHAPE = (66, 16)
KEPT = ("VEN", "FIE", "delta_VEN", "delta_FIE", "delta_DE")
TEST_FRACTIONS = (0.2, 0.3)
STEP = 0.01
BEST_ALGORITHM = "RF"
MSE = 30.45
MRE = 0.093
OPTIMUM = {"Fe": 0.12, "Co": 0.40, "Mn": 0.48}
SHAP_ORDER = ("delta_RC", "delta_DE", "delta_AN", "delta_RAM", "delta_RA", "delta_EP")
TRENDS = ("delta_RC", "delta_DE")
MOST_SENSITIVE, LEAST_SENSITIVE = "neural_network", "CART_bagged"


def table_2() -> pd.DataFrame:
    """The five new samples: fractions, and the measured and predicted overpotentials in mV."""
    return pd.DataFrame(
        [
            (0.12, 0.40, 0.48, 344.0, 369.3),
            (0.30, 0.40, 0.30, 367.0, 389.1),
            (0.30, 0.20, 0.50, 372.0, 415.6),
            (0.50, 0.50, 0.00, 391.0, 442.2),
            (0.00, 0.50, 0.50, 356.0, 385.6),
        ],
        columns=[*ELEMENTS, "measured", "prediction"],
    )
