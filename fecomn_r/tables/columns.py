"""Tell which columns hold the composition, and which the target."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, combinations, islice

import numpy as np

from fecomn_r.chemistry.formulas import quoted
from fecomn_r.errors import InputError
from fecomn_r.results import Floats
from fecomn_r.tables import names
from fecomn_r.tables.cells import SAMPLE, Cells

TOLERANCE = 0.03
"""How far a row's sum may be from the whole: six shares rounded to 0.17 come to 1.02."""

ElementColumns = dict[int, str]


def whole_of(sums: Floats) -> tuple[float, np.ndarray]:
    """1 or 100, whichever more rows add up to, and which rows do."""
    fits = {whole: np.abs(sums / whole - 1) <= TOLERANCE + 1e-9 for whole in (1.0, 100.0)}
    return max(fits.items(), key=lambda fit: fit[1].sum())


def composition_columns(
    cells: Cells, formula: str | None, elements: Sequence[str] | None, taken: Collection[int] = ()
) -> int | ElementColumns:
    """The formula column, or the element of each element column."""
    if formula is not None and elements:
        raise InputError("Give --formula or --elements, not both.")
    if formula is not None:
        return cells.find(formula, "--formula")
    free = [i for i in range(len(cells.names)) if i not in taken]
    named = {i: found[0] for i in free if (found := names.element_in(cells.names[i]))}
    if elements:
        return _as_asked(cells, named, elements)
    named = {i: symbol for i, symbol in named.items() if _may_hold_shares(cells, i)}
    chosen, add_up = _adding_up(cells, named)
    if add_up and len(chosen) > 1:
        return chosen
    if (column := _formula_column(cells, free)) is not None:
        return column
    if add_up or len(chosen) > 1 or any(len(symbol) > 1 for symbol in chosen.values()):
        return chosen
    raise InputError(
        f"{cells.name} has no columns named after elements, like Fe and Co, and no column of "
        f"formulas. Its columns are {cells.titles()}. Name them with --elements or --formula."
    )


def target_column(cells: Cells, used: Collection[int]) -> tuple[int, str]:
    """The column to predict when none is named, and the reason."""
    free = [i for i in range(len(cells.names)) if i not in used]
    ranks = {i: names.overpotential_rank(cells.names[i]) for i in free}
    plain = [i for i in free if ranks[i] == max(ranks.values()) > 0]
    if len(plain) == 1:
        return plain[0], "taken for its name"
    numeric = [i for i in free if cells.is_numeric(i) and not names.is_counter(cells.names[i])]
    lower = [name.lower() for name in cells.names]
    aside = {
        name
        for group in (names.ADDED_BY_SUGGEST, "xy")
        if set(group) <= set(lower)
        for name in group
    }
    likely = [i for i in numeric if lower[i] not in aside and not names.is_spread(lower[i])]
    found = plain or likely or (numeric if len(free) == 1 else [])
    if len(found) == 1:
        return found[0], "the only measured column"
    if not found:
        raise InputError(
            f"{cells.name} has no column of numbers to predict. Its columns are "
            f"{cells.titles()}. Add the measured values, or name their column with --target."
        )
    raise InputError(
        f"{cells.name} has several columns that could be the target: {cells.titles(found)}. "
        f"Choose one, like --target {quoted(cells.names[found[0]])}."
    )


def _may_hold_shares(cells: Cells, column: int) -> bool:
    """A column surely named after an element stays in, so that its wrong cells are reported."""
    name = cells.names[column]
    return not names.is_doubtful(name) or cells.is_numeric(column) or not cells.sample(column)


def _as_asked(cells: Cells, named: ElementColumns, elements: Sequence[str]) -> ElementColumns:
    chosen = {}
    for name in elements:
        by_symbol = [i for i, symbol in named.items() if symbol == name.title()]
        column = by_symbol[0] if len(by_symbol) == 1 else cells.find(name, "--elements")
        if column not in named:
            raise InputError(
                f"{cells.name}: column {cells.title(column)} cannot be an element's share. "
                "Name each such column after its element, like Fe, and not as the target."
            )
        chosen[column] = named[column]
    if len(set(chosen.values())) < len(elements):
        raise InputError(f"An element is named twice among {', '.join(elements)}.")
    return dict(sorted(chosen.items()))


