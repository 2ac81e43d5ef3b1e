"""No booking is lost or made twice, whatever happens between the coordinator and the API server."""
import collections
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import api
import replicas
import scene
from objects import CARD_MIB, node, pod
from observing import eventually
from proxy import answer, lose_the_answer
from scene import bound, create, past_the_gate, run, stop, waits

BINDING = "POST .*/binding"


def rejections(name):
    return len(scene.events(name, "FailedScheduling"))


@pytest.mark.parametrize("change", ["taint", "cordon", "label", "new node"])
def test_a_slice_that_kube_scheduler_has_rejected_starts_once_a_node_suits_it(add_nodes, change):
    """Before Kubernetes 1.32, kube-scheduler by itself would try again only after five minutes."""
    def suitable(name):
        item = node(name)
        item["metadata"]["labels"]["pool"] = "a"
        return item
    add_nodes(suitable("n1"))
    spoil, mend = {
        "taint": ({"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}},
                  {"spec": {"taints": None}}),
        "label": ({"metadata": {"labels": {"pool": "b"}}}, {"metadata": {"labels": {"pool": "a"}}}),
    }.get(change, ({"spec": {"unschedulable": True}}, {"spec": {"unschedulable": False}}))
    api.patch("/api/v1/nodes/n1", spoil)
    item = pod("slice", 1024, 10, nodeSelector={"pool": "a"})
    eventually(lambda: scene.would_be_gated(item), "the change to be seen")
    create(past_the_gate(item))
    eventually(lambda: any(it.get("reason") == "Unschedulable" for it in scene.get("slice")[
        "status"].get("conditions", [])), "kube-scheduler to reject it")
    if change == "new node":
        add_nodes(suitable("n2"))
    else:
        api.patch("/api/v1/nodes/n1", mend)
    eventually(lambda: scene.get("slice")["spec"].get("nodeName"), "the binding", seconds=30)


def test_the_lost_wake_up(add_nodes, proxy):
    add_nodes(node("n1"))
    run(pod("holder"))
    create(past_the_gate(pod("waiter")))
    waits("waiter", "WaitingForCard")
    eventually(lambda: rejections("waiter"), "a first rejection")

    # kube-scheduler retries, and is rejected again, before the coordinator hears of the room.
    proxy.pod_events_pass.clear()
    stop("holder")
    eventually(lambda: any("series" in event for event in api.get(
        "/api/v1/events?fieldSelector=involvedObject.name=waiter")["items"])
        or rejections("waiter") > 1, "a second rejection")
    proxy.pod_events_pass.set()
    bound("waiter")
    assert scene.annotation("waiter", "amvgpu.io/woken-at")


def test_a_failing_filter_writes_nothing(amvgpu, add_nodes, proxy):
    add_nodes(node("n1"))
    run(pod("holder"))
    create(past_the_gate(pod("waiter")))
    scene.await_event("waiter", "FilteringFailed")
    proxy.heal()
    for _ in range(50):
        assert amvgpu.leader.ask("filter", {"Pod": scene.get("waiter"), "NodeNames": ["n1"]}) == {
            "NodeNames": [], "FailedAndUnresolvableNodes": {"n1": "1/1 CardInsufficientMemory"}}
    assert proxy.writes() == []


def test_a_repeated_bind_books_once(amvgpu, add_nodes, proxy):
    amvgpu.restart(edit_config=lambda config: config["extenders"][0].update(httpTimeout="1s"))
    add_nodes(node("n1"), node("n2"))
    second_try = threading.Barrier(2)

    def hold_the_first(forward):
        second_try.wait(30)
        return forward()
    proxy.inject(BINDING, hold_the_first)
    proxy.pod_events_pass.clear()
    create(pod("slow"))
    assert bound("slow") == "n1"
    assert len(proxy.saw(BINDING)) >= 2

    # One of the two was answered with 409, and the watch has told nothing yet.
    proxy.faults.clear()
    run(pod("other"))
    assert bound("other") == "n2"
    create(past_the_gate(pod("third")))
    waits("third", "WaitingForCard")


def test_a_booking_outlasts_an_unclear_error(add_nodes, proxy):
    add_nodes(node("n1"))
    proxy.inject(BINDING, lose_the_answer)
    proxy.pod_events_pass.clear()
    run(pod("landed"))
    proxy.faults.clear()
    create(past_the_gate(pod("next")))
    waits("next", "WaitingForCard")
    eventually(lambda: proxy.saw("GET .*/pods/landed"), "the pod to be read back")
    proxy.pod_events_pass.set()
    waits("next", "WaitingForCard")


def test_a_binding_that_never_landed_frees_its_room(add_nodes, proxy):
    add_nodes(node("n1"))
    proxy.inject("POST .*/lost/binding", answer(504))
    create(pod("lost", affinity={"podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": "kubernetes.io/hostname",
             "labelSelector": {"matchLabels": {"app": "db"}}}]}}))
    eventually(lambda: proxy.saw(BINDING), "the bind")
    create(pod("db", gpu=0, labels={"app": "db"}, nodeName="n1"))  # ends the retries
    run(pod("next"))
    assert proxy.saw("GET .*/pods/lost")


