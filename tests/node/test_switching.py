"""Changing a card's mode. tests/cluster has the cases where kubelet matters."""
import os
import socket
import time

import pytest

import api
from metrics import series
from observing import eventually
from simulated_node import A, B

PARTITION = "amvgpu.io/partition"
PODS = "/api/v1/namespaces/default/pods"
OLD_KERNEL = ("--kernel", "6.12")

pytestmark = pytest.mark.skipif(not os.access("/dev/fuse", os.R_OK | os.W_OK),
                                reason="the simulator switches modes through FUSE")


def listens(node):
    return node.run("ls /sys/class/kfd/kfd/proc")


@pytest.mark.parametrize("simulator", [(), OLD_KERNEL], ids=["own-ids", "shared-ids"])
def test_one_card_is_switched_and_back_though_we_had_the_driver_open(machine, simulator):
    node = machine("mi300x:2", simulator=simulator).start()
    eventually(lambda: listens(node), "our own listener")
    before = node.cards()
    node.annotate(PARTITION, "02:00.0=CPX")
    node.await_phase(B, "Applied")
    node.await_health(*[True] * 9)
    assert node.cards(A) == before[:1]
    assert len({card["id"] for card in node.cards(B)}) == 8
    assert {(card["mode"], card["devcore"], card["count"]) for card in node.cards(B)} == {
        ("cpx", 38, 1)}
    assert node.await_event("GPUPartitioned") == f"changed GPU {B} to cpx"
    assert node.labels()["amd.com/gpu.cu-count.38"] == "8"
    assert "amd.com/gpu.cu-count" not in node.labels()

    node.annotate(PARTITION, "spx")
    eventually(lambda: node.cards() == before, "the whole card")
    assert node.labels()["amd.com/gpu.cu-count"] == "304"
    assert not node.events("AMDGPUMissing") + node.events("AMDGPUUnhealthy")
    eventually(lambda: listens(node), "our listener to be back")


@pytest.mark.parametrize("simulator", [(), OLD_KERNEL], ids=["own-ids", "shared-ids"])
def test_an_id_from_amd_smi_names_its_card_in_every_mode(machine, simulator):
    node = machine("mi300x:2", simulator=simulator).start()
    old_form = node.cards(B)[0]["id"]
    node.annotate(PARTITION, f"spx,{old_form[:2]}00{old_form[4:]}=dpx")
    node.await_health(True, True, True)
    node.restart()
    assert node.await_phase(B, "Applied") and node.mode(B) == "DPX" and node.mode(A) == "SPX"
    node.annotate(PARTITION, f"cpx,{old_form[:-6]}badbad=dpx")
    eventually(lambda: "no card is switched" in node.status().get("partitionProblem", ""),
               "the unknown id to be refused")
    node.annotate(PARTITION, f"{old_form.upper()}=spx")
    eventually(lambda: [card["id"] for card in node.cards(B)] == [old_form], "the whole card")
    assert node.mode(A) == "SPX"


def test_it_waits_for_the_cards_pods_also_across_a_crash(machine):
    node = machine("mi300x:2").start()
    holder, bystander = node.book(node.cards()[1]), node.book(node.cards()[0])
    node.annotate("hami.io/amd-compute-partition", f"{B}=dpx")
    node.await_phase(B, "Draining", f"waiting for pod default/{holder}")
    assert [card["health"] for card in node.cards()] == [True, False]
    assert "waits for this pod" in node.await_event("GPUPartitionWaiting", holder)

    versions = api.watch("/api/v1/nodes")
    node.restart()
    time.sleep(3)  # longer than the wait for schedulers
    assert node.mode(B) == "SPX" and "deletionTimestamp" not in api.get(
        f"{PODS}/{holder}")["metadata"]
    api.delete(f"{PODS}/{holder}")
    for _, item in versions:
        if item["metadata"]["name"] != node.name:
            continue
        registration = item["metadata"]["annotations"]["hami.io/node-amd-register"]
        if '"dpx"' in registration:
            break
        assert '"draining":true' in registration
    assert not node.events("GPUPartitionWaiting", bystander)


