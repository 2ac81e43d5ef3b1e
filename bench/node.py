"""Measures the plugin on a real node. scripts/bench runs it; docs/performance.md has the method."""
import functools
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import api
import cluster
from observing import eventually
from processes import mib
from table import ROUNDS, report

Object = dict[str, Any]
PODS = "/api/v1/namespaces/default/pods"
IDLE_SECONDS = 60


def count_writes() -> int:
    """To pods, nodes and events, by anyone. kubelet writes only to their status."""
    return sum(int(float(count)) for count in re.findall(
        r'^apiserver_request_total{.*resource="(?:pods|nodes|events)".*subresource="",'
        r'verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*} (\S+)$', api.send("GET", "/metrics"), re.M))


def helpers_of(plugin: int) -> list[int]:
    children = cluster.run("pgrep", "--parent", str(plugin)).split()
    return [*map(int, children), cluster.supervisor_of(plugin)]


def idle() -> None:
    time.sleep(15)  # for the last pods to be cleared away
    plugin = cluster.plugin_pid()
    helpers = helpers_of(plugin)
    writes = count_writes()
    time.sleep(IDLE_SECONDS)
    report("node.idle_memory", mib(plugin, "VmRSS"),
           f"heap and stacks: {mib(plugin, 'RssAnon'):.1f}; peak: {mib(plugin, 'VmHWM'):.1f}")
    report("node.with_helpers", sum(mib(pid, "VmRSS") for pid in (plugin, *helpers)))
    report("node.idle_writes", count_writes() - writes)


def pod(name: str, gpu: bool, **spec: Any) -> Object:
    limits = {"amd.com/gpu": 1, "amd.com/gpumem": 8192, "amd.com/gpucores": 5} if gpu else {}
    return {"metadata": {"name": name}, "spec": {**spec, "containers": [
        {"name": "main", "image": "localhost/busybox:1", "resources": {"limits": limits}}]}}


def run(pods: list[Object]) -> float:
    """Seconds from the first creation until all are Running."""
    events = api.watch(PODS)
    waiting = {item["metadata"]["name"] for item in pods}
    started = time.monotonic()
    with ThreadPoolExecutor(8) as user:
        list(user.map(functools.partial(api.post, PODS), pods))
    while waiting:
        _, item = next(events)
        assert item["status"]["phase"] != "Failed", item["status"]
        if item["status"]["phase"] == "Running":
            waiting.discard(item["metadata"]["name"])
    return time.monotonic() - started


def start() -> None:
    def time_40(gpu: bool) -> float:
        seconds = run([pod(f"pod-{number}", gpu) for number in range(40)])
        cluster.remove_all_pods()
        return seconds
    # One round varies by more than slices add, so this takes twice as many as the others.
    runs = [(time_40(False), time_40(True)) for _ in range(2 * ROUNDS)]
    report("node.start", statistics.median(ours / plain for plain, ours in runs),
           "s: " + ", ".join(f"{ours:.1f}:{plain:.1f}" for plain, ours in runs))


def allocate() -> None:
    """By kubelet's own clock, for pods that come one at a time."""
    def seconds_so_far() -> float:
        page = api.send("GET", f"/api/v1/nodes/{cluster.NODE}/proxy/metrics")
        return sum(map(float, re.findall(
            r"^kubelet_device_plugin_alloc_duration_seconds_sum{.*} (\S+)$", page, re.M)))
    run([pod(f"resident-{number}", True, hostNetwork=True) for number in range(100)])
    time.sleep(5)
    times = []
    for number in range(15):
        before = seconds_so_far()
        run([pod(f"timed-{number}", True, hostNetwork=True)])
        times.append(1000 * (seconds_so_far() - before))
        api.send("DELETE", f"{PODS}/timed-{number}")
        eventually(lambda: not api.get(f"{PODS}?fieldSelector=metadata.name=timed-{number}")[
            "items"], "the pod to go")
    report("node.allocate", statistics.median(times), f"slowest: {max(times):.1f} ms")


if __name__ == "__main__":
    start()
    idle()
    allocate()
