"""What becomes of the pods of a card that fails or is drained, under the real controllers."""
import json
import os
import signal

import pytest

import cluster
from cluster import ALLOCATED, NODE, container, create, held, kubectl, pod
from commands import amvgpu, explained, fixes, running, view
from objects import deployment, disruption_budget, job
from observing import eventually


@pytest.fixture(autouse=True)
def no_controller_is_left(node):
    yield
    kubectl("delete", "deployments,jobs,poddisruptionbudgets,projects", "--all")
    kubectl("annotate", "node", NODE, "hami.io/device-cordon-")


def member(name, **sizes):
    item = pod(name, container(**sizes), labels={})
    item["metadata"]["namespace"] = "default"
    return item


def await_running(app, count, other_than=()):
    """Returns the address of each pod's card, by the pod's name."""
    def ready():
        items = [item for item in cluster.get("pods", "-l", f"app={app}")["items"]
                 if item["metadata"]["name"] not in other_than
                 and any(it["ready"] for it in item["status"].get("containerStatuses", []))]
        return len(items) == count and items
    addresses = {card["id"]: card["custominfo"]["pciBDF"] for card in cluster.cards()}
    found = {item["metadata"]["name"]:
             addresses[item["metadata"]["annotations"][ALLOCATED].split(",")[0]]
             for item in eventually(ready, f"{count} pods of {app} to run")}
    for name in found:
        held(name)
    return found


def kill_container(name):
    """As an uncorrectable error does."""
    runtime_id = cluster.get("pod", name)["status"]["containerStatuses"][0]["containerID"]
    tasks = map(str.split, cluster.run("ctr", "-n", "k8s.io", "tasks", "ls").splitlines())
    pid, = (task[1] for task in tasks if runtime_id.endswith("/" + task[0]))
    os.kill(int(pid), signal.SIGKILL)


def await_unhealthy(address):
    eventually(lambda: [card["custominfo"]["pciBDF"] for card in cluster.cards()
                        if not card["health"]] == [address], "the fault to be reported")


def names():
    return {item["metadata"]["name"] for item in cluster.get("pods")["items"]}


def test_a_replica_on_a_failed_card_is_replaced_once_it_stops_and_a_bare_pod_stays(fault):
    create(deployment(member("web", mib=1024, percent=10), 1))
    (old, address), = await_running("web", 1).items()
    card_id = cluster.annotations("pod", old)[ALLOCATED].split(",")[0]
    create(pod("bare", container(mib=1024, percent=10),
               annotations={"amd.com/use-gpu-uuid": card_id}))
    held("bare")
    fault(address, "ecc")
    await_unhealthy(address)
    kill_container("bare")
    assert "not evicted" in cluster.await_event("GPUPodStuck", "bare")
    assert "deletionTimestamp" not in cluster.get("pod", old)["metadata"]

    kill_container(old)
    assert address not in await_running("web", 1, other_than=[old]).values()
    assert "uncorrectable" in cluster.await_event("GPUFaultEviction", old)
    assert fixes(explained("bare", "not evicted")) == ["kubectl delete pod -n default bare"]


def test_a_gang_with_a_member_on_a_failed_card_restarts_whole(fault):
    amvgpu("project", "create", "default", "--gpus", 2)
    eventually(lambda: view("project", "list")["projects"][0]["state"] == "Ready", "the project")
    gang = job(member("gang"), 2, completionMode="Indexed")
    gang["spec"]["template"]["spec"]["restartPolicy"] = "OnFailure"
    create(gang)
    old = await_running("gang", 2)
    victim, address = min(old.items())
    fault(address, "ecc")
    await_unhealthy(address)
    kill_container(victim)
    assert address not in await_running("gang", 2, other_than=old).values()
    assert "restarted as a whole" in cluster.await_event("GPUFaultEviction", "gang")
    assert not names() & set(old) and not cluster.get("job", "gang")["status"].get("failed")


def test_drain_waits_for_a_disruption_budget():
    create(deployment(member("web", mib=1024, percent=10), 1), disruption_budget("web"))
    (old, address), = await_running("web", 1).items()
    eventually(lambda: cluster.get("pdb", "web")["status"].get("currentHealthy"), "the budget")
    said = amvgpu("drain", NODE, address, "--timeout=3s", status=1)
    assert f"default/{old} (" in said and "disruption budget" in said and names() == {old}
    assert cluster.annotations("node", NODE)["hami.io/device-cordon"] == address

    with running("drain", NODE, address, "--timeout=2m") as drain:
        kubectl("patch", "deployment", "web", "-p", json.dumps({"spec": {"replicas": 2}}))
        assert drain.wait(150) == 0
    eventually(lambda: old not in names(), "the stopped pod to be removed", 30)
    assert address not in await_running("web", 2).values()
