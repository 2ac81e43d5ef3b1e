"""hami mode. The tests play HAMi's scheduler: the same writes, in the same order."""
import json
import time

import pytest

import cluster
from cluster import ALLOCATED, NODE, await_event, container, create, held, pod
from commands import amvgpu, explained, fixes, view
from observing import eventually

SETTINGS = ("mode=hami", "dp.reservedMemory=450", "dp.excludeGPUs={0000:04:00.0}")
LOCK = "hami.io/mutex.lock"


def share(card, mib, cus):
    chosen = cluster.cards()[card]
    return f"{chosen['id']},{chosen['type']},{mib},{cus}:"


def lock():
    return cluster.annotations("node", NODE).get(LOCK)


def take_lock(name):
    eventually(lambda: not lock(), "the lock to be free", seconds=30)
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    cluster.kubectl("annotate", "node", NODE, f"{LOCK}={now},default,{name}")


def bind_as_hami(name, containers, booking, **spec):
    now = str(int(time.time()))
    create(pod(name, *containers, schedulerName="hami-scheduler",
               labels={"hami.io/vgpu-node": NODE},
               annotations={"hami.io/vgpu-node": NODE, "hami.io/vgpu-time": now, ALLOCATED: booking,
                            "hami.io/amd-devices-to-allocate": booking}, **spec))
    take_lock(name)
    cluster.kubectl("annotate", "pod", name, "hami.io/bind-phase=allocating",
                    f"hami.io/bind-time={now}")
    create({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name},
            "target": {"kind": "Node", "name": NODE}})


def settled(name):
    """The pod's annotations once the plugin has released the lock."""
    eventually(lambda: not lock(), "the lock's release", seconds=60)
    eventually(lambda: cluster.annotations("pod", name)["hami.io/bind-phase"] != "allocating",
               "the bind phase")
    return cluster.annotations("pod", name)


def test_exclusions_and_the_reserve_show_in_the_registration():
    assert [card["devmem"] for card in cluster.cards()] == [196592 - 450] * 3
    assert cluster.cards() == json.loads(cluster.kubectl(
        "exec", "-n", cluster.SYSTEM, "daemonset/amvgpu-plugin", "--", "amvgpud", "inspect",
        "-ojson"))


@pytest.mark.parametrize("dialect", ["{0};{1};", ";{0};;{1};"], ids=["2.10", "newer"])
def test_both_dialects_are_served_and_the_protocol_is_kept(dialect):
    booking = dialect.format(share(0, 1024, 30), share(1, 2048, 60) + share(0, 2048, 60))
    bind_as_hami("p", [container("cpu", gpu=0, steps="hold"), container("a", mib=1024, percent=10),
                       container("cpu2", gpu=0, steps="hold"),
                       container("b", gpu=2, mib=2048, percent=20, steps="count total hold")],
                 booking)
    assert held("p", "a") == ["1024", "ok"]
    assert held("p", "b") == ["2", "2048"]
    after = settled("p")
    first, second = (card["id"] for card in cluster.cards()[:2])
    assert after["hami.io/bind-phase"] == "success"
    assert after[ALLOCATED] == booking
    assert "," not in after["hami.io/amd-devices-to-allocate"]
    assert json.loads(after["hami.io/amd-cu-allocated"]) == {first: "0-79", second: "0-55"}


def test_the_lock_is_released_after_a_refusal_and_after_kubelets_own_rejection():
    bind_as_hami("forged", [container(mib=1024, percent=10)], share(0, 20000, 30) + ";")
    assert settled("forged")["hami.io/bind-phase"] == "failed"
    hungry = container(mib=1024, percent=10)
    hungry["resources"]["limits"]["cpu"] = "1000"
    bind_as_hami("hungry", [hungry], share(0, 1024, 30) + ";")
    cluster.status_when("hungry", reason="OutOfcpu")
    eventually(lambda: settled("hungry")["hami.io/bind-phase"] == "failed", "the failed phase")


def test_a_unit_mistake_that_hami_lets_through_is_refused_with_the_hint():
    bind_as_hami("p", [container(mib="16Gi")], "")
    assert "write 16384" in await_event("GPUAllocationRefused", "p")
    assert settled("p")["hami.io/bind-phase"] == "failed"


def test_a_lock_left_by_a_plugin_that_died_in_allocate_is_released():
    cluster.freeze_plugin()
    bind_as_hami("unlucky", [container(mib=1024, percent=10)], share(0, 1024, 30) + ";")
    cluster.kill_plugin()
    settled("unlucky")
    cluster.await_plugin()
    bind_as_hami("next", [container(mib=2048, percent=10)], share(0, 2048, 30) + ";")
    assert held("next") == ["2048", "ok"]
    settled("next")


def test_a_pod_that_bypasses_hami_is_placed_counted_and_leaves_the_lock_alone():
    for card in (1, 2):
        bind_as_hami(f"whole{card}", [container()], share(card, 196142, 304) + ";")
    take_lock("someone-else")
    create(pod("stray", container(mib=4096, percent=25), nodeName=NODE))
    assert held("stray") == ["4096", "ok"]
    counted = eventually(lambda: cluster.annotations("pod", "stray").get(ALLOCATED), "its booking")
    assert counted == share(0, 4096, 76) + ";"
    assert lock().endswith(",someone-else")
    cluster.kubectl("annotate", "node", NODE, f"{LOCK}-")


def test_rounding_shares_a_unit_and_says_so():
    for name, percent, cus in [("large", 98, 297), ("small", 1, 3), ("last", 1, 3)]:
        bind_as_hami(name, [container(mib=1024, percent=percent)], share(0, 1024, cus) + ";")
        assert held(name) == ["1024", "ok"]
    assert "shares the least used" in await_event("GPUCoresShared", "last")
    assert sorted(len(masks[1000]) for masks in cluster.masks_in_the_driver()) == [8, 8, 296]
    settled("last")


def test_a_cpu_init_container_gets_its_empty_slot():
    """HAMi 2.10 would take the first slot for the init container's, and free it as that ends."""
    init = container("init", gpu=0, command=["true"])
    booking = share(0, 1024, 30) + ";"
    bind_as_hami("p", [container(mib=1024, percent=10)], booking, initContainers=[init])
    assert held("p") == ["1024", "ok"]
    assert settled("p")[ALLOCATED] == ";" + booking


def test_a_cordoned_card_is_unhealthy_to_hami_and_only_cordoned_to_people():
    amvgpu("cordon", NODE, "01:00.0")
    try:
        eventually(lambda: [it["health"] for it in cluster.cards()] == [False, True, True], "it")
        assert view("gpus")["cards"][0]["state"] == "Cordoned"
    finally:
        amvgpu("uncordon", NODE, "01:00.0")
    eventually(lambda: all(card["health"] for card in cluster.cards()), "the card to be back")


def test_explain_gives_advice_that_holds_under_hami():
    create(pod("percent", container(more_limits={"amd.com/gpumem-percentage": 50}),
               schedulerName="hami-scheduler"),
           pod("no-count", container(gpu=0, mib=1024, steps="hold"), nodeName=NODE))
    assert "in MiB" in fixes(explained("percent", "HAMi's scheduler does not know"))[0]
    assert "Add amd.com/gpu: 1" in fixes(explained("no-count", "with no GPU"))[0]
