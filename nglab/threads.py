"""Sharing the cores, answering Ctrl-C and showing progress.

Kernels release the GIL and run in short pieces. Between pieces a driver calls `checkpoint`, which
is where Python sees an interrupt and where progress is reported. How work is cut into pieces never
depends on the number of threads, so neither do results.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import joblib

T = TypeVar("T")
R = TypeVar("R")

_watcher: ContextVar[Callable[[float], object]] = ContextVar("watcher", default=lambda share: None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)  # Set in workers.
_cores = cache(joblib.cpu_count)


def n_threads() -> int:
    """The threads that one fit may use: `NGLAB_THREADS`, or else every available core."""
    asked = os.environ.get("NGLAB_THREADS") or _cores()
    try:
        return max(1, int(asked))
    except ValueError:
        raise ValueError(f"NGLAB_THREADS must be a whole number or unset, not {asked!r}.") from None


@contextmanager
def progress(callback: Callable[[float], object]) -> Iterator[None]:
    """Call `callback(share_done)` now and then during the fits inside this block.

    The share runs from 0 to 1 within each stage of a fit. An exception from the callback stops it.
    """
    token = _watcher.set(callback)
    try:
        yield
    finally:
        _watcher.reset(token)


def checkpoint(share_done: float) -> None:
    """Report progress; in a worker thread, give up if the caller has."""
    if (stop := _stop.get()) is None:
        _watcher.get()(share_done)
    elif stop.is_set():
        raise CancelledError


def thread_map(
    function: Callable[[T], R],
    items: Iterable[T],
    share_done: float | None = None,
    serial: bool = False,
) -> list[R]:
    """`[function(item) for item in items]` on all cores. Nested calls stay on their thread.

    Progress is the share of items done, or `share_done` if they are one step of a longer loop.
    `serial` keeps work on this thread whose kernels are too short to be worth sharing.
    """
    jobs = list(items)
    workers = 1 if serial or _stop.get() is not None else min(n_threads(), len(jobs))
    if workers <= 1:
        return _collect(map(function, jobs), len(jobs), share_done)
    stop = threading.Event()
    pool = ThreadPoolExecutor(workers, initializer=_stop.set, initargs=(stop,))
    try:
        futures = [pool.submit(function, job) for job in jobs]
        return _collect(map(_await, futures), len(jobs), share_done)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _await(future: Future[R]) -> R:
    """The future's result."""
    while not wait([future], timeout=0.1).done:  # Stay awake for an interrupt or a Stop button.
        checkpoint(0.0)
    return future.result()


def _collect(results: Iterator[R], total: int, share_done: float | None) -> list[R]:
    """List the results as they come, and scale each item's own progress into the whole."""
    done: list[R] = []
    watcher = _watcher.get()

    def report(share_of_item: float) -> None:  # Items that run on this thread report through here.
        watcher((len(done) + share_of_item) / total if share_done is None else share_done)

    with progress(report):
        for result in results:
            done.append(result)
            checkpoint(0.0)
    return done
