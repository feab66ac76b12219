"""The thread that takes an executor's tasks from submission to their end.

Other threads only post events to it, so its state needs no lock. Each turn handles the events that
have arrived, and then makes one submission for each set of options and one cancellation. Tasks
that arrive meanwhile therefore travel together in the next turn.
"""

from __future__ import annotations

import atexit
import concurrent.futures
import json
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ._command import Command, log
from ._errors import DroverError
from ._future import Future
from ._handles import Job
from ._records import Status
from ._spool import Outcome, Spool
from ._values import json_line
from ._watcher import Watcher

# This keeps an array's ranges within the command's limit, however they are scattered.
_MOST_TASKS_IN_ARRAY = 50_000


@dataclass(frozen=True)
class Task:
    number: int
    options: str  # As JSON. Tasks with the same text can share an array.
    future: Future[Any]
    is_chunk: bool  # The future of a chunk gets the whole Outcome.


class Dispatcher:
    """Its public methods may be called from any thread."""

    def __init__(self, command: Command, spool: Spool) -> None:
        self._command = command
        self._spool = spool
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._unsent: list[Task] = []
        self._sent: dict[str, Task] = {}
        self._unwanted: list[str] = []
        self._watcher: Watcher | None = None
        self._is_closed = False
        self._has_finished = threading.Event()
        # Python joins other threads before it calls `atexit`, which is what ends this one.
        self._thread = threading.Thread(target=self._run, name="drover-dispatcher", daemon=True)
        atexit.register(self._finish)
        self._thread.start()

    def add(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            task.future.add_done_callback(self._on_done)
        self._post(self._unsent.extend, tasks)

    def cancel_all(self) -> None:
        self._post(self._on_cancel_all)

    def close(self) -> None:
        """Lets the thread end once all of the jobs have."""
        self._post(self._on_close)

    def join(self) -> None:
        # A future's callback runs on the thread itself.
        if threading.current_thread() is self._thread or not self._thread.is_alive():
            return
        try:
            # An interrupted `Thread.join` can take the thread for ended.
            self._has_finished.wait()
        except KeyboardInterrupt:
            self.cancel_all()
            self._has_finished.wait()
            raise
        finally:
            if self._has_finished.is_set():
                self._thread.join()

    def _finish(self) -> None:
        self.close()
        self.join()

    def _post(self, handler: Callable[..., None], *arguments: object) -> None:
        self._events.put(partial(handler, *arguments))

    def _run(self) -> None:
        try:
            while not self._is_closed or self._sent or not self._events.empty():
                self._events.get()()
                for _ in range(self._events.qsize()):
                    self._events.get()()
                self._submit_unsent()
                self._cancel_unwanted()
        finally:
            if self._watcher is not None:
                self._watcher.close()
            self._spool.remove()
            atexit.unregister(self._finish)
            self._has_finished.set()

    def _on_close(self) -> None:
        self._is_closed = True

    def _on_cancel_all(self) -> None:
        for task in [*self._unsent, *self._sent.values()]:
            with suppress(SystemExit):
                task.future.cancel()

    def _on_done(self, future: concurrent.futures.Future[Any]) -> None:
        if future.cancelled():
            self._post(self._on_cancelled, future)

    def _on_cancelled(self, future: Future[Any]) -> None:
        job = future._job
        if job is not None and job.id in self._sent:
            self._unwanted.append(job.id)

    def _on_end(self, status: Status) -> None:
        task = self._sent.pop(status["id"], None)
        if task is None:
            return
        if task.future.cancelled():
            self._spool.discard(task.number)
            return
        try:
            outcome = self._spool.outcome(task.number, status)
        except BaseException as error:  # Unpickling runs the user's code.
            outcome = Outcome([], error)
        self._settle(task, outcome)

    def _on_watcher_exit(self, error: DroverError) -> None:
        """Gives up the jobs that were being watched. The next submission gets a new watcher."""
        if self._watcher is not None:
            self._watcher.close()
            self._watcher = None
        tasks, self._sent = self._sent, {}
        if not tasks:
            return
        ids = "".join(f"{id}\n" for id in tasks)
        try:
            self._command.change("cancel", "-", stdin=ids)
            # A job that is still ending would put its files back after their removal.
            self._command.change("wait", "-", stdin=ids)
        except DroverError as refusal:
            log.warning("%d jobs may still be running: %s", len(tasks), refusal)
        for id, task in tasks.items():
            self._settle(task, Outcome([], DroverError(f"cannot wait for job {id}: {error}")))

    def _submit_unsent(self) -> None:
        groups: dict[str, list[Task]] = {}
        for task in self._unsent:
            if task.future.cancelled():
                task.future._set_job(None)
                self._spool.discard(task.number)
            else:
                groups.setdefault(task.options, []).append(task)
        self._unsent.clear()
        for tasks in groups.values():
            for start in range(0, len(tasks), _MOST_TASKS_IN_ARRAY):
                self._submit(tasks[start : start + _MOST_TASKS_IN_ARRAY])

    def _submit(self, tasks: list[Task]) -> None:
        line = self._spool.array((task.number for task in tasks), json.loads(tasks[0].options))
        try:
            array = self._command.json("submit", "--from", "-", stdin=json_line(line))[0]["id"]
        except DroverError as error:
            for task in tasks:
                task.future._set_job(None)
                self._settle(task, Outcome([], DroverError(*error.args)))
            return
        for task in tasks:
            job = Job(self._command, f"{array}[{task.number}]")
            self._sent[job.id] = task
            task.future._set_job(job)
        try:
            if self._watcher is None:
                self._watcher = Watcher(
                    self._command,
                    self._spool.path("watcher-errors"),
                    partial(self._post, self._on_end),
                    partial(self._post, self._on_watcher_exit),
                )
            self._watcher.watch(array)
        except (DroverError, OSError, RuntimeError) as error:
            self._on_watcher_exit(DroverError(str(error)))

    def _cancel_unwanted(self) -> None:
        ids = [id for id in self._unwanted if id in self._sent]
        self._unwanted.clear()
        if not ids:
            return
        try:
            self._command.change("cancel", "-", stdin="".join(f"{id}\n" for id in ids))
        except DroverError as error:
            # To wait for their ends could take for ever.
            log.warning("%d jobs may still be running: %s", len(ids), error)
            for id in ids:
                del self._sent[id]

    def _settle(self, task: Task, outcome: Outcome) -> None:
        self._spool.discard(task.number)
        # The future may be cancelled at any moment, and its callbacks must not end this thread.
        with suppress(concurrent.futures.InvalidStateError, SystemExit):
            if task.is_chunk:
                task.future.set_result(outcome)
            elif outcome.error is not None:
                task.future.set_exception(outcome.error)
            else:
                task.future.set_result(outcome.values[0])
