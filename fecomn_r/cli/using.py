"""The commands that describe a table, use a finished run, or plan the next samples."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fecomn_r import progress
from fecomn_r.cli import options as o
from fecomn_r.cli import output

if TYPE_CHECKING:
    from fecomn_r.runs.run import Run


def features(
    table: o.Table,
    out: o.OutFile = None,
    quiet: o.Quiet = False,
    target: o.Target = None,
    sheet: o.Sheet = None,
    formula: o.Formula = None,
    elements: o.Elements = None,
    keep: o.Keep = "",
    descriptors: o.Descriptors = None,
    properties: o.Properties = None,
) -> None:
    """Write element fractions, descriptors and the target, a row per usable sample.

    Example: fecomn features plate.csv > descriptors.csv
    """
    import pandas as pd

    from fecomn_r.tables.features import make_describer

    output.check_new(out)
    with progress.quiet(quiet):
        describer = make_describer(properties, o.listed(descriptors))
        data = o.read(table, target, sheet, formula, elements, keep)
        parts = [data.compositions, describer(data.compositions), data.target]
        output.emit(pd.concat(parts, axis=1), out)


def predict(
    run: o.RunFolder,
    table_or_formula: Annotated[list[str], typer.Argument(help="Formulas, or tables of them.")],
    out: o.OutFile = None,
    quiet: o.Quiet = False,
    sheet: o.Sheet = None,
    formula: o.Formula = None,
    elements: o.Elements = None,
) -> None:
    """Predict compositions, each with a 90% interval.

    Example: fecomn predict runs/first Fe12Co40Mn48Ox CoFe2O4
    """
    import pandas as pd

    from fecomn_r.tables.reading import read_compositions

    output.check_new(out)
    with progress.quiet(quiet):
        opened = _open(run)
        parts = [
            read_compositions(
                source, sheet=sheet, formula=formula, elements=elements, keep=opened.kept
            )
            for source in table_or_formula
        ]
        compositions = pd.concat(parts, ignore_index=True).fillna(0.0)
        predicted = opened.predictor.table(compositions)
        if outside := predicted["extrapolating"].sum():
            unseen = compositions.columns[compositions.any()].difference(opened.predictor.elements)
            never = f" The model has never seen {', '.join(unseen)}." if len(unseen) else ""
            progress.note(f"{outside} of {len(predicted)} lie outside what was measured.{never}")
        output.emit(predicted, out)


def screen(
    run: o.RunFolder,
    step: o.Step = None,
    top: Annotated[int, typer.Option(help="How many compositions to list.")] = 20,
    bound: o.Bound = None,
    max_elements: o.MaxElements = None,
    out: o.OutFile = None,
    quiet: o.Quiet = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    no_cache: o.NoCache = False,
) -> None:
    """List the best compositions, best first, and give the best region.

    Example: fecomn screen runs/first --step 0.01 --bound Fe=0:0.3 --top 20
    """
    output.check_new(out)
    bounds = o.parse_bounds(bound)
    with progress.quiet(quiet), o.cluster(scheduler) as executor:
        found = _open(run).explore(
            step,
            top,
            bounds=bounds,
            max_elements=max_elements,
            region=not quiet,
            jobs=jobs,
            executor=executor,
        )
        output.emit(found.top, out)
        progress.note(*found.summary())


def validate(
    run: o.RunFolder,
    table: o.Table,
    out: o.OutFile = None,
    quiet: o.Quiet = False,
    target: o.Target = None,
    sheet: o.Sheet = None,
    formula: o.Formula = None,
    elements: o.Elements = None,
) -> None:
    """Compare new measurements with predictions: offset, scatter, rank agreement and coverage.

    Example: fecomn validate runs/first second_plate.csv
    """
    from fecomn_r.tables.writing import to_csv

    output.check_new(out)
    with progress.quiet(quiet):
        opened = _open(run)
        new = opened.read(table, target, sheet=sheet, formula=formula, elements=elements)
        progress.note(*new.summary())
        checked = opened.validate(new)
        if out:
            output.write_new(out, to_csv(checked.overview()))
        else:
            output.show(output.by_formula(checked.overview()))
    output.say(checked.summary())


def suggest(
    table: o.Table,
    n: Annotated[int, typer.Option("-n", "--number", help="How many to suggest.")] = 10,
    step: o.Step = None,
    bound: o.Bound = None,
    max_elements: o.MaxElements = None,
    candidates: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Choose only among these compositions.")
    ] = None,
    maximize: o.Maximize = False,
    out: o.OutFile = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
    target: o.Target = None,
    sheet: o.Sheet = None,
    formula: o.Formula = None,
    elements: o.Elements = None,
    keep: o.Keep = "",
) -> None:
    """Propose what to make next, by default on a step of 0.05. Needs no R.

    Example: fecomn suggest plate.csv -n 10 --bound Co=0:0.5 --out next.csv
    """
    from fecomn_r.discovery import suggest as planning

    output.check_new(out)
    bounds = o.parse_bounds(bound)
    with progress.quiet(quiet):
        data = o.read(table, target, sheet, formula, elements, keep)
        chosen = planning.suggest(
            data,
            n,
            candidates=candidates,
            step=step,
            bounds=bounds,
            max_elements=max_elements,
            maximize=maximize,
            seed=seed,
        )
        progress.note(*chosen.attrs["notes"])
        output.emit(chosen, out, data.as_csv)


def _open(folder: Path) -> "Run":
    from fecomn_r.runs.loading import load

    opened = load(folder)
    progress.note(*opened.benchmark.warnings())
    return opened
