"""One `drover wait` process that reports the end of every job that it is told about."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from contextlib import suppress

from ._command import Command, failure
from ._errors import DroverError
from ._records import Status


class Watcher:
    """Both callbacks run on the watcher's thread. `on_exit` comes last, whatever the cause."""

    def __init__(
        self,
        command: Command,
        errors_path: str,
        on_end: Callable[[Status], None],
        on_exit: Callable[[DroverError], None],
    ) -> None:
        # A pipe that nobody reads would fill up with warnings.
        with open(errors_path, "wb") as errors:
            self._process = command.start(["wait", "--each", "--members", "--json", "-"], errors)
        assert self._process.stdin is not None and self._process.stdout is not None
        self._ids = self._process.stdin
        self._ends = self._process.stdout
        self._errors_path = errors_path
        self._reader = threading.Thread(
            target=self._read, args=(on_end, on_exit), name="drover-watcher", daemon=True
        )
        self._reader.start()

    def watch(self, id: str) -> None:
        # If the process has gone, `on_exit` says why.
        with suppress(BrokenPipeError):
            self._ids.write(f"{id}\n".encode())
            self._ids.flush()

    def close(self) -> None:
        # Closing its input is not enough, since a forked child may hold the pipe open.
        self._process.kill()
        self._reader.join()
        with suppress(BrokenPipeError):
            self._ids.close()

    def _read(
        self, on_end: Callable[[Status], None], on_exit: Callable[[DroverError], None]
    ) -> None:
        # A process that is killed may leave half a line.
        with self._ends, suppress(ValueError):
            for line in self._ends:
                on_end(json.loads(line))
        self._process.kill()
        exit_code = self._process.wait()
        lines: list[str] = []
        with suppress(OSError), open(self._errors_path, errors="replace") as errors:
            lines = [line for line in errors if not line.startswith("drover: warning:")]
        on_exit(failure("".join(lines[-5:]), exit_code))
