"""From the other plugins to ours, on a node whose pods keep running."""
import contextlib
import json
import os
import re
import signal

import cluster
import peer
from cluster import ALLOCATED, NODE, container, create, held, kubectl, on_card, pod
from commands import explained, findings
from observing import eventually

SETTINGS = ("mode=hami",)
ADDRESSES = [f"0000:0{number}:00.0" for number in range(1, 5)]


@contextlib.contextmanager
def in_the_hands_of(ids, allocate):
    with peer.serving(ids, allocate) as register:
        eventually(lambda: not list(peer.FOLDER.glob("amvgpu*"))
                   and not any(card["health"] for card in cluster.cards()), "ours to step aside")
        register()
        eventually(lambda: cluster.allocatable() == len(ids), "the peer's devices")
        yield
    cluster.await_plugin()


def as_rocm(request):
    return peer.answer(int(re.search(rb"0000:0(\d)", request)[1]) - 1)


def restarts(name):
    return cluster.get("pod", name)["status"]["containerStatuses"][0]["restartCount"]


def booking_of(name):
    return eventually(lambda: cluster.annotations("pod", name).get(ALLOCATED), "a booking")


def lose_booking_while_checkpoint_is_unreadable(name):
    checkpoint = peer.FOLDER / "kubelet_internal_checkpoint"
    saved = checkpoint.read_bytes()
    checkpoint.write_text("{")
    try:
        kubectl("annotate", "pod", name, f"{ALLOCATED}-")
        warning = f"cannot annotate pod default/{name}"
        eventually(lambda: warning in cluster.describe_node(), "a try")
    finally:
        checkpoint.write_bytes(saved)


def test_from_hamis_plugin_and_rocms_to_our_scheduler_and_on_to_exclusive_mode():
    card = cluster.cards()[0]
    ids = [f"{address}#{slot}" for address in ADDRESSES for slot in range(10)]
    with in_the_hands_of(ids, lambda _: peer.answer(0, HSA_CU_MASK="0:0-75")):
        create(pod("hami", container(mib=100000, percent=25), nodeName=NODE, annotations={
            ALLOCATED: f"{card['id']},{card['type']},100000,76:;", "hami.io/bind-phase": "success",
            "hami.io/amd-cu-allocated": json.dumps({card["id"]: "0-75"})}))
        held("hami")
        assert "remove it" in findings()["rivals"]["fix"]
    with in_the_hands_of(ADDRESSES[1:], as_rocm):
        create(pod("rocm", container()))
        held("rocm")
    whole = int(cluster.within("rocm", "ls /dev/dri")[len("card")])
    booking = f"{cluster.cards()[whole]['id']},{card['type']},196592,304:;"
    assert booking_of("rocm") == booking
    lose_booking_while_checkpoint_is_unreadable("rocm")
    assert booking_of("rocm") == booking

    try:
        cluster.configure()
        create(pod("beside", container(mib=90000, percent=50), annotations=on_card(0)))
        held("beside")
        masks = [it for it in cluster.masks_in_the_driver() if 1000 in it]
        assert sorted(len(it[1000]) for it in masks) == [76, 152]
        cluster.assert_disjoint(masks)
        create(pod("large", container(mib=100000, percent=10), annotations=on_card(0)),
               pod("second", container(mib=1024, percent=10), annotations=on_card(whole)))
        assert "hami" in [it["pod"] for it in explained("large", "hold the room")["holders"]]
        assert [it["pod"] for it in explained("second", "hold the room")["holders"]] == ["rocm"]
        assert restarts("hami") == restarts("rocm") == 0

        for process in cluster.driver_status()["processes"]:
            os.kill(process["pid"], signal.SIGKILL)
        for name in ("hami", "rocm", "beside"):
            held(name, restart=1)

        kubectl("delete", "pod", "large", "second")
        cluster.configure("mode=exclusive")
        eventually(lambda: "drain" in findings(), "the doctor to ask for a drain")
    finally:
        cluster.remove_all_pods()
        cluster.configure(*SETTINGS)


def test_from_rocms_plugin_to_exclusive_mode_kubelet_keeps_count():
    cluster.configure("mode=exclusive")
    try:
        with in_the_hands_of(ADDRESSES, as_rocm):
            create(pod("rocm", container()))
            held("rocm")
        create(pod("three", container(gpu=3, steps="count hold")))
        held("three")
        own, others = (set(cluster.within(it, "ls /dev/dri").split()) for it in ("rocm", "three"))
        assert len(own | others) == 8 and restarts("rocm") == 0
    finally:
        cluster.remove_all_pods()
        cluster.configure(*SETTINGS)
