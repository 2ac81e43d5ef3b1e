"""The plugin's life on the node: registration, late drivers, rivals and shutdown."""
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

import cluster
from cluster import NODE, REGISTRATION, await_event, container, create, held, pod
from observing import eventually
from paths import BUILD

PLUGIN_SOCKETS = Path("/var/lib/kubelet/device-plugins")


def api_writes():
    """Patches of nodes, pods and events. kubelet's own go to the status subresource."""
    pattern = (r'^apiserver_request_total{.*resource="(?:nodes|pods|events)".*subresource="",'
               r'verb="(?:PATCH|PUT|POST)".*} (\d+)$')
    counts = re.findall(pattern, cluster.kubectl("get", "--raw", "/metrics"), re.MULTILINE)
    assert counts
    return sum(map(int, counts))


def test_the_registration_is_what_inspect_shows_and_the_images_smi_runs():
    assert cluster.annotations("node", NODE)[REGISTRATION] == cluster.run(
        "amvgpud", "inspect", "-o", "json").strip()
    assert cluster.allocatable() == 40
    log = cluster.kubectl("logs", "-n", cluster.SYSTEM, "daemonset/amvgpu-plugin")
    assert "ROCm SMI names 4 GPUs" in log


def test_the_registration_is_restored_and_an_idle_plugin_writes_nothing():
    before = cluster.cards()
    for change in (f"{REGISTRATION}-", f"{REGISTRATION}=junk"):
        cluster.kubectl("annotate", "--overwrite", "node", NODE, change)
        eventually(lambda: cluster.annotations("node", NODE).get(REGISTRATION, "junk") != "junk",
                   "the registration")
        assert cluster.cards() == before
    create(pod("idle", container(mib=1024, percent=10)))
    held("idle")
    eventually(lambda: cluster.annotations("pod", "idle")["hami.io/bind-phase"] == "success",
               "the report")
    await_event("Started", "idle")
    writes = api_writes()
    time.sleep(12)  # longer than any of the plugin's own periods that could write
    assert api_writes() == writes


def test_a_driver_that_arrives_late_is_picked_up(fault):
    addresses = [card["custominfo"]["pciBDF"] for card in cluster.cards()]
    for address in addresses:
        fault(address, "lost")
    cluster.replace_plugin()
    eventually(lambda: cluster.plugin_readiness() == "the amdgpu driver lists no GPU, but the PCI "
               "bus has " + ", ".join(addresses), "the reason")
    pid = cluster.plugin_pid()
    for address in addresses:
        fault(address, "clear")
    cluster.await_plugin()
    assert (cluster.allocatable(), cluster.plugin_pid()) == (40, pid)


@pytest.mark.parametrize("path", [PLUGIN_SOCKETS / "amd.com_gpu",
                                  Path("/var/lib/kubelet/plugins_registry/gpu.amd.com-reg.sock")],
                         ids=["device-plugin", "dra-driver"])
def test_while_a_rival_lives_nothing_is_offered_and_one_event_says_why(path):
    with socket.socket(socket.AF_UNIX) as rival:
        rival.bind(str(path))
        rival.listen()
        assert str(path) in await_event("RivalGPUPlugin", NODE)
        eventually(lambda: not any(card["health"] for card in cluster.cards()), "withdrawal")
        eventually(lambda: cluster.allocatable() == 0, "no slots")
        create(pod("patient", container(mib=1024, percent=10)))
        await_event("FailedScheduling", "patient")
    assert held("patient") == ["1024", "ok"]  # though the dead rival's socket file is still there
    assert len(cluster.events("RivalGPUPlugin", NODE)) == 1
    path.unlink()


def test_memory_held_outside_any_pod_is_reported():
    with subprocess.Popen([BUILD / "tests/bin/probe", "malloc=10240", "hold"],
                          stdout=subprocess.DEVNULL) as outsider:
        try:
            message = await_event("UnbookedGPUUse", NODE)
        finally:
            outsider.kill()
    assert f'process {outsider.pid} ("probe") is in no pod and holds 10240 MiB' in message


def test_a_pod_deleted_while_the_plugin_is_down_is_collected():
    create(pod("ghost", container(mib=1024, percent=10)),
           pod("kept", container(mib=2048, percent=10)))
    held("ghost")
    held("kept")
    cluster.freeze_plugin()
    cluster.kubectl("delete", "pod", "ghost")
    cluster.kill_plugin()
    eventually(lambda: [path.name for path in (cluster.STATE / "pods").iterdir()]
               == [cluster.UIDS["kept"]], "only the live pod's grant")


def test_no_pod_is_bound_to_a_plugin_that_has_failed_before_its_pod_shows_that():
    cluster.freeze_plugin()  # it may replace the plugin, which the coordinator must have reached
    os.kill(cluster.plugin_pid(), signal.SIGCONT)
    create(pod("earlier", container(mib=1024, percent=10)))
    held("earlier")
    cluster.freeze_plugin()
    try:
        create(pod("p", container(mib=1024, percent=10)))
        assert "its GPU plugin is not ready" in cluster.await_event("FailedScheduling", "p")
    finally:
        cluster.kill_plugin()
    assert held("p") == ["1024", "ok"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_when_a_newer_instance_goes_the_older_one_serves_again(ending):
    """As in an upgrade that is rolled back: kubelet then drops the resource altogether."""
    command = ["amvgpud", "plugin", "--node-name", NODE, "--probe-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as newer:
        try:
            assert any("registered with kubelet" in line for line in newer.stderr)
            create(pod("during", container(mib=1024, percent=10)))
            assert held("during") == ["1024", "ok"]
            before = set(PLUGIN_SOCKETS.glob("amvgpu-*"))
        finally:
            newer.send_signal(ending)
    eventually(lambda: set(PLUGIN_SOCKETS.glob("amvgpu-*")) - before, "a new socket")
    cluster.await_plugin()
    create(pod("after", container(mib=2048, percent=10)))
    assert held("after") == ["2048", "ok"]


@pytest.mark.slow
def test_a_registration_that_follows_a_timeout_is_repeated():
    """kubelet may fail the first one late, and then forgets the second."""
    cluster.replace_plugin()
    cluster.await_plugin()
    name = cluster.plugin_pods(NODE)[0]["metadata"]["name"]
    kubelet = int(Path(os.environ["NODE_DIR"], "kubelet.pid").read_text())
    os.kill(kubelet, signal.SIGSTOP)
    try:
        for path in PLUGIN_SOCKETS.glob("amvgpu-*"):
            path.unlink()
        time.sleep(3)
        newest, = PLUGIN_SOCKETS.glob("amvgpu-*")
    finally:
        os.kill(kubelet, signal.SIGCONT)
    eventually(lambda: cluster.kubectl("logs", "-n", cluster.SYSTEM, name).count(
        f"registered with kubelet as {newest.name}") >= 2, "a second registration", 40)
    create(pod("after", container(mib=2048, percent=10)))
    assert held("after") == ["2048", "ok"]


def test_on_sigterm_it_exits_cleanly_and_running_pods_go_on():
    cluster.replace_plugin()
    cluster.await_plugin()
    create(pod("runner", container(mib=1024, percent=10)))
    held("runner")
    cluster.kill_plugin(signal.SIGTERM)
    cluster.await_plugin()
    ended = eventually(lambda: cluster.plugin_pods()[0]["status"]["containerStatuses"][0]
                       ["lastState"].get("terminated"), "the exit status")
    assert ended["exitCode"] == 0
    assert len(list(PLUGIN_SOCKETS.glob("amvgpu-*"))) == 1
    assert cluster.within("runner", "probe total") == "total: 1024\n"
