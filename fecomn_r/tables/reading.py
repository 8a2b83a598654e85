"""Read measurements, compositions or element properties from whatever the user has."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fecomn_r.chemistry.elements import element_table, symbols
from fecomn_r.chemistry.formulas import UNCOUNTED, parse_formula, quoted
from fecomn_r.errors import InputError
from fecomn_r.results import Floats
from fecomn_r.tables import public
from fecomn_r.tables.cells import Cells, counted
from fecomn_r.tables.columns import composition_columns, target_column
from fecomn_r.tables.files import read_file
from fecomn_r.tables.fractions import read_fractions
from fecomn_r.tables.layout import Layout
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.names import element_in, formula_rank

Table = str | os.PathLike | pd.DataFrame
Names = str | Iterable[str]
"""A list of names, or one string with commas between them."""


def read_table(
    source: Table | Measurements,
    target: str | None = None,
    *,
    sheet: str | int | None = None,
    formula: str | None = None,
    elements: Names | None = None,
    keep: Names = (),
) -> Measurements:
    """Read compositions and one measured property from a file, a DataFrame or a public name.

    `target`, `formula` and `elements` name columns, where the table leaves a doubt. `sheet` is a
    name, or a number from 1. `keep` makes O or H count. `notes` tells how the table was understood.
    """
    if isinstance(source, Measurements):
        return source
    asked = _listed(elements)
    cells = read_cells(source, sheet, [target, formula, *asked])
    return measurements_in(cells, target, formula, asked, _kept(keep, asked))


def read_compositions(
    source: Table | Measurements | Mapping[str, Any] | Iterable[Any],
    *,
    sheet: str | int | None = None,
    formula: str | None = None,
    elements: Names | None = None,
    keep: Names = (),
) -> pd.DataFrame:
    """Element fractions, a row for each row of a table, or for each formula or dict of shares."""
    if isinstance(source, Measurements):
        return source.compositions.copy()
    asked = _listed(elements)
    kept = _kept(keep, asked)
    if isinstance(source, str) and not _names_table(source):
        parse_formula(source, kept)  # A lone formula's error needs no row and column.
        source = [source]
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        cells = read_cells(source, sheet, [formula, *asked])
        columns = composition_columns(cells, formula, asked)
    else:
        cells = Cells.from_frame(_as_frame(source), "input")
        # Every key of a dict is meant as an element, so none is passed over as another column.
        all_keys = [] if cells.names == ["formula"] else cells.names
        columns = composition_columns(cells, None, asked or all_keys)
    fractions, _, _ = read_fractions(cells, columns, kept, np.zeros(len(cells), bool))
    return fractions if isinstance(source, str | os.PathLike) else fractions.set_axis(cells.lines)


def read_properties(source: Table, *, sheet: str | int | None = None) -> pd.DataFrame:
    """Element properties by symbol, from a column of symbols and a column for each property."""
    if isinstance(source, pd.DataFrame) and source.index.isin(symbols()).any():
        source = source.reset_index(allow_duplicates=True)
    cells = read_cells(source, sheet, ["symbol", "element"])
    texts = [[str(cell).strip().title() for cell in column] for column in cells.columns]
    found = [len(set(symbols()) & set(column)) for column in texts]
    if not any(found) or len(found) < 2:
        raise InputError(
            f"{cells.name} needs a column of element symbols and a column for each property. "
            f"Its columns are {cells.titles()}."
        )
    key = found.index(max(found))
    seen = set()
    for row, symbol in enumerate(texts[key]):
        if symbol not in symbols() or symbol in seen:
            why = "is listed twice." if symbol in symbols() else "is not an element's symbol."
            cells.problems.append((row, key, f"{quoted(cells.columns[key][row])} {why}"))
        seen.add(symbol)
    others = [i for i, name in enumerate(cells.names) if i != key and name]
    values = np.array([cells.numbers(i) for i in others]).reshape(len(others), len(cells))
    cells.refuse_problems()
    shipped = {name.lower(): name for name in element_table().columns}
    names = [shipped.get(cells.names[i].lower(), cells.names[i]) for i in others]
    properties = pd.DataFrame(values.T, pd.Index(texts[key], name="symbol"), names)
    element_table(properties)
    return properties


def read_cells(source: Table, sheet: str | int | None, wanted: Iterable[str | None]) -> Cells:
    """The cells of any kind of table. Column names in `wanted` help to find a file's header."""
    if isinstance(source, pd.DataFrame):
        return Cells.from_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A table is a path, a name or a DataFrame, not {type(source).__name__}.")
    if isinstance(source, str) and not os.path.isfile(source):  # noqa: PTH113
        if source in public.NAMES:
            return public.read_public(source)
        if re.fullmatch(r"(?i)(plate|fecomn)[-_ ]?[0-9]+", source):
            raise InputError(f"There is no data set {source}. There are {', '.join(public.NAMES)}.")
    return read_file(source, sheet, [str(name) for name in wanted if name is not None])


