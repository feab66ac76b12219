"""Runs each case under an original scheduler and under Drover, and compares what it prints."""

import difflib
import os
import re
import shlex
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIFFERENCES = ROOT / "docs/users/differences.md"
CASES_AT_ONCE = 8

# Shell functions that every case may use.
FUNCTIONS = r"""
say() { echo "\$ $*"; "$@"; echo "[$?]"; }
await() { until eval "$1"; do sleep 0.1; done; }
"""


@dataclass
class Case:
    """A bash script that runs in a folder of its own. Its standard output is compared."""

    name: str
    script: str
    files: dict = field(default_factory=dict)  # Those that start with #! are executable.
    alone: bool = False  # Such cases run first, one at a time, so job ids are predictable.
    timeout: int = 120


@dataclass
class Side:
    """One of the two running schedulers."""

    name: str  # "original" or "drover"
    folder: Path
    enter: list  # The command that puts a client where it can reach the scheduler.
    environment: dict


def plain_environment(folder):
    home = folder / "home"
    home.mkdir(parents=True)
    home.chmod(0o777)
    return {"PATH": "/usr/bin:/bin", "HOME": str(home), "USER": "root", "LOGNAME": "root",
            "SHELL": "/bin/bash", "LANG": "C"}


@contextmanager
def original(suite, folder):
    script = ROOT / "bench/peers/clusters" / f"{suite.PEER}.sh"
    cluster = folder / "cluster"
    environment = plain_environment(folder)
    profile = os.environ | {"PEER_PROFILE": "compare"} | getattr(suite, "PEER_SETTINGS", {})
    if subprocess.run([script, "installed"], env=profile, check=False).returncode != 0:
        subprocess.run([script, "install"], env=profile, check=True)
    try:
        subprocess.run([script, "start", cluster, str(suite.SLOTS)], env=profile, check=True)
        exported = subprocess.check_output(
            ["bash", "-c", 'eval "$("$0" env "$1")" && env -0 -u PEER_PROFILE -u _ -u SHLVL -u PWD', script, cluster],
            env=environment | {"PEER_PROFILE": "compare"}, text=True)
        environment = dict(pair.split("=", 1) for pair in exported.split("\0") if pair)
        yield Side("original", folder, shlex.split(environment.pop("PEER_ENTER")), environment)
    finally:
        subprocess.run([script, "stop", cluster], env=profile, check=False)


@contextmanager
def drover(suite, folder, programs):
    cluster = folder / "cluster"
    environment = plain_environment(folder) | {"DROVER_DIR": str(cluster), "PATH": f"{programs}:/usr/bin:/bin"}
    cluster.mkdir(mode=0o700)
    for name, text in suite.DROVER_FILES.items():
        (cluster / name).write_text(text)

    def run(*arguments, check):
        subprocess.run([programs / "drover", *arguments], env=environment, check=check, stdout=subprocess.DEVNULL)

    try:
        run("up", "--slots", str(suite.SLOTS), *getattr(suite, "DROVER_UP", []), check=True)
        yield Side("drover", folder, [], environment)
    finally:
        run("cancel", "--all", check=False)
        run("wait", check=False)
        run("down", check=False)


def run_case(suite, side, number, case):
    """Returns the case's output, or None if it did not end in time."""
    folder = side.folder / f"case{number}"
    folder.mkdir()
    for name, text in case.files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o777 if text.startswith("#!") else 0o666)
    for path in [folder, *folder.rglob("*")]:
        if path.is_dir():
            path.chmod(0o777)  # HTCondor's clients run as an ordinary user.

    script = FUNCTIONS + suite.PRELUDE[side.name] + "\n" + case.script
    output, errors = folder.with_suffix(".out"), folder.with_suffix(".err")
    with output.open("w") as out, errors.open("w") as err:
        shell = subprocess.Popen([*side.enter, "env", "-C", folder, "bash", "-c", script], env=side.environment,
                                 stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True)
    try:
        shell.wait(case.timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()

    text = output.read_text(errors="replace").replace(str(folder), "$CASE").replace(str(side.folder), "$SIDE")
    for rewrite in [suite.normalise, *suite.ALLOWED.values()]:
        text = rewrite(text, side.name)
    return text


def run_cases(suite, side, cases):
    numbered = list(enumerate(cases))
    results = {number: run_case(suite, side, number, case) for number, case in numbered if case.alone}
    with ThreadPoolExecutor(CASES_AT_ONCE) as pool:
        running = {number: pool.submit(run_case, suite, side, number, case)
                   for number, case in numbered if not case.alone}
    results |= {number: result.result() for number, result in running.items()}
    return [results[number] for number, _ in numbered]


def fault_of(expected, found):
    if expected is None or found is None:
        return f"It did not end in time under {'the original' if expected is None else 'Drover'}.\n"
    if not expected.strip():
        return "It printed nothing under the original, so it compares nothing.\n"
    return "".join(difflib.unified_diff(expected.splitlines(True), found.splitlines(True), "original", "drover", n=2))


def compare(suite, cases, folder, programs):
    """Prints each difference, and returns the number of cases that differ."""
    listed = re.findall(r"^\| \*\*(.+?)\*\* \|", DIFFERENCES.read_text(), re.MULTILINE)
    if unlisted := set(suite.ALLOWED) - set(listed):
        raise SystemExit(f"{DIFFERENCES} gives no reason for: {', '.join(unlisted)}")

    with original(suite, folder / "original") as first, drover(suite, folder / "drover", programs) as second:
        with ThreadPoolExecutor(2) as pool:
            expected, found = pool.map(lambda side: run_cases(suite, side, cases), [first, second])

    failures = 0
    for number, case in enumerate(cases):
        if fault := fault_of(expected[number], found[number]):
            failures += 1
            print(f"=== case{number}: {case.name}\n{fault}")
    return failures
