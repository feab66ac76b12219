"""One personal cluster serves all of the tests. Each test must leave nothing behind."""

import gc
import os
import shutil
import tempfile
import threading

import pytest

import drover

from support import children, run


@pytest.fixture(scope="session")
def cluster():
    # The path of the cluster's socket must be short.
    folder = tempfile.mkdtemp(prefix="drover-test-")
    os.environ["DROVER_DIR"] = folder
    run("drover", "up", "--slots", "2", "--mem", "4G")
    yield folder
    run("drover", "down")
    shutil.rmtree(folder)


@pytest.fixture
def temporary(tmp_path):
    """The folder that stands for /tmp."""
    (tmp_path / "tmp").mkdir()
    return tmp_path / "tmp"


@pytest.fixture(autouse=True)
def tidy(cluster, temporary, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield
    gc.collect()
    live = drover.Client().jobs()
    run("drover", "cancel", "--all")
    run("drover", "wait")
    assert live == []
    assert children() == {}
    assert threading.enumerate() == [threading.main_thread()]
    assert list(temporary.iterdir()) == []


@pytest.fixture
def client():
    return drover.Client()


@pytest.fixture
def executor():
    executor = drover.Executor()
    yield executor
    executor.shutdown(cancel_futures=True)
