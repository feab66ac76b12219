import subprocess
import sys

from dask.distributed import Client
from dask_jobqueue import PBSCluster, SLURMCluster

kind, hold = {"pbs": (PBSCluster, "-h"), "slurm": (SLURMCluster, "-H")}[sys.argv[1]]


def cluster(**options):
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return kind(
        cores=1,
        memory="1GB",
        n_workers=2,
        scheduler_options=local,
        worker_extra_args=["--host", "127.0.0.1", "--no-dashboard"],
        **options,
    )


with cluster() as workers, Client(workers) as client:
    client.wait_for_workers(2)
    assert client.submit(sum, client.map(lambda n: n * n, range(10))).result() == 285
    assert isinstance(client.submit(lambda: 1 / 0).exception(), ZeroDivisionError)

with cluster(job_script_prologue=["exit 3"]) as workers, Client(workers):
    subprocess.run(["drover", "wait"], check=True)

with cluster(job_extra_directives=[hold]) as workers, Client(workers):
    pass  # Closing it cancels the held jobs.
