"""Tells when the cluster serves again after a fault."""
import contextlib
import http.client

import api
import checker
import pod_facts
import workloads
from mirror import OUTAGE, now

CARDS = [f"0000:0{number}:00.0" for number in range(1, 4)]
DIVIDED = CARDS[-1]  # no steady pod runs there
PARTITION = "amvgpu.io/partition"
PARTS = {"spx": 1, "dpx": 2, "qpx": 4, "cpx": 8}
PROBE_PORTS = {"plugin": 9394, "coordinator": 9395}
COORDINATORS = 2


class NotRecovered(Exception):
    pass


def is_ready(pod, component):
    """It asks the process too, as the pod's status is some seconds behind."""
    if pod_facts.condition(pod, "Ready") != "True" or "podIP" not in pod["status"]:
        return False
    connection = http.client.HTTPConnection(pod["status"]["podIP"], PROBE_PORTS[component], 2)
    with contextlib.suppress(*OUTAGE), contextlib.closing(connection):
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    return False


def end_long_back_off(pods):
    """kubelet restarts a container at once, then after 10 s, and in the end after five minutes.
    From the third time on the soak replaces the pod, as an operator would."""
    for pod in pods:
        if any(status["restartCount"] >= 2 and "running" not in status["state"]
               for status in pod_facts.statuses(pod)):
            workloads.delete(pod)


def running_steady_pods(node):
    if node.last_look.boots != node.boots:  # the look is from before the reboot
        return set()
    return {process.pod for process, pod in checker.on_their_gpus(node.last_look)
            if pod_facts.is_steady(pod)}


def declared_mode(node):
    return node.object()["metadata"]["annotations"].get(PARTITION, "=spx").partition("=")[2]


def node_troubles(node):
    end_long_back_off(node.plugins())
    if not any(is_ready(pod, "plugin") for pod in node.plugins()):
        yield f"the plugin of {node.name} is not ready"
    cards, mode = node.cards().values(), declared_mode(node)
    if [card["health"] for card in cards] != [True] * (len(CARDS) - 1 + PARTS[mode]):
        yield f"the cards of {node.name} are not all healthy, with {DIVIDED} in {mode}"
    slots = int(node.object()["status"]["allocatable"].get("amd.com/gpu", 0))
    if node.view.delivery != pod_facts.DRA and slots != sum(card["count"] for card in cards):
        yield f"kubelet reports {slots} slots on {node.name}"
    if len(running_steady_pods(node)) < len(workloads.steady_shapes(node.view.delivery)):
        yield f"the steady pods of {node.name} do not all run"


def control_plane_troubles(view):
    try:
        api.send("GET", "/readyz")
    except OUTAGE:
        yield "the API server is not ready"
        return
    coordinators = view.components("coordinator")
    end_long_back_off(coordinators)
    if sum(is_ready(pod, "coordinator") for pod in coordinators) < COORDINATORS:
        yield "the coordinators are not all ready"


def await_none(troubles, stopped):
    """It pauses first, so that a fault has shown before its end is looked for. It gives up
    once the event `stopped` is set."""
    deadline = now() + checker.PATIENCE
    stopped.wait(2)
    while found := list(troubles()):
        if now() > deadline or stopped.wait(0.5):
            raise NotRecovered("; ".join(found))
