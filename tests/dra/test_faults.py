"""Faults of the plugin, kubelet and the container runtime, which must fail no pod."""
import os
import signal
import time

import pytest

import cluster
import driver
from claims import request, template, using
from cluster import NODE, SYSTEM, container, create, get, held, kubectl, on_card, pod
from driver import OTHER_NODE
from observing import eventually, results

SLICE = container(mib=1024, percent=10)


def test_pods_that_arrive_while_the_plugin_is_down_start_soon_after_it():
    names = ["limits", "claims"]
    sized = template("sized", request(mib=1024, cus=24))
    cluster.reset_plugins_backoff()
    # Nothing is bound while the plugin is down, so kubelet is held up until then.
    plugin, kubelet = cluster.plugin_pid(), cluster.kubelet_pid()
    os.kill(kubelet, signal.SIGSTOP)
    try:
        create(pod("limits", SLICE, restartPolicy="Never"), sized,
               using(pod("claims", container(gpu=0), restartPolicy="Never"), sized))
        eventually(lambda: all("nodeName" in get("pod", name)["spec"] for name in names),
                   "the pods to be bound")
        os.kill(plugin, signal.SIGSTOP)
    finally:
        os.kill(kubelet, signal.SIGCONT)
    try:
        eventually(lambda: all("containerStatuses" in get("pod", name)["status"] for name in names),
                   "kubelet to take the pods")
        time.sleep(3)  # it calls the plugin only after it has mounted their volumes
    finally:
        cluster.kill_plugin()
    cluster.await_plugin()
    back = time.monotonic()
    for name in names:
        assert held(name) == ["1024", "ok"]
    assert time.monotonic() - back < 30, "kubelet's own retry takes a minute or more"
    eventually(lambda: any(cluster.events("FailedPrepareDynamicResources", name) for name in names),
               "kubelet's report that it had met no plugin", 30)


def test_the_slices_that_a_restarted_kubelet_deletes_come_back():
    def uids():
        return {item["metadata"]["uid"] for item in driver.slices()}
    create(pod("old", SLICE))
    held("old")
    before, devices = uids(), driver.devices()
    cluster.run("cluster-restart", "kubelet")
    eventually(lambda: not uids() & before and driver.devices() == devices, "new slices")
    create(pod("new", SLICE))
    assert held("new") == ["1024", "ok"]
    cluster.assert_disjoint(cluster.masks_in_the_driver())
    assert get("pod", "old")["status"]["containerStatuses"][0]["restartCount"] == 0


def test_lost_cdi_files_are_written_again():
    create(pod("p", SLICE))
    held("p")
    masks = cluster.masks_in_the_driver()
    specs = list(driver.CDI_SPECS.iterdir())
    assert specs
    for path in specs:
        path.unlink()
    assert driver.restart_container("p") == ["1024", "ok"]
    assert cluster.masks_in_the_driver() == masks


def test_a_container_starts_under_its_pods_cap_if_the_cdi_hook_fails():
    """A static program never loads libamvgpu. The caps are 1280 MiB, and 2304 for the pod."""
    def static_program():
        return results(cluster.within("p", "kfd_client_static 1200 100 2000"))[:3]
    idle = container(mib=1024, percent=10, steps="hold")
    create(pod("p", idle, {**idle, "name": "other"}, annotations=on_card(0)))
    held("p"), held("p", "other")
    assert static_program() == ["ok", "ENOMEM", "ENOMEM"]
    hook, = cluster.CLAIM_FILES.rglob("amvgpu-cdi-hook")
    program = hook.read_bytes()
    cluster.freeze_plugin()  # or it would repair the file
    try:
        hook.write_text("#!/bin/sh\nexit 1\n")
        driver.restart_container("p")
        assert static_program() == ["ok", "ok", "ENOMEM"]
    finally:
        hook.write_bytes(program)
        os.kill(cluster.plugin_pid(), signal.SIGCONT)


@pytest.mark.slow
def test_no_pod_goes_to_a_runtime_without_cdi(on_other_node):
    """There it would run without its GPU, and no event would say so."""
    def switch_cdi(state):
        cluster.run("cluster-cdi", OTHER_NODE, state)
        eventually(lambda: driver.node_status(OTHER_NODE).get("servesClaims", False) == (
            state == "on"), f"the node to say that CDI is {state}")
    try:
        switch_cdi("off")
        assert "CDI" in driver.node_status(OTHER_NODE)["noClaims"]
        create(pod("p", SLICE, **on_other_node))
        eventually(lambda: "cannot deliver GPUs through DRA" in "".join(
            cluster.events("FailedScheduling", "p")), "the reason")
        assert "nodeName" not in get("pod", "p")["spec"]
    finally:
        switch_cdi("on")
    eventually(lambda: "total: 1024" in cluster.attempt("kubectl", "logs", "p").stdout, "the pod")


@pytest.mark.slow
def test_a_reboot_that_renumbers_the_cards_ends_only_pods_that_may_not_restart():
    def cards_in_use():
        return [gpu["address"] for gpu in cluster.driver_status()["gpus"] if gpu["usedBytes"]]

    def runs_again(name):
        status, = get("pod", name)["status"]["containerStatuses"]
        return status["restartCount"] and "running" in status["state"] and "hold: ok" in (
            cluster.log_file(name, "main", status["restartCount"]))
    sized = template("sized", request(mib=2048, cus=24))
    create(pod("limits", SLICE, annotations=on_card(0),
               initContainers=[container("init", mib=512, percent=5, steps="total")]),
           sized, using(pod("claims", container(gpu=0), annotations=on_card(2)), sized),
           pod("never", SLICE, annotations=on_card(3), restartPolicy="Never"))
    held("limits"), held("claims"), held("never")
    nodes = cluster.within("limits", "ls /dev/dri")

    cluster.run("cluster-reboot", NODE, "--renumber")
    for name, mib in {"limits": 1024, "claims": 2048}.items():
        eventually(lambda: runs_again(name), f"{name} to run again", 240)
        assert cluster.within(name, "probe total") == f"total: {mib}\n"
    assert cluster.status_when("never", phase="Failed").get("reason") != "UnexpectedAdmissionError"
    assert cluster.within("limits", "ls /dev/dri") != nodes
    assert sorted(cards_in_use()) == ["0000:01:00.0", "0000:03:00.0"]
    kubectl("wait", "-n", SYSTEM, "pods", "--all", "--for=condition=Ready", "--timeout=120s")
    cluster.await_webhook()
