"""Reads the cluster, the drivers and the nodes' processes and files for the checker."""
import collections
import contextlib
import json
import re
import subprocess
from pathlib import Path

import api
import cluster
import pod_facts
from checker import Look, Process
from mirror import Mirror, now
from observing import cu_set

NODES = ("node1", "node2")
SOCKETS = {pod_facts.DEVICE_PLUGIN: ("var/lib/kubelet/device-plugins", "*"),
           pod_facts.DRA: ("var/lib/kubelet/plugins_registry", "amvgpu-dra-*")}


def proc_text(pid, name):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""


def command_line(pid):
    return proc_text(pid, "cmdline").split("\0")


def pids(*words, pod=None):
    """By the start of their command line. The cluster has a pid namespace of its own."""
    return [int(path.name) for path in Path("/proc").glob("[0-9]*")
            if tuple(command_line(path.name)[:len(words)]) == words
            and (not pod or pod["metadata"]["uid"] in proc_text(path.name, "cgroup"))]


def tenants(status):
    for entry in status["processes"]:
        words, pod = command_line(entry["pid"]), re.search(r"/pod([-\w]{36})", entry["cgroups"])
        if words[0] == "tenant" and pod:
            queues = entry["computeQueues"]
            yield Process(entry["pid"], pod[1], words[1],
                          {int(gpu): size >> 20 for gpu, size in entry["vramBytes"].items()},
                          {first["gpu"]: cu_set(first["cus"])
                           for first, _ in zip(queues[::2], queues[1::2])})


def footprints():
    def of(pid):
        kib = re.search(r"RssAnon:\s*(\d+)", proc_text(pid, "status"))[1]
        return len(list(Path(f"/proc/{pid}/fd").iterdir())), int(kib)
    return {f"{role} {pid}": of(pid)
            for role in ("plugin", "coordinator") for pid in pids("amvgpud", role)}


class View:
    """The cluster's objects. They come from watches, so reading them costs the cluster nothing."""

    def __init__(self, delivery):
        self.delivery = delivery
        self.changes = collections.deque()  # of the soak's pods: (time, old, new)
        self.pods = Mirror("/api/v1/pods", "soak", lambda *change: self.changes.append(change))
        self.system = Mirror(f"/api/v1/namespaces/{cluster.SYSTEM}/pods")
        self.node_objects = Mirror("/api/v1/nodes")
        self.nodes = [Node(name, self) for name in NODES]

    def components(self, name):
        """amvgpu's own pods: "plugin" or "coordinator"."""
        return [pod for pod in self.system.objects.values()
                if pod["metadata"]["labels"].get("app.kubernetes.io/component") == name
                and not pod_facts.is_deleted(pod) and not pod_facts.has_ended(pod)]


class Node:
    def __init__(self, name, view):
        self.name, self.view = name, view
        self.boots = 0  # as in Look
        self.is_reversed = False  # the order in which the driver has probed the cards
        self.last_look = None
        # The server of cluster-on outlives reboots, and has the node's mounts.
        folder = api.folder() / ("" if name == cluster.NODE else name)
        self.root = Path(f"/proc/{int((folder / 'cluster-on.pid').read_text())}/root")
        self.state = self.root / cluster.STATE.relative_to("/")
        # One shell for the whole run, as starting cluster-on costs far more than the status.
        self.driver = subprocess.Popen(
            ["cluster-on", name, "sh", "-ec", "while read -r line; do amvgpu-sim status; done"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, *command):
        return cluster.run("cluster-on", self.name, *command)

    def object(self):
        return next(item for item in self.view.node_objects.objects.values()
                    if item["metadata"]["name"] == self.name)

    def cards(self):
        registration = self.object()["metadata"]["annotations"].get(cluster.REGISTRATION, "[]")
        return {card["id"]: card for card in json.loads(registration)}

    def plugins(self):
        return [pod for pod in self.view.components("plugin") if pod_facts.node(pod) == self.name]

    def look(self):
        """For one thread only."""
        print(file=self.driver.stdin, flush=True)
        status = json.loads(self.driver.stdout.readline())
        processes = list(tenants(status))
        pods = {uid: pod for uid, pod in self.view.pods.objects.items()
                if pod_facts.node(pod) in (None, self.name)}
        self.last_look = Look(now(), pods, self.cards(), {gpu["id"]: gpu for gpu in status["gpus"]},
                              processes, self.boots)
        return self.last_look

    def files(self):
        """The arguments of checker.leftovers. The device plugin serves under either delivery.
        A supervisor's socket and the plugin's behind it count as one."""
        places = {SOCKETS[pod_facts.DEVICE_PLUGIN], SOCKETS[self.view.delivery]}
        folders = (self.state, self.root / cluster.CLAIM_FILES.relative_to("/"))
        return ([path.name for folder in folders for path in folder.glob("pods/*")],
                {folder: sorted({path.name.removeprefix("amvgpu_inner.")
                                 for path in (self.root / folder).glob(pattern)
                                 if path.is_socket() and path.name != "kubelet.sock"})
                 for folder, pattern in places})
