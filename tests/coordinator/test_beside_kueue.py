"""Where a real Kueue keeps a namespace's quota. The tests play Kueue."""
import pytest

import api
import scene
from objects import kueue, node, pod, project
from projects import add_projects, await_state
from scene import await_stopping, bound, create, run, stop, stopping, waits

MANAGED = {"kueue.x-k8s.io/managed": "true"}


@pytest.fixture(autouse=True)
def kueue_governs_b(amvgpu, add_nodes):
    scene.install_kinds(("kueue.x-k8s.io/v1beta1", "LocalQueue"))
    create(kueue("LocalQueue", "main", {"clusterQueue": "q"}, "b", "v1beta1"))
    amvgpu.restart()
    amvgpu.plain = False
    add_nodes(node("n1"))
    add_projects(project("a", 1))
    create(project("b"))
    await_state("b", "GovernedByKueue")


def test_a_pod_that_kueue_manages_is_only_placed():
    create(pod("theirs", namespace="b", labels=MANAGED,
               schedulingGates=[{"name": "kueue.x-k8s.io/admission"}]))
    api.patch(scene.path("b/theirs"), {"spec": {"schedulingGates": None}})
    bound("b/theirs")
    create(pod("owner", namespace="a"),
           pod("higher", namespace="b", labels=MANAGED, priority="top"))
    waits("a/owner", "WaitingForCard")
    waits("b/higher", "WaitingForCard")
    assert stopping() == set()


def test_a_pod_that_kueue_does_not_manage_borrows_and_gives_way():
    run(pod("unmanaged", namespace="b"))
    create(pod("owner", namespace="a"))
    await_stopping("unmanaged")
    stop("b/unmanaged")
    bound("a/owner")
