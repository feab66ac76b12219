import os
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import drover

from support import run_python, until


def test_a_command_runs_with_its_arguments_untouched(client):
    job = client.submit(["printf", "%s|", "a b", "$HOME", "é\n", 7, Path("x")])
    assert job.wait()["state"] == "succeeded"
    assert job.logs() == "a b|$HOME|é\n|7|x|"


def test_a_script_runs_and_can_be_read_and_submitted_again(client):
    Path("job.sh").write_text('#!/bin/sh\necho "$1 $SEED"; exit 3\n')
    job = client.submit(script=Path("job.sh"), args=[5], env={"SEED": 7})
    assert job.wait()["exit_code"] == 3
    Path("job.sh").unlink()
    assert "$SEED" in job.script()
    again = job.resubmit()
    assert again != job
    assert again.wait()["exit_code"] == 3
    assert again.logs() == "5 7\n"


def test_python_values_become_options(client):
    first = client.submit(["true"], hold=True)
    start = datetime.now().replace(microsecond=0) + timedelta(days=1)
    job = client.submit(
        ["true"], mem="1M", time=timedelta(minutes=90), start_after=start, after_ok=[first]
    )
    status = job.status()
    assert (status["memory"], status["time_limit"]) == (2**20, 5400)
    assert status["start_after"] == start.timestamp()
    assert [entry["id"] for entry in status["dependencies"]] == [first.id]
    job.cancel()
    first.cancel()


def test_the_type_of_a_status_names_only_real_fields(client):
    assert set(drover.Status.__annotations__) <= set(client.submit(["true"]).wait())


def test_a_job_is_held_explained_and_released(client):
    job = client.submit(["true"], hold=True)
    assert job.why()["state"] == "held"
    for timeout in (0.05, 0, -1, timedelta(milliseconds=1)):
        with pytest.raises(TimeoutError):
            job.wait(timeout)
    job.release()
    assert job.wait(60)["state"] == "succeeded"


def test_a_running_job_is_cancelled(client):
    job = client.submit(["sleep", 3600])
    until(lambda: job.status()["state"] == "running")
    job.cancel()
    assert job.status(refresh=False)["state"] == "running"
    assert job.wait()["state"] == "cancelled"
    with pytest.raises(drover.DroverError, match="already ended"):
        job.cancel()


@pytest.mark.parametrize(
    "command, options, message",
    [
        (["true"], {"corse": 2}, "corse.* is not a key"),
        (["true"], {"mem": "lots"}, "lots"),
        (["true"], {"queue": "nowhere"}, "nowhere"),
        ("echo hello", {}, "list of strings"),
        (None, {}, "either"),
    ],
)
def test_a_refusal_has_the_commands_message(client, command, options, message):
    with pytest.raises(drover.DroverError, match=message):
        client.submit(command, **options)


def test_a_value_with_no_meaning_is_refused(client):
    with pytest.raises(TypeError, match="type object"):
        client.submit(["true"], mem=object())
    with pytest.raises(TypeError, match="type NoneType"):
        client.submit(["echo", None])


def test_a_warning_is_logged(client, caplog):
    Path("job.sh").write_text("#!/bin/sh\ntrue\n#DROVER --cores 2\n")
    client.submit(script="job.sh").wait()
    assert "#DROVER" in caplog.text


def test_the_cluster_and_the_program_can_be_named(cluster, monkeypatch):
    program = os.path.relpath(shutil.which("drover"))
    with monkeypatch.context() as changed:
        changed.setenv("DROVER_DIR", os.path.abspath("none"))
        changed.setenv("PATH", os.path.abspath("none"))
        with pytest.raises(drover.DroverError, match="cannot run 'drover'"):
            drover.Client(cluster).jobs()
        with pytest.raises(drover.DroverError, match="drover up"):
            drover.Client(program=program).jobs()
        job = drover.Client(cluster, program=program).submit(["/bin/true"])
        assert job.wait()["state"] == "succeeded"


def test_a_sweep_takes_rows_or_a_file(client):
    Path("rows.csv").write_text('word,n\n"a, b",1\n$(c),2\n')
    for rows in ("rows.csv", Path("rows.csv"), ({"word": w} for w in ("a, b", "$(c)"))):
        sweep = client.sweep(rows, ["echo", "{word}"])
        assert sweep.wait()["members"]["succeeded"] == 2
        assert [member.logs() for member in sweep.members()] == ["a, b\n", "$(c)\n"]
        assert sweep.member(2).status()["row"]["word"] == "$(c)"


