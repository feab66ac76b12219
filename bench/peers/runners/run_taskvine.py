"""Usage: run_taskvine.py WORKER SLOTS JOBS

Runs ./noop.sh JOBS times, and prints the seconds from the first submission to the last result.
"""

import os
import shlex
import subprocess
import sys
import time

import ndcctools.taskvine as vine

PATIENCE = 240


def run(manager, jobs):
    command = f"exec {shlex.quote(os.path.abspath('noop.sh'))} >/dev/null 2>&1"
    for _ in range(jobs):
        task = vine.Task(command)
        task.set_cores(1)
        manager.submit(task)
    for _ in range(jobs):
        task = manager.wait(PATIENCE)
        if task is None or not task.successful():
            sys.exit("error: a TaskVine task failed, or did not end")


def main():
    program, slots, jobs = sys.argv[1:]
    manager = vine.Manager(port=0)
    worker = subprocess.Popen(
        [program, "--cores", slots, "--workspace", os.path.abspath("worker"),
         "127.0.0.1", str(manager.port)],
        stdout=subprocess.DEVNULL)
    try:
        run(manager, 1)  # The worker's start is not timed.
        began = time.monotonic()
        run(manager, int(jobs))
        print(time.monotonic() - began)
    finally:
        worker.terminate()
        worker.wait()


main()
