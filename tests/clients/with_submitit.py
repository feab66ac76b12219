import time

import submitit

executor = submitit.AutoExecutor("logs")
assert executor.cluster == "slurm"
executor.update_parameters(timeout_min=10, mem_gb=1, slurm_array_parallelism=2)

squares = executor.map_array(pow, range(4), [2] * 4)
assert [job.result() for job in squares] == [0, 1, 4, 9]

executor.update_parameters(tasks_per_node=2)
assert executor.submit(lambda: submitit.JobEnvironment().global_rank).results() == [0, 1]
executor.update_parameters(tasks_per_node=1)


def await_state(job, state):
    while not job.get_info(mode="force").get("State", "").startswith(state):
        time.sleep(0.2)


broken = executor.submit(divmod, 1, 0)
assert "ZeroDivisionError" in str(broken.exception())
await_state(broken, "FAILED")

endless = executor.submit(time.sleep, 600)
await_state(endless, "RUNNING")
endless.cancel()
await_state(endless, "CANCELLED")
