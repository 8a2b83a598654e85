"""The options that several commands share."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fecomn_r import progress
from fecomn_r.errors import FitError, InputError

if TYPE_CHECKING:
    from fecomn_r.tables.measurements import Measurements

_READING, _MODELS, _COMPUTING = "Reading the table", "Models", "Computing"

Table = Annotated[
    str, Argument(help="A CSV, text or Excel file, or a public data set such as plate-3496.")
]
RunFolder = Annotated[Path, Argument(help="A folder written by run or reproduce.", readable=False)]
Target = Annotated[
    str | None, Option(metavar="COLUMN", help="The column to predict.", rich_help_panel=_READING)
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="The workbook's sheet.", rich_help_panel=_READING)
]
Formula = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of formulas.", rich_help_panel=_READING)
]
Elements = Annotated[
    str | None, Option(metavar="Fe,Co,Mn", help="The element columns.", rich_help_panel=_READING)
]
Keep = Annotated[
    str, Option(metavar="O,H", help="Count O or H in the composition.", rich_help_panel=_READING)
]
Maximize = Annotated[bool, Option("--maximize", help="A higher target is better.")]
Algorithms = Annotated[
    str | None,
    Option(
        metavar="RF,CART",
        help="Only these; or any caret regression method, such as gbm.",
        rich_help_panel=_MODELS,
    ),
]
Exhaustive = Annotated[
    bool,
    Option("--exhaustive", help="Score beaten grid points to the end.", rich_help_panel=_MODELS),
]
Repeats = Annotated[
    int | None,
    Option(
        help="Repeats of 10-fold cross-validation.",
        show_default="10, fewer for large tables",
        rich_help_panel=_MODELS,
    ),
]
TestFraction = Annotated[
    float, Option(help="The share of rows kept back for testing.", rich_help_panel=_MODELS)
]
Descriptors = Annotated[
    str | None,
    Option(metavar="RC,delta_RC", help="Only these descriptors.", rich_help_panel=_MODELS),
]
Properties = Annotated[
    str | None,
    Option(metavar="FILE", help="Element properties to add or override.", rich_help_panel=_MODELS),
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Jobs = Annotated[
    int | None, Option(min=1, help="Cores to use.", show_default="all", rich_help_panel=_COMPUTING)
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster.", rich_help_panel=_COMPUTING),
]
NoCache = Annotated[
    bool,
    Option("--no-cache", help="Neither reuse nor keep finished fits.", rich_help_panel=_COMPUTING),
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="No progress or notes.")]
OutFolder = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="A new or empty folder.", show_default="a new one under runs/"),
]
OutFile = Annotated[Path | None, Option(metavar="FILE", help="Write CSV to this new file.")]
Step = Annotated[float | None, Option(help="The grid's step, as a fraction that divides 1.")]
Bound = Annotated[
    list[str] | None, Option(metavar="Fe=0:0.3", help="An element's range. May be repeated.")
]
MaxElements = Annotated[int | None, Option(help="At most this many elements in a composition.")]


def listed(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def parse_bounds(bounds: list[str] | None) -> dict[str, tuple[float, float]]:
    """`Fe=0:0.3`; either end may be left out, and `Fe=0.2` fixes the share."""
    parsed = {}
    for text in bounds or []:
        name, _, span = text.partition("=")
        low, colon, high = span.partition(":")
        element = name.strip().capitalize()
        if element in parsed:
            raise InputError(f"--bound is given twice for {element}.")
        try:
            parsed[element] = (float(low or 0), float(high or 1)) if colon else (float(low),) * 2
        except ValueError:
            raise InputError(f'--bound "{text}" cannot be read. Write it like Fe=0:0.3.') from None
    return parsed


@contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """Dask's executor for the scheduler at `address`, if one is given."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it: pip install distributed") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError) as error:
            raise FitError(f"The cluster at {address} could not finish a task: {error}") from None


def read(
    table: str,
    target: str | None,
    sheet: str | None,
    formula: str | None,
    elements: str | None,
    keep: str,
) -> "Measurements":
    """Read TABLE, and say how it was understood."""
    from fecomn_r.tables.reading import read_table

    data = read_table(table, target, sheet=sheet, formula=formula, elements=elements, keep=keep)
    progress.note(*data.summary())
    return data
