"""The commands that describe a table, use a finished run, or plan the next samples."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fecomn_r import progress
from fecomn_r.cli import options as o
from fecomn_r.cli import output
from fecomn_r.config import COMPUTING, DESCRIBING, ROWS, SPACE, TABLE, Config

if TYPE_CHECKING:
    from fecomn_r.runs.run import Run


@o.takes(*TABLE, *DESCRIBING)
def features(tables: o.Tables, out: o.OutFile = None, **options: Any) -> None:
    """Write element fractions, descriptors and the target, a row per usable sample.

    Example: fecomn features plate.csv > descriptors.csv
    """
    import pandas as pd

    from fecomn_r.tables.properties import make_describer
    from fecomn_r.tables.reading import read_aloud

    output.check_new(out)
    config = Config(**options)
    describer, data = make_describer(config), read_aloud(tables, config)
    parts = [data.compositions, describer(data.compositions), data.target]
    output.emit(pd.concat(parts, axis=1), out)


@o.takes(*ROWS)
def predict(
    run: o.RunFolder,
    table_or_formula: Annotated[list[str], typer.Argument(help="Formulas, or tables of them.")],
    out: o.OutFile = None,
    **options: Any,
) -> None:
    """Predict compositions, each with an interval that holds about 90% of measurements.

    Example: fecomn predict runs/first Fe12Co40Mn48Ox CoFe2O4
    """
    output.check_new(out)
    opened = _open(run)
    predicted = opened.predict(*table_or_formula, **options)
    if outside := predicted["extrapolating"].sum():
        shares = predicted.loc[:, :"prediction"].iloc[:, :-1]
        unseen = shares.columns[shares.any()].difference(opened.predictor.elements)
        never = f" The model has never seen {', '.join(unseen)}." if len(unseen) else ""
        progress.note(f"{outside} of {len(predicted)} lie outside what was measured.{never}")
    output.emit(predicted, out)


@o.takes(*SPACE, *COMPUTING)
def screen(
    run: o.RunFolder,
    top: Annotated[int, typer.Option(help="How many compositions to list.")] = 20,
    out: o.OutFile = None,
    **options: Any,
) -> None:
    """List the best compositions, best first, and give the best region.

    Example: fecomn screen runs/first --step 0.01 --bound Fe=0:0.3 --top 20
    """
    output.check_new(out)
    opened = _open(run)
    progress.note(opened.data.aim)
    found = opened.explore(top=top, region=not progress.is_quiet(), **options)
    output.emit(found.top, out)
    progress.note(*found.summary())


@o.takes("target", *ROWS)
def validate(run: o.RunFolder, tables: o.Tables, out: o.OutFile = None, **options: Any) -> None:
    """Compare new measurements with predictions: offset, scatter, rank agreement and coverage.

    Example: fecomn validate runs/first second_plate.csv
    """
    output.check_new(out)
    opened = _open(run)
    checked = opened.validate(tables, **options)
    if out:
        output.emit(checked.overview(), out)
    else:
        output.show(output.by_formula(checked.overview(), opened.data.schema.notation))
    output.say(checked.summary())


@o.takes(*TABLE, *SPACE, "seed")
def suggest(
    tables: o.Tables,
    n: Annotated[int, typer.Option("-n", "--number", help="How many to suggest.")] = 10,
    candidates: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Choose only among these compositions.")
    ] = None,
    out: o.OutFile = None,
    **options: Any,
) -> None:
    """Propose what to make next, near what was measured. Needs no R.

    Example: fecomn suggest plate.csv -n 10 --bound Co=0:0.5 --out next.csv
    """
    from fecomn_r.discovery.suggest import next_batch
    from fecomn_r.tables.reading import read_aloud

    output.check_new(out)
    config = Config(**options)
    data = read_aloud(tables, config)
    chosen = next_batch(data, n, config, candidates)
    progress.note(*chosen.attrs["notes"])
    output.emit(chosen, out, data.as_csv)


def _open(folder: Path) -> "Run":
    from fecomn_r.runs.loading import load

    opened = load(folder)
    progress.note(*opened.warnings)
    return opened
