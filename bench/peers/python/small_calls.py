"""Usage: small_calls.py TOOL CALLS SLOTS BATCHES

Starts a tool, maps a small function over CALLS numbers, and writes the time of the last result to
the file `finished`. Stopping the tool comes after that, and is not timed.

The peers run on this host with no batch system under them, which is their quickest way to start.
Each gets its calls in batches, has a process for each slot, and has its monitoring turned off.
"""

import subprocess
import sys
import time
from contextlib import contextmanager


def square(n):
    return n * n


def square_each(batch):
    return [square(n) for n in batch]


@contextmanager
def with_drover(numbers, _batches, slots):
    import drover

    subprocess.run(["drover", "up", "--slots", str(slots)], check=True)
    try:
        with drover.Executor() as executor:
            yield [list(executor.map(square, numbers))]
    finally:
        subprocess.run(["drover", "down"], check=True)


@contextmanager
def with_dask(_numbers, batches, slots):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=slots, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        yield client.gather(client.map(square_each, batches, pure=False))


@contextmanager
def with_parsl(_numbers, batches, slots):
    import parsl
    from parsl.executors import HighThroughputExecutor
    from parsl.providers import LocalProvider

    executor = HighThroughputExecutor(
        address="127.0.0.1",
        max_workers_per_node=slots,
        cores_per_worker=0.001,  # The number of slots alone decides how many workers there are.
        prefetch_capacity=len(batches),
        provider=LocalProvider(init_blocks=1, min_blocks=1, max_blocks=1),
    )
    # The first block starts at the strategy's first turn, which by default may take five seconds.
    config = parsl.Config(
        [executor], usage_tracking=0, initialize_logging=False, strategy_period=0.05
    )

    @parsl.python_app
    def app(batch):
        # Parsl sends no globals with a function, so this one cannot call `square`.
        return list(map(lambda n: n * n, batch))

    with parsl.load(config):
        yield [future.result() for future in [app(batch) for batch in batches]]


@contextmanager
def with_submitit(_numbers, batches, slots):
    import submitit

    # Its local executor starts every job at once, so each slot gets one sequence of batches.
    sequences = [submitit.helpers.FunctionSequence() for _ in range(slots)]
    for number, batch in enumerate(batches):
        sequences[number * slots // len(batches)].add(square_each, batch)
    jobs = submitit.LocalExecutor("logs").submit_array([each for each in sequences if len(each)])
    # `result` alone would look only once a second.
    for _ in submitit.helpers.as_completed(jobs, poll_frequency=0.01):
        pass
    yield [batch for job in jobs for batch in job.result()]


def main():
    tool = {
        "drover": with_drover,
        "dask": with_dask,
        "parsl": with_parsl,
        "submitit": with_submitit,
    }[sys.argv[1]]
    calls, slots, count = map(int, sys.argv[2:])
    numbers = range(calls)
    batches = [list(numbers[n * calls // count : (n + 1) * calls // count]) for n in range(count)]
    with tool(numbers, batches, slots) as results:
        finished = time.monotonic()
    if [value for batch in results for value in batch] != square_each(numbers):
        sys.exit("the results are wrong")
    with open("finished", "w") as file:
        file.write(str(finished))


if __name__ == "__main__":
    main()
