"""Writes Python values in the forms that the command reads. The command alone checks them."""

from __future__ import annotations

import json
import numbers
import os
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, Union

StrPath = Union[str, "os.PathLike[str]"]


class HasId:
    """Stands for its id wherever it is given as a value."""

    id: str


def _plain(value: object) -> object:
    if isinstance(value, HasId):
        return value.id
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.3f}s"
    if isinstance(value, datetime):
        return f"@{value.timestamp():.0f}"
    if isinstance(value, Mapping):
        return dict(value)
    # NumPy's numbers are no subclasses of Python's.
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(
        f"Drover cannot take a value of type {type(value).__name__}; give a string or a number"
    )


_ENCODER = json.JSONEncoder(default=_plain, allow_nan=False, separators=(",", ":"))


def json_line(value: object) -> str:
    return _ENCODER.encode(value) + "\n"


def word(value: object) -> str:
    """Returns a value as one argument of a command."""
    return value if isinstance(value, str) else str(_plain(value))


def flags(options: Mapping[str, Any]) -> list[str]:
    """Turns `state=["a", "b"], hold=True` into `--state a,b --hold`."""
    words = []
    for key, value in options.items():
        if value is None or value is False:
            continue
        words.append("--" + key.replace("_", "-"))
        if isinstance(value, (list, tuple, set, frozenset)):
            words.append(",".join(map(word, value)))
        elif value is not True:
            words.append(word(value))
    return words
