"""What calls return and raise."""

import asyncio
import concurrent.futures
import operator
import os
import pickle
import shlex
import shutil
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import pytest

import drover

from support import PATIENCE, children, once_exists, run_python


def job_id(_=None):
    return os.environ["DROVER_JOB_ID"]


def test_a_call_takes_any_arguments_and_runs_as_a_job(executor):
    offset = 5
    future = executor.submit(
        lambda a, fn, cores: (a + fn + cores + offset, job_id()), 1, 2, cores=3
    )
    assert isinstance(future, concurrent.futures.Future)
    assert future.result() == (11, future.job().id)


def test_a_scripts_own_classes_and_modules_reach_the_job():
    Path("beside.py").write_text("def double(n): return 2 * n")
    source = """
import dataclasses, beside, drover

@dataclasses.dataclass
class Point:
    x: int

with drover.Executor() as executor:
    print(executor.submit(lambda p: Point(beside.double(p.x)), Point(2)).result() == Point(4))
"""
    assert run_python(source) == "True\n"


def test_large_values_travel_both_ways(executor):
    data = os.urandom(20 * 2**20)
    assert executor.submit(lambda value: value[::-1], data).result() == data[::-1]


def test_the_job_needs_no_sight_of_the_pickles(temporary):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot make a mount namespace")
    hide = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', temporary]
    with drover.Executor(python=[*hide, sys.executable], clean_env=True) as executor:
        assert executor.submit(os.listdir, temporary).result() == []
        assert [folder.stat().st_mode & 0o777 for folder in temporary.iterdir()] == [0o700]


def test_an_exception_comes_back_with_its_traceback(executor):
    def inverse(n):
        return 1 / n

    future = executor.submit(inverse, 0)
    error = future.exception()
    assert isinstance(error, ZeroDivisionError)
    text = "".join(traceback.format_exception(type(error), error, None))
    assert f"in job {future.job()}:" in text and "return 1 / n" in text
    assert "_call_each" not in text
    assert future.job().status()["state"] == "failed"
    assert executor.submit(sys.exit, 4).exception().code == 4


def test_an_exception_that_cannot_be_rebuilt_comes_back_as_text(executor):
    class Picky(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def fail(make):
        raise make()

    for make, text in [
        (lambda: Picky("salt", "pepper"), "Picky: salt and pepper"),
        (lambda: ValueError(threading.Lock()), "ValueError: <unlocked"),
    ]:
        with pytest.raises(drover.RemoteError, match=text):
            executor.submit(fail, make).result()


def test_what_cannot_be_pickled_is_an_error_of_that_call_alone(executor):
    class Unreadable:
        def __reduce__(self):
            return int, ("unreadable",)

    with pytest.raises(TypeError, match="pickle"):
        executor.submit(print, threading.Lock())
    with pytest.raises(TypeError, match="pickle"):
        executor.map(print, [1, threading.Lock()])
    with pytest.raises(TypeError, match="pickle"):
        executor.submit(lambda: threading.Lock()).result()
    with pytest.raises(ValueError, match="unreadable"):
        executor.submit(print, Unreadable()).result()
    with pytest.raises(ValueError, match="unreadable"):
        executor.submit(Unreadable).result()
    assert executor.submit(abs, -1).result() == 1


def test_map_keeps_the_order_and_chooses_chunks_from_the_cores(executor):
    results = list(executor.map(lambda a, b: (a * b, job_id()), range(10_000), range(20_000)))
    assert [value for value, _ in results] == [n * n for n in range(10_000)]
    assert len({id for _, id in results}) == 4
    assert len(set(executor.map(job_id, range(5)))) == 4
    assert list(executor.map(abs, [])) == []


def test_map_takes_a_chunk_size_and_options(executor, client):
    ids = list(executor.map(job_id, range(5), chunksize=2, name="chunks", cores=2))
    assert [ids.count(id) for id in dict.fromkeys(ids)] == [2, 2, 1]
    status = client.job(ids[0]).status()
    assert (status["name"], status["cores"]) == ("chunks", 2)
    with pytest.raises(ValueError, match="chunksize"):
        executor.map(abs, [1], chunksize=0)


@pytest.mark.parametrize(
    "function, error",
    [(lambda n: 1 // n, ZeroDivisionError), (lambda n: n or threading.Lock(), TypeError)],
)
def test_map_yields_the_results_before_a_failure_in_the_same_chunk(executor, function, error):
    results = executor.map(function, [1, 1, 0, 1], chunksize=4)
    assert [next(results), next(results)] == [1, 1]
    with pytest.raises(error):
        next(results)


def test_options_apply_beside_the_executors_own_files(tmp_path):
    def shout():
        print("said")
        Path("loud").write_text(Path("quiet").read_text().upper() + os.environ["MARK"])

    Path("quiet").write_text("hey")
    options = {"stage_in": "quiet", "stage_out": ["loud"], "env": {"MARK": "!"}, "output": "log"}
    with drover.Executor(**options) as executor:
        os.chdir("/")
        future = executor.submit(shout)
        assert future.result() is None
    assert (tmp_path / "loud").read_text() == "HEY!"
    assert future.job().logs() == "said\n"


def test_a_job_in_a_lasting_folder_leaves_nothing_there(tmp_path):
    Path("work").mkdir()
    with drover.Executor(dir="work") as executor:
        assert executor.submit(os.getcwd).result() == str(tmp_path / "work")
    assert os.listdir("work") == []


def test_a_call_that_raises_is_retried():
    with drover.Executor(retries=1) as executor:
        assert executor.submit(lambda: 1 / (int(os.environ["DROVER_ATTEMPT"]) - 1)).result() == 1


def test_bad_options_are_refused():
    with pytest.raises(TypeError, match="array"):
        drover.Executor(array="1-3")
    with pytest.raises(TypeError, match="type object"):
        drover.Executor(mem=object())
    with drover.Executor() as executor:
        refused = executor.map(abs, [1], corse=2)
        assert executor.submit(abs, -1).result() == 1
        with pytest.raises(drover.DroverError, match="corse"):
            next(refused)


def test_without_a_cluster_each_future_fails():
    with drover.Executor("none") as executor:
        future = executor.submit(abs, 1)
        assert "drover up" in str(future.exception())
        assert future.job() is None


def test_the_temporary_folder_may_have_braces_but_no_colon(tmp_path, monkeypatch):
    for name in ("a {id} b", "a:b"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "a {id} b"))
    with drover.Executor() as executor:
        assert executor.submit(abs, -1).result() == 1
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "a:b"))
    with pytest.raises(drover.DroverError, match="colon"):
        drover.Executor()
    assert os.listdir("a:b") == []


