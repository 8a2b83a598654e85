"""The options that several commands share."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fecomn_r.errors import FitError, InputError

_READING, _MODELS, _COMPUTING = "Reading the table", "Models", "Computing"

Tables = Annotated[
    list[str],
    Argument(
        metavar="TABLE...",
        help="A CSV, text or workbook file, several of one campaign, or a name such as plate-3496.",
    ),
]
RunFolder = Annotated[Path, Argument(help="A folder written by run or reproduce.", readable=False)]


def _reading(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=_READING)


def _switch(name: str, text: str) -> Any:
    return Option(name, help=text, rich_help_panel=_READING)


@dataclass
class Compositions:
    """Lists, even where one value is right, so that a second is refused and not dropped."""

    sheet: Annotated[list[str] | None, _reading("NAME", "The workbook's sheet. Repeatable.")] = None
    formula: Annotated[list[str] | None, _reading("COLUMN", "The column of formulas.")] = None
    elements: Annotated[list[str] | None, _reading("Fe,Co,Mn", "The element columns.")] = None
    balance: Annotated[list[str] | None, _reading("Ni", "This element is the rest.")] = None
    normalize: Annotated[bool, _switch("--normalize", "Shares may add up to anything.")] = False
    ignore: Annotated[list[str] | None, _reading("COLUMN", "It does not matter. Repeatable.")] = (
        None
    )
    where: Annotated[
        list[str] | None, _reading("COLUMN=VALUE", "Only these rows; or a range, like T=20:30.")
    ] = None
    skip_bad_rows: Annotated[
        bool, _switch("--skip-bad-rows", "Leave out rows that cannot be read, and list them.")
    ] = False

    def keywords(self) -> dict[str, Any]:
        """Those that were given, for `read_table`."""
        given = {name: value for name, value in vars(self).items() if value}
        given |= {name: ",".join(given[name]) for name in ("elements", "keep") if name in given}
        if given.pop("minimize", False) and given.setdefault("maximize", False):
            raise InputError("Give --maximize or --minimize, not both.")
        return given


@dataclass
class NewMeasurements(Compositions):
    target: Annotated[list[str] | None, _reading("COLUMN", "The column to predict.")] = None


@dataclass
class Measurements(NewMeasurements):
    maximize: Annotated[bool, _switch("--maximize", "A higher target is better.")] = False
    minimize: Annotated[bool, _switch("--minimize", "A lower target is better.")] = False
    label: Annotated[str | None, _reading("TEXT", "The target's name and unit, for people.")] = None
    keep: Annotated[list[str] | None, _reading("O,H", "Count O or H in the composition.")] = None


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter, which typer cannot."""
    own = signature(command).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in own if is_dataclass(each.annotation)
    }
    spread = [
        inner.replace(kind=Parameter.KEYWORD_ONLY)
        for each in own
        for inner in (
            signature(each.annotation).parameters.values() if each.name in groups else [each]
        )
    ]

    @wraps(command, ("__name__", "__doc__"))
    def call(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    call.__signature__ = Signature(spread)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in spread}
    return call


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
OutFile = Annotated[Path | None, Option(metavar="FILE", help="A new .csv, .tsv or .xlsx file.")]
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
