"""What plan decides."""
import re
import subprocess

import pytest

from objects import (ALLOCATED, CARD_MIB, MI300X, card, deployment, job, node, owner, pod,
                     priority_class, resource_quota, template)
from paths import BUILD, ROOT
from planning import attempt, ended, having, plan, preempted

CLASSES = [priority_class("low", -100), priority_class("high", 100), priority_class("top", 200)]
QUARTER = CARD_MIB // 4


def on(name):
    return {"amd.com/use-gpu-uuid": name}


def test_each_state_has_its_fields():
    pods = plan([node("n1"), pod("done", 1, 1), pod("runs", 150000, 25), pod("waits", 150000, 25),
                 pod("unit", "16Gi")], [ended("done")])
    common = {"namespace": "default", "preemptions": 0}
    assert pods["runs"] == {**common, "name": "runs", "state": "Running", "node": "n1",
                            "allocated": f"n1-0,{MI300X},150000,76:;"}
    assert pods["done"] == {**common, "name": "done", "state": "Finished"}
    assert pods["waits"]["nodes"] == {"n1": "1/1 CardInsufficientMemory"}
    assert "largest free piece is 46608 MiB" in pods["waits"]["reason"]
    assert pods["unit"]["state"] == "Refused" and "write 16384" in pods["unit"]["reason"]


def test_the_documented_example_is_what_it_prints():
    command, shown = re.search(r"\$ kubectl amvgpu (plan [^\n]*)\n(.*?)```",
                               (ROOT / "docs/plan.md").read_text(), re.DOTALL).groups()
    assert subprocess.check_output([BUILD / "bin/kubectl-amvgpu", *command.split()], cwd=ROOT,
                                   text=True) == shown


def test_a_bare_node_is_ready_and_roomy():
    bare = {"kind": "Node", "metadata": node("n1")["metadata"]}
    assert having(plan([pod("p", cpu=5000), bare]), "Running") == {"p"}


def test_nodes_are_judged_as_by_kubernetes():
    down = node("down")
    down["status"]["conditions"][0]["status"] = "Unknown"
    nodes = [down, node("cordoned", unschedulable=True), node("small", cpu=1, labels={"a": "b"}),
             node("tainted", taints=[{"key": "gpu", "effect": "NoSchedule"}]), node("other")]
    pods = plan([*nodes, pod("picky", cpu=2, nodeSelector={"a": "b"}), pod("first", cpu=2),
                 pod("tolerant", cpu=2, tolerations=[{"key": "gpu", "operator": "Exists"}])])
    assert pods["tolerant"]["node"] == "tainted"
    assert pods["picky"]["nodes"] == {
        "down": "node(s) were not ready", "cordoned": "node(s) were unschedulable",
        "small": "Insufficient cpu", "tainted": "node(s) had untolerated taint(s)",
        "other": "node(s) didn't match Pod's node affinity/selector"}


def test_pods_with_a_node_are_running_with_or_without_a_booking():
    booked = pod("booked", nodeName="n1",
                 annotations={ALLOCATED: f"n1-1,{MI300X},{CARD_MIB},304:;"})
    pods = plan([node("n1", 2), pod("late", 1, 1), pod("unbooked", nodeName="n1"), booked])
    assert having(pods, "Waiting") == {"late"} and pods["unbooked"]["allocated"].startswith("n1-0")


def test_a_resource_quota_makes_pods_wait_until_others_end():
    start = [node("n1", 4), resource_quota(gpumem=8192), pod("a", 4096, 1, gpu=2), pod("b", 1, 1),
             pod("whole"), pod("elsewhere", namespace="other")]
    assert having(plan(start), "Waiting") == {"b", "whole"}
    assert having(plan(start, [ended("a")]), "Waiting") == {"whole"}


@pytest.mark.parametrize("running, wanted, victims", [
    # The fewest of equals, though the small ones are newer.
    ([("large", 2, "low", 0), ("a", 1, "low", 0), ("b", 1, "low", 0), ("c", 4, "top", 1)], 2,
     {"large"}),
    # The lowest priority, though that takes more.
    ([("a", 2, "low", 0), ("b", 2, "low", 0), ("c", 4, None, 1)], 4, {"a", "b"}),
    # The newest of equals.
    ([("old", 4, "low", 0), ("new", 4, "low", 1)], 1, {"new"}),
    # One that turns out not to be needed stays.
    ([("small", 1, "low", 0), ("large", 3, None, 0), ("c", 4, "top", 1)], 3, {"large"}),
    # Nobody, as no card could be emptied.
    ([("a", 1, "top", 0), ("b", 3, "low", 0), ("c", 1, "high", 1), ("d", 3, "low", 1)], 4, set())])
