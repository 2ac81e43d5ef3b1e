"""What the soak does to the cluster. Each fault returns once its cause is gone."""
import collections
import contextlib
import os
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import api
import cluster
import looks
import pod_facts
import recovery
import workloads
from failures import REBOOTS, Fault
from mirror import now, patiently
from observing import eventually
from recovery import CARDS, DIVIDED, PARTITION
from replicas import LEASE


def kill(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def annotate(node, key, value):
    patiently(api.patch, f"/api/v1/nodes/{node.name}", {"metadata": {"annotations": {key: value}}})


def kill_plugin(node, random):
    kill(eventually(lambda: [pid for pod in node.plugins()
                             for pid in looks.pids("amvgpud", "plugin", pod=pod)],
                    "a plugin to kill"))


def kill_container(node, random):
    """The plugin dies with its supervisor, as when the kernel ends their cgroup."""
    kill(eventually(lambda: [pid for pod in node.plugins()
                             for pid in looks.pids("amvgpu-supervisor", pod=pod)],
                    "a supervisor to kill"))


def restart_plugin(node, random):
    for pod in node.plugins():
        workloads.delete(pod)


def service(name):
    return lambda node, random: node.run("cluster-restart", name)


def reboot(renumbers):
    def inject(node, random):
        boots, node.boots = node.boots, None
        # Without the option the driver probes in its first order, which may renumber too.
        node.is_reversed ^= renumbers
        cluster.run("cluster-reboot", node.name, *["--renumber"] * node.is_reversed)
        node.boots = boots + 1
    return inject


def full_disk(node, random):
    ballast = node.state / "ballast"
    with open(ballast, "wb", buffering=0) as file:
        for _ in range(random.randint(10, 40)):  # again and again, as pods end and free space
            with contextlib.suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            time.sleep(0.1)
    ballast.unlink(missing_ok=True)


def state_files(node):
    """Those that the plugin reads back, and the containers' limits."""
    patterns = ("version", "lock", "*.json", "pods/*/grant.json", "pods/*/*.limits")
    while True:
        with contextlib.suppress(FileNotFoundError):  # a pod's folder has gone meanwhile
            return [path for pattern in patterns for path in sorted(node.state.glob(pattern))]


def maybe_kill_plugin(node, random):
    """Files are harmed by crashes, so half the time the plugin starts anew."""
    if random.random() < 0.5:
        kill_plugin(node, random)


def truncation(node, random):
    for path in state_files(node):
        if random.random() < 0.4:
            with contextlib.suppress(FileNotFoundError):
                os.truncate(path, int(path.stat().st_size * random.random()))
    maybe_kill_plugin(node, random)


def remove(paths):
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def lose_state_files(node, random):
    """Some of them, or all that the folder holds."""
    remove([path for path in state_files(node) if random.random() < 0.4]
           if random.random() < 0.7 else list(node.state.iterdir()))
    maybe_kill_plugin(node, random)


def lose_cdi_files(node, random):
    remove(list((node.root / "run/cdi").iterdir()))
    maybe_kill_plugin(node, random)


def broken_card(node, random):
    address = random.choice(CARDS)
    node.run("amvgpu-sim", "fault", address, random.choice(("lost", "reset", "hot", "ecc")))
    time.sleep(random.uniform(2, 6))
    node.run("amvgpu-sim", "fault", address, "clear")
    clear_faults(node)


def clear_faults(node):
    annotate(node, "amvgpu.io/clear-fault", ",".join(CARDS))


def repartition(node, random):
    is_whole = recovery.declared_mode(node) == "spx"
    mode = random.choice(("dpx", "qpx", "cpx")) if is_whole else "spx"
    annotate(node, PARTITION, f"{DIVIDED}={mode}")


def make_whole(node):
    annotate(node, PARTITION, f"{DIVIDED}=spx")


def kill_leader(view, random):
    """Its coordinator, and half the time its kube-scheduler too."""
    def find():
        holder = patiently(api.get, LEASE)["spec"].get("holderIdentity", "").partition("_")[0]
        return [pid for pod in view.components("coordinator") if pod["metadata"]["name"] == holder
                for words in programs for pid in looks.pids(*words, pod=pod)]
    programs = [("amvgpud", "coordinator"), ("kube-scheduler",)][:random.randint(1, 2)]
    kill(eventually(find, "a leader to kill"))


def restart_coordinators(view, random):
    for pod in view.components("coordinator"):
        workloads.delete(pod)


def restart_api_server(view, random):
    cluster.run("cluster-restart", "apiserver")


# With their weights. Those that stop a node or all scheduling for long are rarer. Weight 0
# means once in a run.
OF_A_NODE = {"plugin kill": (kill_plugin, 4), "plugin restart": (restart_plugin, 2),
             "container kill": (kill_container, 0),
             "kubelet": (service("kubelet"), 2), "containerd": (service("containerd"), 2),
             "reboot": (reboot(False), 1), "renumbering reboot": (reboot(True), 1),
             "full disk": (full_disk, 3), "truncation": (truncation, 4),
             "lost state files": (lose_state_files, 2), "lost CDI files": (lose_cdi_files, 2),
             "broken card": (broken_card, 4), "repartition": (repartition, 3)}
OF_THE_CONTROL_PLANE = {"leader": (kill_leader, 2), "coordinators": (restart_coordinators, 1),
                        "API server": (restart_api_server, 1)}
FAULTS = {**OF_A_NODE, **OF_THE_CONTROL_PLANE}


def kinds_under(delivery):
    """The device plugin writes no CDI files by default, and only it has a supervisor."""
    left_out = "container kill" if delivery == pod_facts.DRA else "lost CDI files"
    return [kind for kind in FAULTS if kind != left_out]


def schedule(random, kinds, count):
    """Kinds in a random order, with every one before any comes twice."""
    weights = [FAULTS[kind][1] for kind in kinds]
    return (random.sample(kinds, len(kinds)) + random.choices(kinds, weights, k=count))[:count]


class Injector:
    """Each node, and the control plane, has at most one fault at a time. A fault lasts until its
    place serves again, so that it explains only the failures of that time."""

    def __init__(self, view):
        self.view = view
        self.threads = ThreadPoolExecutor(len(view.nodes) + 1)
        self.running = {}  # by node or view: the fault and its future
        self.stopped = threading.Event()
        self.history = []
        self.outlived = collections.Counter()  # steady pods, by the kind of reboot

    def try_to_start(self, kind, random):
        """Returns the Fault, or None while every place for it has one."""
        places = self.view.nodes if kind in OF_A_NODE else [self.view]
        if not (free := [place for place in places if place not in self.running]):
            return None
        place = free[int(random.random() * len(free))]
        fault = Fault(kind, place.name if kind in OF_A_NODE else None, now())
        self.history.append(fault)
        self.running[place] = fault, self.threads.submit(self.inject, fault, place, random)
        return fault

    def inject(self, fault, place, random):
        """Returns the number of steady pods that run both before and after it."""
        before = recovery.running_steady_pods(place) if fault.node else set()
        FAULTS[fault.kind][0](place, random)
        troubles = recovery.node_troubles if fault.node else recovery.control_plane_troubles
        try:
            recovery.await_none(lambda: troubles(place), self.stopped)
        except recovery.NotRecovered as error:
            raise recovery.NotRecovered(f"after {fault.kind} at {fault.start:.0f} s, {error}")
        fault.end = now()
        return len(before & recovery.running_steady_pods(place)) if fault.node else 0

    def stop(self):
        self.stopped.set()

    def collect(self):
        """Frees the places that have recovered, and raises what a fault's thread has raised."""
        for place, (fault, future) in list(self.running.items()):
            if future.done():
                del self.running[place]
                survivors = future.result()
                if fault.kind in REBOOTS:
                    self.outlived[fault.kind] += survivors
