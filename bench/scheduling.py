"""scheduling.py rate|gated|claims|burst|scale: measures a scheduler against stock kube-scheduler.

scripts/bench runs it; docs/performance.md has the method, and the settings for another scheduler.
"""
import contextlib
import functools
import http.client
import json
import os
import re
import signal
import statistics
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import api
import claims
import objects
import replicas
from observing import eventually
from processes import mib
from table import ROUNDS, report

Object = dict[str, Any]
PODS = "/api/v1/namespaces/default/pods"
EVENTS = "/api/v1/namespaces/default/events"
NODES = "/api/v1/nodes"
SCHEDULER = os.environ.get("BENCH_SCHEDULER", "amvgpu")
COMMAND = os.environ.get("BENCH_COMMAND")
# With a soft rule, filter must name every node that fits.
SOFT_SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}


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
    pod: Object = (objects.pod(f"pod-{number}", 32768, 20, cpu=1, schedulerName=SCHEDULER, **spec)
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
        "clientConnection": {"kubeconfig": str(api.folder() / "scheduler.kubeconfig"),
                             "qps": 500, "burst": 1000}}))
    process = replicas.start("stock", "kube-scheduler", f"--config={config}", "--secure-port=0",
                             *replicas.feature_gates())
    try:
        yield
    finally:
        replicas.stop(process)


@contextlib.contextmanager
def our_scheduler(*settings: str, release: Any = replicas.CURRENT) -> Iterator[Any]:
    replica = replicas.Replica(settings=settings, release=release)
    replica.take_webhook()
    try:
        replica.start_coordinator()
        replica.start_scheduler()
        yield replica
    finally:
        replica.stop()
        replicas.forget_lease()
        api.delete(replicas.WEBHOOKS)


@contextlib.contextmanager
def other_scheduler() -> Iterator[None]:
    process = replicas.start(SCHEDULER, "setsid", "sh", "-c", COMMAND)
    try:
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def play_plugin(pod: Object) -> None:
    """One patch of the pod; and under another scheduler, the release of HAMi's node lock."""
    def annotate(path: str, key: str, value: str | None) -> None:
        api.send("PATCH", path, {"metadata": {"annotations": {key: value}}}, api.PATCHES["merge"])
    annotate(f"{PODS}/{pod['metadata']['name']}", "hami.io/bind-phase", "success")
    if COMMAND:
        annotate(f"{NODES}/{pod['spec']['nodeName']}", "hami.io/mutex.lock", None)


def time_binds(events: Iterator[tuple[str, Object]], count: int, ignored: str = "") -> list[float]:
    seen: dict[str, float] = {}
    with ThreadPoolExecutor(2) as plugin:
        for _, pod in events:
            name = pod["metadata"]["name"]
            if name in seen or name == ignored or "nodeName" not in pod["spec"]:
                continue
            seen[name] = time.monotonic()
            if objects.ALLOCATED in pod["metadata"].get("annotations", {}):
                plugin.submit(play_plugin, pod)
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
    with stock_scheduler() if not ours else other_scheduler() if COMMAND else our_scheduler():
        times = time_binds(events, count)
        eventually(lambda: len(api.get(EVENTS)["items"]) >= count, "the events")
        writes = count_writes() - before
    clear_pods()
    return times[-1] - times[0], writes / count


def report_rates(name: str, pods: int, runs: list[tuple[float, float]]) -> None:
    """Each run is the baseline's seconds, and ours."""
    rates = ", ".join(f"{pods / ours:.0f}:{pods / baseline:.0f}" for baseline, ours in runs)
    report(name, statistics.median(baseline / ours for baseline, ours in runs), f"pods/s: {rates}")


def rate() -> None:
    with nodes(200):
        runs = [(bind_existing(1000, False), bind_existing(1000, True)) for _ in range(ROUNDS)]
    report_rates("rate.ratio", 1000, [(stock[0], ours[0]) for stock, ours in runs])
    report("rate.writes", max(ours[1] for _, ours in runs))


def time_new_pods(count: int, submit: Callable[[int], object]) -> float:
    """Seconds from the first creation to the last bind. submit(n) creates pod-n."""
    events = api.watch(PODS)
    submit(count)  # its bind shows that the scheduler is up
    time_binds(events, 1)
    events = api.watch(PODS)
    started = time.monotonic()
    with ThreadPoolExecutor(8) as users:
        submitted = users.map(submit, range(count))
        ended = time_binds(events, count, ignored=f"pod-{count}")[-1]
        list(submitted)
    return ended - started


def bind_new(count: int, ours: bool, release: Any = replicas.CURRENT) -> float:
    api.delete(replicas.POLICY_BINDINGS)  # another release's would slow this one down
    replicas.install(release=release)
    with our_scheduler(release=release) if ours else stock_scheduler() as replica:
        if replica:
            replica.await_lead()
            replicas.apply(objects.project("default", 100))
            eventually(lambda: "schedulingGates" in api.post(
                f"{PODS}?dryRun=All", slice_pod(0, gpu=False))["spec"], "the gate")
        seconds = time_new_pods(
            count, lambda number: api.send("POST", PODS, slice_pod(number, gpu=ours)))
    clear_pods()
    api.delete("/apis/amvgpu.io/v1alpha1/projects")
    return seconds