@pytest.mark.parametrize(
    "options, function, reason",
    [
        ({"time": "1s"}, lambda: threading.Event().wait(), "time_limit"),
        ({"mem": "64M"}, lambda: (b"x" * 2**28, threading.Event().wait()), "memory_limit"),
        ({}, lambda: os.kill(os.getpid(), 9), "signalled"),
        ({}, lambda: os._exit(0), "exited"),
        ({"python": "no-such-python"}, abs, "bad_command"),
    ],
)
def test_a_job_that_dies_says_how(options, function, reason):
    with drover.Executor(**options) as executor:
        future = executor.submit(function)
        error = future.exception()
    assert isinstance(error, drover.JobError)
    assert error.status["reason"] == reason
    assert str(error).startswith(f"job {future.job()} ")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_the_error_of_a_dead_job_has_the_end_of_its_output(executor):
    def die():
        print("x" * 100_000, "last words", flush=True)
        os._exit(7)

    text = str(executor.submit(die).exception())
    assert "code 7" in text and text.endswith("last words") and len(text) < 3000


def test_another_release_of_python_is_refused(executor, monkeypatch):
    monkeypatch.setattr("drover._worker.python_release", lambda: "cpython 2.7")
    with pytest.raises(RuntimeError, match="comes from cpython 2.7"):
        executor.submit(abs, 1).result()


def test_futures_complete_in_the_order_of_their_ends(executor, tmp_path):
    slow = executor.submit(once_exists, tmp_path / "go", "slow")
    quick = executor.submit(str, "quick")
    ends = concurrent.futures.as_completed([slow, quick], PATIENCE)
    assert next(ends) is quick
    with pytest.raises(concurrent.futures.TimeoutError):
        slow.result(0.01)
    Path("go").touch()
    assert next(ends).result() == "slow"


def test_asyncio_and_callbacks_can_use_it(executor):
    async def add():
        return await asyncio.get_running_loop().run_in_executor(executor, operator.add, 1, 2)

    assert asyncio.run(add()) == 3
    chained = concurrent.futures.Future()
    executor.submit(abs, -2).add_done_callback(
        lambda first: chained.set_result(executor.submit(pow, first.result(), 3))
    )
    assert chained.result().result() == 8


def test_calls_share_the_next_submission_and_one_wait(tmp_path):
    # This stands in front of the command, notes each use, and keeps it waiting for a file.
    gate = tmp_path / "gate"
    gate.write_text(
        '#!/bin/sh\necho "$1" >>uses\nuntil [ -e open ]; do sleep 0.01; done\n'
        f'exec {shlex.quote(shutil.which("drover"))} "$@"\n'
    )
    gate.chmod(0o700)
    with drover.Executor(program=gate) as executor:
        futures = [executor.submit(abs, 0)]
        once_exists("uses")
        futures += [executor.submit(abs, -n) for n in range(1, 8)]
        assert futures.pop(4).cancel()
        with pytest.raises(TimeoutError):
            futures[0].job(0)
        Path("open").touch()
        assert [future.result() for future in futures] == [0, 1, 2, 3, 5, 6, 7]
        assert len(children()) == 1
    assert sorted(Path("uses").read_text().split()) == ["submit", "submit", "wait"]
    assert drover.Client().job(futures[1].job().id.partition("[")[0]).status()["array_size"] == 6


def test_many_threads_can_submit(executor):
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        results = threads.map(lambda n: executor.submit(abs, -n).result(), range(12))
        assert list(results) == list(range(12))


def test_one_log_keeps_what_every_call_printed(tmp_path):
    log = tmp_path / "calls.log"
    with drover.Executor(output_log=str(log)) as executor:
        for number in range(3):
            executor.submit(print, number).result()
        list(executor.map(print, [3, 4]))
    assert sorted(log.read_text().split()) == ["0", "1", "2", "3", "4"]


def test_a_call_that_is_killed_leaves_nothing_on_its_node():
    with drover.Executor() as executor:
        future = executor.submit(lambda: os.kill(os.getpid(), 9))
        assert isinstance(future.exception(), drover.JobError)
        assert future.job().status()["undelivered"] is None
