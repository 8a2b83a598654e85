"""The commands that fit models in R."""

from typing import Annotated

import typer

from fecomn_r import progress
from fecomn_r.cli import options as o
from fecomn_r.cli import output


def reproduce(
    table: Annotated[
        str | None,
        typer.Argument(
            help="Fe, Co, Mn and overpotential: a file, or a public data set such as fecomn-3496.",
            show_default="a simulated plate",
        ),
    ] = None,
    paper_data: Annotated[
        bool, typer.Option("--paper-data", help="TABLE is the paper's own: judge every claim.")
    ] = False,
    seeds: Annotated[
        int | None,
        typer.Option(
            help="Repeat it all for this many seeds.", show_default="1; 20 with --paper-data"
        ),
    ] = None,
    out: o.OutFolder = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
    target: o.Target = None,
    sheet: o.Sheet = None,
    formula: o.Formula = None,
    elements: o.Elements = None,
    repeats: Annotated[int, typer.Option(help="Repeats of 10-fold cross-validation.")] = 10,
    test_fraction: o.TestFraction = 0.2,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    no_cache: o.NoCache = False,
) -> None:
    """Run the paper's protocol, and give a verdict on each of its claims.

    Example: fecomn reproduce fecomn-3496
    """
    from fecomn_r.paper import protocol
    from fecomn_r.tables.reading import read_table

    output.run_folder(out, table or "simulated")
    with progress.quiet(quiet), o.cluster(scheduler) as executor:
        data = None
        if table and (formula or elements):
            data = read_table(table, target, sheet=sheet, formula=formula, elements=elements)
        done = protocol.reproduce(
            table if data is None else data,
            target=target,
            sheet=sheet,
            paper_data=paper_data,
            seeds=seeds,
            repeats=repeats,
            test_fraction=test_fraction,
            seed=seed,
            jobs=jobs,
            executor=executor,
            cache=not no_cache,
        )
        folder = done.save(output.run_folder(out, table or "simulated"), jobs=jobs)
        output.show_benchmark(done.benchmark)
        assert done.chapter
        output.show(done.chapter.tables["claims"][["id", "published", "obtained", "verdict"]])
        if "spread" in done.chapter.tables:
            output.show(done.chapter.tables["spread"])
    output.say([*done.summary(), "", f"Report: {folder / 'report.html'}"])


def run(
    table: o.Table,
    maximize: o.Maximize = False,
    out: o.OutFolder = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
    target: o.Target = None,
    sheet: o.Sheet = None,
    formula: o.Formula = None,
    elements: o.Elements = None,
    keep: o.Keep = "",
    algorithms: o.Algorithms = None,
    exhaustive: o.Exhaustive = False,
    repeats: o.Repeats = None,
    test_fraction: o.TestFraction = 0.2,
    descriptors: o.Descriptors = None,
    properties: o.Properties = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    no_cache: o.NoCache = False,
) -> None:
    """Find the best algorithm for your table, and rank compositions with it.

    Example: fecomn run plate.xlsx --target "overpotential (mV)"
    """
    from fecomn_r.runs import pipeline

    output.run_folder(out, table)
    with progress.quiet(quiet), o.cluster(scheduler) as executor:
        done = pipeline.run(
            o.read(table, target, sheet, formula, elements, keep),
            maximize=maximize,
            algorithms=algorithms,
            exhaustive=exhaustive,
            repeats=repeats,
            test_fraction=test_fraction,
            seed=seed,
            descriptors=o.listed(descriptors),
            properties=properties,
            jobs=jobs,
            executor=executor,
            cache=not no_cache,
        )
        folder = done.save(output.run_folder(out, table), jobs=jobs)
        output.show_benchmark(done.benchmark)
        output.show(output.by_formula(done.findings.screen.top.head(10)))
    output.say([*done.summary(), "", f"Report: {folder / 'report.html'}"])


def benchmark(
    table: o.Table,
    out: o.OutFolder = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
    target: o.Target = None,
    sheet: o.Sheet = None,
    formula: o.Formula = None,
    elements: o.Elements = None,
    keep: o.Keep = "",
    algorithms: o.Algorithms = None,
    exhaustive: o.Exhaustive = False,
    repeats: o.Repeats = None,
    test_fraction: o.TestFraction = 0.2,
    descriptors: o.Descriptors = None,
    properties: o.Properties = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    no_cache: o.NoCache = False,
) -> None:
    """Compare the algorithms only, and write a replay.R that checks the scores with caret.

    Example: fecomn benchmark plate.csv --algorithms RF,Cubist,gbm --exhaustive
    """
    from fecomn_r.models import benchmark as comparison
    from fecomn_r.runs.folder import save_benchmark

    output.run_folder(out, table)
    with progress.quiet(quiet), o.cluster(scheduler) as executor:
        done = comparison.benchmark(
            o.read(table, target, sheet, formula, elements, keep),
            algorithms=algorithms,
            exhaustive=exhaustive,
            repeats=repeats,
            test_fraction=test_fraction,
            seed=seed,
            descriptors=o.listed(descriptors),
            properties=properties,
            jobs=jobs,
            executor=executor,
            cache=not no_cache,
        )
        folder = save_benchmark(done, output.run_folder(out, table))
        output.show_benchmark(done)
    output.say([*done.summary(), "", f"Run folder: {folder}"])


def crosscheck(
    table: o.Table,
    mtry: Annotated[int | None, typer.Option(help="R's mtry.", show_default="R's")] = None,
    nodesize: Annotated[int, typer.Option(help="R's nodesize.")] = 5,
    out: o.OutFile = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
    target: o.Target = None,
    sheet: o.Sheet = None,
    formula: o.Formula = None,
    elements: o.Elements = None,
    keep: o.Keep = "",
    descriptors: o.Descriptors = None,
    properties: o.Properties = None,
    jobs: o.Jobs = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Always so here.")] = False,
) -> None:
    """Check R's randomForest against scikit-learn. Exits with 1 if they disagree.

    Example: fecomn crosscheck fecomn-3496
    """
    from fecomn_r.parity import crosscheck as parity
    from fecomn_r.tables.features import make_describer
    from fecomn_r.tables.writing import to_csv

    output.check_new(out)
    with progress.quiet(quiet):
        done = parity.crosscheck(
            o.read(table, target, sheet, formula, elements, keep),
            seed=seed,
            mtry=mtry,
            nodesize=nodesize,
            describer=make_describer(properties, o.listed(descriptors)),
            jobs=jobs,
        )
        if out:
            output.write_new(out, to_csv(done.checks))
    output.show(done.checks.drop(columns="detail"))
    output.say(done.summary())
    raise typer.Exit(0 if done.agrees else 1)
