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
    tables: o.Tables,
    how: o.Measurements,
    out: o.OutFile = None,
    quiet: o.Quiet = False,
    descriptors: o.Descriptors = None,
    properties: o.Properties = None,
) -> None:
    """Write element fractions, descriptors and the target, a row per usable sample.

    Example: fecomn features plate.csv > descriptors.csv
    """
    import pandas as pd

    from fecomn_r.tables.features import make_describer
    from fecomn_r.tables.reading import read_aloud

    output.check_new(out)
    with progress.quiet(quiet):
        describer = make_describer(properties, o.listed(descriptors))
        data = read_aloud(tables, **how.keywords())
        parts = [data.compositions, describer(data.compositions), data.target]
        output.emit(pd.concat(parts, axis=1), out)


def predict(
    run: o.RunFolder,
    table_or_formula: Annotated[list[str], typer.Argument(help="Formulas, or tables of them.")],
    how: o.Compositions,
    out: o.OutFile = None,
    quiet: o.Quiet = False,
) -> None:
    """Predict compositions, each with an interval that holds about 90% of measurements.

    Example: fecomn predict runs/first Fe12Co40Mn48Ox CoFe2O4
    """
    import pandas as pd

    from fecomn_r.tables.compositions import with_labels

    output.check_new(out)
    with progress.quiet(quiet):
        opened = _open(run)
        parts = [opened.listing(source, **how.keywords()) for source in table_or_formula]
        compositions = pd.concat([part.fractions for part in parts], ignore_index=True).fillna(0.0)
        labels = pd.concat([part.labels for part in parts], ignore_index=True)
        predicted = opened.predictor.table(compositions)
        if outside := predicted["extrapolating"].sum():
            unseen = compositions.columns[compositions.any()].difference(opened.predictor.elements)
            never = f" The model has never seen {', '.join(unseen)}." if len(unseen) else ""
            progress.note(f"{outside} of {len(predicted)} lie outside what was measured.{never}")
        output.emit(with_labels(predicted, labels), out)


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
    tables: o.Tables,
    how: o.NewMeasurements,
    out: o.OutFile = None,
    quiet: o.Quiet = False,
) -> None:
    """Compare new measurements with predictions: offset, scatter, rank agreement and coverage.

    Example: fecomn validate runs/first second_plate.csv
    """
    output.check_new(out)
    with progress.quiet(quiet):
        checked = _open(run).validate(tables, **how.keywords())
        if out:
            output.emit(checked.overview(), out)
        else:
            output.show(output.by_formula(checked.overview()))
    output.say(checked.summary())


def suggest(
    tables: o.Tables,
    how: o.Measurements,
    n: Annotated[int, typer.Option("-n", "--number", help="How many to suggest.")] = 10,
    step: o.Step = None,
    bound: o.Bound = None,
    max_elements: o.MaxElements = None,
    candidates: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Choose only among these compositions.")
    ] = None,
    out: o.OutFile = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
) -> None:
    """Propose what to make next, by default on a step of 0.05. Needs no R.

    Example: fecomn suggest plate.csv -n 10 --bound Co=0:0.5 --out next.csv
    """
    from fecomn_r.discovery import suggest as planning
    from fecomn_r.tables.reading import read_aloud

    output.check_new(out)
    bounds = o.parse_bounds(bound)
    with progress.quiet(quiet):
        data = read_aloud(tables, **how.keywords())
        chosen = planning.suggest(
            data,
            n,
            candidates=candidates,
            step=step,
            bounds=bounds,
            max_elements=max_elements,
            seed=seed,
        )
        progress.note(*chosen.attrs["notes"])
        output.emit(chosen, out, data.as_csv)


def _open(folder: Path) -> "Run":
    from fecomn_r.runs.loading import load

    opened = load(folder)
    progress.note(*opened.benchmark.warnings())
    return opened
