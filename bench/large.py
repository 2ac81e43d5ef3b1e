"""large.py reclaim|large: measures the coordinator and the commands on large clusters.

scripts/bench runs it; docs/performance.md has the method.
"""
import base64
import contextlib
import http.client
import json
import os
import ssl
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import api
import objects
import replicas
from observing import eventually
from processes import cpu_seconds, mib
from scheduling import NODES, Object, create, gpu_node, our_scheduler, running
from table import report

IDLE_SECONDS = 60


def pods_of(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods"


def create_projects(quotas: dict[str, int]) -> None:
    create("/api/v1/namespaces", ({"metadata": {"name": name}} for name in quotas))
    create("/apis/amvgpu.io/v1alpha1/projects", (objects.project(*it) for it in quotas.items()))


def store(pods: list[Object]) -> None:
    """Writes to etcd itself, which is many times as fast as asking the API server for each."""
    def encode(text: str) -> str:
        return base64.b64encode(text.encode()).decode()

    key = "/registry/pods/{namespace}/{name}"
    puts = [{"requestPut": {"key": encode(key.format(**it["metadata"])),
                            "value": encode(json.dumps(it))}} for it in pods]
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", 2379)) as etcd:
        etcd.request("POST", "/v3/kv/txn", json.dumps({"success": puts}))
        assert json.load(etcd.getresponse())["succeeded"]


def fill(nodes: int, on_each: int, teams: list[str], size: int, cus: int) -> None:
    """Nodes with running slices, which the teams have in turn."""
    # All pods get the defaults, the status and the managed fields that the server gives this one.
    example: Object = api.post(pods_of("default") + "?dryRun=All",
                               running(0, gpu_node(0), size, cus))

    def stored_pod(index: int, node: Object) -> Object:
        pod = running(index, node, size, cus)
        metadata = {"namespace": teams[index % len(teams)], "uid": str(uuid.uuid4())}
        return example | {"metadata": example["metadata"] | pod["metadata"] | metadata,
                          "spec": example["spec"] | {"nodeName": node["metadata"]["name"]}}

    def add_node(number: int) -> None:
        node = gpu_node(number)
        api.send("POST", NODES, node)
        store([stored_pod(number * on_each + index, node) for index in range(on_each)])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_node, range(nodes)))


@contextlib.contextmanager
def leading_coordinator() -> Iterator[Any]:
    with our_scheduler() as replica:
        replica.await_lead()
        yield replica


def slowest_review(port: int, namespace: str, work: Callable[[], object]) -> float:
    """Milliseconds of the webhook's slowest answer about a new pod, while `work` runs."""
    bundle = api.get(replicas.WEBHOOK)["webhooks"][0]["clientConfig"]["caBundle"]
    context = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
    connection.connect()
    pod = objects.pod("new", 32768, 20, namespace=namespace)
    body = json.dumps({"request": {"uid": "new", "namespace": namespace, "object": pod}}).encode()
    slowest = 0.0
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
        while not done.done():
            started = time.perf_counter()
            connection.request("POST", "/webhook", body)
            answer = connection.getresponse().read()
            slowest = max(slowest, time.perf_counter() - started)
            assert json.loads(answer)["response"]["allowed"], answer
            time.sleep(0.005)
        done.result()
    return 1000 * slowest


def reclaim() -> None:
    size = 1024

    def member(number: int) -> Object:
        pod: Object = objects.pod(
            f"member-{number}", namespace="owner", labels={"kueue.x-k8s.io/pod-group-name": "gang"},
            annotations={"kueue.x-k8s.io/pod-group-total-count": str(size)})
        return pod

    def complete_gang() -> None:
        events = api.watch(pods_of("owner"))
        api.post(pods_of("owner"), member(0))
        next(pod for _, pod in events if objects.HOLD in pod["metadata"]["annotations"])

    create_projects({"owner": size, "borrower": 0})
    fill(size // 4, 32, ["borrower"], objects.CARD_MIB // 4, 72)
    with leading_coordinator() as replica:
        create(pods_of("owner"), map(member, range(1, size)))
        eventually(lambda: len(api.get("/api/v1/namespaces/owner/events")["items"]) >= size - 1,
                   "the gang to be reported as incomplete")
        report("reclaim.webhook", slowest_review(replica.webhook, "owner", complete_gang))


def scrape(port: int) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for _ in range(3):
        connection.request("GET", "/metrics")
        response, lines = connection.getresponse(), 0
        while piece := response.read(1 << 16):
            lines += piece.count(b"\n")
        assert lines > 200_000, lines


def measure_command(name: str, *arguments: str, expected: bytes) -> None:
    started = time.monotonic()
    with subprocess.Popen(["kubectl-amvgpu", name, *arguments], stdout=subprocess.PIPE) as process:
        assert process.stdout and expected in process.stdout.read()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:17]
    user, system, *of_kubectl = (int(it) / os.sysconf("SC_CLK_TCK") for it in ticks)
    report(f"large.{name}", user + system,
           f"kubectl: {sum(of_kubectl):.1f} s more; done in {time.monotonic() - started:.0f} s")


def large() -> None:
    teams = [f"team-{number}" for number in range(200)]
    create_projects(dict.fromkeys(teams, 100))
    fill(5000, 20, teams, 32768, 60)
    with leading_coordinator() as replica:
        pid = replica.coordinator.pid
        api.post(pods_of(teams[0]), objects.pod("waiting", namespace=teams[0]))
        time.sleep(30)  # for the first statuses and reports to be written
        before = cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        report("large.idle_cpu", 100 * (cpu_seconds(pid) - before) / IDLE_SECONDS)
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak, and nothing else
        report("large.webhook",
               slowest_review(replica.webhook, teams[0], lambda: scrape(replica.probes)))
        report("large.memory", mib(pid, "VmHWM"))
        measure_command("gpus", expected=b"gpu-node-4999")
        measure_command("explain", "waiting", "-n", teams[0], expected=b"waiting")


if __name__ == "__main__":
    replicas.install()
    {"reclaim": reclaim, "large": large}[sys.argv[1]]()