def test_it_evicts_if_asked_and_heeds_disruption_budgets(machine):
    node = machine("mi300x:2").start("--partition-eviction")
    holder, bystander = node.book(node.cards()[1]), node.book(node.cards()[0])
    api.patch(f"{PODS}/{holder}/status", {"status": {
        "phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})
    budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
    api.post(budgets, {"metadata": {"name": holder},
                       "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": holder}}}})
    node.annotate(PARTITION, f"{B}=qpx")
    node.await_phase(B, "Draining", "disruption budget")
    api.delete(f"{budgets}/{holder}")
    eventually(lambda: "deletionTimestamp" in api.get(f"{PODS}/{holder}")["metadata"], "eviction")
    assert node.mode(B) == "SPX"  # until the pod has stopped
    api.delete(f"{PODS}/{holder}")
    node.await_phase(B, "Applied")
    assert "deletionTimestamp" not in api.get(f"{PODS}/{bystander}")["metadata"]


def test_a_process_that_keeps_the_card_busy_is_named(machine):
    node = machine("mi300x:2", simulator=OLD_KERNEL).start()
    idler = node.spawn("probe count hold", "probe.log")
    node.annotate(PARTITION, f"{B}=cpx")
    message = node.await_phase(B, "Busy")["message"]
    assert message == f'the driver is kept busy by process {idler} ("probe") outside any pod'
    assert message in node.await_event("GPUPartitionBlocked")
    assert series(node.metrics(), "amvgpu_card_partition_phase", "phase", address=B) == {"Busy": 1}
    node.end(idler)
    node.await_phase(B, "Applied")


def test_withdrawing_the_declaration_returns_the_card_to_service(machine):
    node = machine("mi300x").start()
    node.book(node.cards()[0])
    node.annotate(PARTITION, "cpx")
    node.await_health(False)
    node.annotate(PARTITION, None)
    node.await_health(True)


def test_the_mode_is_applied_again_after_a_reboot(machine):
    node = machine("mi300x:2").start("--compute-partition=spx",
                                     "'--node-partitions=other:cpx'")
    node.annotate(PARTITION, f"{B}=qpx")
    node.await_phase(B, "Applied")
    node.await_health(*[True] * 5)
    ids = [card["id"] for card in node.cards()]
    node.end(node.plugin)
    eventually(lambda: node.attempt("amvgpu-sim reload --renumber")[0] == 0, "the reload")
    assert node.mode(B) == "SPX"
    node.start(*node.flags)
    eventually(lambda: node.mode(B) == "QPX", "the mode")
    eventually(lambda: [(card["id"], card["health"]) for card in node.cards()]
               == [(it, True) for it in ids], "the same ids")


def test_what_cannot_work_is_refused_before_any_write(machine):
    node = machine("mi300x:2", "mi300x-vf", "rx7900xtx").start()
    for declaration, address, reason in [
            (f"{A}=tpx", A, "the card takes spx, dpx, qpx, cpx under nps1, not tpx"),
            ("03:00.0=cpx", "0000:03:00.0", "virtual function"),
            ("04:00.0=cpx", "0000:04:00.0", "offers no partition modes"),
            (f"{A}=cpx_nps4", A, f"would touch {B}"),
            (f"{B}=spx_nps4", B, "spx does not go with nps4")]:
        node.annotate(PARTITION, declaration)
        node.await_phase(address, "Refused", reason)
        assert all(card["health"] for card in node.cards())
    for declaration, reason in [("cpx8", '"cpx8" is not a partition mode'),
                                ("09:00.0=cpx", "no card at 0000:09:00.0")]:
        node.annotate(PARTITION, declaration)
        eventually(lambda: reason in node.status().get("partitionProblem", ""), reason)
    eventually(lambda: len(node.events("GPUPartitionRefused")) == 7, "an event for each")
    node.end(node.plugin)
    eventually(lambda: node.attempt("amvgpu-sim reload")[0] == 0, "the reload")
    assert node.run("cat /sys/bus/pci/devices/*/current_*_partition | sort -u") == "NPS1\nSPX"


