"""The commands that fit models in R."""

from typing import Annotated

import typer

from fecomn_r import progress
from fecomn_r.cli import options as o
from fecomn_r.cli import output


def reproduce(
    how: o.Measurements,
    tables: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TABLE]...",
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

    name = tables[0] if tables else "simulated"
    output.run_folder(out, name)
    with progress.quiet(quiet), o.cluster(scheduler) as executor:
        done = protocol.reproduce(
            tables or None,
            paper_data=paper_data,
            seeds=seeds,
            repeats=repeats,
            test_fraction=test_fraction,
            seed=seed,
            jobs=jobs,
            executor=executor,
            cache=not no_cache,
            **how.keywords(),
        )
        folder = done.save(output.run_folder(out, name), jobs=jobs)
        output.show_benchmark(done.benchmark)
        assert done.chapter
        output.show(done.chapter.tables["claims"][["id", "published", "obtained", "verdict"]])
        if "spread" in done.chapter.tables:
            output.show(done.chapter.tables["spread"])
    output.say([*done.summary(), "", f"Report: {folder / 'report.html'}"])


def run(
    tables: o.Tables,
    how: o.Measurements,
    out: o.OutFolder = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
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

    output.run_folder(out, tables[0])
    with progress.quiet(quiet), o.cluster(scheduler) as executor:
        done = pipeline.run(
            tables,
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
            **how.keywords(),
        )
        folder = done.save(output.run_folder(out, tables[0]), jobs=jobs)
        output.show_benchmark(done.benchmark)
        output.show(output.by_formula(done.findings.screen.top.head(10)))
    output.say([*done.summary(), "", f"Report: {folder / 'report.html'}"])


def benchmark(
    tables: o.Tables,
    how: o.Measurements,
    out: o.OutFolder = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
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

    output.run_folder(out, tables[0])
    with progress.quiet(quiet), o.cluster(scheduler) as executor:
        done = comparison.benchmark(
            tables,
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
            **how.keywords(),
        )
        folder = save_benchmark(done, output.run_folder(out, tables[0]))
        output.show_benchmark(done)
    output.say([*done.summary(), "", f"Run folder: {folder}"])


def crosscheck(
    tables: o.Tables,
    how: o.Measurements,
    mtry: Annotated[int | None, typer.Option(help="R's mtry.", show_default="R's")] = None,
    nodesize: Annotated[int, typer.Option(help="R's nodesize.")] = 5,
    out: o.OutFile = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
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

    output.check_new(out)
    with progress.quiet(quiet):
        done = parity.crosscheck(
            tables,
            seed=seed,
            mtry=mtry,
            nodesize=nodesize,
            describer=make_describer(properties, o.listed(descriptors)),
            jobs=jobs,
            **how.keywords(),
        )
        if out:
            output.emit(done.checks, out)
    output.show(done.checks.drop(columns="detail"))
    output.say(done.summary())
    raise typer.Exit(0 if done.agrees else 1)
