"""Partitions and faults under kubelet. tests/node has the cases that need none."""
from pathlib import Path

import pytest

import cluster
import environment
from cluster import NODE, await_event, container, create, held, on_card, pod
from metrics import series
from observing import eventually

SETTINGS = ("dp.operatingMode=cu", "dp.resourceNamingStrategy=mixed")
SECOND = "0000:02:00.0"


def test_a_card_is_switched_beside_a_running_pod_and_its_partitions_are_sliced(partition):
    create(pod("steady", container(mib=1024, percent=10), annotations=on_card(0)),
           pod("holder", container(mib=1024, percent=10), annotations=on_card(1)))
    held("steady"), held("holder")
    plugin = cluster.plugin_pid()
    partition(f"{SECOND}=cpx")
    await_event("GPUPartitionWaiting", "holder")
    eventually(lambda: not cluster.cards()[1]["health"], "the card to be withheld")
    create(pod("late", container(mib=1024, percent=10), annotations=on_card(1)))
    eventually(lambda: "CardCordoned" in "".join(cluster.events("FailedScheduling", "late")),
               "the reason")
    cluster.kubectl("delete", "pod", "holder", "late")
    eventually(lambda: cluster.allocatable() == 30 + 8 * 6, "the partitions' slots")
    eventually(lambda: len(cluster.cards()) == 11, "the partitions' registration")
    assert cluster.plugin_pid() == plugin
    assert cluster.within("steady", "probe total stream") == "total: 1024\nstream: ok\n"
    assert cluster.get("pod", "steady")["status"]["containerStatuses"][0]["restartCount"] == 0

    def of_cpx(count, **sizes):
        return container(gpu=None, steps="count total stream hold", **sizes,
                         more_limits={"amd.com/cpx_nps1": count})
    create(pod("whole", of_cpx(1)), pod("pair", of_cpx(2, mib=4096, percent=50)),
           pod("plain", container(mib=1024, percent=10)))
    assert held("whole") == ["1", "24574", "ok"]
    assert held("pair") == ["2", "4096", "ok"]
    environment.assert_partition_is_confined("whole", SECOND, 24574)
    cluster.await_layers("whole", "whole-gpu")
    assert environment.sysfs_total_in_mib("pair", 1) == 2 * 4096
    held("plain")
    assert not cluster.annotations("pod", "plain")[cluster.ALLOCATED].startswith("GPU-")
    cluster.await_layers("pair", "hook,dmem,watch")
    cap, = Path("/sys/fs/dmem-cgroup").glob(f"**/pod{cluster.UIDS['pair']}/dmem.max")
    assert f"drm/{SECOND}/vram {(2 * 4096 + 256) << 20}" in cap.read_text()


@pytest.mark.parametrize("kind", ["ecc", "reset", "lost"])
def test_a_fault_takes_all_slots_of_one_card_and_reaches_its_pods(fault, kind):
    create(*(pod(name, container(mib=1024, percent=10), annotations=on_card(card))
             for name, card in (("one", 1), ("two", 1), ("other", 0))))
    held("one"), held("two"), held("other")
    fault(SECOND, kind)
    eventually(lambda: cluster.allocatable() == 30, "its ten slots to go")
    eventually(lambda: [card["health"] for card in cluster.cards()] == [True, False, True, True],
               "the registration")
    assert SECOND in await_event("AMDGPUMissing" if kind == "lost" else "AMDGPUUnhealthy", NODE)
    for name in ("one", "two"):
        assert SECOND in await_event("AMDGPUUnhealthy", name)
    assert not cluster.events("AMDGPUUnhealthy", "other")


def test_each_sharer_has_series_of_its_own_that_go_with_it():
    names = ["small", "medium", "large"]
    create(*(pod(name, container(mib=4096 + size, percent=10, steps=f"malloc={size} hold"),
                 annotations=on_card(0)) for name, size in zip(names, (1024, 2048, 3072))))

    def by_pod(name):
        return series(cluster.fetch_from_plugin("/metrics"), name, "pod", container="main")
    eventually(lambda: by_pod("hami_vgpu_memory_used_bytes")
               == dict(zip(names, (1 << 30, 2 << 30, 3 << 30))), "three figures")
    assert by_pod("hami_vgpu_memory_limit_bytes") == dict(zip(names, (5 << 30, 6 << 30, 7 << 30)))
    assert set(by_pod("amvgpu_container_cus").values()) == {24}
    assert series(cluster.fetch_from_plugin("/metrics"), "amvgpu_allocate_seconds_count",
                  "node")[NODE] >= 3
    cluster.kubectl("delete", "pod", "medium")
    eventually(lambda: "medium" not in cluster.fetch_from_plugin("/metrics"), "its series to go")
    assert set(by_pod("hami_vgpu_memory_used_bytes")) == {"small", "large"}
