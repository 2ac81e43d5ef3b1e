"""What the DRA driver shows in the cluster that scripts/cluster has started."""
import json
import os
from pathlib import Path

import cluster
from cluster import NODE
from observing import eventually

OTHER_NODE = "node2"
CDI_SPECS = Path("/var/run/cdi")


def sockets(node=NODE):
    folder = Path(os.environ["CLUSTER_DIR"], "" if node == NODE else node)
    return list((folder / "fs/var/lib/kubelet/plugins_registry").glob("amvgpu-dra-*.sock"))


def slices(node=NODE):
    return cluster.get("resourceslices", f"--field-selector=spec.nodeName={node}")["items"]


def devices(node=NODE):
    return [device for item in slices(node) for device in item["spec"].get("devices", [])]


def node_status(node=NODE):
    return json.loads(cluster.annotations("node", node).get("amvgpu.io/node-status", "{}"))


def await_registered(node=NODE):
    eventually(lambda: sockets(node) and devices(node) and node_status(node).get("servesClaims"),
               f"the driver on {node}")


def await_withdrawn(node=NODE):
    """It stays for two minutes after its last pod, and kubelet keeps its slices for 30 s."""
    eventually(lambda: not sockets(node) and not slices(node), f"the driver to leave {node}", 240)


def slots_of(name):
    """What kubelet's device manager has given to the pod."""
    uid = cluster.get("pod", name)["metadata"]["uid"]
    path = Path("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint")
    entries = json.loads(path.read_text())["Data"]["PodDeviceEntries"] or []
    return [entry for entry in entries if entry["PodUID"] == uid]


def is_by_claim(name):
    return "resourceClaims" in cluster.get("pod", name)["spec"] and not slots_of(name)


def restart_container(name):
    """Ends the pod's probe, and returns the results of the next."""
    restarts = cluster.get("pod", name)["status"]["containerStatuses"][0]["restartCount"]
    cluster.attempt("kubectl", "exec", name, "--", "sh", "-c", "kill 1")
    return cluster.held(name, restart=restarts + 1)


def refusal(item):
    """Why the pod cannot be created, once the coordinator has seen all that it names."""
    def dry_run():
        done = cluster.attempt("kubectl", "create", "--dry-run=server", "-f", "-",
                               text=json.dumps(item))
        return done.returncode and done.stderr
    return eventually(dry_run, "the pod to be refused", 30)
