"""Runs the `drover` command."""

from __future__ import annotations

import json
import logging
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any

from ._errors import DroverError
from ._values import StrPath

log = logging.getLogger("drover")

_TIMED_OUT = 124


def failure(errors: str, exit_code: int) -> DroverError:
    """Returns the exception for a command that wrote this to its standard error."""
    lines = [line.removeprefix("drover: ") for line in errors.strip().splitlines()]
    return DroverError("\n".join(lines) or f"the drover command ended with status {exit_code}")


@dataclass(frozen=True)
class Command:
    """The program to run, and the cluster that it is to reach."""

    program: str
    cluster: str | None
    directory: str | None = None
    environment: dict[str, str] | None = field(default=None, repr=False)

    @staticmethod
    def of(program: StrPath, cluster: StrPath | None) -> Command:
        # The paths must keep their meaning after a change of directory.
        path = os.fspath(program)
        return Command(
            os.path.abspath(path) if os.path.dirname(path) else path,
            None if cluster is None else os.path.abspath(cluster),
        )

    def in_background(self) -> Command:
        """Returns a command for another thread, with the directory and variables of this moment."""
        return replace(self, directory=os.getcwd(), environment=dict(os.environ))

    def start(
        self, words: Sequence[str], errors: int | IO[bytes] = subprocess.PIPE
    ) -> subprocess.Popen[bytes]:
        environment = dict(os.environ if self.environment is None else self.environment)
        if self.cluster is not None:
            environment["DROVER_DIR"] = self.cluster
        try:
            return subprocess.Popen(
                [self.program, *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=self.directory,
                env=environment,
                # Ctrl-C is meant for the main thread, and must not end another thread's command.
                start_new_session=self.environment is not None,
            )
        except OSError as error:
            raise DroverError(
                f"cannot run {self.program!r}: {error}; put Drover's programs on PATH, "
                "or give the command's path as `program`"
            ) from None

    def text(self, *words: str) -> str:
        """Returns what a command prints."""
        exit_code, output, errors = self._run(words, "")
        if exit_code != 0:
            raise failure(errors, exit_code)
        return output

    def json(self, name: str, *words: str, stdin: str = "") -> Any:
        """Runs a command with --json, and returns what it prints. Its warnings are logged."""
        exit_code, output, errors = self._run([name, "--json", *words], stdin)
        answer = _parse(output)
        if exit_code != 0 or answer is None:
            raise failure(errors or _refusals(answer), exit_code)
        for line in errors.splitlines():
            log.warning("%s", line)
        return answer

    def change(self, name: str, *words: str, stdin: str = "") -> None:
        """Like `json`, but a job that the change does not apply to is no error."""
        exit_code, output, errors = self._run([name, "--json", *words], stdin)
        if exit_code != 0 and (errors or _parse(output) is None):
            raise failure(errors, exit_code)

    def wait(self, *words: str) -> Any:
        """Runs `drover wait`, for which a job that failed is an answer and no error."""
        exit_code, output, errors = self._run(["wait", "--json", *words], "")
        if exit_code == _TIMED_OUT:
            raise TimeoutError(str(failure(errors or "the wait timed out", exit_code)))
        answer = _parse(output)
        if answer is None or (exit_code != 0 and not answer):
            raise failure(errors, exit_code)
        return answer

    def _run(self, words: Sequence[str], stdin: str) -> tuple[int, str, str]:
        with self.start(words) as process:
            try:
                output, errors = process.communicate(stdin.encode())
            except BaseException:
                process.kill()
                process.wait()
                raise
        return process.returncode, output.decode(errors="replace"), errors.decode(errors="replace")


def _parse(output: str) -> Any:
    try:
        return json.loads(output)
    except ValueError:
        return None


def _refusals(answer: Any) -> str:
    """The commands that change jobs give each job's error in their JSON."""
    entries = answer if isinstance(answer, list) else []
    return "\n".join(entry["error"] for entry in entries if entry.get("error"))
