"""Finished tasks on disk, so that a benchmark resumes and a repeated one is quick.

Each entry is one .npz file, renamed into place when whole. Its checksums reveal damage. The cache
is only ever a short cut, so a folder that cannot be read or written just means more work.
"""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from fecomn_r.machine import home
from fecomn_r.models.algorithms import r_facts
from fecomn_r.r.process import SCRIPTS, script_path
from fecomn_r.r.tasks import Compute

Arrays = dict[str, np.ndarray]
MAX_BYTES = 500_000_000
# The Python that runs inside a task.
TASK_MODULES = ("tuning", "examples", "fitted", "forest", "gaussian_process", "kernel")


def run_cached(
    tasks: Sequence["partial[Arrays]"],
    compute: Compute,
    finished: Callable[[int], object] = lambda number: None,
) -> list[Arrays]:
    """The tasks' results. One that holds an `error` is not kept, since the cause may pass."""
    if not compute.cache:
        return compute.run(tasks, lambda number, result: finished(number))
    import joblib

    salt = (_code(), r_facts()["versions"], np.__version__)
    paths = [
        home() / "tasks" / f"{joblib.hash((salt, task.func.__name__, task.args), 'sha1')}.npz"
        for task in tasks
    ]
    results = [_read(path) for path in paths]
    waiting = []
    for number, result in enumerate(results):
        if result:
            finished(number)
        else:
            waiting.append(number)

    def keep(position: int, result: Arrays) -> None:
        number = waiting[position]
        results[number] = result
        if "error" not in result:
            _write(paths[number], result)
        finished(number)

    compute.run([tasks[number] for number in waiting], keep)
    return results


def trim(max_bytes: int = MAX_BYTES) -> None:
    """Delete the entries that were used longest ago, down to `max_bytes`."""
    with contextlib.suppress(OSError):
        entries = [(entry.stat(), entry.path) for entry in os.scandir(home() / "tasks")]
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += max(status.st_size, 4096)
            if total > max_bytes:
                Path(path).unlink(missing_ok=True)


@cache
def _code() -> str:
    modules = (Path(__file__).with_name(f"{name}.py") for name in TASK_MODULES)
    sources = [*map(script_path, SCRIPTS), *modules]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _read(path: Path) -> Arrays:
    # A damaged archive can fail in a dozen ways, and the remedy is the same for all.
    with contextlib.suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        result = dict(stored)
        if result.pop("key") == path.stem:
            with contextlib.suppress(OSError):
                os.utime(path)
            return result
    return {}


def _write(path: Path, result: Arrays) -> None:
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                np.savez(file, **result, key=path.stem)  # type: ignore[arg-type]
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
