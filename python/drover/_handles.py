"""Handles on work that has been submitted. They stay valid for as long as its history does."""

from __future__ import annotations

from datetime import timedelta
from typing import Any, cast

from ._command import Command
from ._errors import DroverError
from ._records import Retried, Status
from ._values import HasId, flags


def find_jobs(command: Command, *words: str, stdin: str = "") -> list[Job]:
    found = command.json("jobs", *words, stdin=stdin)
    return [Job(command, status["id"], status) for status in found]


class _Handle:
    """Keywords become the command's options, so `reason="lost"` is `--reason lost`."""

    def __init__(self, command: Command, *selection: str) -> None:
        self._command = command
        self._selection = selection

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Handle) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def cancel(self, **selection: Any) -> None:
        self._ask("cancel", selection)

    def hold(self, **selection: Any) -> None:
        self._ask("hold", selection)

    def release(self, **selection: Any) -> None:
        self._ask("release", selection)

    def retry(self, **options: Any) -> Retried:
        """Runs what failed again, as in `retry(reason="memory_limit", mem="2x")`."""
        return cast(Retried, self._ask("retry", options))

    def why(self) -> dict[str, Any]:
        """Says why the work waits or how it ended. An array or a campaign has a `summary`."""
        return dict(self._ask("why", {}))

    def members(self, **selection: Any) -> list[Job]:
        """Returns the jobs, ended or not, with each array replaced by its members."""
        return find_jobs(self._command, "--all", "--members", *flags(selection), *self._selection)

    def _key(self) -> object:
        return self._command.cluster, self._selection

    def _ask(self, name: str, options: dict[str, Any]) -> Any:
        return self._command.json(name, *flags(options), *self._selection)

    def _wait(self, timeout: float | timedelta | None) -> list[Status]:
        if timeout is not None:
            seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
            # A deadline that has just passed gives a negative time.
            timeout = timedelta(seconds=max(seconds, 0.001))
        return list(self._command.wait(*flags({"timeout": timeout}), *self._selection))


class Job(_Handle, HasId):
    """A job, an array, or one member of an array. `Client` makes these."""

    def __init__(self, command: Command, id: str, status: Status | None = None) -> None:
        super().__init__(command, id)
        self.id = id
        self._status = status

    def __repr__(self) -> str:
        return f"<drover.Job {self.id}>"

    def __str__(self) -> str:
        return self.id

    def status(self, *, refresh: bool = True) -> Status:
        """Returns the job's record. Without `refresh`, the one that was last read will do."""
        if refresh or self._status is None:
            self._status = cast(Status, self._ask("jobs", {})[0])
        return self._status

    def wait(self, timeout: float | timedelta | None = None) -> Status:
        """Returns the record once the job has ended, however it ended, or raises TimeoutError."""
        self._status = self._wait(timeout)[0]
        return self._status

    def member(self, index: int) -> Job:
        return Job(self._command, f"{self.id}[{index}]")

    def logs(self, **options: Any) -> str:
        """Returns the job's output, followed by its standard error if that has its own file."""
        return "".join(entry["text"] for entry in self._ask("logs", options))

    def script(self) -> str:
        return self._command.text("script", self.id)

    def resubmit(self, **options: Any) -> Job:
        """Submits the same work as a new job."""
        return Job(self._command, self._ask("resubmit", options)[0]["id"])


class Campaign(_Handle):
    """All the jobs that were submitted under one name. `Client` makes these."""

    def __init__(self, command: Command, name: str) -> None:
        super().__init__(command, "--campaign", name)
        self.name = name

    def __repr__(self) -> str:
        return f"<drover.Campaign {self.name}>"

    def jobs(self, **selection: Any) -> list[Job]:
        """Returns the jobs and whole arrays, ended or not."""
        return find_jobs(self._command, "--all", *flags(selection), *self._selection)

    def step(self, name: str) -> Job:
        """Returns the job of a step, or the latest if the step was submitted more than once."""
        steps = {job.status(refresh=False)["step"]: job for job in self.jobs()}
        if name not in steps:
            known = ", ".join(step for step in steps if step) or "no steps"
            raise DroverError(f"campaign {self.name!r} has no step {name!r}; it has {known}")
        return steps[name]

    def status(self) -> list[Status]:
        """Returns the record of each job and whole array."""
        return [job.status(refresh=False) for job in self.jobs()]

    def wait(self, timeout: float | timedelta | None = None) -> list[Status]:
        """Returns the records once all have ended, however they ended, or raises TimeoutError."""
        return self._wait(timeout)

    def logs(self, **options: Any) -> dict[str, str]:
        """Returns the output of each job and member, by its id."""
        texts: dict[str, str] = {}
        for entry in self._ask("logs", options):
            texts[entry["id"]] = texts.get(entry["id"], "") + entry["text"]
        return texts
