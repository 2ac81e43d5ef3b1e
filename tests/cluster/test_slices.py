"""What containers get under our coordinator."""
import json
import os
import signal
from pathlib import Path

import pytest

import cluster
from cluster import await_event, container, create, create_bound, held, on_card, pod, within
from observing import OOM, eventually, results
from paths import ROOT


def booking(card, mib, cus):
    return f"{card['id']},{card['type']},{mib},{cus}:;"


def test_the_example_runs():
    cluster.kubectl("apply", "-f", ROOT / "examples/slice.yaml")
    assert held("slice") == ["16320/16384", "ok", "ok", OOM]


def test_init_containers_sidecars_and_several_gpus_each_get_their_own():
    create(pod("mixed",
               container("cpu", gpu=0, steps="count hold"),
               container("one", mib=3000, percent=20),
               container("two", gpu=2, mib=4000, percent=30,
                         steps="count total stream device=1 total stream hold"),
               initContainers=[container("first", gpu=2, mib=1000, percent=90, steps="count total"),
                               container("sidecar", mib=2000, percent=10, restartPolicy="Always"),
                               container("last", mib=2500, percent=50, steps="count total")]))
    assert held("mixed", "cpu") == ["hipErrorNoDevice"]
    assert held("mixed", "sidecar") == ["2000", "ok"]
    assert held("mixed", "one") == ["3000", "ok"]
    assert held("mixed", "two") == ["2", "4000", "ok", "ok", "4000", "ok"]
    assert results(cluster.log_file("mixed", "first")) == ["2", "1000"]
    assert results(cluster.log_file("mixed", "last")) == ["1", "2500"]
    cluster.assert_disjoint(cluster.masks_in_the_driver())
    assert within("mixed", "echo $HIP_VISIBLE_DEVICES", "two") == "0,1\n"


def test_a_whole_gpu_gets_no_hook_and_no_mask():
    create(pod("whole", container()))
    assert held("whole") == ["196592", "ok"]
    process, = cluster.driver_status()["processes"]
    assert not any(queue["masked"] for queue in process["computeQueues"])
    assert "amvgpu" not in Path(f"/proc/{process['pid']}/maps").read_text()


def test_kubelets_slots_name_the_booked_card():
    create(*(pod(f"on{index}", container(mib=100, percent=5), annotations=on_card(index))
             for index in (2, 0, 3)))
    for index in (2, 0, 3):
        held(f"on{index}")
    checkpoint = Path("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint").read_text()
    slots = {entry["PodUID"]: entry["DeviceIDs"]
             for entry in json.loads(checkpoint)["Data"]["PodDeviceEntries"]}
    for index in (2, 0, 3):
        slot, = slots[cluster.UIDS[f"on{index}"]]["0"]  # by NUMA node
        assert slot.startswith(f"0000:0{index + 1}:00.0#")


def test_a_restarting_pod_and_a_new_one_each_keep_their_own_limit():
    create(pod("large", container(mib=30000, percent=10)))
    held("large")
    os.kill(cluster.driver_status()["processes"][0]["pid"], signal.SIGKILL)
    create(pod("small", container(mib=1024, percent=10)))
    assert held("small") == ["1024", "ok"]
    assert held("large", restart=1) == ["30000", "ok"]


def test_a_slot_that_kubelet_has_given_to_two_pods_stops_neither():
    create(pod("one", container(mib=1024, percent=10)))
    held("one")
    process, = cluster.driver_status()["processes"]
    create(pod("other", container(mib=2048, percent=10)))
    held("other")
    path = Path("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint")
    true_text = path.read_text()
    checkpoint = json.loads(true_text)
    entries = {entry["PodUID"]: entry for entry in checkpoint["Data"]["PodDeviceEntries"]}
    entries[cluster.UIDS["other"]]["DeviceIDs"] = entries[cluster.UIDS["one"]]["DeviceIDs"]
    path.write_text(json.dumps(checkpoint))
    try:
        os.kill(process["pid"], signal.SIGKILL)
        assert held("one", restart=1) == ["1024", "ok"]
    finally:
        path.write_text(true_text)


def test_a_pod_waits_with_the_reason_and_starts_when_room_appears():
    create(pod("holder", container(gpu=4, mib=190000, percent=10)))
    held("holder")
    create(pod("waiter", container(mib=8000, percent=10)), pod("greedy", container(gpu=16)))
    assert "4/4 CardInsufficientMemory" in await_event("FailedScheduling", "waiter")
    assert "4/16 NodeInsufficientDevice" in await_event("FailedScheduling", "greedy")
    cluster.kubectl("delete", "pod", "holder")
    assert held("waiter") == ["8000", "ok"]