def gated() -> None:
    # One round varies by more than the releases differ, so this takes twice as many as the others.
    with nodes(200):
        runs = [(bind_new(1000, False), bind_new(1000, True), bind_new(1000, True, replicas.LAST))
                for _ in range(2 * ROUNDS)]
    report_rates("gated.ratio", 1000, [(stock, ours) for stock, ours, _ in runs])
    report_rates("gated.released", 1000, [(last, ours) for _, ours, last in runs])


def shareable_cards(node: Object) -> Object:
    """One ResourceSlice for each node: kube-scheduler is slower with one for each card."""
    def capacity(value: str, step: str) -> Object:
        return {"value": value,
                "requestPolicy": {"default": value, "validRange": {"min": step, "step": step}}}
    devices = [{"name": f"gpu-{index}-{128 + index}", "allowMultipleAllocations": True,
                "capacity": {"memory": capacity(f"{objects.CARD_MIB}Mi", "1Mi"),
                             "computeUnits": capacity("304", "8")}} for index in range(8)]
    item: Object = claims.resource_slice(node["metadata"]["name"], claims.DRIVER, devices)
    return item


def submit_claim(number: int) -> None:
    claim = claims.claim(f"claim-{number}", claims.request(mib=32768, cus=56))
    api.send("POST", claims.CLAIMS, claim)
    api.send("POST", PODS, claims.using(slice_pod(number, gpu=False), claim))


def clear_claims() -> None:
    """No controller runs that would remove their finalizers."""
    def release(claim: Object) -> None:
        api.patch(f"{claims.CLAIMS}/{claim['metadata']['name']}", {"metadata": {"finalizers": []}})
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(release, api.get(claims.CLAIMS)["items"]))
    api.delete(claims.CLAIMS)


def bind_claims(count: int, ours: bool) -> float:
    replicas.install("delivery=dra")
    if not ours:
        api.delete(f"{replicas.POLICY_BINDINGS}/amvgpu-allocations")
    with our_scheduler("delivery=dra") if ours else stock_scheduler() as replica:
        if replica:
            replica.await_lead()
            eventually(lambda: "resourceClaims" in api.post(
                f"{PODS}?dryRun=All", slice_pod(0))["spec"], "the webhook")
        seconds = time_new_pods(count, submit_claim)
    assert all((objects.ALLOCATED in pod["metadata"].get("annotations", {})) == ours
               for pod in api.get(PODS)["items"]), "the wrong scheduler has bound a pod"
    clear_pods()
    clear_claims()
    return seconds


def claims_rate() -> None:
    with nodes(200) as items:
        create(f"/apis/{claims.API}/resourceslices", map(shareable_cards, items))
        runs = [(bind_claims(600, False), bind_claims(600, True)) for _ in range(ROUNDS)]
    report_rates("claims.ratio", 600, runs)


def burst() -> None:
    with nodes(1):
        seconds = [bind_existing(40, True)[0] for _ in range(ROUNDS)]
    report("burst.seconds", statistics.median(seconds))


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


def running(number: int, node: Object, size: int = 32768, cus: int = 60) -> Object:
    """A slice that is bound already. Consecutive numbers take the node's cards in turn."""
    card = json.loads(node["metadata"]["annotations"][objects.REGISTRATION])[number % 8]
    booking = f"{card['id']},{card['type']},{size},{cus}:;"
    return slice_pod(number, nodeName=node["metadata"]["name"],
                     annotations={objects.ALLOCATED: booking})


def scale() -> None:
    with nodes(1000) as items:
        create(PODS, (running(number, items[number // 20]) for number in range(20000)))
        names = [node["metadata"]["name"] for node in items]
        # Gated for good, so that kube-scheduler leaves them to us.
        held_back = {"schedulerName": "amvgpu", "schedulingGates": [{"name": "example.com/bench"}],
                     "topologySpreadConstraints": [SOFT_SPREAD]}
        with our_scheduler() as replica:
            replica.await_lead()
            time.sleep(2)  # for kube-scheduler to finish its own listing
            for what, size in (("all_fit", 32768), ("none_fits", 190000)):
                pod = objects.pod(f"probe-{size}", size, 20, **held_back)
                report(f"scale.{what}", time_filter(replica.extender, pod, names))
            pid = replica.coordinator.pid
            report("scale.memory", mib(pid, "VmRSS"),
                   f"heap and stacks: {mib(pid, 'RssAnon'):.0f}; peak: {mib(pid, 'VmHWM'):.0f}")


BENCHMARKS: dict[str, Callable[[], None]] = {
    "rate": rate, "gated": gated, "claims": claims_rate, "burst": burst, "scale": scale}

if __name__ == "__main__":
    if bool(COMMAND) != (SCHEDULER != "amvgpu") or COMMAND and sys.argv[1] not in ("rate", "burst"):
        sys.exit("give both BENCH_SCHEDULER and BENCH_COMMAND, and only for rate and burst")
    if not COMMAND:
        replicas.install()
    BENCHMARKS[sys.argv[1]]()
