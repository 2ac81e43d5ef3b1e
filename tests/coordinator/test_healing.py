"""Stuck pods, dead pods, plugins that are not ready and `drain`. The tests play kubelet."""
import json

import pytest

import api
import projects
import scene
from commands import amvgpu as command
from commands import explained, fixes
from metrics import series
from objects import (ALLOCATED, REGISTRATION, card, disruption_budget, job, node, owned_by, pod,
                     project)
from observing import eventually
from replicas import SYSTEM
from scene import create, placed, stored

STATUS = "amvgpu.io/node-status"
ADDRESSES = ["0000:01:00.0", "0000:02:00.0", "0000:03:00.0"]
REPLICA_SET = {"apiVersion": "apps/v1", "kind": "ReplicaSet",
               "metadata": {"name": "replicas", "uid": "4e1f7c1e-0000-4000-8000-000000000001"}}


def cards(count, faulty=None):
    return [card(f"n1-{index}", index, health=index != faulty, custominfo={"pciBDF": address})
            for index, address in enumerate(ADDRESSES[:count])]


def break_card(count, index, lasting=True):
    status = {"version": 1, "mode": "coordinator", "cards": [
        {"address": ADDRESSES[index], "fault": "it has burnt", "lasting": lasting}]}
    api.patch("/api/v1/nodes/n1", {"metadata": {"annotations": {
        REGISTRATION: json.dumps(cards(count, index)), STATUS: json.dumps(status)}}})


def replica(name, **options):
    return owned_by(REPLICA_SET, pod(name, 1024, 10, **options))


def card_of(name):
    return int(scene.annotation(name, ALLOCATED).split(",")[0].removeprefix("n1-"))


def report(name, runs):
    state = {"running": {}} if runs else {"waiting": {"reason": "CreateContainerConfigError"}}
    scene.set_status(name, phase="Running", containerStatuses=[{"name": "main", "state": state}],
                     conditions=[{"type": "Ready", "status": str(runs)}])


def add_plugin(on_node):
    item = pod("plugin", gpu=0, namespace=SYSTEM, nodeName=on_node,
               labels={"app.kubernetes.io/name": "amvgpu", "app.kubernetes.io/component": "plugin"})
    create(item)
    return f"{SYSTEM}/plugin"


def test_a_pod_waits_for_the_nodes_plugin_and_is_woken_when_that_is_ready(add_nodes):
    add_nodes(node("n1"))
    plugin = add_plugin("n1")
    eventually(lambda: scene.would_be_gated(pod("check")), "the plugin to be seen")
    create(pod("p", 1024, 10))
    assert "GPU plugin that was not ready" in scene.waits("p", "WaitingForCard")
    explained("p", "no plugin answers on node n1")
    add_nodes(node("n2"))
    assert scene.bound("p") == "n2"

    create(pod("whole"))
    scene.waits("whole", "WaitingForCard")
    report(plugin, runs=True)
    assert scene.bound("whole") == "n1"


def test_a_lasting_fault_evicts_only_the_stopped_pod_of_a_controller(add_nodes, amvgpu):
    add_nodes(node("n1", cards(1)))
    create(disruption_budget("stopped"))
    scene.run(replica("stopped", labels={"app": "stopped"}), replica("runs"), pod("bare", 1024, 10))
    for name in ("stopped", "runs", "bare"):
        report(name, runs=name == "runs")
    break_card(1, 0)
    assert "it has burnt" in scene.await_event("stopped", "GPUFaultEviction")
    assert "not evicted" in scene.await_event("bare", "GPUPodStuck")
    scene.await_stopping("stopped")
    assert fixes(explained("bare", "it has burnt")) == ["kubectl delete pod -n default bare"]
    assert series(amvgpu.leader.fetch("/metrics"), "amvgpu_healed_pods_total", "action")["evicted"]


def test_a_passing_fault_announces_the_eviction_and_the_project_does_not_say_running(add_nodes):
    add_nodes(node("n1", cards(1)))
    projects.add_projects(project("b", 1))
    scene.run(replica("p", namespace="b"))
    report("b/p", runs=False)
    eventually(lambda: projects.status("b")["running"] == 1, "the pod to be counted")
    break_card(1, 0, lasting=False)
    assert "will be evicted at" in scene.await_event("b/p", "GPUPodStuck")
    eventually(lambda: projects.status("b")["running"] == 0, "the pod not to count as running")
    answer = explained("p", "lasts for 5 minutes", "-n", "b")
    assert "will be evicted at" in " ".join(answer["details"]) and not scene.stopping()


@pytest.mark.usefixtures("job_controller")
def test_a_gang_restarts_whole_on_healthy_cards_and_its_job_counts_no_failure(add_nodes):
    add_nodes(node("n1", cards(3)))
    projects.add_projects(project("b", 2))
    gang = job(pod("gang", namespace="b"), 2, backoffLimit=0)
    create(gang)
    eventually(lambda: len(placed("b")) == 2, "the gang to be bound", 40)
    stuck, other = old = sorted(placed("b"))
    report(f"b/{stuck}", runs=False)
    report(f"b/{other}", runs=True)
    broken = card_of(f"b/{stuck}")
    break_card(3, broken)
    scene.await_stopping(*old)
    scene.stop_all_stopping()
    eventually(lambda: len(placed("b") - set(old)) == 2, "the gang to start again", 40)
    assert broken not in {card_of(f"b/{name}") for name in placed("b")}
    assert not stored(gang)["status"].get("failed")


@pytest.mark.usefixtures("job_controller")
def test_a_rejected_pod_is_deleted_unless_it_is_bare_and_its_job_still_counts_it(add_nodes):
    add_nodes(node("n1"))
    batch = job(pod("batch", 1024, 10, namespace="a"), 1, backoffLimit=0)
    create(batch)
    member, = eventually(lambda: placed("a"), "the Job's pod to be bound", 40)
    scene.run(pod("bare", 1024, 10))
    for name in ("bare", f"a/{member}"):
        scene.set_status(name, phase="Failed", reason="UnexpectedAdmissionError")
    eventually(lambda: not scene.pods("a"), "the dead pod to be deleted", 90)
    assert stored(batch)["status"]["failed"] == 1 and placed("default") == {"bare"}


def test_drain_rehearses_spares_bare_pods_and_lists_what_remains(add_nodes):
    add_nodes(node("n1", cards(2)))
    first, second = ({"amd.com/use-gpu-uuid": f"n1-{index}"} for index in range(2))
    scene.run(replica("owned", annotations=first), pod("bare", 1024, 10, annotations=first),
              replica("elsewhere", annotations=second))

    def cordon():
        return api.get("/api/v1/nodes/n1")["metadata"]["annotations"].get("hami.io/device-cordon")
    assert "has no card" in command("drain", "n1", ADDRESSES[2], status=1)
    said = command("drain", "n1", ADDRESSES[0], "--dry-run", status=1)
    assert "would evict default/owned" in said and "default/bare (no controller" in said
    assert not cordon() and not scene.stopping()

    said = command("drain", "n1", ADDRESSES[0], "--timeout=2s", status=1)
    assert "default/owned (it has not stopped yet)" in said and "--force" in said
    assert cordon() == "n1-0" and scene.stopping() == {"owned"}
    command("drain", "n1", ADDRESSES[0], "--timeout=2s", "--force", status=1)
    scene.await_stopping("owned", "bare")
    scene.stop_all_stopping()
    assert "drained" in command("drain", "n1", ADDRESSES[0])
    assert placed("default") == {"elsewhere"}
