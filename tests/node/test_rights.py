"""What the plugin's own token may change."""
import json

import api
from objects import pod
from observing import eventually


def refusal(node, path, patch):
    """Of a merge patch that is sent with this node's token; "" if it passes."""
    connection = api.connect(as_admin=False)
    connection.request("PATCH", path, json.dumps(patch), {
        "Content-Type": api.PATCHES["merge"],
        "Authorization": "Bearer " + (node.folder / "token").read_text().strip()})
    response = connection.getresponse()
    return "" if response.status == 200 else response.read().decode()


def test_it_changes_only_its_own_keys_on_its_own_node_and_pods(machine):
    own, other = machine("mi300x"), machine("mi300x")
    ours = {"metadata": {"annotations": {"amvgpu.io/enforced-by": "hook"}}}
    pods = "/api/v1/namespaces/default/pods"
    for node in (own, other):
        api.post(pods, pod(node.name, nodeName=node.name))
    api.post(pods, pod(f"{own.name}-unbound", schedulerName="amvgpu"))

    eventually(lambda: refusal(own, other.path, ours), "the policy to be in force")
    assert refusal(own, own.path, ours) == refusal(own, f"{pods}/{own.name}", ours) == ""
    for path in (other.path, f"{pods}/{other.name}", f"{pods}/{own.name}-unbound"):
        assert "only its own node" in refusal(own, path, ours)
    for path, change in [
            (own.path, {"spec": {"unschedulable": True}}),
            (own.path, {"metadata": {"labels": {"amvgpu.io/zone": "secret"}}}),
            (own.path, {"metadata": {"annotations": {"example.com/owner": "me"}}}),
            (f"{pods}/{own.name}", {"spec": {"activeDeadlineSeconds": 1}}),
            (f"{pods}/{own.name}", {"metadata": {"finalizers": ["example.com/stay"]}})]:
        assert "only its own annotations" in refusal(own, path, change)
