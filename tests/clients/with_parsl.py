import sys
import time

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.jobs.states import JobState
from parsl.launchers import SimpleLauncher, SrunLauncher
from parsl.providers import PBSProProvider, SlurmProvider, TorqueProvider

kind = {"torque": TorqueProvider, "pbspro": PBSProProvider, "slurm": SlurmProvider}[sys.argv[1]]
provider = kind(
    launcher=SrunLauncher() if kind is SlurmProvider else SimpleLauncher(),
    worker_init=f"export PATH=$PATH:{sys.prefix}/bin",
    max_blocks=1,
)
executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=2, provider=provider)


@parsl.python_app
def inverse(n):
    return 1 / n


with parsl.load(parsl.Config([executor], usage_tracking=0)):
    assert [future.result() for future in map(inverse, [1, 2, 4])] == [1, 0.5, 0.25]
    assert isinstance(inverse(0).exception(), ZeroDivisionError)

broken = provider.submit("exit 3", 1)
while not provider.status([broken])[0].terminal:
    time.sleep(0.2)

endless = provider.submit("sleep 600", 1)
while provider.status([endless])[0].state != JobState.RUNNING:
    time.sleep(0.2)
assert provider.cancel([endless]) == [True]
