import os
import signal
import threading
import time

from toil.common import Toil
from toil.exceptions import FailedJobsException
from toil.job import Job


def square(n):
    return n * n


def total(job):
    return job.addFollowOnFn(sum_of, [job.addChildFn(square, n).rv() for n in range(3)]).rv()


def sum_of(numbers):
    return sum(numbers)


def broken():
    raise RuntimeError("broken")


def endless(marker):
    open(marker, "w").close()
    time.sleep(600)


def run(name, job):
    options = Job.Runner.getDefaultOptions(os.path.abspath(name))
    options.batchSystem = "torque"
    options.defaultDisk = options.defaultMemory = 2**30
    options.retryCount = 0
    options.statePollingWait = 1
    with Toil(options) as toil:
        return toil.start(job)


def interrupt_at(marker):
    while not os.path.exists(marker):
        time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    assert run("total", Job.wrapJobFn(total)) == 5
    threading.Thread(target=interrupt_at, args=["began"], daemon=True).start()
    for name, job, error in [
        ("broken", Job.wrapFn(broken), FailedJobsException),
        ("endless", Job.wrapFn(endless, os.path.abspath("began")), KeyboardInterrupt),
    ]:
        try:
            run(name, job)
        except error:
            continue
        raise AssertionError(f"{name} succeeded")
