"""Calls every operation in the server's OpenAPI file, and checks each answer against it.

Usage: conformance.py URL TOKEN LINK_TOKEN, on a cluster with no jobs.
"""

import json
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request

import jsonschema

url, token, link = sys.argv[1:]
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
document = json.load(opener.open(url + "/openapi.json"))
operations = {
    operation["operationId"]: (method.upper(), path, operation)
    for path, methods in document["paths"].items()
    for method, operation in methods.items()
}
called = set()


def closed(schema):
    """Makes a schema refuse unlisted fields. The file itself allows them, so that releases can add some."""
    if isinstance(schema, list):
        return [closed(one) for one in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **result} if isinstance(schema.get("required"), list) else result


def validate(value, schema):
    jsonschema.validate(value, closed({**schema, "components": document["components"]}))


def send(name, body, bearer, values):
    method, path, _ = operations[name]
    query = {key: value for key, value in values.items() if "{" + key + "}" not in path}
    target = path.format(**{key: urllib.parse.quote(str(value)) for key, value in values.items()})
    request = urllib.request.Request(
        f"{url}{target}?{urllib.parse.urlencode(query)}".rstrip("?"),
        None if body is None else json.dumps(body).encode(),
        {"Authorization": "Bearer " + bearer} if bearer else {},
        method=method,
    )
    try:
        return opener.open(request)
    except urllib.error.HTTPError as refusal:
        return refusal


def call(name, body=None, /, bearer=token, **values):
    operation = operations[name][2]
    if body is not None:
        validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
    response = send(name, body, bearer, values)
    text = response.read().decode()
    assert str(response.status) in operation["responses"], (name, response.status, text)
    kind = response.headers.get_content_type()
    answer = json.loads(text) if kind == "application/json" else text
    validate(answer, operation["responses"][str(response.status)]["content"][kind]["schema"])
    called.add(name)
    return answer


def sh(command):
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)


for name, (_, _, operation) in operations.items():
    if operation.get("security") != []:
        for bearer in None, "drover_wrong":
            values = {key: "1" for key in ("id", "name", "key") if "{" + key + "}" in operations[name][1]}
            refusal = send(name, None, bearer, values)
            assert refusal.status == 401, (name, refusal.status)
            validate(json.load(refusal), {"$ref": "#/components/schemas/Error"})

cursor = call("listEvents")["next"]
assert call("submitJobs", {"command": ["true"]}, dry_run="true")["ids"] == []
assert send("submitJobs", {"command": ["true"], "queue": "none"}, token, {"dry_run": "true"}).status >= 400
assert call("submitJobs", {"script": "#SBATCH -t 5\necho $1 $A", "args": ["hello"], "env": {"A": "you"}})["ids"] == ["1"]
sh("drover wait 1")
assert call("readOutput", id=1, offset=1) == "ello you\n"
assert call("showJob", id=1)["time_limit"] == 300
assert call("listJobSteps", id=1) == []
assert isinstance(call("readJobUse", id=1), list)
assert [event["state"] for event in call("listJobEvents", id=1)] == ["queued", "running", "succeeded"]
assert [event["cursor"] for event in call("listEvents", after=cursor)["events"]] == [1, 2, 3]

blocker = {"command": ["sleep", "600"], "cores": 4, "time": "1h"}
assert call("submitJobs", [blocker, {**blocker, "array": "1-3"}])["ids"] == ["2", "3"]
call("submitJobs", {**blocker, "after_ok": ["3"]})
sh("until drover jobs 2 | grep -q running; do sleep 0.02; done")
assert call("explainJob", id=3)["expected_start"] is not None
assert [(job["id"], job["running"]) for job in call("showPlan", horizon="90m")["jobs"]] == [("2", True), ("3", False)]
assert call("listMembers", id=3, limit=2)["next"] == 3
page = call("listJobs", all="true", newest_first="true", limit=3)
assert [job["id"] for job in page["jobs"]] == ["4", "3", "2"]
assert [job["id"] for job in call("listJobs", all="true", newest_first="true", **{"from": page["next"]})["jobs"]] == ["1"]
assert [job["id"] for job in call("listJobs", name="LEE", state="waiting")["jobs"]] == ["4"]
assert call("holdJob", id="3[2]")["state"] == "held"
assert call("releaseJob", id="3[2]")["state"] == "queued"
assert call("alterJob", {"time": "2h"}, id=4)["time_limit"] == 7200
call("boostJob", {"points": -5}, id=3)

