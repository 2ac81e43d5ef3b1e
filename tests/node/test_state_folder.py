"""The plugin repairs its state folder or withdraws its cards, and blames no card for the node."""
import fcntl
import resource
import shutil
import time
import uuid

import pytest

from metrics import series
from observing import eventually
from paths import AMVGPUD
from simulated_node import A, B

CLEAR = "amvgpu.io/clear-fault"
FILL = "while head -c 65536 /dev/zero >>state/ballast; do :; done"


def on_its_own_disk(node, options="size=8m"):
    node.run(f"mkdir state; mount -n -t tmpfs -o {options} tmpfs state")
    return node


def remount(node, how):
    """It fails while a file is open for writing."""
    # The options that it has now may name a user whom the user namespace does not know.
    command = f"mount -n --options-mode ignore -o remount,{how} state"
    eventually(lambda: node.attempt(command)[0] == 0, f"{how}")


def await_withdrawal(node, saying):
    node.await_health(False, False)
    status = node.status()
    assert status["problemReason"] == "StateFolder" and saying in status["problem"]
    assert saying in node.await_event("GPUStateFolderFailed")
    assert not any(card.get("fault") for card in status["cards"])
    assert not node.events("AMDGPUUnhealthy")


def await_recovery(node):
    node.await_health(True, True)
    assert not node.status().get("problem")
    node.await_event("GPUStateFolderRecovered")


def test_a_read_only_disk_withdraws_the_cards_across_a_restart_until_it_is_back(machine):
    node = on_its_own_disk(machine("mi300x:2")).start()
    remount(node, "ro")
    await_withdrawal(node, "Read-only file system")
    node.restart()
    assert series(node.metrics(), "amvgpu_card_healthy", "address") == {A: 1, B: 1}
    await_withdrawal(node, "Read-only file system")
    remount(node, "rw")
    await_recovery(node)


@pytest.mark.parametrize("options, fill", [
    ("size=8m", FILL),
    ("nr_inodes=64", "for i in $(seq 64); do : >state/ballast$i; done")], ids=["blocks", "inodes"])
def test_a_full_disk_withdraws_the_cards_until_there_is_room(machine, options, fill):
    node = on_its_own_disk(machine("mi300x:2"), options).start()

    def stays_full():
        node.attempt(fill)  # again, as the plugin's own trial file takes room for a moment
        return node.status().get("problem")
    eventually(stays_full, "the problem")
    await_withdrawal(node, "No space left on device")
    node.run("rm state/ballast*")
    await_recovery(node)


def test_a_lock_that_is_held_for_good_withdraws_the_cards(machine):
    node = machine("mi300x:2").start()
    with open(node.folder / "state/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        node.await_health(False, False)
        assert node.status()["problemReason"] == "StateFolder"
    await_recovery(node)


@pytest.mark.parametrize("mishap", ["mv host host.old; mkdir host",
                                    "until rm -r host; do :; done"], ids=["replaced", "deleted"])
def test_the_plugin_stops_to_be_restarted_when_its_mount_loses_the_nodes_folder(machine, mishap):
    node = machine("mi300x:2")
    node.run("mkdir host state; mount -n --bind host state")
    node.start()
    node.run(mishap)
    eventually(lambda: node.attempt(f"test -e /proc/{node.plugin}/exe")[0], "the plugin to stop")
    assert "deleted or replaced" in node.await_event("GPUStateFolderFailed")
    node.run("umount -n state; mkdir -p host; mount -n --bind host state")
    node.start().await_health(True, True)


def with_a_cleared_fault(node):
    node.fault(B, "ecc")
    node.await_health(True, False)
    node.annotate(CLEAR, B)
    node.await_health(True, True)
    return node


def assert_only_a_new_error_is_a_fault(node):
    """For a plugin that has just started, and so has read the counters."""
    assert series(node.metrics(), "amvgpu_card_healthy", "address") == {A: 1, B: 1}
    node.fault(B, "ecc")
    node.await_health(True, False)


def test_a_deleted_state_folder_comes_back_with_the_cleared_fault(machine):
    node = with_a_cleared_fault(machine("mi300x:2").start())
    state = node.folder / "state"
    shutil.rmtree(state.rename(node.folder / "deleted"))
    eventually(lambda: all((state / name).exists() for name in (
        "version", "lock", "pods", "hooks", "health.json")), "the folder")
    assert not node.events("GPUStateFolderFailed")
    node.restart()
    assert_only_a_new_error_is_a_fault(node)


def test_a_cleared_fault_stays_cleared_after_a_reinstall(machine):
    node = with_a_cleared_fault(machine("mi300x:2").start())
    node.end(node.plugin)
    node.run(f"mkdir -p cgroups/kubepods/pod{uuid.uuid4()}; {AMVGPUD} cleanup-node "
             "--kubelet-dir $PWD --state-dir $PWD/state --cgroup-root $PWD/cgroups")
    assert [path.name for path in (node.folder / "state").iterdir()] == ["health.json"]
    node.start()
    assert_only_a_new_error_is_a_fault(node)


def test_a_plugin_without_file_descriptors_blames_no_card(machine):
    node = machine("mi300x:2").start()
    limits = resource.prlimit(node.plugin, resource.RLIMIT_NOFILE)
    resource.prlimit(node.plugin, resource.RLIMIT_NOFILE, (3, limits[1]))
    eventually(lambda: "out of file descriptors" in node.log(), "the plugin to notice")
    time.sleep(5)  # longer than the failed probes that make a fault
    resource.prlimit(node.plugin, resource.RLIMIT_NOFILE, limits)
    node.await_health(True, True)
    assert "is unhealthy" not in node.log() and "is missing" not in node.log()
