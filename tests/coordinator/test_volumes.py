"""Nobody is evicted for a pod that its volumes keep from starting."""
import pytest

import api
import scene
from objects import node, pod, project
from projects import add_projects
from scene import await_stopping, bound, create, run, stop, stopping, waits

HOSTNAME = "kubernetes.io/hostname"
STORAGE = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
CLAIM = "/api/v1/namespaces/a/persistentvolumeclaims/disk"


def create_unprotected(item):
    """No controller would remove the finalizer that the API server adds."""
    create(item)
    api.patch(scene.CREATED[-1], {"metadata": {"finalizers": None}})


def create_claim():
    create_unprotected({"apiVersion": "v1", "kind": "PersistentVolumeClaim",
                        "metadata": {"name": "disk", "namespace": "a"},
                        "spec": {**STORAGE, "resources": {"requests": {"storage": "1Gi"}}}})


def bind_claim(on_node):
    """What a provisioner and the volume controller do."""
    on_it = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [on_node]}]}
    create_unprotected({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"},
        "spec": {**STORAGE, "capacity": {"storage": "1Gi"}, "local": {"path": "/disk"},
                 "nodeAffinity": {"required": {"nodeSelectorTerms": [on_it]}}}})
    api.patch(CLAIM, {"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
                      "spec": {"volumeName": "disk"}})
    api.patch(CLAIM + "/status", {"status": {"phase": "Bound"}})


def pod_with_claim():
    return pod("p", namespace="a",
               volumes=[{"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}}])


def test_a_pod_evicts_nobody_until_its_claim_is_bound_and_then_gets_its_card(add_nodes):
    add_nodes(node("n1"))
    add_projects(project("a", 1))
    create_claim()
    run(pod("borrower"))
    create(pod_with_claim())
    assert "disk" in waits("a/p", "WaitingForVolume")
    assert scene.gated("a/p") and stopping() == set()
    bind_claim("n1")
    await_stopping("borrower")
    stop("borrower")
    bound("a/p")


@pytest.mark.parametrize("home", ["n1", "n2"])
def test_the_first_eviction_is_on_the_node_that_has_the_volume(add_nodes, home):
    add_nodes(node("n1"), node("n2"))
    add_projects(project("a", 1))
    create_claim()
    bind_claim(home)
    run(*(pod(f"on-{name}", nodeSelector={HOSTNAME: name}) for name in ("n1", "n2")))
    create(pod_with_claim())
    await_stopping(f"on-{home}")
    stop(f"on-{home}")
    assert bound("a/p") == home and stopping() == set()
