"""A finished run: predict, screen and validate with it, and save it."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fecomn_r.chemistry.grid import Bounds
from fecomn_r.discovery.findings import Findings
from fecomn_r.discovery.predictor import Predictor
from fecomn_r.discovery.refits import Refits
from fecomn_r.discovery.screen import Screen, screen
from fecomn_r.discovery.search import choose_grid
from fecomn_r.discovery.validate import Validation
from fecomn_r.models.benchmark import Benchmark
from fecomn_r.r.tasks import Compute
from fecomn_r.report.chapter import Chapter
from fecomn_r.results import Printable
from fecomn_r.runs.folder import save_run
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.reading import Table, read_cells, read_compositions, read_table


@dataclass(frozen=True, eq=False, repr=False)
class Run(Printable):
    """What `run` and `reproduce` return, and `load` reads back."""

    findings: Findings
    refits: Callable[[], Refits]
    """The bootstrap refits behind the best region. A call, because few uses need them loaded."""
    chapter: Chapter | None = None
    check: Callable[[], None] | None = None
    """Raises unless a reopened model predicts what it did when it was saved."""

    @property
    def benchmark(self) -> Benchmark:
        return self.findings.benchmark

    @property
    def data(self) -> Measurements:
        return self.benchmark.data

    @property
    def leaderboard(self) -> pd.DataFrame:
        return self.benchmark.leaderboard

    @property
    def algorithm(self) -> str:
        """The algorithm that makes the predictions."""
        return self.findings.algorithm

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
        return self.findings.predictor

    def read(
        self, table: Table | Measurements, target: str | None = None, **how: Any
    ) -> Measurements:
        """`read_table` for new measurements: this run's target by default, O and H as it counts."""
        if target is None and not isinstance(table, Measurements):
            name = self.data.target_name
            target = name if name in read_cells(table, how.get("sheet"), [name]).names else None
        return read_table(table, target, keep=self.kept, **how)

    @property
    def kept(self) -> list[str]:
        """O and H, where this run counts them as part of the composition."""
        return [element for element in ("O", "H") if element in self.data.elements]

    def predict(self, compositions: Any) -> pd.DataFrame:
        """Element fractions, `prediction`, its 90% `lower` and `upper`, and `extrapolating`.

        `compositions` is a formula, a list of them, a DataFrame or a file.
        """
        return self.predictor.table(read_compositions(compositions, keep=self.kept))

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
        grid, complete = choose_grid(self.findings.predictor.elements, step, bounds, max_elements)
        return screen(
            self.predictor,
            self.data,
            grid,
            complete,
            top=top,
            maximize=self.findings.maximize,
            refits=self.refits() if region else None,
            compute=Compute(jobs, executor),
        )

    def validate(self, table: Table | Measurements, target: str | None = None) -> Validation:
        """New measurements against this run's predictions for them."""
        new = self.read(table, target)
        return Validation(self.predictor.table(new.compositions).assign(measured=new.target))

    def save(self, folder: str | os.PathLike, *, jobs: int | None = None) -> Path:
        """Write the run folder, with its figures and report. It must be new or empty."""
        return save_run(self.findings, self.refits(), self.chapter, folder, jobs)

    def summary(self) -> list[str]:
        return [*self.findings.summary(), *(self.chapter.findings if self.chapter else ())]

    def overview(self) -> pd.DataFrame:
        return self.benchmark.overview()
