"""Run independent tasks, on threads with an R worker each or on the caller's executor."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from fecomn_r.config import Config
from fecomn_r.machine import one_blas_thread, usable_jobs
from fecomn_r.r import pool

T = TypeVar("T")


@dataclass(frozen=True)
class Compute:
    """Where work runs. Nothing here changes a result."""

    jobs: int | None = None
    executor: Executor | None = None
    cache: bool = True

    @classmethod
    def of(cls, config: Config) -> "Compute":
        return cls(config.jobs, config.executor, config.cache)

    def warm(self) -> None:
        """Get the first R workers loading. Any more start in parallel, with their first tasks."""
        pool.warm(1 if self.executor else min(usable_jobs(self.jobs), 4))

    def run(
        self,
        tasks: Sequence[Callable[[], T]],
        finished: Callable[[int, T], object] = lambda number, result: None,
    ) -> list[T]:
        """The results in order. `finished` hears of each as it arrives, on the calling thread."""
        threads: list[threading.Thread] = []
        with ExitStack() as stack:
            executor = self.executor or stack.enter_context(_local(self.jobs, threads))
            futures = {}
            try:
                for number, task in enumerate(tasks):
                    futures[executor.submit(task)] = number
                for future in as_completed(futures):
                    finished(futures[future], future.result())
            except BaseException:
                for future in futures:
                    future.cancel()
                pool.abandon(threads)
                raise
        return [future.result() for future in futures]


@contextmanager
def _local(jobs: int | None, threads: list[threading.Thread]) -> Iterator[Executor]:
    executor = ThreadPoolExecutor(
        usable_jobs(jobs), initializer=lambda: threads.append(threading.current_thread())
    )
    with one_blas_thread(), executor:
        yield executor
