"""Past use, which fair sharing keeps in a ConfigMap."""
import json

import api
import replicas
import scene
from objects import node, pod, project
from observing import eventually
from projects import add_projects

SETTINGS = ("coordinator.fairSharing.enabled=true", "coordinator.fairSharing.halfLifeSeconds=8")
PAST_USE = f"/api/v1/namespaces/{replicas.SYSTEM}/configmaps/amvgpu-past-use"


def past_use():
    try:
        return json.loads(api.get(PAST_USE)["data"]["use.json"])
    except api.Refused:
        return {"millionths": {}}


def largest(use):
    return max(use["millionths"].values(), default=0)


def test_past_use_is_stored_and_the_next_leader_goes_on_from_it(amvgpu, add_nodes):
    add_nodes(node("n1", 2))
    add_projects(project("a", 2), project("b"))
    scene.run(pod("borrower", gpu=2, namespace="b"))
    eventually(lambda: largest(past_use()) > 100_000, "the use to be stored", 40)

    # The next leader never sees the pod, so it can know of its use only from the ConfigMap.
    amvgpu.stop()
    scene.stop("b/borrower")
    before = past_use()
    amvgpu.restart()
    eventually(lambda: past_use()["time"] > before["time"], "the next leader's write", 40)
    assert 0 < largest(past_use()) < largest(before)
