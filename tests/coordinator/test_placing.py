"""Placement under a real kube-scheduler."""
import api
import scene
from objects import ALLOCATED, CARD_MIB, MI300X, node, pod, resource_quota
from observing import eventually
from scene import annotation, await_event, bound, create, gated, run, stop, waits

HOSTNAME = "kubernetes.io/hostname"


def test_a_burst_is_packed_with_one_write_a_pod(add_nodes, proxy):
    add_nodes(*(node(f"n{i}", 2) for i in range(5)))
    proxy.heal()
    create(*(pod(f"p{i}", 32768, 20) for i in range(30)))
    assert {bound(f"p{i}") for i in range(30)} == {"n0", "n1", "n2"}
    assert len(proxy.saw("POST .*/binding")) == len(proxy.writes()) == 30


def test_every_node_is_offered(add_nodes):
    add_nodes(*(node(f"n{i:03}", 0) for i in range(250)), node("only", 1))
    for i in range(5):
        run(pod(f"p{i}", 1024, 10))
        assert scene.events(f"p{i}", "FailedScheduling") == []


def test_affinities_and_spread_constraints_keep_working(add_nodes):
    add_nodes(*(node(f"n{i}") for i in range(3)))
    likes_n2 = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
        {"weight": 1, "preference": {"matchExpressions": [
            {"key": HOSTNAME, "operator": "In", "values": ["n2"]}]}}]}}
    spread = [{"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule",
               "labelSelector": {"matchLabels": {"app": "web"}}}]
    run(pod("first", 1024, 10), pod("picky", 1024, 10, affinity=likes_n2))
    assert (bound("first"), bound("picky")) == ("n0", "n2")
    create(*(pod(f"web{i}", 1024, 10, labels={"app": "web"}, topologySpreadConstraints=spread)
             for i in range(3)))
    assert {bound(f"web{i}") for i in range(3)} == {"n0", "n1", "n2"}


def test_soft_taints_and_other_pods_affinities_count(add_nodes):
    add_nodes(node("n0", taints=[{"key": "old", "effect": "PreferNoSchedule"}]), node("n1"))
    run(pod("avoids", 1024, 10))
    assert bound("avoids") == "n1"
    add_nodes(node("n2"))
    api.delete("/api/v1/nodes/n0")
    run(pod("loner", 1024, 10, nodeSelector={HOSTNAME: "n1"}, affinity={"podAntiAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": {
            "topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"noisy": "yes"}}}}]}}),
        pod("noisy", 1024, 10, labels={"noisy": "yes"}))
    assert bound("noisy") == "n2"


def test_a_soft_affinity_moves_a_hold(add_nodes):
    add_nodes(node("n0"), node("n1"))
    create(resource_quota(gpumem=10000))
    eventually(lambda: scene.would_be_gated(pod("p", 1024, 10)), "the quota to be seen")
    likes_n1 = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
        {"weight": 1, "preference": {"matchExpressions": [
            {"key": HOSTNAME, "operator": "In", "values": ["n1"]}]}}]}}
    run(pod("p", 10000, 10, affinity=likes_n1))
    assert (scene.hold("p")["node"], bound("p")) == ("n0", "n1")


def test_a_waiting_pod_shows_reasons_and_numbers_and_starts_in_its_turn(add_nodes):
    add_nodes(node("n1", 2))
    run(pod("a", CARD_MIB - 6000, 10), pod("b", CARD_MIB - 5000, 10))
    create(pod("first", 100000, 10), pod("second", 100000, 10), pod("huge", 250000, 10))
    reasons = "0/1 nodes are available: 1 2/2 CardInsufficientMemory."
    assert waits("first", "WaitingForCard") == waits("huge", "NoCardFits") == reasons
    assert gated("first") and scene.condition("first", "PodScheduled")["message"] == reasons
    assert await_event("first", "FailedScheduling") == reasons
    assert await_event("first", "FilteringFailed") == (
        "It asks for 1 card with 100000 MiB and 10 % of the CUs. The largest free piece is "
        "6000 MiB and 274 of 304 CUs, on card n1-1 of node n1.")
    stop("a")
    bound("first")
    eventually(lambda: scene.condition("first")["status"] == "True", "the condition to turn")
    assert gated("second")


