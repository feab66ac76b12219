"""The future of a call that runs as a job."""

from __future__ import annotations

import concurrent.futures
import threading
from typing import TypeVar

from ._handles import Job

T = TypeVar("T")


class Future(concurrent.futures.Future[T]):
    """It counts as pending until its job has ended, so `cancel` also stops a running call."""

    def __init__(self) -> None:
        super().__init__()
        self._job: Job | None = None
        self._is_job_known = threading.Event()
        self.add_done_callback(_tell_waiters_of_cancellation)

    def job(self, timeout: float | None = None) -> Job | None:
        """Returns the call's job once it is queued, or None if it was refused or never sent."""
        if not self._is_job_known.wait(timeout):
            raise TimeoutError("the call has not been queued yet")
        return self._job

    def _set_job(self, job: Job | None) -> None:
        self._job = job
        self._is_job_known.set()


def _tell_waiters_of_cancellation(future: concurrent.futures.Future[T]) -> None:
    # Until this is called, `wait` and `as_completed` do not see a cancellation.
    if future.cancelled():
        future.set_running_or_notify_cancel()
