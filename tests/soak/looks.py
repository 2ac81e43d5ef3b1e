"""Reads the cluster, the driver and the node's processes for the checker."""
import contextlib
import http.client
import json
import re
import time
from pathlib import Path

import api
import cluster
from checker import Look, Process
from observing import cu_set

NODE = f"/api/v1/nodes/{cluster.NODE}"
OUTAGE = (OSError, http.client.HTTPException, api.Refused)
SOCKETS = Path("/var/lib/kubelet/device-plugins")


def patiently(call, *arguments):
    """Outlasts a restart of the API server or of the webhook."""
    deadline = time.monotonic() + 180
    while True:
        try:
            return call(*arguments)
        except OUTAGE as error:
            if str(error).startswith(("404", "409")):  # an earlier try has landed
                return None
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def cards():
    annotations = patiently(api.get, NODE)["metadata"]["annotations"]
    return {card["id"]: card for card in json.loads(annotations[cluster.REGISTRATION])}


def command_line(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    return [""]


def tenants(status):
    for entry in status["processes"]:
        words, pod = command_line(entry["pid"]), re.search(r"/pod([-\w]{36})", entry["cgroups"])
        if words[0] == "tenant" and pod:
            queues = entry["computeQueues"]
            yield Process(entry["pid"], pod[1], words[1],
                          {int(gpu): size >> 20 for gpu, size in entry["vramBytes"].items()},
                          {first["gpu"]: cu_set(first["cus"])
                           for first, _ in zip(queues[::2], queues[1::2])})


def look():
    status = json.loads(cluster.run("amvgpu-sim", "status"))
    processes = list(tenants(status))
    pods = patiently(api.get, "/api/v1/pods?labelSelector=soak")["items"]
    return Look(time.monotonic(), {pod["metadata"]["uid"]: pod for pod in pods}, cards(),
                {gpu["id"]: gpu for gpu in status["gpus"]}, processes)


def pids(*words):
    """By the start of their command line. The cluster has a pid namespace of its own."""
    return [int(path.name) for path in Path("/proc").glob("[0-9]*")
            if tuple(command_line(path.name)[:len(words)]) == words]


def footprints():
    def of(pid):
        kib = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
        return len(list(Path(f"/proc/{pid}/fd").iterdir())), int(kib)
    return {f"{role} {pid}": of(pid)
            for role in ("plugin", "coordinator") for pid in pids("amvgpud", role)}


def files():
    return ([path.name for path in (cluster.STATE / "pods").iterdir()],
            [path.name for path in SOCKETS.iterdir()
             if path.is_socket() and path.name != "kubelet.sock"])
