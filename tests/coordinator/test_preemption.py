"""Who is evicted for a pod of higher priority."""
import pytest

import api
import scene
from objects import CARD_MIB, disruption_budget, node, pod
from observing import eventually
from proxy import answer
from scene import await_event, await_stopping, bound, create, run, stop, stopping, waits

HALF = CARD_MIB // 2
WAITING_FOR_VICTIMS = "WaitingForPreemptedWorkloads"


def on(card):
    return {"amd.com/use-gpu-uuid": card}


@pytest.mark.parametrize("route", [lambda item: item, scene.past_the_gate], ids=["gate", "queue"])
def test_victims_share_a_card_and_the_room_is_held_until_all_have_stopped(add_nodes, route):
    add_nodes(node("n1", 2))
    run(pod("low-0", HALF, 10, priority="low", annotations=on("n1-0")),
        pod("top-0", HALF, 10, priority="top", annotations=on("n1-0")),
        pod("low-1", HALF, 10, priority="low", annotations=on("n1-1")),
        pod("mid-1", HALF, 10, annotations=on("n1-1")))
    create(route(pod("urgent", priority="high")))
    await_stopping("low-1", "mid-1")
    assert "Pre-empted by default/urgent" in await_event("low-1", "Preempted")
    assert scene.condition("low-1", "DisruptionTarget")["status"] == "True"
    waits("urgent", WAITING_FOR_VICTIMS)

    stop("low-1")
    create(pod("replacement", HALF, 10, priority="low"))
    waits("replacement", "WaitingForCard")
    assert not scene.get("urgent")["spec"].get("nodeName")
    stop("mid-1")
    bound("urgent")
    assert stopping() == set()


def test_nobody_is_evicted_in_vain(add_nodes):
    add_nodes(node("n1"))
    run(pod("low", HALF, 10, priority="low"), pod("top", HALF, 10, priority="top"))
    create(pod("whole", priority="high"), pod("polite", HALF, 10, priority="polite"),
           pod("equal", HALF, 10, priority="low"), pod("elsewhere", HALF, 10, priority="high",
                                                       nodeSelector={"zone": "other"}))
    for name in ("whole", "polite", "equal"):
        waits(name, "WaitingForCard")
    waits("elsewhere", "NoCardFits")
    assert stopping() == set()


def test_kube_scheduler_evicts_for_cpu_only_where_the_cards_fit(add_nodes):
    add_nodes(node("no-card", cpu=4), node("has-card", cpu=4))
    run(pod("top", priority="top", nodeSelector={"kubernetes.io/hostname": "no-card"}))
    create(pod("cheapest", gpu=0, cpu=4, priority="low", nodeName="no-card"),
           pod("dearer", gpu=0, cpu=4, nodeName="has-card"))
    create(pod("urgent", cpu=2, priority="high"))
    await_stopping("dearer")
    create(pod("thief"))
    waits("thief", "WaitingForCard")
    stop("dearer")
    assert bound("urgent") == "has-card"


@pytest.mark.parametrize("route", [lambda item: item, scene.past_the_gate], ids=["gate", "queue"])
def test_a_pod_that_lacks_cards_and_cpu_gets_both(add_nodes, route):
    add_nodes(node("n1", cpu=4))
    run(pod("has-card", priority="low"))
    create(pod("has-cpu", gpu=0, cpu=3, nodeName="n1"), pod("small", gpu=0, cpu=1, nodeName="n1"))
    create(route(pod("urgent", cpu=3, priority="high")))
    await_stopping("has-card", "has-cpu")
    stop("has-card", "has-cpu")
    bound("urgent")


def run_guarded():
    """A pod whose disruption budget allows no eviction."""
    create(disruption_budget("guarded"))
    api.patch(scene.CREATED[-1] + "/status", {"status": {
        "observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1,
        "expectedPods": 1}})
    run(pod("guarded", priority="low", labels={"app": "guarded"}))
    set_ready("guarded")


def set_ready(name):
    scene.set_status(name, phase="Running", conditions=[{"type": "Ready", "status": "True"}])


