"""Descriptors straight from formulas or a table."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fecomn_r.chemistry.descriptors import Describer
from fecomn_r.tables.reading import Names, Table, read_compositions, read_properties


def make_describer(properties: Table | None, names: Sequence[str] | None) -> Describer:
    """From a user's table of element properties and choice of descriptors, both optional."""
    added = None if properties is None else read_properties(properties)
    return Describer.create(added, [names] if isinstance(names, str) else names)


def descriptors(
    compositions: Any,
    names: Sequence[str] | None = None,
    *,
    properties: Table | None = None,
    keep: Names = (),
) -> pd.DataFrame:
    """The 16 descriptors, or those in `names`, of formulas or of a table's compositions."""
    return make_describer(properties, names)(read_compositions(compositions, keep=keep))
