"""The supervisor, which hides a crash of the plugin from kubelet."""
import json
import os
import signal
import subprocess
from pathlib import Path

import cluster
from cluster import NODE, container, create, held, pod
from observing import eventually
from paths import BUILD


def crash(number):
    old = cluster.plugin_pid()
    os.kill(old, number)
    eventually(lambda: cluster.plugin_pid() not in (None, old), "a new plugin process")


def container_status():
    return cluster.plugin_pods(NODE)[0]["status"]["containerStatuses"][0]


def sockets():
    return sorted(Path("/var/lib/kubelet/device-plugins").glob("amvgpu*"))


def test_pods_that_kubelet_is_admitting_outlive_a_crash(fault):
    cluster.replace_plugin()
    cluster.await_plugin()
    card, names = cluster.cards()[0]["id"], [f"p{number}" for number in range(4)]
    before = eventually(lambda: len(found := sockets()) == 2 and found, "the old sockets to go")
    os.kill(cluster.plugin_pid(), signal.SIGSTOP)
    try:
        # The coordinator would bind nothing to a frozen plugin.
        for name in names:
            cluster.create_bound(name, container(mib=1024, percent=10),
                                 booking=f"{card},AMD,1024,30:;")
        eventually(lambda: '"name":"p0"' in cluster.kubectl(
            "get", "--raw", f"/api/v1/nodes/{NODE}/proxy/pods"), "kubelet to admit the first pod")
    finally:
        crash(signal.SIGKILL)
    assert [held(name) for name in names] == [["1024", "ok"]] * len(names)
    cluster.assert_disjoint(cluster.masks_in_the_driver())
    assert "signal 9" in cluster.await_event("GPUPluginCrashed", NODE)
    assert sockets() == before and container_status()["restartCount"] == 0

    # The new plugin's news reach kubelet on the stream that the old one had.
    fault("0000:04:00.0", "ecc")
    eventually(lambda: cluster.allocatable() == 30, "kubelet to hear of the fault")


def test_a_plugin_that_keeps_crashing_shows_in_its_pods_status():
    cluster.replace_plugin()
    cluster.await_plugin()
    for _ in range(6):
        crash(signal.SIGKILL)
    ended = eventually(lambda: container_status()["lastState"].get("terminated"), "the exit status")
    assert ended["exitCode"] == 137, json.dumps(ended)
    cluster.await_plugin()
    eventually(lambda: len(sockets()) == 2, "the old sockets to go")
    create(pod("after", container(mib=1024, percent=10)))
    assert held("after") == ["1024", "ok"]


def test_a_crash_beside_a_newer_instance_is_followed_by_a_registration():
    """kubelet drops the resource when the newer instance ends, and leaves our stream open."""
    cluster.replace_plugin()
    cluster.await_plugin()
    plugin, before = cluster.plugin_pid(), set(sockets())
    command = [BUILD / "bin/amvgpud", "plugin", "--node-name", NODE, "--probe-address=127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as newer:
        try:
            assert any("registered with kubelet" in line for line in newer.stderr)
            create(pod("during", container(mib=1024, percent=10)))
            held("during")
            os.kill(plugin, signal.SIGSTOP)
        finally:
            newer.kill()
    crash(signal.SIGKILL)
    eventually(lambda: len(found := set(sockets())) == 2 and not found & before, "a new socket")
    cluster.await_plugin()
    create(pod("after", container(mib=2048, percent=10)))
    assert held("after") == ["2048", "ok"]
