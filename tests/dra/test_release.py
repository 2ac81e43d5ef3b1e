"""Changing the delivery, and uninstalling."""
import json

import pytest

import cluster
import driver
from claims import DRIVER, request, template, using
from cluster import SYSTEM, container, create, get, held, kubectl, on_card, pod, run
from driver import OTHER_NODE
from observing import eventually
from paths import CHART


def start_slice(name):
    create(pod(name, container(mib=1024, percent=10), annotations=on_card(0)))
    assert held(name) == ["1024", "ok"]


def restarts(name):
    return get("pod", name)["status"]["containerStatuses"][0]["restartCount"]


def test_changing_the_delivery_either_way_disturbs_no_running_pod(configure):
    sized = template("sized", request(mib=2048, cus=24))
    create(sized, using(pod("claims", container(gpu=0), annotations=on_card(0)), sized))
    start_slice("limits")
    held("claims")

    configure("delivery=device-plugin")
    eventually(lambda: driver.sockets() and not driver.sockets(OTHER_NODE), "node1's driver only")
    start_slice("by-plugin")
    assert driver.slots_of("by-plugin") and restarts("limits") == restarts("claims") == 0
    assert driver.restart_container("limits") == ["1024", "ok"]
    cluster.assert_disjoint(cluster.masks_in_the_driver())
    kubectl("delete", "pod", "limits", "--timeout=60s")
    assert driver.restart_container("claims") == ["2048", "ok"] and driver.sockets()

    configure()
    driver.await_registered(OTHER_NODE)
    start_slice("again")
    assert driver.is_by_claim("again") and restarts("by-plugin") == 0
    assert restarts("claims") == 1
    assert driver.restart_container("by-plugin") == ["1024", "ok"]
    cluster.assert_disjoint(cluster.masks_in_the_driver())


@pytest.mark.slow
def test_under_the_device_plugin_the_driver_leaves_after_its_last_pod(configure):
    start_slice("p")
    configure("delivery=device-plugin")
    driver.await_withdrawn(OTHER_NODE)
    assert driver.sockets() and driver.devices()
    kubectl("delete", "pod", "p", "--timeout=60s")
    driver.await_withdrawn()


@pytest.mark.slow
def test_the_driver_does_not_register_on_a_node_that_offers_no_gpu(configure):
    configure("dp.excludeGPUs={0000:01:00.0}")
    driver.await_withdrawn(OTHER_NODE)
    driver.await_registered()
    assert len(driver.devices()) == 3


@pytest.mark.slow
def test_a_device_class_of_someone_elses_stays_as_it_is(configure):
    configure("deviceClass.create=false")
    create({"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": DRIVER},
            "spec": {"selectors": [{"cel": {"expression": f"device.driver == '{DRIVER}'"}}]}})
    theirs = get("deviceclass", DRIVER)
    configure("deviceClass.create=true")
    assert get("deviceclass", DRIVER) == theirs
    start_slice("p")
    kubectl("delete", "deviceclass", DRIVER)


@pytest.mark.slow
def test_uninstalling_is_refused_until_the_pods_by_claim_have_gone():
    uninstall = ("helm", "uninstall", "amvgpu", "-n", SYSTEM)
    start_slice("p")
    refused = cluster.attempt(*uninstall)
    assert refused.returncode and "default/p" in refused.stdout + refused.stderr
    latest = json.loads(run("helm", "history", "amvgpu", "-n", SYSTEM, "-o", "json"))[-1]
    run("helm", "rollback", "amvgpu", str(latest["revision"]), "-n", SYSTEM)
    assert "STATUS: deployed" in run("helm", "status", "amvgpu", "-n", SYSTEM)
    assert restarts("p") == 0

    kubectl("delete", "pod", "p", "--timeout=60s")
    run(*uninstall)
    try:
        assert not get("resourceslices,deviceclasses,jobs", "-A")["items"]
        assert not driver.sockets() + driver.sockets(OTHER_NODE) + list(driver.CDI_SPECS.iterdir())
    finally:
        run("helm", "install", "amvgpu", CHART, "-n", SYSTEM, "--wait", *cluster.helm_options())
        cluster.await_webhook()
    driver.await_registered()
    start_slice("afterwards")
