"""Choose and read a sheet of an Excel workbook."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from fecomn_r import limits
from fecomn_r.chemistry.formulas import quoted
from fecomn_r.errors import InputError
from fecomn_r.tables.cells import Cells, check_size
from fecomn_r.tables.header import SEARCHED, Rows, find_header, to_cells

# A cell or row that closes itself holds only formatting, and takes no room.
_ADDRESS = re.compile(
    rb"""\sr\s*=\s*["']([A-Za-z]*+)([0-9]++)["'][^<>]*+(?<!/)>(?=\s*<(?!/|c[^<>]*/>))"""
)


def read_workbook(
    name: str, content: bytes, sheet: str | int | None, wanted: Collection[str]
) -> Cells:
    """The named or numbered sheet, or else the first visible one that holds a table."""
    with _damage_reported(name):
        _check_extent(name, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    titles = visible if sheet is None else [_chosen(name, [each.name for each in sheets], sheet)]
    best: tuple[tuple[int, int], str, Rows] = ((0, 0), "", {})
    for title in titles:
        if rows := _rows(name, book, title):
            recognised = min(find_header(list(rows.values()), wanted)[1], 2)
            best = max(best, ((recognised, len(rows)), title, rows), key=lambda found: found[0])
            if recognised == 2:
                break
    _, title, rows = best
    cells = to_cells(name, rows, wanted, None)
    if others := ", ".join(quoted(other) for other in visible if other != title):
        note = f"Read the sheet {quoted(title)}. Choose another with --sheet: {others}."
        return replace(cells, notes=(note, *cells.notes))
    return cells


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    # A panic in calamine's Rust arrives as a BaseException of a class that cannot be imported.
    except BaseException as error:
        raise InputError(
            f"{name} cannot be opened as a workbook: {quoted(error)}. Save it as .xlsx or CSV."
        ) from None


def _check_extent(name: str, content: bytes) -> None:
    """calamine fills the rectangle around a sheet's cells, and aborts if that is too large."""
    if not content.startswith(b"PK"):
        raise InputError(
            f"{name} is in the old .xls format, or has a password. Save it as .xlsx or CSV."
        )
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to more than the limit of {limits.WORKBOOK_UNPACKED_BYTES:,} bytes. "
            "Save the table alone, as .xlsx or CSV."
        )
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(f"{name} is not an .xlsx workbook. Save the table as .xlsx or CSV.")
    for part in archive.infolist():
        with archive.open(part) as file:
            xml = file.read(part.file_size)
        if b"sheetData" in xml and (addresses := _ADDRESS.findall(xml)):
            rows = max(map(float, {row for _, row in addresses}))
            letters = max({own.upper() for own, _ in addresses}, key=lambda own: (len(own), own))
            columns = sum((sign - 64) * 26**i for i, sign in enumerate(letters[:-5:-1]))
            reach = f"{name}, with cells as far as {letters[:4].decode()}{rows:.0f},"
            check_size(reach, int(min(rows, 1e9)) - SEARCHED, columns)


def _chosen(name: str, titles: list[str], sheet: str | int) -> str:
    """By name or, failing that, by its place among the tabs, counted from 1."""
    by_number = {str(i): title for i, title in enumerate(titles, 1)}
    by_name = {title.casefold(): title for title in titles}
    if title := (by_number | by_name).get(str(sheet).casefold()):
        return title
    listed = ", ".join(f"{i} {quoted(title)}" for i, title in by_number.items())
    raise InputError(f"{name} has no sheet {quoted(sheet)}. Its sheets are {listed}.")


def _rows(name: str, book: CalamineWorkbook, title: str) -> Rows:
    with _damage_reported(name):
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        check_size(name, sheet.height - SEARCHED, sheet.width)
        grid: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return {
        line: [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for line, row in enumerate(grid, 1)
        if any(str(cell).strip() for cell in row)
    }
