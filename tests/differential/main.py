"""Compares Drover with the schedulers that it imitates. See README.md."""

import argparse
import importlib
import random
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import frame

SUITES = ["slurm_jobs", "slurm_status", "slurm_steps", "gridengine", "htcondor", "dagman"]


def run_suite(name, options):
    suite = importlib.import_module(name)
    cases = [case for case in suite.cases(random.Random(options.seed), options.count)
             if re.search(options.only, case.name)]
    if not cases:
        sys.exit(f"{name}: no case matches '{options.only}'")
    folder = Path(tempfile.mkdtemp(prefix="compare-"))
    folder.chmod(0o755)
    failures = frame.compare(suite, cases, folder, options.programs.resolve())
    print(f"{name}: {len(cases) - failures} of {len(cases)} cases agree, with seed {options.seed}.", flush=True)
    if failures:
        print(f"The cases' files are in {folder}.")
    else:
        shutil.rmtree(folder)
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30, help="how many cases each suite draws from the seed")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the cases whose names match")
    parser.add_argument("--programs", type=Path, default=frame.ROOT / "build/bin", metavar="FOLDER")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the clusters are stopped.
    sys.exit(1 if sum(run_suite(name, options) for name in options.suites or SUITES) else 0)


main()
