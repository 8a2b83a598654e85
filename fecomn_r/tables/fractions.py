"""From element columns or formulas to atomic fractions."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fecomn_r import limits
from fecomn_r.chemistry.elements import element_table
from fecomn_r.chemistry.formulas import UNCOUNTED, parse_formula
from fecomn_r.errors import InputError
from fecomn_r.results import Floats
from fecomn_r.tables.cells import Cells, counted
from fecomn_r.tables.columns import ElementColumns, whole_of
from fecomn_r.tables.layout import Layout
from fecomn_r.tables.names import says_mass
from fecomn_r.tables.numbers import is_missing


def normalised(amounts: Floats) -> Floats:
    """Rows that add up to 1, and are the same doubles however the amounts were written.

    Amounts of up to nine digits become whole numbers, whose sum is exact and whose ratio is
    rounded once. Longer ones that add up already are left alone, so written fractions read back.
    """
    # Long amounts can have short ratios, as in FeCo1/3Mn1/3. A second pass settles those.
    return _divided(_divided(amounts))


def _divided(amounts: Floats) -> Floats:
    totals = _sums(amounts)
    scaled = amounts * 10.0 ** (9 - np.clip(np.rint(np.log10(totals)), -9, 9))
    parts = np.rint(scaled)
    short = (np.abs(scaled - parts) <= 1e-15 * parts).all(axis=1, keepdims=True)
    divisors = np.where(short, _sums(parts), np.where(np.abs(totals - 1) < 1e-14, 1, totals))
    return np.where(short, parts, amounts) / divisors + 0.0


def read_fractions(
    cells: Cells, columns: int | ElementColumns, keep: Collection[str], may_be_blank: np.ndarray
) -> tuple[pd.DataFrame, Layout, list[str]]:
    """A row of fractions for each row, how they were written, and notes.

    Refuses the table if it has any problem. Rows that are blank, and may be, come back as NaN.
    """
    notes: list[str]
    if isinstance(columns, int):
        elements, amounts = _from_formulas(cells, columns, keep, may_be_blank)
        whole, notes, used = 1.0, [], [columns]
    else:
        elements, amounts, whole, notes = _from_shares(cells, columns, keep, may_be_blank)
        used = list(columns)
    cells.refuse_problems()
    if by_mass := _by_mass(cells, used):
        amounts = amounts / element_table().loc[elements, "RAM"].to_numpy()
        notes.append("Shares by mass (wt%) were converted to atomic fractions.")
    filled = amounts.any(axis=1)
    fractions = np.full(amounts.shape, np.nan)
    fractions[filled] = normalised(amounts[filled])
    if not isinstance(columns, int):
        columns = {i: symbol for i, symbol in columns.items() if symbol in elements}
    layout = Layout(tuple(cells.headers), columns, whole, by_mass)
    return pd.DataFrame(fractions, columns=elements), layout, notes


def _sums(amounts: Floats) -> Floats:
    """Added from the smallest up, so that neither column order nor a column of zeros matters."""
    return np.sort(amounts, axis=1).cumsum(axis=1)[:, -1:]


def _check_count(cells: Cells, elements: Collection[str]) -> None:
    if len(elements) > limits.ELEMENTS:
        raise InputError(
            f"{cells.name} has {len(elements)} elements, more than the limit of {limits.ELEMENTS}."
        )


def _from_formulas(
    cells: Cells, column: int, keep: Collection[str], may_be_blank: np.ndarray
) -> tuple[list[str], Floats]:
    rows: list[int] = []
    symbols: list[str] = []
    values: list[float] = []
    for row, cell in enumerate(cells.columns[column].tolist()):
        # "Na" is sodium, but "NA" and "NaN" are how programs write an empty cell.
        if is_missing(cell) and cell != "Na":
            if not may_be_blank[row]:
                cells.problems.append((row, column, "the formula is missing."))
            continue
        try:
            parsed = parse_formula(str(cell), keep)
        except InputError as error:
            cells.problems.append((row, column, str(error)))
            continue
        rows += [row] * len(parsed)
        symbols += parsed
        values += parsed.values()
    positions, elements = pd.factorize(np.array(symbols, object))
    _check_count(cells, elements)
    amounts = np.zeros((len(cells), len(elements)))
    amounts[rows, positions] = values
    return list(elements), amounts


def _from_shares(
    cells: Cells, columns: ElementColumns, keep: Collection[str], may_be_blank: np.ndarray
) -> tuple[list[str], Floats, float, list[str]]:
    _check_count(cells, columns.values())
    shares = np.column_stack([cells.numbers(i) for i in columns])
    blank = np.isnan(shares).all(axis=1) & may_be_blank
    shares[np.isnan(shares)] = 0
    for row, position in np.argwhere(shares < 0):
        why = f"a share cannot be negative, but this is {shares[row, position]:g}."
        cells.problems.append((row, list(columns)[position], why))
    sound = ~blank & (np.isfinite(shares) & (shares >= 0)).all(axis=1)
    sums = np.clip(shares, 0, 1e300).sum(axis=1)
    whole, fits = whole_of(sums)
    listed = " + ".join(columns.values())
    expected = f"{whole:g}" if fits.any() else "1 or 100"
    for row in np.flatnonzero(sound & ~fits).tolist():
        cells.problems.append((row, -1, f"{listed} adds up to {sums[row]:g}, not {expected}."))

    counts = np.array([symbol not in UNCOUNTED or symbol in keep for symbol in columns.values()])
    for row in np.flatnonzero(sound & fits & ~shares[:, counts].any(axis=1)).tolist():
        cells.problems.append((row, -1, "holds only O or H, which count only with --keep."))
    elements = np.array(list(columns.values()))
    notes = []
    if not counts.all():
        left = " and ".join(elements[~counts])
        notes.append(f"{left} was left out of the fractions. Count it with --keep.")
    if len(off := np.flatnonzero(fits & (np.abs(sums / whole - 1) > 1e-6))):
        worst = sums[off][np.abs(sums[off] - whole).argmax()]
        notes.append(f"Normalised {counted(len(off), 'row')}; the farthest added up to {worst:g}.")
    return elements[counts].tolist(), shares[:, counts], whole, notes


def _by_mass(cells: Cells, columns: list[int]) -> bool:
    # A label over or under several columns is often written once, in the first.
    labelled = any(says_mass(label) for i in columns for label in cells.labels.get(i, []))
    named = [i for i in columns if says_mass(cells.names[i])]
    if named and len(named) < len(columns) and not labelled:
        raise InputError(
            f"{cells.name} gives only some shares by mass: {cells.titles(named)}. "
            "Give all element columns the same unit."
        )
    return labelled or bool(named)
