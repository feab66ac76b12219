"""Usage: compare.py CALLS SLOTS ROUNDS

Runs small_calls.py for each tool in turn, and prints the medians. Start it with measure-python.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

PATIENCE = 240
PEERS = ("dask", "parsl", "submitit")
# A peer is credited with the best of these. Drover chooses its own.
BATCHES_PER_SLOT = (1, 4)


def measure(tool, calls, slots, batches):
    script = Path(__file__).with_name("small_calls.py")
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        done = subprocess.run(
            [sys.executable, script, tool, str(calls), str(slots), str(batches)],
            cwd=folder,
            env={**os.environ, "HOME": folder, "TMPDIR": folder, "DROVER_DIR": f"{folder}/cluster"},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if done.returncode != 0:
            sys.exit(f"error: {tool} failed:\n{done.stdout}{done.stderr}")
        return float(Path(folder, "finished").read_text()) - start


def main():
    calls, slots, rounds = map(int, sys.argv[1:])
    setups = [("drover", 0), *((peer, n * slots) for peer in PEERS for n in BATCHES_PER_SLOT)]
    times = {setup: [] for setup in setups}
    for _ in range(rounds + 1):
        for tool, batches in setups:
            times[tool, batches].append(measure(tool, calls, slots, batches))
    # The first round only compiles modules and fills the page cache.
    times = {setup: values[1:] for setup, values in times.items()}
    medians = {setup: statistics.median(values) for setup, values in times.items()}

    print(f"{calls} calls, {slots} slots, {rounds} rounds, Python {sys.version.split()[0]}\n")
    print("| Tool | Batches | Median | Range | Ratio to Drover |")
    print("|---|--:|--:|--:|--:|")
    for tool in ("drover", *PEERS):
        best = min((setup for setup in setups if setup[0] == tool), key=medians.get)
        name = "Drover" if tool == "drover" else f"{tool} {version(tool)}"
        print(
            f"| {name} | {best[1] or 'its default'} | {medians[best]:.2f} s "
            f"| {min(times[best]):.2f} to {max(times[best]):.2f} s "
            f"| {medians[best] / medians['drover', 0]:.1f} |"
        )


if __name__ == "__main__":
    main()
