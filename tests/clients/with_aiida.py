import asyncio
import os
import subprocess
import sys

# AiiDA reads its profile when it is imported.
subprocess.run(["verdi", "presto"], check=True)

from aiida import engine, load_profile, manage, orm, plugins  # noqa: E402
from aiida.schedulers.datastructures import JobState  # noqa: E402

load_profile()
scheduler = sys.argv[1]
computer = orm.Computer(
    label="drover",
    hostname="localhost",
    transport_type="core.local",
    scheduler_type=f"core.{scheduler}",
    workdir=os.getcwd(),
).store()
computer.set_minimum_job_poll_interval(1)
computer.set_default_mpiprocs_per_machine(1)
computer.configure(safe_interval=0, use_login_shell=False)
code = orm.InstalledCode(computer, "/bin/bash", label="bash").store()
Add = plugins.CalculationFactory("core.arithmetic.add")


def inputs(x, y, **options):
    options.update(resources={"num_machines": 1}, max_wallclock_seconds=600, max_memory_kb=500_000)
    return {"code": code, "x": orm.Int(x), "y": orm.Int(y), "metadata": {"options": options}}


results, node = engine.run_get_node(Add, **inputs(2, 3))
assert node.is_finished_ok and results["sum"] == 5

_, broken = engine.run_get_node(Add, **inputs(2, 3, prepend_text="exit 3"))
assert broken.is_failed
details = broken.get_detailed_job_info()
assert details["retval"] == 0, details
assert ("|FAILED|" if scheduler == "slurm" else "Exit_status=3") in details["stdout"], details


async def kill_once_running(process):
    while process.node.get_scheduler_state() != JobState.RUNNING:
        await asyncio.sleep(0.2)
    process.kill()


runner = manage.get_manager().get_runner()
endless = runner.instantiate_process(Add, **inputs(2, 3, sleep=600))
runner.loop.create_task(kill_once_running(endless))
runner.loop.run_until_complete(endless.step_until_terminated())
assert endless.node.is_killed
