"""Forty unlike slices at once on four cards, through restarts of the plugin and of kubelet."""
import json
import os
import signal

import pytest

import cluster
import peer
from cluster import container, create, held, pod
from observing import OOM, cu_set, eventually


def size(index):
    return 1024 + 100 * index, 3 + index % 7


def slice_pod(index):
    mib, percent = size(index)
    steps = f"total stream malloc={mib * 6 // 10} malloc={mib * 6 // 10} hold"
    return pod(f"p{index}", container(mib=mib, percent=percent, steps=steps))


def assert_each_has_its_own_slice(indices):
    for index in indices:
        assert held(f"p{index}") == [str(size(index)[0]), "ok", "ok", OOM]
    masks = cluster.masks_in_the_driver()
    cluster.assert_disjoint(masks)
    assert sorted(len(cus) for process in masks for cus in process.values()) == sorted(
        304 * size(index)[1] // 100 // 8 * 8 for index in indices)

    def reported():
        lists = [item["metadata"]["annotations"].get("hami.io/amd-cu-allocated")
                 for item in cluster.get("pods")["items"]]
        return all(lists) and [cu_set(cus) for text in lists for cus in json.loads(text).values()]
    assert sorted(map(sorted, eventually(reported, "annotations"))) == sorted(
        sorted(cus) for process in masks for cus in process.values())


def replace(old, new):
    cluster.kubectl("delete", "pod", *(f"p{index}" for index in old))
    create(*map(slice_pod, new))


@pytest.mark.slow
def test_forty_slices_then_a_killed_plugin_then_a_restarted_kubelet():
    create(*map(slice_pod, range(40)))
    assert_each_has_its_own_slice(range(40))

    # The newcomers must fit between masks that only the state folder remembers.
    cluster.kill_plugin()
    cluster.await_plugin()
    replace(range(20), range(40, 60))
    assert_each_has_its_own_slice(range(20, 60))

    cluster.run("cluster-restart", "kubelet")
    replace(range(20, 40), range(60, 80))
    assert_each_has_its_own_slice(range(40, 80))

    pods = cluster.get("pods")["items"]
    assert {item["status"]["containerStatuses"][0]["restartCount"] for item in pods} == {0}
    assert "hami.io/mutex.lock" not in cluster.annotations("node", cluster.NODE)


def test_pods_that_come_as_kubelet_restarts_get_the_slots_of_ended_pods():
    """kubelet's checkpoint still has the ended pods, and counts them against its first list."""
    def take_every_slot(prefix):
        names = [f"{prefix}{index}" for index in range(10)]
        create(*(pod(name, container(mib=1024, percent=5, gpu=4)) for name in names))
        for name in names:
            held(name)
    take_every_slot("old")
    cluster.remove_all_pods()
    os.kill(cluster.kubelet_pid(), signal.SIGKILL)
    take_every_slot("new")


def test_the_plugin_is_not_ready_while_a_kubelet_that_listens_has_not_answered():
    def sockets():
        return set(peer.FOLDER.glob("amvgpu*.sock"))
    with cluster.kubelet_down():
        old = sockets()
        for socket in old:
            socket.unlink(missing_ok=True)  # as a kubelet does that starts
        eventually(lambda: sockets() - old, "a new socket")
        assert cluster.plugin_readiness() not in ("ok", None)
    cluster.await_plugin()


def test_the_plugin_is_back_within_kubelets_one_second():
    """Later than that, kubelet fails pods bound meanwhile, and those with a finished GPU init."""
    init = container("init", mib=512, percent=5, steps="total")
    create(pod("with-init", container(mib=1024, percent=5), initContainers=[init]))
    held("with-init")
    with cluster.kubelet_down():
        create(*map(slice_pod, range(10)))
        eventually(lambda: all(item["spec"].get("nodeName")
                               for item in cluster.get("pods")["items"]), "the bindings")
    for index in range(10):
        assert held(f"p{index}")[0] == str(size(index)[0])
    cluster.assert_disjoint(cluster.masks_in_the_driver())
    assert cluster.get("pod", "with-init")["status"]["phase"] == "Running"
