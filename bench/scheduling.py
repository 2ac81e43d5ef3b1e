"""Measures the coordinator against stock kube-scheduler, and fails if a bound is missed.

Run it on an idle machine: scripts/control-plane -- python3 bench/scheduling.py [NAME...]
docs/performance.md gives the method.
"""
import contextlib
import functools
import http.client
import json
import re
import statistics
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import api
import objects
import replicas
from observing import eventually

Object = dict[str, Any]
PODS = "/api/v1/namespaces/default/pods"
EVENTS = "/api/v1/namespaces/default/events"
NODES = "/api/v1/nodes"
ROUNDS = 5
# With a soft rule, filter must name every node that fits.
SOFT_SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
MISSES: list[str] = []


def report(what: str, value: float, least: float = 0, most: float | None = None,
           note: str = "") -> None:
    met = value >= least and (most is None or value <= most)
    bound = f">= {least:g}" if most is None else f"<= {most:g}"
    print(f"{what:<58}{value:>8.3g}  {bound:<9}{'ok' if met else 'MISSED':<8}{note}", flush=True)
    if not met:
        MISSES.append(what)


def create(path: str, items: Iterable[Object]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(functools.partial(api.send, "POST", path), items))


def gpu_node(number: int) -> Object:
    """With registrations as long as a real node's."""
    addresses = [f"0000:{index + 1:02x}:00.0" for index in range(8)]
    cards = [objects.card(str(uuid.UUID(int=8 * number + index)), index, custominfo={
        "cuUnit": 8, "cuPerWGP": 1, "pciBDF": address,
        "xgmiPeers": [peer for peer in addresses if peer != address]})
        for index, address in enumerate(addresses)]
    node: Object = objects.node(f"gpu-node-{number:04}", cards)
    return node


@contextlib.contextmanager
def nodes(count: int) -> Iterator[list[Object]]:
    items = [gpu_node(number) for number in range(count)]
    create(NODES, items)
    yield items
    api.delete(NODES)


def slice_pod(number: int, gpu: bool = True, **spec: Any) -> Object:
    pod: Object = (objects.pod(f"pod-{number}", 32768, 20, cpu=1, schedulerName="amvgpu", **spec)
                   if gpu else objects.pod(f"pod-{number}", gpu=0, cpu=1))
    pod["spec"]["containers"][0]["resources"]["limits"]["memory"] = "1Gi"
    return pod


def count_writes() -> int:
    """To pods, nodes and events, less the making of pods and the election's events."""
    total = -len(api.get(f"/api/v1/namespaces/{replicas.SYSTEM}/events")["items"])
    for labels, count in re.findall(r"^apiserver_request_total{(.*)} (\S+)$",
                                    api.send("GET", "/metrics"), re.MULTILINE):
        label = dict(re.findall(r'(\w+)="([^"]*)"', labels))
        makes_pod = (label["resource"], label["subresource"], label["verb"]) == ("pods", "", "POST")
        if (label["resource"] in ("pods", "nodes", "events") and not makes_pod
                and label["verb"] in ("POST", "PUT", "PATCH", "APPLY", "DELETE")):
            total += int(float(count))
    return total


@contextlib.contextmanager
def stock_scheduler() -> Iterator[None]:
    config = api.folder() / "stock.json"
    config.write_text(json.dumps({
        "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"kubeconfig": str(api.folder() / "admin.kubeconfig"),
                             "qps": 500, "burst": 1000}}))
    process = replicas.start("stock", "kube-scheduler", f"--config={config}", "--secure-port=0")
    try:
        yield
    finally:
        replicas.stop(process)


@contextlib.contextmanager
def our_scheduler() -> Iterator[Any]:
    replica = replicas.Replica()
    replica.take_webhook()
    try:
        replica.start_coordinator()
        replica.start_scheduler()
        yield replica
    finally:
        replica.stop()
        replicas.forget_lease()
        api.delete(replicas.WEBHOOK)


def time_binds(events: Iterator[tuple[str, Object]], count: int, ignored: str = "") -> list[float]:
    """Plays the node's plugin, which patches each GPU pod once."""
    seen: dict[str, float] = {}
    success = {"metadata": {"annotations": {"hami.io/bind-phase": "success"}}}
    with ThreadPoolExecutor(2) as plugin:
        for _, pod in events:
            name = pod["metadata"]["name"]
            if name in seen or name == ignored or "nodeName" not in pod["spec"]:
                continue
            seen[name] = time.monotonic()
            if objects.ALLOCATED in pod["metadata"].get("annotations", {}):
                plugin.submit(api.send, "PATCH", f"{PODS}/{name}", success, api.PATCHES["merge"])
            if len(seen) == count:
                break
    return list(seen.values())


def clear_pods() -> None:
    api.delete(PODS)
    api.delete(EVENTS)