def test_an_expired_watch_loses_no_booking_and_keeps_no_ghost(add_nodes, proxy):
    add_nodes(node("n1", 2))
    run(pod("ghost"), pod("stays"))
    create(pod("waiter"), pod("too-late"))
    waits("too-late", "WaitingForCard")
    proxy.inject("GET /api/v1/pods", answer(410))
    proxy.cut_watches()
    eventually(lambda: proxy.saw(r"GET /api/v1/pods\?limit"), "a new list")
    stop("ghost")
    proxy.heal()
    bound("waiter")
    assert scene.gated("too-late")


def test_a_restart_keeps_bookings_and_wakes_those_that_wait(amvgpu, add_nodes):
    add_nodes(node("n1"))
    run(pod("holder", priority="low"))
    create(past_the_gate(pod("queued")), pod("gated", priority="low"))
    scene.await_stopping("holder")
    amvgpu.leader.coordinator.kill()
    amvgpu.leader.start_coordinator()
    amvgpu.leader.await_lead()
    waits("queued", "WaitingForPreemptedWorkloads")
    stop("holder")
    bound("queued")
    assert scene.gated("gated")


def count_bound():
    return sum("nodeName" in item["spec"] for item in scene.pods())


def burst(names):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, (pod(name, CARD_MIB // 4, 25) for name in names)))


def assert_full(cards):
    eventually(lambda: count_bound() >= 4 * cards, "every card to be full")
    assert count_bound() == 4 * cards
    scene.assert_no_card_is_overbooked()


def test_the_standby_serves_the_webhook_and_takes_over_in_a_burst(amvgpu, add_nodes, proxy):
    add_nodes(*(node(f"n{i}", 2) for i in range(5)))
    first, second = amvgpu.leader, amvgpu.add()
    amvgpu.serve_webhook_from(second)
    assert not second.leads()

    # The old leader's last Bindings land only after it has handed over the Lease.
    handed_over = threading.Event()
    tries = collections.Counter()

    def land_late(forward):
        tries.update(["bind"])
        if tries["bind"] > 10:
            handed_over.wait(30)
        return forward()
    proxy.inject(BINDING, land_late)
    burst(f"p{i}" for i in range(50))
    eventually(lambda: tries["bind"] > 15, "Bindings under way")
    first.scheduler.terminate()
    first.coordinator.kill()
    eventually(lambda: api.get(replicas.LEASE)["spec"]["holderIdentity"].startswith(second.name),
               "the Lease to pass")
    assert not second.leads()
    handed_over.set()
    assert_full(10)


def test_a_frozen_leader_writes_nothing_when_it_thaws(amvgpu, add_nodes, proxy):
    add_nodes(node("n1"))
    first, second = amvgpu.leader, amvgpu.add()
    amvgpu.serve_webhook_from(second)
    run(pod("holder"))
    create(pod("a"), pod("b"))
    waits("b", "WaitingForCard")
    for name in "ab":  # the last that it has to write
        scene.await_event(name, "FilteringFailed")
    first.scheduler.kill()
    first.coordinator.send_signal(signal.SIGSTOP)
    stop("holder")
    bound("a")
    proxy.heal()
    first.coordinator.send_signal(signal.SIGCONT)
    eventually(lambda: "amvgpu_coordinator_leader 0" in first.fetch("/metrics"), "it to stand by")
    assert proxy.writes() == [] and scene.gated("b")


def test_an_outage_of_the_api_server_in_a_burst(amvgpu, add_nodes):
    add_nodes(*(node(f"n{i}", 2) for i in range(5)))
    amvgpu.plain = False
    burst(f"p{i}" for i in range(30))
    replicas.run("cluster-restart", "apiserver")
    ready = ["kubectl", "get", "--raw", "/readyz"]
    eventually(lambda: not subprocess.run(ready, capture_output=True).returncode, "the API server")
    burst(f"q{i}" for i in range(20))

    def full():
        if amvgpu.leader.scheduler.poll() is not None:  # it exits when it cannot renew its Lease
            amvgpu.leader.start_scheduler()
        return count_bound() >= 40
    eventually(full, "every card to be full")
    assert_full(10)
