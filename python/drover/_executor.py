"""Runs Python functions as jobs, behind the interface of `concurrent.futures`."""

from __future__ import annotations

import concurrent.futures
import os
import re
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Any, TypeVar

from ._command import Command
from ._dispatcher import Dispatcher, Task
from ._future import Future
from ._spool import Outcome, Spool, check_options
from ._values import StrPath, json_line

T = TypeVar("T")

# Fewer chunks start fewer interpreters, and more leave fewer cores idle when calls are uneven.
_CHUNKS_PER_CORE = 2


class Executor(concurrent.futures.Executor):
    """Runs each call, or each chunk of a `map`, as a job.

    `cluster` and `program` are as for `Client`. `python` is the nodes' interpreter, or the words of
    a command that starts it. The other keywords are job options, such as `cores=4, mem="2G"`.
    """

    def __init__(
        self,
        cluster: StrPath | None = None,
        *,
        program: StrPath = "drover",
        python: StrPath | Sequence[StrPath] = sys.executable,
        **options: Any,
    ) -> None:
        check_options(options)
        if "max_running" in options:
            raise TypeError("max_running limits the jobs of one map, so give it to map()")
        json_line(options)  # A value of the wrong type is best reported where it was given.
        words = [python] if isinstance(python, (str, os.PathLike)) else python
        self._options = options
        self._command = Command.of(program, cluster).in_background()
        self._spool = Spool([os.fspath(word) for word in words])
        self._dispatcher = Dispatcher(self._command, self._spool)
        self._lock = threading.RLock()
        self._is_shut_down = False
        weakref.finalize(self, self._dispatcher.close)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        """Pickles the call, and returns without waiting for it to be queued."""
        return self._add(fn, [[args]], kwargs, {}, is_chunk=False)[0]

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int | None = None,
        **options: Any,
    ) -> Iterator[T]:
        """Yields the results in order. The keywords override the executor's job options.

        Each job makes `chunksize` calls. By default there are two jobs for each of the cluster's
        cores. The remaining jobs are cancelled at the first exception, or at the timeout.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        if chunksize is not None and chunksize < 1:
            raise ValueError("chunksize must be at least 1")
        check_options(options)
        calls = list(zip(*iterables))
        starts = range(0, len(calls), chunksize) if chunksize else self._even_starts(len(calls))
        chunks = (calls[start:end] for start, end in zip(starts, [*starts[1:], len(calls)]))
        return _in_order(deque(self._add(fn, chunks, {}, options, is_chunk=True)), deadline)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Takes no more calls. `cancel_futures` stops those that are running too."""
        with self._lock:
            self._is_shut_down = True
        if cancel_futures:
            self._dispatcher.cancel_all()
        self._dispatcher.close()
        if wait:
            self._dispatcher.join()

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc_val: BaseException | None,
        exc_tb: TracebackType | None,
    ) -> None:
        # Ctrl-C reaches the workers of a process pool by itself, but it does not reach jobs.
        self.shutdown(cancel_futures=isinstance(exc_val, KeyboardInterrupt))

    def _even_starts(self, calls: int) -> Sequence[int]:
        """Returns where each chunk begins. Their sizes differ by at most one."""
        cores: int = self._command.json("status")["cores"]
        chunks = min(calls, max(cores, 1) * _CHUNKS_PER_CORE)
        return [number * calls // chunks for number in range(chunks)]

    def _add(
        self,
        function: object,
        chunks: Iterable[Sequence[object]],
        keywords: Mapping[str, object],
        options: Mapping[str, Any],
        is_chunk: bool,
    ) -> list[Future[Any]]:
        text = json_line({"name": _job_name(function), **self._options, **options})
        with self._lock:
            if self._is_shut_down:
                raise RuntimeError("cannot schedule new futures after shutdown")
            numbers = self._spool.add(function, chunks, keywords)
            tasks = [Task(number, text, Future(), is_chunk) for number in numbers]
            self._dispatcher.add(tasks)
        return [task.future for task in tasks]


def _job_name(function: object) -> str:
    name = str(getattr(function, "__name__", type(function).__name__))
    return re.sub(r"\W", "", name)[:60] or "python"


def _in_order(futures: deque[Future[Outcome]], deadline: float | None) -> Iterator[Any]:
    try:
        while futures:
            outcome = futures[0].result(None if deadline is None else deadline - time.monotonic())
            futures.popleft()
            yield from outcome.values
            if outcome.error is not None:
                raise outcome.error
    finally:
        # The last goes first, or the end of a running job would start a queued one.
        for future in reversed(futures):
            future.cancel()
