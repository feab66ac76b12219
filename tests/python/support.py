"""What the tests share, including functions that their jobs import."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 60


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_python(source):
    """Runs the text as a script, whose functions can travel only by value."""
    Path("script.py").write_text(source)
    return run(sys.executable, "-W", "error", "script.py")


def children():
    """Returns the command line of each child of this process, by its id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if int((process / "stat").read_text().rpartition(")")[2].split()[1]) == os.getpid():
                found[int(process.name)] = (process / "cmdline").read_text().split("\0")
        except OSError:
            continue  # It has just ended.
    return found


def block(marker):
    """Says that it has begun, and never ends."""
    Path(marker).touch()
    time.sleep(3600)


def once_exists(path, value=None):
    until(Path(path).exists)
    return value