def _adding_up(cells: Cells, named: ElementColumns) -> tuple[ElementColumns, bool]:
    """The columns that add up best, and whether they do so in at least half of the rows."""
    if not named:
        return {}, False
    rows = np.unique(np.linspace(0, len(cells) - 1, SAMPLE).astype(int))
    shares = {i: np.nan_to_num(cells.numbers(i, rows), posinf=0) for i in named}
    shares = {i: np.clip(values, -1e6, 1e6) for i, values in shares.items()}
    in_use = int(np.any([values != 0 for values in shares.values()], axis=0).sum())

    def misfit(columns: Sequence[int]) -> tuple[int, float]:
        sums = np.sum([shares[i] for i in columns], axis=0)
        whole, fits = whole_of(sums)
        error = np.abs(sums[fits] / whole - 1).mean() if fits.any() else 0
        # A column is left out only if that halves the error, and never for rounding noise.
        return -fits.sum(), (error + 1e-9) * 2.0 ** min(len(named) - len(columns), 20)

    misfits = {}
    for columns in _choices(cells, named):
        misfits[columns] = misfit(columns)
        if len(columns) == len(named) and misfits[columns] < (-in_use, 2e-9):
            return named, True
    if not misfits:
        raise _two_sets(cells, list(named))
    best = min(misfits, key=lambda columns: misfits[columns])
    adding = [columns for columns in misfits if -2 * misfits[columns][0] >= max(in_use, 1)]
    if best not in adding:
        return {i: named[i] for i in best}, False
    elements = {named[i] for i in best}
    rivals = [own for own in adding if {named[i] for i in own} == elements and len(own) > 1]
    atomic = [own for own in rivals if not names.says_mass(cells.names[own[0]])] or rivals
    if any(not set(own) & set(atomic[0]) for own in atomic):
        raise _two_sets(cells, sorted({*chain(*atomic)}))
    return {i: named[i] for i in (best if best in atomic or not atomic else atomic[0])}, True


def _choices(cells: Cells, named: ElementColumns) -> Iterator[tuple[int, ...]]:
    """All the columns, then those of each style of name, each less a few doubtful ones."""
    styles: dict[object, list[int]] = {}
    for i in named:
        styles.setdefault((names.element_in(cells.names[i]) or "  ")[1], []).append(i)
    several = [style for style in styles.values() if 1 < len(style) < len(named)]
    for family in [list(named), *several[:10]]:
        doubtful = [i for i in family if names.is_doubtful(cells.names[i])]
        fewer = chain.from_iterable(combinations(doubtful, n) for n in range(6))
        for dropped in islice(fewer, 500):
            columns = tuple(i for i in family if i not in dropped)
            if columns and len({named[i] for i in columns}) == len(columns):
                yield columns


def _two_sets(cells: Cells, columns: Sequence[int]) -> InputError:
    return InputError(
        f"{cells.name} has more than one column for an element among {cells.titles(columns)}. "
        "Name the columns to use with --elements."
    )


def _formula_column(cells: Cells, free: Sequence[int]) -> int | None:
    ranks = {}
    for i in free:
        if cells.columns[i].dtype != object or cells.is_numeric(i):
            continue
        sample = cells.sample(i)
        compounds = [cell for cell in sample if names.is_compound(cell)]
        by_name = names.formula_rank(cells.names[i])
        varies = len(set(compounds)) > 1 or len(cells) == 1
        if (
            (by_name == 2 and sample)
            or len(cells.names) == 1
            or (compounds and (varies or by_name))
        ):
            ranks[i] = (bool(compounds), by_name == 2, 2 * len(compounds) >= len(sample), by_name)
    best = [i for i in ranks if ranks[i] == max(ranks.values())]
    if len(best) > 1:
        raise InputError(
            f"{cells.name} has several columns of formulas: {cells.titles(best)}. "
            "Choose one with --formula."
        )
    return best[0] if best else None