def test_a_memory_mode_is_recorded_and_waits_for_the_operators_reload(machine):
    node = machine("mi300x:2").start()
    node.annotate(PARTITION, "qpx_nps4")
    for address in (A, B):
        assert node.await_phase(address, "NeedsReload")["profile"] == "spx_nps1"
    assert "reload amdgpu" in node.await_event("GPUDriverReloadNeeded")
    assert [card["health"] for card in node.cards()] == [True, True]
    node.run("amvgpu-sim reload")  # fails if the plugin holds the driver
    node.await_health(*[True] * 8)
    assert node.labels()["amd.com/gpu.compute-memory-partition"] == "qpx_nps4"


def test_a_write_that_fails_leaves_the_card_in_service(machine):
    node = machine("mi300x")
    node.run(f"cd /sys/bus/pci/devices/{A}; echo SPX, TPX >available_compute_partition; cd -")
    node.start("--compute-partition=tpx")
    node.await_phase(A, "Failed", "Invalid argument")
    node.await_health(True)
    assert "serves on" in node.await_event("GPUPartitionFailed")


def test_a_mode_that_someone_else_changes_is_published_and_its_pods_are_told(machine):
    node = machine("mi300x:2").start("--reset-events=false")
    holder = node.book(node.cards()[1])
    eventually(lambda: holder in node.metrics(), "the pod to be seen")
    node.run(f"echo CPX >/sys/bus/pci/devices/{B}/current_compute_partition")
    node.await_health(*[True] * 9)
    assert "changed to cpx while pods held it" in node.await_event("AMDGPUModeChangedInUse", holder)


@pytest.mark.parametrize("minors", [64, 63])
def test_a_full_size_node_serves_all_that_the_driver_lists(machine, minors):
    node = machine("mi300x:8:cpx", simulator=("--drm-minors", str(minors))).start()
    node.await_health(*[True] * minors)
    missing = series(node.metrics(), "amvgpu_card_missing_partitions", "address")
    assert sum(missing.values()) == missing["0000:08:00.0"] == 64 - minors
    if minors == 63:
        assert "does not list 1 of its cpx" in node.await_event("GPUPartitionsMissing")


def test_hamis_operating_modes_choose_what_is_shared(machine):
    node = machine("mi300x", "mi300x:1:dpx", "rx7900xtx").start()
    for mode, counts in [(None, [10, 1, 1, 10]), ("cu", [10] * 4), ("partition", [1, 1, 1, 10])]:
        node.annotate("hami.io/amd-operating-mode", mode)
        eventually(lambda: [card["count"] for card in node.cards()] == counts, f"{counts}")


def test_under_hami_mixed_names_keep_partitions_from_its_scheduler(machine):
    node = machine("mi300x", "mi300x:1:dpx").start("--mode=hami",
                                                   "--resource-naming-strategy=mixed")
    assert [card["custominfo"]["pciBDF"] for card in node.cards()] == [A]
    assert sorted(series(node.metrics(), "amvgpu_gpu_info", "device_index",
                         resource="amd.com/dpx_nps1")) == ["1", "9"]


def test_no_card_is_switched_while_a_rival_hands_it_out(machine):
    node = machine("mi300x:2").start()
    with socket.socket(socket.AF_UNIX) as rival:
        rival.bind(str(node.folder / "device-plugins/amd.com_gpu"))
        rival.listen(100)
        node.await_health(False, False)
        node.annotate(PARTITION, f"{B}=dpx")
        node.await_phase(B, "Draining", "another plugin")
        time.sleep(3)  # longer than the wait for schedulers
        assert node.mode(B) == "SPX"
    node.await_phase(B, "Applied")


def test_a_card_that_is_resetting_as_the_plugin_starts_is_read_again(machine):
    node = machine("mi300x:2").start("--resource-naming-strategy=mixed", "--mode=exclusive")
    before = node.cards()
    node.fault(B, "reset")
    node.restart()
    node.fault(B, "clear")
    eventually(lambda: node.metrics().count('resource="amd.com/spx_nps1"') == 2, "its profile")
    eventually(lambda: node.cards() == before, "the card to be back")