def test_a_sweep_may_be_larger_than_a_line(client):
    sweep = client.sweep(({"text": f"{n:01000}"} for n in range(9000)), ["true"], hold=True)
    assert sweep.status()["array_size"] == 9000
    sweep.cancel()
    assert sweep.wait()["members"]["cancelled"] == 9000


def test_a_sweep_with_no_rows_or_an_unknown_column_is_refused(client):
    with pytest.raises(drover.DroverError, match="row"):
        client.sweep([], ["true"])
    with pytest.raises(drover.DroverError, match="sample"):
        client.sweep([{"sample": 1}], ["echo", "{smaple}"])


def test_only_the_failed_members_run_again(client):
    Path("1").touch()
    sweep = client.sweep([{"file": 1}, {"file": 2}], ["cat", "{file}"], mem="64M")
    assert sweep.wait()["state"] == "failed"
    assert sweep.members(state="failed") == [sweep.member(2)]
    assert sweep.why()["summary"]
    Path("2").touch()
    assert sweep.retry(mem="2x") == {"retried": 1, "restored": 0}
    assert sweep.wait()["state"] == "succeeded"
    members = [member.status(refresh=False) for member in sweep.members()]
    assert [member["attempts"] for member in members] == [1, 2]
    assert members[1]["memory"] == 128 * 2**20


def test_a_pipeline_is_mended(client):
    campaign = client.pipeline(
        [
            {"step": "read", "each": [{"file": "input"}], "command": ["cat", "{file}"]},
            {"step": "end", "after_ok": "read", "command": ["echo", "done"], "time": "2h"},
        ],
        "mended",
        time="1h",
    )
    assert [job["state"] for job in campaign.wait()] == ["failed", "cancelled"]
    assert [job["time_limit"] for job in campaign.status()] == [3600, 7200]
    assert campaign.why()["summary"]
    Path("input").write_text("text\n")
    assert campaign.retry() == {"retried": 1, "restored": 1}
    assert [job["state"] for job in campaign.wait()] == ["succeeded", "succeeded"]
    assert campaign.logs() == {
        campaign.step("read").member(1).id: "text\n",
        campaign.step("end").id: "done\n",
    }
    with pytest.raises(drover.DroverError, match="it has read, end"):
        campaign.step("other")


def test_a_campaign_is_held_released_and_cancelled(client):
    other = client.submit(["true"], hold=True)
    campaign = client.pipeline([{"command": ["true"]}] * 2, "paused", start_after="1h")
    campaign.hold()
    assert [job["state"] for job in campaign.status()] == ["held", "held"]
    campaign.release()
    assert len(campaign.jobs(state="waiting")) == 2
    with pytest.raises(TimeoutError):
        campaign.wait(0.01)
    campaign.cancel()
    assert [job["state"] for job in campaign.wait()] == ["cancelled", "cancelled"]
    assert other.status()["state"] == "held"
    other.cancel()


def test_a_pipeline_is_refused_whole(client):
    good = {"command": ["true"]}
    with pytest.raises(drover.DroverError, match="missing"):
        client.pipeline([good, {**good, "after_ok": "missing"}], "refused")
    with pytest.raises(ValueError, match="line 2"):
        client.pipeline([good, {**good, "campaign": "other"}], "refused")
    with pytest.raises(drover.DroverError, match="campaign"):
        client.campaign("refused")


def test_work_is_found_after_its_interpreter_has_ended(client):
    id = run_python(
        "import drover\n"
        "print(drover.Client().submit(['true'], name='early-1', campaign='early', hold=True))"
    ).strip()
    job = client.job(int(id))
    assert client.campaign("early").jobs() == [job]
    assert client.jobs(name="early-*", state=["held", "queued"]) == [job]
    job.release()
    job.wait()
    assert client.jobs(name="early-*") == []
    assert client.jobs(name="early-*", all=True, since=timedelta(hours=1)) == [job]
    assert client.jobs(job) == [job]


@pytest.mark.parametrize("name", ["999999", "", "-", "--all"])
def test_a_name_that_means_nothing_finds_nothing(client, name):
    bystander = client.submit(["true"], hold=True)
    with pytest.raises(drover.DroverError):
        client.job(name)
    with pytest.raises(drover.DroverError):
        client.campaign(name)
    bystander.cancel()


def test_rows_without_columns_are_refused():
    with pytest.raises(TypeError, match="maps columns"):
        drover.Client().sweep(["a", "b"], ["true"])
