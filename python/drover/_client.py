"""Submits commands, sweeps and pipelines, and finds work that was submitted earlier."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from ._command import Command
from ._errors import DroverError
from ._handles import Campaign, Job, find_jobs
from ._values import StrPath, flags, json_line, word


class Client:
    """A way to reach a cluster. It keeps no connection, so there is nothing to close.

    `cluster` is the folder that DROVER_DIR would name, and `program` is the `drover` command.
    """

    def __init__(self, cluster: StrPath | None = None, *, program: StrPath = "drover") -> None:
        self._command = Command.of(program, cluster)

    def submit(self, command: Sequence[object] | None = None, **options: Any) -> Job:
        """Queues a command, or `script=PATH` with `args=[...]`, and returns once it is on disk.

        The keywords are the keys of a line of `drover submit --from`.
        """
        return self._submit([{"command": command, **options}])[0]

    def sweep(
        self,
        rows: Iterable[Mapping[str, Any]] | StrPath,
        command: Sequence[object] | None = None,
        **options: Any,
    ) -> Job:
        """Queues an array with a member for each row, or for each row of a file."""
        return self.submit(command, each=rows, **options)

    def pipeline(
        self, lines: Iterable[Mapping[str, Any]], campaign: str, **options: Any
    ) -> Campaign:
        """Queues all of the lines or none. A keyword applies to each line that does not set it."""
        jobs = [{**options, "campaign": campaign, **line} for line in lines]
        for number, job in enumerate(jobs, 1):
            if job["campaign"] != campaign:
                raise ValueError(f"line {number} names a campaign other than {campaign!r}")
        self._submit(jobs)
        return Campaign(self._command, campaign)

    def job(self, id: str | int) -> Job:
        """Returns the job, array or member that has this id."""
        found = self.jobs(id)
        if len(found) != 1:
            raise DroverError(f"{id!r} names {len(found)} jobs; give one id, or use jobs()")
        return found[0]

    def campaign(self, name: str) -> Campaign:
        """Returns the campaign that has this name."""
        campaign = Campaign(self._command, name)
        if not campaign.jobs():
            raise DroverError(f"there is no campaign {name!r}")
        return campaign

    def jobs(self, *ids: str | int | Job, **selection: Any) -> list[Job]:
        """Returns what `drover jobs` lists, as in `jobs(name="p-*", all=True)`."""
        if not ids:
            return find_jobs(self._command, *flags(selection))
        lines = "".join(f"{word(id)}\n" for id in ids)
        return find_jobs(self._command, *flags(selection), "-", stdin=lines)

    def _submit(self, lines: Iterable[Mapping[str, Any]]) -> list[Job]:
        with ExitStack() as files:
            text = "".join(json_line(_prepared(line, files)) for line in lines)
            accepted = self._command.json("submit", "--from", "-", stdin=text)
        return [Job(self._command, entry["id"]) for entry in accepted]


def _prepared(line: Mapping[str, Any], files: ExitStack) -> dict[str, Any]:
    job = dict(line)
    for key in ("command", "args"):
        if isinstance(job.get(key), (list, tuple)):
            job[key] = [word(item) for item in job[key]]
    if "each" in job and not isinstance(job["each"], (str, os.PathLike)):
        # A file may hold far more rows than a line.
        path = os.path.join(files.enter_context(tempfile.TemporaryDirectory()), "rows.jsonl")
        with open(path, "w", encoding="ascii") as rows:
            rows.writelines(map(_row_line, job["each"]))
        job["each"] = path
    return job


def _row_line(row: object) -> str:
    if not isinstance(row, Mapping):
        raise TypeError(f"a row maps columns to values, as in {{'sample': {row!r}}}")
    return json_line(row)
