"""Pods count against nodes and ResourceQuotas as Kubernetes itself counts them."""
import api
import scene
from objects import node, pod, resource_quota, with_spec
from observing import eventually
from scene import bound, create, run, waits


def add_quota(quota, covered_pod):
    create(quota)
    eventually(lambda: scene.would_be_gated(covered_pod), "the quota to be seen")


def test_a_pod_past_its_grace_period_on_a_lost_node_frees_its_resource_quota(add_nodes):
    add_nodes(node("lost"), node("sound"))
    add_quota(resource_quota(gpumem=4096), pod("p", 4096, 10))
    run(pod("old", 4096, 10, nodeSelector={"kubernetes.io/hostname": "lost"}))
    create(pod("new", 4096, 10))
    waits("new", "WaitingForQuota")
    api.patch("/api/v1/nodes/lost/status",
              {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
    api.send("DELETE", scene.path("old"), {"gracePeriodSeconds": 1})
    assert bound("new") == "sound" and scene.stopping() == {"old"}


def test_a_scoped_resource_quota_holds_only_for_its_class(add_nodes):
    add_nodes(node("n1"))
    only_low = {"matchExpressions": [
        {"scopeName": "PriorityClass", "operator": "In", "values": ["low"]}]}
    add_quota(with_spec(resource_quota(gpumem=4096), scopeSelector=only_low),
              pod("p", 4096, 10, priority="low"))
    run(pod("high", 8192, 10, priority="high"), pod("low", 4096, 10, priority="low"),
        pod("classless", 8192, 10))
    create(pod("too-much", 1024, 10, priority="low"))
    assert "ResourceQuotaNotFit" in waits("too-much", "WaitingForQuota")


def test_an_infeasible_resize_does_not_close_the_node(add_nodes):
    add_nodes(node("n1", cpu=4))
    create(pod("greedy", gpu=0, cpu=1000, nodeName="n1"))
    scene.set_status(
        "greedy", phase="Running",
        conditions=[{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}],
        containerStatuses=[{"name": "main", "allocatedResources": {"cpu": 1},
                            "resources": {"requests": {"cpu": 1}}}])
    run(pod("fits", 1024, 10, cpu=3))
    assert scene.stopping() == set()
