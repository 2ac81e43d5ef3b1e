"""Plays the user and kubelet on a control plane without real nodes."""
import collections
import contextlib
import json
import time

import api
import replicas
from objects import ALLOCATED, HOLD, REGISTRATION
from observing import eventually

CLUSTER_WIDE = {"Node", "Namespace", "PriorityClass", "PersistentVolume", "Project",
                "ClusterQueue", "ResourceFlavor", "WorkloadPriorityClass", "Cohort",
                "CustomResourceDefinition", "ValidatingAdmissionPolicy",
                "ValidatingAdmissionPolicyBinding", "DeviceClass", "ResourceSlice"}
CREATED = []  # paths, for the clean-up


def collection(item):
    kind, version = item["kind"], item["apiVersion"]
    plural = (kind.lower() + ("es" if kind.endswith("s") else "s")).replace("cys", "cies")
    namespace = item["metadata"].get("namespace", "default")
    scope = "" if kind in CLUSTER_WIDE else f"/namespaces/{namespace}"
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}"


def create(*objects):
    for item in objects:
        api.post(collection(item), item)
        CREATED.append(f"{collection(item)}/{item['metadata']['name']}")


def stored(item):
    return api.get(f"{collection(item)}/{item['metadata']['name']}")


def install_kinds(*kinds):
    """Only the kinds: the test plays their operators."""
    for api_version, kind in kinds:
        api_group, version = api_version.split("/")
        create({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                "metadata": {"name": f"{kind.lower()}s.{api_group}"},
                "spec": {"group": api_group, "scope": "Namespaced",
                         "names": {"kind": kind, "plural": f"{kind.lower()}s"},
                         "versions": [{"name": version, "served": True, "storage": True, "schema": {
                             "openAPIV3Schema": {"type": "object",
                                                 "x-kubernetes-preserve-unknown-fields": True}}}]}})
    replicas.run("kubectl", "wait", "crd", "--all", "--for", "condition=Established")


def past_the_gate(item):
    """Skips the webhook, as does a pod whose room is taken just after it has passed."""
    item["metadata"]["labels"]["hami.io/webhook"] = "ignore"
    item["spec"]["schedulerName"] = "amvgpu"
    return item


@contextlib.contextmanager
def without_policies():
    """So that a test can create pods that are bound and booked already."""
    bindings = api.get(replicas.POLICY_BINDINGS)["items"]
    api.delete(replicas.POLICY_BINDINGS)
    time.sleep(2)  # the API server reads them once a second
    yield
    for item in bindings:
        api.post(replicas.POLICY_BINDINGS, {**item, "metadata": {"name": item["metadata"]["name"]}})


def would_be_gated(item):
    return "schedulingGates" in api.post(collection(item) + "?dryRun=All", item)["spec"]


def path(name):
    """For "pod" or "namespace/pod"."""
    namespace, _, name = name.rpartition("/")
    return f"/api/v1/namespaces/{namespace or 'default'}/pods/{name}"


def get(name):
    return api.get(path(name))


def pods(namespace=None):
    scope = f"/namespaces/{namespace}" if namespace else ""
    return api.get(f"/api/v1{scope}/pods")["items"]


def bound(name):
    """Waits, and returns the node."""
    return eventually(lambda: get(name)["spec"].get("nodeName"), f"{name} to be bound", 40)


def run(*objects):
    for item in objects:
        create(item)
        bound("{namespace}/{name}".format(**item["metadata"]))


def placed(namespace):
    return {item["metadata"]["name"] for item in pods(namespace)
            if "nodeName" in item["spec"] and "deletionTimestamp" not in item["metadata"]}


def set_status(name, **status):
    """What kubelet reports."""
    api.patch(path(name) + "/status", {"status": status})


def annotation(name, key):
    return get(name)["metadata"].get("annotations", {}).get(key)


def hold(name):
    return json.loads(annotation(name, HOLD) or "{}")


def gated(name):
    return {"name": "amvgpu.io/gate"} in get(name)["spec"].get("schedulingGates", [])


def condition(name, kind="amvgpu.io/Admitted"):
    found = [item for item in get(name)["status"].get("conditions", []) if item["type"] == kind]
    return found[0] if found else {}


def waits(name, reason):
    """Waits until the coordinator has given this verdict, and returns its message."""
    eventually(lambda: condition(name).get("reason") == reason, f"{name} to show {reason}", 40)
    assert not get(name)["spec"].get("nodeName")
    return condition(name)["message"]


def events(name, reason):
    selector = f"reason={reason},involvedObject.name={name.rpartition('/')[2]}"
    found = api.get(f"/api/v1/events?fieldSelector={selector}")["items"]
    return [item["message"] for item in found]


def await_event(name, reason):
    return eventually(lambda: events(name, reason), f"{reason} on {name}", 40)[-1]


def stopping():
    return {item["metadata"]["name"] for item in pods() if "deletionTimestamp" in item["metadata"]}


def await_stopping(*names):
    eventually(lambda: stopping() >= set(names), f"{names} to be evicted", 40)
    assert stopping() == set(names)


def stop(*names):
    """What kubelet does once a deleted pod's containers have ended."""
    for name in names:
        api.delete(path(name))


def stop_all_stopping():
    for item in pods():
        if "deletionTimestamp" in item["metadata"]:
            with contextlib.suppress(api.Refused):  # it has just gone by itself
                stop("{namespace}/{name}".format(**item["metadata"]))


def holder(item):
    """The same for pods that name the same ResourceClaims, whose booking counts once."""
    names = [it.get("resourceClaimName") for it in item["spec"].get("resourceClaims", [])]
    if names and all(names):
        return item["metadata"]["namespace"], frozenset(names)
    return item["metadata"]["uid"]


def assert_no_card_is_overbooked():
    used = collections.defaultdict(collections.Counter)
    bookings = {(holder(item), item["metadata"].get("annotations", {}).get(ALLOCATED, ""))
                for item in pods() if item["spec"].get("nodeName")
                and item["status"]["phase"] not in ("Succeeded", "Failed")}
    for _, booking in bookings:
        for share in filter(None, booking.replace(";", "").split(":")):
            name, _, mib, cus = share.split(",")
            used[name].update(count=1, devmem=int(mib), devcore=int(cus))
    for item in api.get("/api/v1/nodes")["items"]:
        for card in json.loads(item["metadata"]["annotations"][REGISTRATION]):
            assert all(amount <= card[key] for key, amount in used[card["id"]].items()), card["id"]


def remove_created():
    while CREATED:
        with contextlib.suppress(api.Refused):
            api.delete(CREATED.pop())


def clear():
    remove_created()
    for namespace in api.get("/api/v1/namespaces")["items"]:
        for plural in ("pods", "events", "resourcequotas"):
            api.delete(f"/api/v1/namespaces/{namespace['metadata']['name']}/{plural}")
