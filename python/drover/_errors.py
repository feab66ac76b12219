"""The exceptions that the package raises."""

from __future__ import annotations

from ._records import Status


class DroverError(Exception):
    """The `drover` command failed. The message is the command's own."""


class JobError(DroverError):
    """The job of a call ended without a result, as when it went over a limit."""

    def __init__(self, status: Status, output: str = "") -> None:
        super().__init__(status, output)
        self.status = status
        self.output = output

    def __repr__(self) -> str:
        return f"JobError({str(self)!r})"

    def __str__(self) -> str:
        end = self.status["detail"]
        if self.status["exit_code"] == 0:
            end = f"gave no result: {self.status['undelivered'] or 'the call ended its process'}"
        text = f"job {self.status['id']} {end}"
        return f"{text}\nIts output ends with:\n{self.output}" if self.output else text


class RemoteError(Exception):
    """The traceback of an exception on a node, as text.

    It is the `__cause__` of that exception, or takes its place if it cannot be pickled.
    """
