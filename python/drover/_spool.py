"""The private folder that holds an executor's pickles, and the job that carries them.

A task is one job's share of the calls. Its number is in the names of its files, and is its index
in the array that runs it.
"""

from __future__ import annotations

import os
import pickle
import shutil
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from . import _worker
from ._errors import DroverError, JobError, RemoteError
from ._records import Status

_START = f"import os; exec(open(os.environ['DROVER_SCRATCH'] + '/{_worker.WORKER}').read())"
_OWN_KEYS = ("command", "script", "args", "array", "each", "each_line", "step", "stage_out_on")
_OUTPUT_BYTES_SHOWN = 2000


class Outcome(NamedTuple):
    """The values of a task's calls, up to the first that failed, and that call's exception."""

    values: list[Any]
    error: BaseException | None = None


def check_options(options: Mapping[str, Any]) -> None:
    for key in ("max_workers", "initializer", "mp_context"):
        if key in options:
            raise TypeError(f"an Executor has no pool, and no {key!r}; map() takes max_running")
    for key in _OWN_KEYS:
        if key in options:
            raise TypeError(f"an Executor cannot take {key!r}, since it makes its own jobs")


class Spool:
    def __init__(self, python: Sequence[str]) -> None:
        self._python = python
        self._count = 0
        self._folder = os.path.abspath(tempfile.mkdtemp(prefix="drover-python-"))
        try:
            if ":" in self._folder:
                raise DroverError(f"cannot stage from {self._folder}; use a TMPDIR with no colon")
            shutil.copyfile(_worker.__file__, self.path("worker"))
        except BaseException:
            self.remove()
            raise

    def path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def add(
        self, function: object, chunks: Iterable[Sequence[object]], keywords: Mapping[str, object]
    ) -> range:
        """Writes a task for each chunk of argument tuples, or none, and returns their numbers."""
        # Any release of Python can read the first pickle.
        pickled = pickle.dumps((_worker.python_release(), _own_import_paths()), 2)
        pickled += _worker.dumps(function)
        first = self._count + 1
        try:
            for chunk in chunks:
                self._count += 1
                self._write(f"arguments-{self._count}", _worker.dumps((chunk, keywords)))
                self._add_function(pickled, is_first=self._count == first)
        except BaseException:
            for number in range(first, self._count + 1):
                self.discard(number)
            raise
        return range(first, self._count + 1)

    def discard(self, number: int) -> None:
        for kind in ("function", "arguments", "result", "output"):
            with suppress(FileNotFoundError):
                os.unlink(self.path(f"{kind}-{number}"))

    def array(self, numbers: Iterable[int], options: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the line for `drover submit --from` that runs these tasks."""
        here = self._folder.replace("{", "{{")
        line: dict[str, Any] = {
            **options,
            "command": [*self._python, "-c", _START],
            "array": _ranges(numbers),
            "stage_in": [
                *_listed(options.get("stage_in")),
                f"{here}/worker:{{scratch}}/{_worker.WORKER}",
                f"{here}/function-{{index}}:{{scratch}}/{_worker.FUNCTION}",
                f"{here}/arguments-{{index}}:{{scratch}}/{_worker.ARGUMENTS}",
            ],
            "stage_out": [
                *_listed(options.get("stage_out")),
                f"{{scratch}}/{_worker.RESULT}:{here}/result-{{index}}",
            ],
        }
        if options.get("output") is None and options.get("output_log") is None:
            line["output"] = f"{here}/output-{{index}}"
        elif "{" not in str(options.get("output")):
            # Each submission would otherwise empty the file that the earlier ones wrote to.
            line["append"] = True
        return line

    def outcome(self, number: int, status: Status) -> Outcome:
        """Reads what became of a task whose job has ended."""
        # If the job ended in any other way, a result can only be that of an earlier attempt.
        if status["reason"] == "exited" and status["exit_code"] in (0, _worker.RAISED):
            result = b""
            with suppress(FileNotFoundError), open(self.path(f"result-{number}"), "rb") as file:
                result = file.read()
            if result:
                return _unpickle(result, status["id"])
        return Outcome([], JobError(status, self._end_of_output(number)))

    def _write(self, name: str, content: bytes) -> None:
        with open(self.path(name), "xb") as file:
            file.write(content)

    def _add_function(self, pickled: bytes, is_first: bool) -> None:
        name = f"function-{self._count}"
        if not is_first:
            # A function may carry much data, so its tasks share one file where links allow it.
            with suppress(OSError):
                os.link(self.path(f"function-{self._count - 1}"), self.path(name))
                return
        self._write(name, pickled)

    def _end_of_output(self, number: int) -> str:
        try:
            with open(self.path(f"output-{number}"), "rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _OUTPUT_BYTES_SHOWN))
                return file.read().decode(errors="replace").strip()
        except FileNotFoundError:
            return ""


def _unpickle(result: bytes, id: str) -> Outcome:
    pickled_values, raised = pickle.loads(result)
    values = pickle.loads(pickled_values)
    if raised is None:
        return Outcome(values)
    pickled_error, traceback = raised
    remote = RemoteError(f"in job {id}:\n{traceback}")
    try:
        error = pickle.loads(pickled_error)
    except Exception:
        return Outcome(values, remote)
    error.__cause__ = remote
    return Outcome(values, error)


def _own_import_paths() -> list[str]:
    """Returns the folders, such as the script's, that the node's Python would not search."""
    library = sysconfig.get_path("stdlib")
    standard = {library, os.path.join(library, "lib-dynload"), *site.getsitepackages()}
    return [os.path.abspath(path) for path in sys.path if path not in standard]


def _listed(value: object) -> list[object]:
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _ranges(numbers: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(f"{first}-{last}" for first, last in runs)
