"""This process's R workers: started on demand, reused, and replaced when lost."""

import atexit
import json
import os
import threading
from collections.abc import Collection
from typing import Any

from fecomn_r.errors import FitError
from fecomn_r.r.process import Worker, WorkerLostError
from fecomn_r.r.runtime import ensure, locate

_lock = threading.Lock()
_idle: list[Worker] = []
_busy: dict[threading.Thread, Worker] = {}
_abandoned: set[threading.Thread] = set()


def call(function: str, **arguments: Any) -> Any:
    """Call a function of the R scripts. Any thread may; each gets a worker to itself."""
    try:
        ok, value = _attempt(function, arguments, fresh=False)
    except WorkerLostError:
        try:
            ok, value = _attempt(function, arguments, fresh=True)
        except WorkerLostError as error:
            raise WorkerLostError(f"{error}, also on a second try.") from None
    if not ok:
        raise FitError(f"R failed: {value}")
    return value


def r_facts() -> dict[str, Any]:
    """`labels` of the paper's algorithms, package `versions`, and the path of `rscript`."""
    return json.loads(call("runtime_facts"))


def _attempt(function: str, arguments: dict[str, Any], fresh: bool) -> tuple[bool, Any]:
    runtime, thread = ensure(), threading.current_thread()
    with _lock:
        stop_if_abandoned()
        spare = [] if fresh else [worker for worker in _idle if worker.runtime == runtime]
        if spare:
            _idle.remove(spare[-1])
        worker = _busy[thread] = spare[-1] if spare else Worker(runtime)
    try:
        reply = worker.call(function, arguments)
    except BaseException:
        # After an interrupt the next reply on this pipe would answer the wrong question.
        with _lock:
            del _busy[thread]
            worker.close()
        raise
    with _lock:
        _idle.append(_busy.pop(thread))
    return reply


def warm(count: int) -> None:
    """Start workers without waiting for them, so that R loads while the caller goes on."""
    if (runtime := locate()).installed:
        with _lock:
            missing = count - sum(worker.runtime == runtime for worker in _idle)
            # The next call takes the last worker, which should be the one that is furthest along.
            for _ in range(missing):
                _idle.insert(0, Worker(runtime))


def abandon(threads: Collection[threading.Thread]) -> None:
    """End these threads' calls now, and refuse them any more."""
    with _lock:
        _abandoned.difference_update([thread for thread in _abandoned if not thread.is_alive()])
        _abandoned.update(threads)
        for thread in _busy.keys() & set(threads):
            _busy[thread].process.kill()


def stop_if_abandoned() -> None:
    if threading.current_thread() in _abandoned:
        raise FitError("The work was cancelled.")


@atexit.register
def close() -> None:
    """End the idle workers and free their memory. The next call starts new ones."""
    with _lock:
        while _idle:
            _idle.pop().close()


def _start_afresh() -> None:
    for worker in [*_idle, *_busy.values()]:
        worker.disown()
    _idle.clear()
    _busy.clear()
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_start_afresh
    )
