"""The placeholders. No autoscaler runs here, so this checks what both of them read."""
import json

import cluster
from cluster import container, create, held, pod
from observing import eventually

SETTINGS = ("coordinator.autoscaler.enabled=true",)


def placeholders():
    return cluster.get("pods", "-n", cluster.SYSTEM, "-l",
                       "app.kubernetes.io/component=placeholder")["items"]


def test_waiting_slices_stand_as_one_unschedulable_pod_until_they_are_served():
    cluster.await_new_coordinator()
    create(pod("all", container(gpu=4)))
    held("all")
    on_linux = {"nodeSelector": {"kubernetes.io/os": "linux"}}
    with_cpu = container(mib=90000, percent=10, more_limits={"cpu": "10m"})
    create(*(pod(f"p{number}", with_cpu, **on_linux) for number in range(3)))

    def asks_for_two_cards():
        found = [it for it in placeholders() if it["status"].get("conditions")]
        return [it["spec"]["containers"][0]["resources"]["requests"] for it in found] == [
            {"amd.com/gpu": "2", "cpu": "30m"}] and found[0]
    placeholder = eventually(asks_for_two_cards, "a placeholder")
    condition, = placeholder["status"]["conditions"]
    assert (condition["type"], condition["status"], condition["reason"]) == (
        "PodScheduled", "False", "Unschedulable")
    assert "kubernetes.io/os" in json.dumps(placeholder["spec"]["affinity"]["nodeAffinity"])

    cluster.kubectl("delete", "pod", "all")
    held("p2")
    eventually(lambda: not placeholders(), "the placeholder to go")


def test_the_coordinator_can_create_no_pod_that_would_run():
    done = cluster.attempt(
        "kubectl", "create", "-n", cluster.SYSTEM, "-f", "-",
        f"--as=system:serviceaccount:{cluster.SYSTEM}:amvgpu-coordinator",
        text=json.dumps(pod("p", container(gpu=0))))
    assert "may create only placeholders" in done.stderr
