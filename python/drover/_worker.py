"""Runs one task on a node.

This file is staged in with the task, so the node needs only Python and cloudpickle.
"""

from __future__ import annotations

import gc
import os
import pickle
import sys

# The names of a task's files in the job's scratch folder.
WORKER = ".drover-worker"
FUNCTION = ".drover-function"
ARGUMENTS = ".drover-arguments"
RESULT = ".drover-result"

# The job fails when a call raises, so that retries apply and `drover jobs` shows the failure.
RAISED = 1


def python_release() -> str:
    return f"{sys.implementation.name} {sys.version_info.major}.{sys.version_info.minor}"


def dumps(value: object) -> bytes:
    import cloudpickle

    return bytes(cloudpickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def _import_cloudpickle() -> None:
    """Hides the modules from the garbage collector, which saves a fifth of a short job's time."""
    gc.disable()
    import cloudpickle  # noqa: F401

    gc.freeze()
    gc.enable()


def _call_each(folder: str, values: list[object]) -> None:
    with open(os.path.join(folder, FUNCTION), "rb") as file:
        release, paths = pickle.load(file)
        if release != python_release():
            # Code that was pickled by another release can crash the interpreter.
            raise RuntimeError(
                f"the call comes from {release}, but {sys.executable} is {python_release()}; "
                "give the Executor a `python` of the same release"
            )
        sys.path[:0] = paths
        function = pickle.load(file)
    with open(os.path.join(folder, ARGUMENTS), "rb") as file:
        calls, keywords = pickle.load(file)
    for arguments in calls:
        values.append(function(*arguments, **keywords))


def _pickle_values(values: list[object]) -> tuple[bytes, BaseException | None]:
    """Pickles the values up to the first that cannot be, and returns that one's error."""
    try:
        return dumps(values), None
    except Exception as error:
        for count, value in enumerate(values):
            try:
                dumps(value)
            except Exception:
                return dumps(values[:count]), error
        return dumps([]), error


def _pickle_error(error: BaseException) -> tuple[bytes | None, str]:
    import traceback  # Most jobs never need it, and it is slow to import.

    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    print(text, file=sys.stderr)
    try:
        return dumps(error), text
    except Exception:
        return None, text


def main() -> int:
    _import_cloudpickle()
    folder = os.environ["DROVER_SCRATCH"]
    result = os.path.join(folder, RESULT)
    # If the job is killed, a missing result would count as undelivered, and be kept on the node.
    open(result, "wb").close()
    values: list[object] = []
    error: BaseException | None = None
    try:
        _call_each(folder, values)
    except BaseException as raised:
        error = raised
    pickled, unpicklable = _pickle_values(values)
    if unpicklable is not None:
        error = unpicklable
    # A full disk must not leave half a result.
    with open(result + ".new", "wb") as file:
        pickle.dump((pickled, None if error is None else _pickle_error(error)), file)
    os.replace(result + ".new", result)
    return 0 if error is None else RAISED


if __name__ == "__main__":
    sys.exit(main())