def test_victims_are_just_enough(running, wanted, victims):
    before = [pod(name, quarters * QUARTER, 1, priority=priority, annotations=on(f"n1-{index}"))
              for name, quarters, priority, index in running]
    pods = plan([*CLASSES, node("n1", 2), *before],
                [pod("p", wanted * QUARTER, 1, priority="high")])
    assert preempted(pods) == victims
    assert (pods["p"]["state"] == "Running") == bool(victims)


def test_several_cards_are_freed_where_it_costs_least():
    sharers = {0: 3, 1: 1, 2: 2, 3: 1}
    before = [pod(f"p{index}-{i}", 1, 1, priority="low", annotations=on(f"n1-{index}"))
              for index, count in sharers.items() for i in range(count)]
    pods = plan([*CLASSES, node("n1", 4), *before], [pod("pair", gpu=2, priority="high")])
    assert preempted(pods) == {"p1-0", "p3-0"}


def test_a_preempted_pod_keeps_its_age():
    pods = plan([*CLASSES, node("n1"), pod("old"), pod("young")], [pod("p", priority="high")],
                [ended("p")])
    assert having(pods, "Running") == preempted(pods) == {"old"}


def test_owners_make_their_pods():
    web = deployment(pod("web", 1, 1), 3)
    training = owner("kubeflow.org/v1", "PyTorchJob", pod("train"), {"pytorchReplicaSpecs": {
        "Master": {"template": template(pod("x", 1, 1))},
        "Worker": {"replicas": 2, "template": template(pod("x", 1, 1))}}})
    start = [node("n1", 2), web, training, job(pod("batch", 1, 1), 2, completions=3),
             job(pod("later", 1, 1), 2, suspend=True)]
    assert set(plan(start)) == {"web-0", "web-1", "web-2", "batch-0", "batch-1", "train-master-0",
                                "train-worker-0", "train-worker-1"}
    pods = plan(start, [deployment(pod("web", 1, 1), 1), ended("batch-0"), ended("batch-1")])
    assert {name for name in having(pods, "Running") if "train" not in name} == {"web-0", "batch-2"}


def test_a_daemon_set_runs_on_cordoned_nodes_and_follows_its_template():
    def daemons(mib):
        return {**deployment(pod("agent", mib, 10), 1), "kind": "DaemonSet"}
    pods = plan([node("n1"), node("n2", unschedulable=True), daemons(1000)], [daemons(5000)])
    assert {name: item["allocated"] for name, item in pods.items()} == {
        f"agent-{name}": f"{name}-0,{MI300X},5000,30:;" for name in ("n1", "n2")}


def test_a_dump_of_a_cluster_counts_each_pod_once():
    def owned(item, kind, name):
        item["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
        return item
    replica_set = {**deployment(pod("web-abc", 1, 1), 2), "kind": "ReplicaSet"}
    running = pod("web-abc-x", 1, 1, nodeName="n1", labels={"pod-template-hash": "abc"})
    assert set(plan([node("n1"), deployment(pod("web", 1, 1), 2),
                     owned(replica_set, "Deployment", "web"),
                     owned(running, "ReplicaSet", "web-abc")])) == {"web-abc-x", "web-0"}


def test_the_coordinators_settings_apply():
    pods = plan([node("n1"), node("n2"), pod("a", gpu=0, percent=10), pod("b", percent=10)],
                flags=("--default-mem", "512", "--node-scheduler-policy=spread"))
    assert [item["allocated"] for item in pods.values()] == [
        f"{name}-0,{MI300X},512,30:;" for name in ("n1", "n2")]


def test_slices_that_share_compute_keep_off_masked_ones():
    pods = plan([node("n1"), pod("a", 1024), pod("b", 1024), pod("masked", 1024, 10)],
                flags=("--compute-sharing",))
    assert pods["masked"]["nodes"] == {"n1": "1/1 ExclusiveDeviceAllocateConflict"}


def test_a_bad_registration_costs_only_its_node():
    done = attempt([node("bad", [card("x", devmem="lots")]), node("good"), pod("p")])
    assert '"node":"good"' in done.stdout and 'Node "bad"' in done.stderr
