"""The package installs with pip, with no network."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support import ROOT, run

PIP = ["-m", "pip", "--isolated", "--no-cache-dir", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-build-isolation"]
USE = """
import importlib.metadata, os, sys, drover
assert drover.__file__.startswith(sys.prefix)
assert os.path.exists(os.path.join(os.path.dirname(drover.__file__), "py.typed"))
with drover.Executor() as executor:
    assert executor.submit(lambda: sys.prefix).result() == sys.prefix
print("drover", importlib.metadata.version("drover"))
"""


@pytest.fixture
def python(monkeypatch):
    """A fresh environment's interpreter. It borrows pip and cloudpickle from this one."""
    monkeypatch.delenv("PYTHONPATH")
    run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "env")
    # A build writes beside the source, so it gets a copy.
    shutil.copytree(ROOT / "python", "source/python", ignore=shutil.ignore_patterns("build"))
    return os.path.abspath("env/bin/python")


def test_a_wheel_installs(python):
    run(python, *PIP, "wheel", *OFFLINE, "--no-deps", "source/python")
    (wheel,) = Path().glob("drover-*-py3-none-any.whl")
    run(python, *PIP, "install", *OFFLINE, wheel)
    assert run(python, "-c", USE) == run("drover", "--version")


def test_a_git_url_installs(python):
    git = ["git", "-C", "source", "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "Add the package")
    url = f"git+{Path('source').resolve().as_uri()}#subdirectory=python"
    run(python, *PIP, "install", *OFFLINE, url)
    assert run(python, "-c", USE) == run("drover", "--version")