def test_a_booking_lasts_until_the_containers_have_stopped(add_nodes):
    add_nodes(node("n1"))
    run(pod("holder"))
    api.send("DELETE", scene.path("holder"))
    create(pod("next"))
    waits("next", "WaitingForCard")
    api.patch(scene.path("holder") + "/status", {"status": {"phase": "Failed"}})
    bound("next")


def test_a_node_whose_plugin_is_down_is_skipped_until_it_is_back(add_nodes):
    dead = node("n1")
    dead["status"]["allocatable"] = {**dead["status"]["allocatable"], "amd.com/gpu": 0}
    add_nodes(dead)
    create(pod("p", 1024, 10), scene.past_the_gate(pod("q", 1024, 10)))
    for name in "pq":
        assert "Insufficient amd.com/gpu" in waits(name, "WaitingForCard")
    api.patch("/api/v1/nodes/n1/status", {"status": {"allocatable": {"amd.com/gpu": 10}}})
    assert bound("p") == bound("q") == "n1"


def test_a_resource_quota_is_charged_truly(amvgpu, add_nodes):
    add_nodes(node("n1", 4))
    create(resource_quota(gpumem=6000, gpucores=100))
    eventually(lambda: scene.would_be_gated(pod("p", 1, 1)), "the quota to be seen")
    create(pod("two-cards", 4096, 10, gpu=2), pod("no-size", percent=10),
           scene.past_the_gate(pod("sneaks", 6001, 10)))
    for name in ("two-cards", "no-size", "sneaks"):
        assert "4/4 ResourceQuotaNotFit" in waits(name, "WaitingForQuota")
    assert "ResourceQuota has 6000 MiB and 100 %" in await_event("two-cards", "FilteringFailed")
    api.patch("/api/v1/namespaces/default/resourcequotas/gpus", resource_quota(gpumem=8192))
    bound("two-cards")
    assert ('hami_resource_quota_used{namespace="default",quota_name="amd.com/gpumem",limit="8192"}'
            " 8192\n") in amvgpu.leader.fetch("/metrics")


def test_the_metrics_have_hamis_names(amvgpu, add_nodes):
    add_nodes(node("n1"))
    run(pod("p", 1024, 25))
    card = f'node="n1",device_uuid="n1-0",device_index="0",device_type="{MI300X}"'
    share = 'namespace="default",node="n1",pod="p",container_index="0",device_uuid="n1-0"'
    wanted = {f"hami_gpu_memory_limit_bytes{{{card}}} {CARD_MIB << 20}",
              f"hami_gpu_core_limit_ratio{{{card}}} 100",
              f"hami_gpu_core_allocated_ratio{{{card}}} 25",
              f"hami_gpu_shared_count{{{card}}} 1",
              f"hami_node_gpu_memory_allocated_ratio{{{card}}} {1024 / CARD_MIB}",
              f'hami_gpu_memory_allocated_bytes{{{card},device_cores="25"}} {1 << 30}',
              f'hami_node_gpu_overview{{{card},device_cores="25",device_memory_limit="{CARD_MIB}"}}'
              f" {1 << 30}",
              f"hami_vgpu_memory_allocated_bytes{{{share}}} {1 << 30}",
              f"hami_vgpu_core_allocated_ratio{{{share}}} 25"}
    eventually(lambda: wanted <= set(amvgpu.leader.fetch("/metrics").splitlines()), "metrics", 10)


def test_defaults_and_compute_sharing(amvgpu, add_nodes):
    amvgpu.restart(settings=("coordinator.defaultMemory=2048", "coordinator.defaultCores=10",
                             "coordinator.computeSharing=true",
                             "coordinator.gpuSchedulerPolicy=binpack"))
    add_nodes(node("n1", 2))
    run(pod("bare"), pod("shares", 1024, gpu=0), pod("shares-too", 1024))
    assert annotation("bare", ALLOCATED) == f"n1-1,{MI300X},2048,30:;"
    for name in ("shares", "shares-too"):
        assert annotation(name, ALLOCATED) == f"n1-0,{MI300X},1024,0:;"
