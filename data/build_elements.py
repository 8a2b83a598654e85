"""Write elements.csv: `python data/build_elements.py` (needs `pip install mendeleev`).

RC has no source in mendeleev. It is carried over from the present file, as is any column that
this script does not compute. README.md in this folder gives the sources.
"""

from pathlib import Path

import mendeleev
import pandas as pd

PATH = Path(__file__).with_name("elements.csv")
KJ_PER_MOL_PER_EV = 96.485332
NOBLE_GASES = (2, 10, 18, 36, 54, 86)
# pymatgen's values, where mendeleev has none.
PAULING = {"Kr": 3.0, "Pm": 1.13, "Eu": 1.2, "Tb": 1.1, "Yb": 1.1, "Rn": 2.2, "Am": 1.3, "Cm": 1.3}


def beyond_core(element: mendeleev.models.Element) -> dict[tuple[int, str], int]:
    """Electrons by subshell, less those of the noble gas before the element."""
    cores = [z for z in NOBLE_GASES if z < element.atomic_number]
    core = mendeleev.element(cores[-1]).ec.conf if cores else {}
    return {shell: count for shell, count in element.ec.conf.items() if shell not in core}


def properties(atomic_number: int) -> dict[str, object]:
    element = mendeleev.element(atomic_number)
    shells = beyond_core(element)
    counted = {"d": "spd", "f": "spdf"}.get(element.block, "sp")
    return {
        "symbol": element.symbol,
        "VEN": sum(count for (_, kind), count in shells.items() if kind in counted),
        "RAM": round(element.atomic_weight, 3),
        "AN": atomic_number,
        "RA": round(element.vdw_radius / 100, 2),
        "RC": None,
        "FIE": round(element.ionenergies[1] * KJ_PER_MOL_PER_EV, 2),
        "EP": element.en_pauling or PAULING.get(element.symbol),
        "DE": sum(count for (_, kind), count in shells.items() if kind == "d"),
    }


if __name__ == "__main__":
    table = pd.DataFrame(map(properties, range(1, 97))).set_index("symbol")
    present = pd.read_csv(PATH, index_col="symbol")
    for column in ["RC", *present.columns.difference(table.columns, sort=False)]:
        table[column] = present[column]
    # The paper's value. mendeleev has a later measurement, 717.28.
    table.loc["Mn", "FIE"] = 717.27
    table.to_csv(PATH, lineterminator="\n")
