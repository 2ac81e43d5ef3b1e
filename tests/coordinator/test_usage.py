"""GPU time is counted once, outlasts its Project and its leader, and is kept for 13 months."""
import datetime
import re
import time

import api
import scene
from commands import amvgpu as command, view
from objects import MI300X, node, pod, project
from observing import eventually
from projects import PROJECTS, add_projects

RECORDS = "/apis/amvgpu.io/v1alpha1/usagerecords"


def usage_of(name):
    return next((it for it in view("usage", "--since", "2d")["projects"] if it["name"] == name), {})


def seconds_of(name):
    return 3600 * usage_of(name).get("gpuHours", 0)


def record(days_ago):
    day = str(datetime.datetime.utcnow().date() - datetime.timedelta(days_ago))
    return {"apiVersion": "amvgpu.io/v1alpha1", "kind": "UsageRecord",
            "metadata": {"name": day, "labels": {"amvgpu.io/month": day[:7]}},
            "rows": [{"namespace": "b", "project": True, "model": "MI210",
                      "gpuMicros": 7200 * 10**6}]}


def test_usage_outlasts_a_leader_and_the_project_and_old_days_go(amvgpu, add_nodes):
    amvgpu.stop()
    api.delete(RECORDS)
    for days_ago in (397, 402):
        api.post(RECORDS, record(days_ago))
    amvgpu.restart()
    add_nodes(node("n1", 2))
    add_projects(project("a", 1), project("b"))
    started = time.monotonic()
    scene.run(pod("p", gpu=2, namespace="a"))
    first = eventually(lambda: seconds_of("a"), "the first record", 40)
    counter = re.search(rf'^amvgpu_gpu_seconds_total{{namespace="a",.*"{MI300X}"}} (.*)',
                        amvgpu.leader.fetch("/metrics"), re.MULTILINE)
    assert float(counter[1]) >= first - 0.01

    amvgpu.restart()
    eventually(lambda: seconds_of("a") > first + 20, "the next leader's records", 40)
    api.delete(f"{PROJECTS}/a")
    usage, elapsed = usage_of("a"), time.monotonic() - started
    assert 2 * (elapsed - 60) < 3600 * usage["gpuHours"] <= 2 * elapsed
    assert abs(usage["borrowedGpuHours"] - usage["gpuHours"] / 2) < 1e-5
    assert (list(usage["models"]), usage["idleGpuHours"]) == ([MI300X], 0)

    assert api.get(RECORDS)["items"][0]["metadata"]["name"] == record(397)["metadata"]["name"]
    row = command("usage", "--since", "500d", "-n", "b", "--no-headers")
    assert row.split()[:2] == ["b", "2.00"]
    past = api.get("/apis/amvgpu.io/v1alpha1/namespaces/b/projectreports/usage")["report"]["usage"]
    assert list(past.values()) == [record(397)["rows"]]