@pytest.mark.parametrize("cards", [(2,), (1, 1)], ids=["one-node", "two-nodes"])
def test_a_victim_that_breaks_no_disruption_budget_goes_first(add_nodes, cards):
    add_nodes(*(node(f"n{i}", count) for i, count in enumerate(cards)))
    run(pod("older", priority="low"))
    set_ready("older")
    run_guarded()
    create(pod("urgent", priority="high"))
    await_stopping("older")


def test_an_eviction_that_fails_is_tried_again_and_not_turned_into_a_deletion(add_nodes, proxy):
    add_nodes(node("n1"))
    run(pod("victim", priority="low"))
    proxy.inject("POST .*/eviction", answer(500))
    create(pod("urgent", priority="high"))
    eventually(lambda: len(proxy.saw("POST .*/eviction")) >= 2, "a second attempt", 40)
    assert proxy.saw("DELETE") == [] and stopping() == set()
    proxy.heal()
    await_stopping("victim")


def test_a_disruption_budget_does_not_keep_the_card(add_nodes):
    add_nodes(node("n1"))
    run_guarded()
    create(pod("urgent", priority="high"))
    await_stopping("guarded")
    assert scene.condition("guarded", "DisruptionTarget")["reason"] == "PreemptionByScheduler"


def test_a_node_that_the_gate_misjudged_is_spared_until_it_suits(add_nodes):
    add_nodes(node("n1"))
    shuns = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
        {"topologyKey": "kubernetes.io/hostname",
         "labelSelector": {"matchLabels": {"app": "db"}}}]}}
    create(pod("db", gpu=0, priority="top", labels={"app": "db"}, nodeName="n1"))
    run(pod("victim", priority="low"))
    create(pod("urgent", priority="high", affinity=shuns))
    await_stopping("victim")
    stop("victim")
    run(pod("replacement", priority="low"))
    eventually(lambda: scene.hold("urgent") == {"version": 1, "spared": ["n1"]}, "the hold to end")
    assert stopping() == set()
    # Once kube-scheduler accepts the node, an eviction there is no longer in vain.
    stop("db")
    await_stopping("replacement")
    stop("replacement")
    bound("urgent")


def test_a_pod_that_cannot_be_written_to_evicts_nobody_and_keeps_no_room(add_nodes, proxy):
    add_nodes(node("n1"))
    run(pod("victim", HALF, 10, priority="low"))
    proxy.inject(r"PATCH .*/pods/frozen$", answer(403))
    create(pod("frozen", priority="high"))
    assert "cannot update this pod" in waits("frozen", "Misconfigured")
    run(pod("other", HALF, 10))
    assert stopping() == set()


def test_cpu_that_is_taken_meanwhile_is_reclaimed_too(add_nodes):
    add_nodes(node("n1", cpu=4))
    run(pod("victim", cpu=4, priority="low"))
    create(pod("urgent", cpu=4, priority="high"))
    await_stopping("victim")
    create(pod("intruder", gpu=0, cpu=4, nodeName="n1"))
    stop("victim")
    await_stopping("intruder")
    stop("intruder")
    bound("urgent")


def test_nobody_is_evicted_from_a_node_that_was_cordoned_since(add_nodes):
    add_nodes(node("n1"))
    run(pod("low", HALF, 10, priority="low"), pod("top", HALF, 10, priority="top"))
    create(scene.past_the_gate(pod("urgent", priority="high")))
    waits("urgent", "WaitingForCard")
    api.patch("/api/v1/nodes/n1", {"spec": {"unschedulable": True}})
    waits("urgent", "NoCardFits")
    stop("top")
    run(pod("daemon", 1024, 10,
            tolerations=[{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}]))
    assert stopping() == set()


def test_a_preemption_survives_the_coordinator(amvgpu, add_nodes, proxy):
    add_nodes(node("n1"))
    run(pod("a", HALF, 10, priority="low"), pod("b", HALF, 10, priority="low"))
    proxy.inject(r"\w+ .*/pods/[ab]\b", answer(503))
    create(pod("urgent", priority="high"))
    waits("urgent", WAITING_FOR_VICTIMS)
    amvgpu.leader.coordinator.kill()
    proxy.heal()
    amvgpu.leader.start_coordinator()
    await_stopping("a", "b")
    stop("a", "b")
    bound("urgent")
