"""Cancellation, shutdown, and the failure of the processes around an executor."""

import concurrent.futures
import gc
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import drover

from support import PATIENCE, block, children, once_exists, run, run_python, until


@pytest.fixture
def running(executor, tmp_path):
    future = executor.submit(block, tmp_path / "began")
    once_exists("began")
    return future


def test_cancel_stops_a_running_job(running):
    assert running.cancel() and running.cancel()
    assert concurrent.futures.wait([running], PATIENCE).done == {running}
    assert running.job().wait(PATIENCE)["state"] == "cancelled"


def test_a_job_that_someone_else_cancels_is_an_error(running):
    run("drover", "cancel", running.job().id)
    with pytest.raises(drover.JobError, match="cancelled"):
        running.result()


def test_cancelling_a_campaign_ends_the_calls_that_never_started(client):
    with drover.Executor(hold=True, campaign="unstarted") as executor:
        futures = [executor.submit(abs, n) for n in range(50)]
        assert all(future.job() for future in futures)
        client.campaign("unstarted").cancel()
        assert {future.exception().status["state"] for future in futures} == {"cancelled"}


def test_a_map_that_times_out_cancels_its_jobs(client):
    with drover.Executor(name="late") as executor:
        results = executor.map(block, ["x"] * 6, chunksize=1, timeout=0.2)
        until(lambda: client.jobs(name="late"))
        with pytest.raises(concurrent.futures.TimeoutError):
            next(results)
    assert client.jobs(name="late", all=True)[0].status()["members"]["cancelled"] == 6


def test_a_map_that_fails_cancels_its_other_jobs(client):
    with drover.Executor(name="failing") as executor, pytest.raises(ZeroDivisionError):
        list(executor.map(lambda n: block("x") if n else 1 / n, range(4)))
    assert client.jobs(name="failing", all=True)[0].status()["members"]["cancelled"] == 3


def test_shutdown_waits_and_then_refuses_calls(executor, tmp_path):
    future = executor.submit(once_exists, tmp_path / "go", 1)
    executor.shutdown(wait=False)
    assert not future.done()
    with pytest.raises(RuntimeError, match="after shutdown"):
        executor.submit(abs, 1)
    Path("go").touch()
    executor.shutdown()
    assert future.result(0) == 1


def test_shutdown_can_cancel_everything(executor, running):
    futures = [running, *(executor.submit(block, "x") for _ in range(200))]
    executor.shutdown(cancel_futures=True)
    assert all(future.cancelled() for future in futures)
    assert running.job().status()["state"] == "cancelled"


def test_a_callback_may_shut_down_or_exit(executor, tmp_path):
    first, second = (executor.submit(once_exists, tmp_path / name, name) for name in "ab")
    first.add_done_callback(lambda _: executor.shutdown())
    first.add_done_callback(lambda _: sys.exit())
    Path("a").touch()
    assert first.result() == "a"
    Path("b").touch()
    assert second.result(PATIENCE) == "b"


def test_an_executor_that_is_dropped_finishes_its_calls():
    future = drover.Executor().submit(abs, -1)
    gc.collect()
    assert future.result() == 1
    until(lambda: threading.active_count() == 1)


def test_the_interpreter_waits_for_calls_as_it_exits(tmp_path):
    run_python(
        "import drover, os\n"
        "executor = drover.Executor()\n"
        "executor.submit(os.mkdir, os.path.abspath('made'))"
    )
    assert (tmp_path / "made").is_dir()


@pytest.mark.parametrize("last_line", ["future.result()", "pass"])
def test_ctrl_c_cancels_the_jobs(client, last_line):
    source = f"""
import drover, os, signal, support
signal.signal(signal.SIGINT, signal.default_int_handler)
with drover.Executor() as executor:
    future = executor.submit(support.block, os.path.abspath("began"))
    print(future.job(), flush=True)
    {last_line}
"""
    with subprocess.Popen(
        [sys.executable, "-c", f"import sys; sys.path = {sys.path!r}\n{source}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as script:
        once_exists("began")
        os.killpg(script.pid, signal.SIGINT)
        id, errors = script.communicate(timeout=PATIENCE)
    assert errors.endswith("KeyboardInterrupt\n")
    assert client.job(id.strip()).status()["state"] == "cancelled"


def test_losing_the_wait_process_fails_the_calls_and_not_the_executor(executor, running):
    until(children)
    (watcher,) = children()
    os.kill(watcher, signal.SIGKILL)
    with pytest.raises(drover.DroverError, match="cannot wait for job"):
        running.result()
    assert running.job().status()["state"] == "cancelled"
    assert executor.submit(abs, -1).result() == 1


def test_a_call_survives_a_restart_of_the_cluster(executor, tmp_path):
    def straddle():
        (tmp_path / "began").touch()
        return once_exists(tmp_path / "go", "survived")

    future = executor.submit(straddle)
    once_exists("began")
    # A command that starts after `down` fails at once, so the wait must be known to be under way.
    executor.submit(abs, 1).result()
    run("drover", "down")
    Path("go").touch()
    run("env", "-u", "TMPDIR", "drover", "up")
    assert future.result() == "survived"