node = call("listNodes")[0]["name"]
assert call("showNode", name=node)["job_ids"] == ["2"]
assert call("showStatus")["cores_used"] == call("listActivity", period="5m", steps=3)[-1]["cores_used"] == 4
assert 'drover_jobs{queue="batch",state="queued"} 3' in call("showMetrics")
assert call("listShares")[0]["running_cores"] == 4
assert call("reportUsage", by="queue,user", period="day", since="1d")[-1]["queue"] == "batch"
assert call("listBudgets") == call("listServers") == []
assert [(one["cause"], one["jobs"]) for one in call("showStatus")["waiting"]] == [("resources", 3)]
assert max(moment["cores_peak"] for moment in call("listActivity")) == 4
call("drainNode", {"note": "disks"}, name=node)
call("requeueJob", id=2)
for id in 4, 3, 2:
    call("cancelJob", id=id)
sh("drover wait")
call("resumeNode", name=node)
assert call("listOpenings", queue="batch")["openings"][0]["cores"] == 4
assert call("makeReservation", {"name": "course", "count": 1, "allow": ["@students"], "end": 4e9})["active"]
assert call("listReservations")[0]["end"] == 4e9
call("removeReservation", name="course")

sweep = {"step": "check", "command": ["test", "{n}", "=", "1"], "each": [{"n": 1}, {"n": 2}], "campaign": "june"}
after = {"step": "sum", "command": ["true"], "after_ok": "check", "campaign": "june"}
last, array = call("submitJobs", [after, sweep])["ids"]
assert call("awaitJobs", campaign="june") == {"ended": 2, "live": 0}
assert send("awaitJobs", None, token, {"campaign": "typo"}).status == 404
assert [job["id"] for job in call("listJobs", campaign="june", reason="exited")["jobs"]] == [array]
assert call("listJobs", campaign="june", reason="memory_limit")["jobs"] == []
assert [job["row"] for job in call("listMembers", id=array, state="failed")["jobs"]] == [{"n": "2"}]
assert [job["id"] for job in call("listJobs", campaign="june", name_pattern="s?m")["jobs"]] == [last]
causes = [cause["text"] for cause in call("summariseJobs", campaign="june")["causes"]]
assert causes == ["1 exit 1", "1 skipped", "1 succeeded"], causes
assert call("explainJob", id=array)["summary"]["steps"][0]["cores"]["requested"] == 1
assert call("showScript", id=f"{array}[2]")["script"] == "'test' '2' '=' '1'\n"
assert call("retryJobs", {"hold": True, "mem": "64M"}, campaign="june") == {"retried": 1, "restored": 1}
assert call("showJob", id=f"{array}[2]")["memory"] == 64 << 20
assert call("awaitJobs", ids=f"{array} {last}", timeout=0) == {"ended": 0, "live": 2}
assert call("holdJobs", campaign="june")["changed"] == 2
assert call("releaseJobs", ids=last)["changed"] == 1
# The last job may be skipped, for want of the array, before its own cancellation arrives.
assert call("cancelJobs", campaign="june")["changed"] in (1, 2)
assert call("awaitJobs", ids=f"{array} {last}", timeout=0) == {"ended": 2, "live": 0}
assert send("cancelJobs", None, token, {}).status == 400
assert call("retryJob", id=array, state="cancelled")["retried"] == 1
again = call("resubmitJob", {"name": "again"}, id=f"{array}[1]")["ids"][0]
sh("drover wait")
assert call("showJob", id=again)["state"] == "succeeded"
assert call("reportUsage", campaign="june")[0]["failed"] == 1

call("changeSetting", {"value": "4h"}, key="queues.batch.max_time")
assert call("listQueues")[0]["max_time"] == 14400
call("resetSetting", key="queues.batch.max_time")
call("reload")
assert "queues.batch.max_time" not in [setting["key"] for setting in call("listSettings")]
sh('kill "$(cat "$DROVER_DIR/agent.pid")"; until drover nodes | grep -q " down "; do sleep 0.02; done')
call("abandonNode", name=node)
call("removeNode", name=node)
assert [act["act"] for act in call("listActs")["acts"] if act["by_token"]][:2] == [
    f"boost job 3 of {call('showCaller')['user']}: -5",
    f"drain node {node}: disks",
]

call("logOut", bearer=call("logIn", bearer=link)["token"])
call("checkLife", bearer=None)
call("checkReadiness", bearer=None)
assert called == set(operations), set(operations) - called