def test_a_successor_waits_until_a_force_deleted_holder_has_stopped():
    stubborn = container(mib=150000, percent=60)
    stubborn["command"] = ["sh", "-c", "probe malloc=140000 stream hold; true"]  # ignores SIGTERM
    create(pod("holder", stubborn, annotations=on_card(0), terminationGracePeriodSeconds=6))
    held("holder")
    create(pod("next", container(mib=150000, percent=60, steps="malloc=140000 hold"),
               annotations=on_card(0)))
    await_event("FailedScheduling", "next")
    cluster.kubectl("delete", "pod", "holder", "--force")
    assert held("next") == ["ok"]


@pytest.mark.parametrize("bad, advice", [
    (pod("p", container(mib="16Gi")), "write 16384, not 16Gi"),
    (pod("p", container(percent=101)), "from 1 to 100"),
    (pod("p", container(mib=1024), nodeName=cluster.NODE), "spec.nodeName skips the scheduler"),
    (pod("p", container(mib=1024), schedulerName="volcano"), "volcano does not book AMD GPUs"),
    (pod("p", container(mib=1024, securityContext={"privileged": True})), "main is privileged")])
def test_the_webhook_refuses_with_the_fix(bad, advice):
    assert advice in cluster.try_to_create(bad).stderr


def test_the_webhook_adds_the_card_drops_a_copied_booking_and_warns():
    forged = {cluster.ALLOCATED: booking(cluster.cards()[0], 90000, 304)}
    done = cluster.try_to_create(pod("p", container(gpu=0, mib=2048), annotations=forged))
    assert "books all of the card's CUs" in done.stderr
    assert held("p") == ["2048", "ok"]


def test_a_bad_booking_fails_one_pod_with_an_event():
    card = cluster.cards()[0]
    limits = container(mib=1024, percent=10)
    create_bound("forged", limits, booking=booking(card, 20000, 30))
    create_bound("garbled", limits, booking="x,y")
    create_bound("unplaced", limits, booking=None)
    create(pod("good", limits))
    for name, reason in [("forged", "it books 20000 MiB, where the limits and the card allow 1024"),
                         ("garbled", "is not of the form id,type,MiB,CUs"),
                         ("unplaced", "amvgpu's scheduler did not place this pod")]:
        assert reason in await_event("GPUAllocationRefused", name)
        cluster.status_when(name, phase="Failed", reason="UnexpectedAdmissionError")
    assert held("good") == ["1024", "ok"]


def test_a_pod_booked_on_taken_room_waits_instead_of_failing():
    create(pod("holder", container(mib=150000, percent=10), annotations=on_card(0)))
    held("holder")
    create_bound("late", container(mib=100000, percent=10),
                 booking=booking(cluster.cards()[0], 100000, 30))
    assert "46592 are free; it is held by default/holder" in await_event("Failed", "late")
    cluster.kubectl("delete", "pod", "holder")
    assert held("late") == ["100000", "ok"]


def test_a_non_root_pod_works_or_is_told_the_group():
    nodes = [Path("/dev/kfd"), *Path("/dev/dri").iterdir()]
    restricted = {"runAsUser": 1000, "allowPrivilegeEscalation": False,
                  "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}
    limits = container(mib=1024, percent=10, steps="total hold", securityContext=restricted)
    try:
        for node in nodes:
            os.chown(node, 0, 106)
            node.chmod(0o660)
        create(pod("outsider", limits),
               pod("member", limits, securityContext={"supplementalGroups": [106]}))
        assert held("outsider") == ["hipErrorNoDevice"]
        assert held("member") == ["1024"]
    finally:
        for node in nodes:
            node.chmod(0o666)
    assert "supplementalGroups: [106]" in await_event("GPUGroupMissing", "outsider")
    assert cluster.events("GPUGroupMissing", "member") == []


def test_a_finished_pods_grant_is_collected():
    create(pod("job", container(mib=1024, percent=10, steps="total"), restartPolicy="Never"))
    cluster.status_when("job", phase="Succeeded")
    assert results(cluster.log_file("job", "main")) == ["1024"]
    eventually(lambda: not list((cluster.STATE / "pods").iterdir()), "the grant to go")
