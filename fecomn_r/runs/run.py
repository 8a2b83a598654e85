"""A finished run: predict, screen and validate with it, and save it."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fecomn_r import progress
from fecomn_r.chemistry.grid import Bounds
from fecomn_r.discovery.findings import Findings
from fecomn_r.discovery.predictor import Predictor
from fecomn_r.discovery.refits import Refits
from fecomn_r.discovery.screen import Screen, screen
from fecomn_r.discovery.search import choose_grid
from fecomn_r.discovery.validate import Validation, validate
from fecomn_r.errors import InputError
from fecomn_r.models.benchmark import Benchmark
from fecomn_r.r.tasks import Compute
from fecomn_r.report.chapter import Chapter
from fecomn_r.results import Printable
from fecomn_r.runs.folder import save_run
from fecomn_r.tables.compositions import Listing, read_listing, with_labels
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.names import same_quantity
from fecomn_r.tables.reading import measurements_in, read_table
from fecomn_r.tables.sources import Table, read_cells


@dataclass(frozen=True, eq=False, repr=False)
class Run(Printable):
    """What `run` and `reproduce` return, and `load` reads back."""

    benchmark: Benchmark
    fitted: Predictor
    # Calls, so that a reopened run reads only the files that a use needs.
    read_findings: Callable[[], Findings]
    refits: Callable[[], Refits]
    """The bootstrap refits behind the best region."""
    read_chapter: Callable[[], Chapter] | None = None
    check: Callable[[], None] | None = None
    """Raises unless a reopened model predicts what it did when it was saved."""

    @cached_property
    def findings(self) -> Findings:
        return self.read_findings()

    @cached_property
    def chapter(self) -> Chapter | None:
        return self.read_chapter() if self.read_chapter else None

    @property
    def data(self) -> Measurements:
        return self.benchmark.data

    @property
    def leaderboard(self) -> pd.DataFrame:
        return self.benchmark.leaderboard

    @property
    def algorithm(self) -> str:
        """The algorithm that makes the predictions."""
        return self.fitted.algorithm.label

    @property
    def shap(self) -> pd.DataFrame:
        """SHAP values of the random forest, whichever algorithm predicts."""
        return self.findings.explanation.values

    @property
    def claims(self) -> pd.DataFrame | None:
        """The verdict on each of the paper's claims; None unless the run came from `reproduce`."""
        return self.chapter.tables.get("claims") if self.chapter else None

    @cached_property
    def predictor(self) -> Predictor:
        if self.check:
            self.check()
        return self.fitted

    def read(
        self, table: Table | Measurements, target: str | None = None, **how: Any
    ) -> Measurements:
        """`read_table` for new measurements of this run's target, read as its own table was."""
        own = self.data.target_name
        if isinstance(table, Measurements):
            new = read_table(table, target, **how)
        else:
            reading = self.data.reading_for_more(target=target, **how)
            tables = read_cells(table, reading.sheet, reading.named)
            names = set.intersection(*(set(cells.names) for cells in tables))
            alike = [own] if own in names else [n for n in names if same_quantity(n, own)]
            target = target or (alike[0] if len(alike) == 1 else None)
            # Rows that only oxygen tells apart are one composition to this model in any case.
            ignore = [name for name in reading.ignore if name in names or how.get("ignore")]
            new = measurements_in(tables, replace(reading, target=target, ignore=[*ignore, "O"]))
            progress.note(*new.summary())
        if not (target or new.reading.target or same_quantity(new.target_name, own)):
            raise InputError(
                f'{new.name} has no column "{own}", which this run predicts. If '
                f'"{new.target_name}" is the same quantity in the same unit, name it with --target.'
            )
        return new

    def listing(self, compositions: Any, **how: Any) -> Listing:
        """Compositions to predict, read as this run's own table was."""
        listing = read_listing(compositions, self.data.reading_for_more(**how), self.data.elements)
        progress.note(*listing.notes)
        return listing

    def predict(self, compositions: Any, **how: Any) -> pd.DataFrame:
        """Element fractions, `prediction`, `lower`, `upper`, `extrapolating`, and a table's IDs.

        `compositions` is a formula, a list of them, a DataFrame or a file. About 90% of new
        measurements lie from `lower` to `upper`. The keywords are `read_table`'s.
        """
        listing = self.listing(compositions, **how)
        return with_labels(self.predictor.table(listing.fractions), listing.labels)

    def screen(
        self,
        step: float | None = None,
        top: int = 20,
        *,
        bounds: Bounds | None = None,
        max_elements: int | None = None,
        jobs: int | None = None,
        executor: Executor | None = None,
    ) -> pd.DataFrame:
        """The best compositions, best first, in `predict`'s columns. `explore` tells more."""
        return self.explore(
            step,
            top,
            bounds=bounds,
            max_elements=max_elements,
            region=False,
            jobs=jobs,
            executor=executor,
        ).top

    def explore(
        self,
        step: float | None = None,
        top: int = 20,
        *,
        bounds: Bounds | None = None,
        max_elements: int | None = None,
        region: bool = True,
        jobs: int | None = None,
        executor: Executor | None = None,
    ) -> Screen:
        """`screen`, with the best region and the best measured sample.

        `bounds` is like `{"Fe": (0, 0.3)}`. The default step suits the number of elements.
        """
        grid, complete = choose_grid(self.fitted.elements, step, bounds, max_elements)
        return screen(
            self.predictor,
            self.data,
            grid,
            complete,
            top=top,
            refits=self.refits() if region else None,
            compute=Compute(jobs, executor),
        )

    def validate(
        self, table: Table | Measurements, target: str | None = None, **how: Any
    ) -> Validation:
        """New measurements against this run's predictions. Its training rows are left out."""
        return validate(self.predictor, self.data, self.read(table, target, **how))

    def save(self, folder: str | os.PathLike, *, jobs: int | None = None) -> Path:
        """Write the run folder, with its figures and report. It must be new or empty."""
        return save_run(self.findings, self.refits(), self.chapter, folder, jobs)

    def summary(self) -> list[str]:
        return [*self.findings.summary(), *(self.chapter.findings if self.chapter else ())]

    def overview(self) -> pd.DataFrame:
        return self.benchmark.overview()