def measurements_in(
    cells: Cells,
    target: str | None,
    formula: str | None = None,
    elements: Sequence[str] = (),
    keep: Collection[str] = (),
) -> Measurements:
    """Understand `cells` as compositions and a target."""
    named = [] if target is None else [cells.find(target, "--target")]
    columns = composition_columns(cells, formula, elements, named)
    used = [columns] if isinstance(columns, int) else list(columns)
    try:
        column, reason = (named[0], "as asked") if named else target_column(cells, used)
    except InputError:
        # Element columns that do not add up leave stray ones that look like targets.
        read_fractions(cells, columns, keep, np.ones(len(cells), bool))
        raise
    values = cells.numbers(column)
    measured = ~np.isnan(values)
    fractions, layout, conversions = read_fractions(cells, columns, keep, ~measured)
    if not measured.any():
        raise InputError(f"{cells.name} has no values in column {cells.title(column)}.")
    compositions = fractions[measured].reset_index(drop=True)
    name = cells.names[column] or "target"
    name = f"{name} (target)" if name in fractions.columns else name
    simulated = bool(cells.sha256) and cells.sha256 == public.simulated_sha256()
    passed_over = [
        i
        for i, own in enumerate(cells.names)
        if i not in (*used, column) and (element_in(own) or formula_rank(own) == 2)
    ]
    notes = [
        f"{cells.name}: {counted(len(compositions), 'simulated row' if simulated else 'row')} of "
        f"{', '.join(fractions.columns)}, {_written_as(cells, layout)}.",
        f"Target: {cells.title(column)} ({reason}), "
        f"from {np.nanmin(values):.4g} to {np.nanmax(values):.4g}.",
        *([public.SIMULATED_NOTE] if simulated else []),
        *cells.notes,
        *conversions,
        *([f"Not read as composition: {cells.titles(passed_over)}."] if passed_over else []),
        *_remarks(cells, values, compositions),
    ]
    numbers = np.column_stack([compositions, values[measured]])
    content = " ".join(fractions.columns).encode() + numbers.tobytes()
    return Measurements(
        compositions,
        pd.Series(values[measured], name=name),
        name=cells.name,
        sha256=cells.sha256 or hashlib.sha256(content).hexdigest(),
        notes=tuple(notes),
        pending=fractions[~measured].dropna().reset_index(drop=True),
        credit=public.credit(cells.sha256),
        simulated=simulated,
        layout=layout,
        separator=cells.separator,
        decimal="," if cells.separator != "," and cells.decimal == "," else ".",
    )


def _written_as(cells: Cells, layout: Layout) -> str:
    if isinstance(layout.composition, int):
        return f"from the formulas in column {cells.title(layout.composition)}"
    return "given as fractions" if layout.whole == 1 else "given in per cent"


def _remarks(cells: Cells, values: Floats, compositions: pd.DataFrame) -> Iterable[str]:
    if len(empty := np.flatnonzero(np.isnan(values))):
        yield (
            f"Left out {len(empty):,} of {counted(len(cells), 'row')} for an empty target "
            f"({cells.places(empty)})."
        )
    if absent := list(compositions.columns[~compositions.any()]):
        yield f"No measured row holds {', '.join(absent)}."
    if repeats := int(compositions.duplicated().sum()):
        yield f"Kept {counted(repeats, 'replicate')} of compositions that occur earlier."
    usual = np.nanquantile(values, 0.5, method="lower")
    with np.errstate(all="ignore"):
        ratios = values / usual
    # Only where most values are of one size does another size suggest another unit.
    if ((ratios > 1 / 3) & (ratios < 3)).sum() >= 0.75 * len(compositions):
        odd = np.flatnonzero((ratios < 0.1) | (ratios > 10))
        if len(odd):
            shown = ", ".join(f"{value:g}" for value in values[odd[:12]])
            yield (
                f"Check {cells.places(odd)}: {shown} among values near {usual:.3g} "
                "may be in another unit. Nothing was changed."
            )


def _listed(names: Names | None) -> list[str]:
    given = names.split(",") if isinstance(names, str) else [] if names is None else names
    return [str(name).strip() for name in given if str(name).strip()]


def _kept(keep: Names, elements: Sequence[str]) -> set[str]:
    kept = {name.upper() for name in _listed(keep)}
    if others := sorted(kept - set(UNCOUNTED)):
        raise InputError(f"--keep takes O and H, not {', '.join(others)}. All others always count.")
    return kept | (set(elements) & set(UNCOUNTED))


def _names_table(text: str) -> bool:
    is_file = os.path.exists(text) and not os.path.isdir(text)  # noqa: PTH110, PTH112
    return is_file or text in public.NAMES or bool(re.search(r"\.[A-Za-z]{3,4}$|^plate-", text))


def _as_frame(source: Any) -> pd.DataFrame:
    """Formulas as a column named `formula`, and dicts of shares as element columns."""
    if isinstance(source, pd.Series):
        is_shares = source.dtype.kind in "iuf" and source.index.isin(symbols()).any()
        return source.to_frame().T if is_shares else source.to_frame("formula")
    try:
        if isinstance(source, Mapping):
            one_row = all(np.ndim(value) == 0 for value in source.values())
            return pd.DataFrame([source] if one_row else dict(source))
        items = list(source[:, 0] if getattr(source, "shape", ())[1:] == (1,) else source)
        if items and all(isinstance(item, Mapping) for item in items):
            return pd.DataFrame(items)
        if all(isinstance(item, str) or np.ndim(item) == 0 for item in items):
            return pd.Series(items, dtype=object).to_frame("formula")
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"This {type(source).__name__} does not say which elements it holds. Give formulas, "
        "a dict of shares, or a DataFrame with columns named like Fe and Co."
    )
