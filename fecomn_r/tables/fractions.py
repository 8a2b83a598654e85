"""From shares or formulas to atomic fractions."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fecomn_r.chemistry.elements import element_table
from fecomn_r.chemistry.formulas import UNCOUNTED, all_amounts, quoted, without_labels
from fecomn_r.errors import InputError
from fecomn_r.results import Floats
from fecomn_r.tables import shares
from fecomn_r.tables.cells import Cells
from fecomn_r.tables.layout import Layout
from fecomn_r.tables.names import says_mass
from fecomn_r.tables.options import Reading


@dataclass(frozen=True, eq=False)
class Fractions:
    table: pd.DataFrame
    """A row for each row of the cells. A blank or wrong one is NaN."""
    uncounted: pd.DataFrame
    """O and H where they do not count, for each atom that does. NaN where that is left open."""
    layout: Layout
    notes: list[str]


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


def _sums(amounts: Floats) -> Floats:
    """Added from the smallest up, so that neither column order nor a column of zeros matters."""
    return np.sort(amounts, axis=1).cumsum(axis=1)[:, -1:]


def read_fractions(
    cells: Cells,
    columns: int | shares.Shares,
    how: Reading,
    may_be_blank: np.ndarray,
    familiar: Collection[str] = (),
) -> Fractions:
    """What is wrong joins the cells' problems. `familiar` are elements known from elsewhere."""
    if isinstance(columns, int):
        (table, notes), total = _from_formulas(cells, columns, how, may_be_blank, familiar), 1.0
    else:
        table, total, notes = shares.amounts(cells, columns, how, may_be_blank)
    left = [name for name in table.columns if name in UNCOUNTED and name not in how.keep]
    counting = table.drop(columns=left)
    amounts, elements = counting.to_numpy(float), list(counting.columns)
    filled = amounts.any(axis=1)
    if left and not isinstance(columns, int):
        notes.append(f"{' and '.join(left)} was left out of the fractions. Count it with --keep.")
        for row in np.flatnonzero(~filled & table[left].to_numpy().any(axis=1)).tolist():
            cells.problems.append((row, -1, "holds only O or H, which count only with --keep."))
        columns = {i: element for i, element in columns.items() if element not in left}
    if by_mass := _by_mass(cells, [columns] if isinstance(columns, int) else list(columns)):
        amounts = amounts / element_table().loc[elements, "RAM"].to_numpy()
        notes.append("Shares by mass (wt%) were converted to atomic fractions.")
    fractions = np.full(amounts.shape, np.nan)
    if filled.any():
        fractions[filled] = normalised(amounts[filled])
    return Fractions(
        pd.DataFrame(fractions, columns=elements),
        table[left].div(counting.sum(axis=1), axis=0),
        Layout(tuple(cells.headers), columns, total, by_mass, how.balance),
        notes,
    )


def _from_formulas(
    cells: Cells, column: int, how: Reading, may_be_blank: np.ndarray, familiar: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    kind, texts = pd.factorize(np.array(cells.chemistry(column), object))
    formulas, labels = zip(*map(without_labels, texts), strict=True)

    def parse(formula: str, known: Collection[str]) -> dict[str, float] | str:
        try:
            return all_amounts(formula, how.keep, known) if formula else {}
        except InputError as error:
            return str(error)

    parsed = [parse(formula, familiar) for formula in formulas]
    notes = []
    if refused := [i for i, own in enumerate(parsed) if isinstance(own, str)]:
        seen = set(familiar).union(*(own for own in parsed if isinstance(own, dict)))
        for i in refused:
            parsed[i] = parse(formulas[i], seen)
        if doubted := [quoted(formulas[i]) for i in refused if isinstance(parsed[i], dict)]:
            notes.append(
                f"Read each capital as an element of its own in {', '.join(doubted[:20])}."
            )
    for row in np.flatnonzero(
        np.isin(kind, refused) | (texts == "")[kind] & ~may_be_blank
    ).tolist():
        if isinstance(why := parsed[kind[row]] or "the formula is missing.", str):
            cells.problems.append((row, column, why))
    if found := list(dict.fromkeys(label for own in labels for label in own)):
        shown = ", ".join(map(quoted, found[:12]))
        notes.append(f"Took these for labels, and left them off the formulas: {shown}.")

    rows = [own if isinstance(own, dict) else {} for own in parsed]
    positions, elements = pd.factorize(np.array([name for own in rows for name in own], object))
    amounts = np.zeros((len(rows), len(elements)))
    owner = np.arange(len(rows)).repeat([len(own) for own in rows])
    amounts[owner, positions] = [value for own in rows for value in own.values()]
    # Shares like Fe0.2Co0.8 or Fe20Co80 name an oxide's metals, and leave its oxygen open.
    shorthand = ((amounts != amounts.round()) & ~np.isnan(amounts) | (amounts > 20)).any(axis=1)
    for i in np.flatnonzero(np.isin(elements, list({*UNCOUNTED} - {*how.keep}))).tolist():
        amounts[shorthand & (amounts[:, i] == 0), i] = np.nan
    return pd.DataFrame(amounts[kind], columns=list(elements)), notes


def _by_mass(cells: Cells, columns: list[int]) -> bool:
    # A caption over or under several columns is often written once, in the first.
    captioned = any(says_mass(text) for i in columns for text in cells.captions.get(i, []))
    named = [i for i in columns if says_mass(cells.names[i])]
    if named and len(named) < len(columns) and not captioned:
        raise InputError(
            f"{cells.name} gives only some shares by mass: {cells.titles(named)}. "
            "Give all element columns the same unit."
        )
    return captioned or bool(named)