def bind_existing(count: int, ours: bool) -> tuple[float, float]:
    """Seconds from the first bind to the last, and writes for each pod."""
    create(PODS, (slice_pod(number, gpu=ours) for number in range(count)))
    events = api.watch(PODS)
    before = count_writes()
    with our_scheduler() if ours else stock_scheduler():
        times = time_binds(events, count)
        eventually(lambda: len(api.get(EVENTS)["items"]) >= count, "the events")
        writes = count_writes() - before
    clear_pods()
    return times[-1] - times[0], writes / count


def rate() -> None:
    with nodes(200):
        runs = [(bind_existing(1000, False), bind_existing(1000, True)) for _ in range(ROUNDS)]
    rates = ", ".join(f"{1000 / ours[0]:.0f} against {1000 / stock[0]:.0f}" for stock, ours in runs)
    report("1,000 slices on 200 nodes, times stock kube-scheduler",
           statistics.median(stock[0] / ours[0] for stock, ours in runs), least=0.4,
           note=f"pods/s: {rates}")
    report("Writes for each of those pods", max(ours[1] for _, ours in runs), most=3)


def bind_new(count: int, ours: bool) -> float:
    """Seconds from the first pod's creation to the last bind."""
    with our_scheduler() if ours else stock_scheduler() as replica:
        if replica:
            replica.await_lead()
            replicas.apply(objects.project("default", 100))
            eventually(lambda: "schedulingGates" in api.post(
                f"{PODS}?dryRun=All", slice_pod(0, gpu=False))["spec"], "the gate")
        events = api.watch(PODS)
        create(PODS, [slice_pod(count, gpu=ours)])  # its bind shows that the scheduler is up
        time_binds(events, 1)
        events = api.watch(PODS)
        started = time.monotonic()
        with ThreadPoolExecutor(1) as user:
            user.submit(create, PODS, (slice_pod(number, gpu=ours) for number in range(count)))
            ended = time_binds(events, count, ignored=f"pod-{count}")[-1]
    clear_pods()
    api.delete("/apis/amvgpu.io/v1alpha1/projects")
    return ended - started


def gated() -> None:
    with nodes(200):
        runs = [(bind_new(1000, False), bind_new(1000, True)) for _ in range(ROUNDS)]
    rates = ", ".join(f"{1000 / ours:.0f} against {1000 / stock:.0f}" for stock, ours in runs)
    report("1,000 gated slices from creation, times stock",
           statistics.median(stock / ours for stock, ours in runs), least=0.25,
           note=f"pods/s: {rates}")


def burst() -> None:
    with nodes(1):
        seconds = [bind_existing(40, True)[0] for _ in range(ROUNDS)]
    report("40 slices bound to one node, seconds", statistics.median(seconds), most=1)


def time_filter(port: int, pod: Object, names: list[str]) -> float:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    stored = api.post(PODS, pod)
    del stored["metadata"]["managedFields"], stored["spec"]["schedulingGates"]
    body = json.dumps({"Pod": stored, "NodeNames": names}).encode()
    times = []
    for _ in range(300):
        started = time.perf_counter()
        connection.request("POST", "/filter", body)
        answer = connection.getresponse().read()
        times.append(time.perf_counter() - started)
    assert answer.count(b"gpu-node-") == len(names), answer[:200]
    return 1000 * statistics.median(times)


def scale() -> None:
    def running(number: int, node: Object) -> Object:
        card = json.loads(node["metadata"]["annotations"][objects.REGISTRATION])[number % 8]
        return slice_pod(number, nodeName=node["metadata"]["name"],
                         annotations={objects.ALLOCATED: f"{card['id']},{card['type']},32768,60:;"})

    with nodes(1000) as items:
        create(PODS, (running(number, items[number // 20]) for number in range(20000)))
        names = [node["metadata"]["name"] for node in items]
        # Gated for good, so that kube-scheduler leaves them to us.
        held_back = {"schedulerName": "amvgpu", "schedulingGates": [{"name": "example.com/bench"}],
                     "topologySpreadConstraints": [SOFT_SPREAD]}
        with our_scheduler() as replica:
            replica.await_lead()
            time.sleep(2)  # for kube-scheduler to finish its own listing
            for what, mib in (("every node fits", 32768), ("none fits", 190000)):
                pod = objects.pod(f"probe-{mib}", mib, 20, **held_back)
                report(f"filter at 1,000 nodes, 20,000 pods, {what}, ms",
                       time_filter(replica.extender, pod, names), most=1)
            status = Path(f"/proc/{replica.coordinator.pid}/status").read_text()
            sizes = {key: int(kib) / 1024 for key, kib in re.findall(r"(Vm\w+):\s*(\d+)", status)}
            report("The coordinator then, MiB resident", sizes["VmRSS"], most=60,
                   note=f"peak {sizes['VmHWM']:.0f}")


BENCHMARKS: dict[str, Callable[[], None]] = {
    "rate": rate, "gated": gated, "burst": burst, "scale": scale}

if __name__ == "__main__":
    replicas.install()
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
    sys.exit(1 if MISSES else 0)
