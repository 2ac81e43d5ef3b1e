"""Pods that were written with no thought of amvgpu, and pods that other webhooks change."""
import base64
import contextlib
import http.server
import json
import os
import ssl
import threading
import time
from pathlib import Path

import pytest

import cluster
from cluster import container, create, held, kubectl, pod, try_to_create
from commands import explained
from objects import deployment
from observing import eventually

OPT_OUT = {"hami.io/webhook": "ignore"}


def test_a_pod_for_hamis_scheduler_runs_and_one_for_another_is_told_the_setting():
    create(pod("p", container(mib=1024, percent=10), schedulerName="hami-scheduler"))
    assert held("p") == ["1024", "ok"]
    refusal = try_to_create(pod("q", container(), schedulerName="hub-user-scheduler")).stderr
    assert "coordinator.acceptSchedulerNames" in refusal


def test_only_a_privileged_container_with_a_gpu_bars_its_pod():
    privileged = {"securityContext": {"privileged": True}}
    create(pod("notebook", container(mib=1024, percent=10), container(
        "sidecar", gpu=0, steps="hold", **privileged), initContainers=[container(
            "block-metadata", gpu=0, command=["true"], **privileged)]))
    assert held("notebook") == ["1024", "ok"]
    assert "is privileged" in try_to_create(pod("q", container(mib=1024, **privileged))).stderr


class AddsGpus(http.server.BaseHTTPRequestHandler):
    """As the Spark operator's webhook does."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        limits = container(mib=2048, percent=10)["resources"]["limits"]
        patch = [{"op": "add", "path": "/spec/containers/0/resources",
                  "value": {"limits": limits, "requests": limits}}]
        review["response"] = {"uid": review.pop("request")["uid"], "allowed": True,
                              "patchType": "JSONPatch",
                              "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def webhook_that_adds_gpus(name):
    pki = Path(os.environ["CLUSTER_DIR"], "pki")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pki / "apiserver.crt", pki / "apiserver.key")
    server = http.server.ThreadingHTTPServer(("10.96.0.1", 0), AddsGpus)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    create({"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name},
            "kind": "MutatingWebhookConfiguration", "webhooks": [{
                "name": "gpus.example.com", "admissionReviewVersions": ["v1"],
                "sideEffects": "None", "objectSelector": {"matchLabels": {"app": "spark"}},
                "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"],
                           "resources": ["pods"]}],
                "clientConfig": {"url": f"https://10.96.0.1:{server.server_port}/",
                                 "caBundle": base64.b64encode(
                                     (pki / "ca.crt").read_bytes()).decode()}}]})
    try:
        yield
    finally:
        kubectl("delete", "mutatingwebhookconfiguration", name)
        server.shutdown()


def dry_run(item):
    done = cluster.attempt("kubectl", "create", "--dry-run=server", "-o", "json", "-f", "-",
                           text=json.dumps(item))
    return done.stdout + done.stderr


def test_gpus_that_a_later_webhook_adds_are_served_or_refused_with_the_reason():
    executor = pod("executor", container(gpu=0), labels={"app": "spark"})
    with webhook_that_adds_gpus("spark-operator-webhook"):
        eventually(lambda: "gpumem" in dry_run(executor), "that webhook")
        create(executor)
        assert held("executor") == ["2048", "ok"]
    executor["metadata"]["name"] = "too-late"
    with webhook_that_adds_gpus("zzz-after-all-others"):
        eventually(lambda: "set spec.schedulerName to amvgpu" in dry_run(executor), "a refusal")
        executor["spec"]["schedulerName"] = "amvgpu"
        create(executor)
        assert held("too-late") == ["2048", "ok"]


def test_a_pod_that_opts_out_is_left_as_it_is():
    create(pod("p", container(mib=1024, percent=10), labels=OPT_OUT, schedulerName="amvgpu"),
           pod("q", container(), labels=OPT_OUT, schedulerName="another"))
    assert held("p") == ["1024", "ok"]
    assert cluster.get("pod", "q")["spec"]["schedulerName"] == "another"


@pytest.mark.parametrize("booking, reason", [
    (None, "did not place this pod"), ("gone,AMD,0,0:;", "offers no GPU")])
def test_a_controller_makes_no_stream_of_failed_pods(booking, reason):
    def phases():
        return sorted(item["status"]["phase"] for item in cluster.get("pods")["items"])
    item = pod("loop", container(), labels={})
    item["metadata"]["namespace"] = "default"
    owner = deployment(item, 1)
    owner["spec"]["template"]["metadata"]["labels"].update(OPT_OUT)
    owner["spec"]["template"]["metadata"]["annotations"] = booking and {cluster.ALLOCATED: booking}
    create(owner)
    try:
        eventually(lambda: "has refused this pod" in json.dumps(cluster.get("pods")), "the reason")
        assert reason in explained("deploy/loop", "refused its booking")["details"][0]
        time.sleep(2)  # a loop would make several more pods
        assert phases() == ["Pending"]
        # It keeps no card from the others.
        create(pod("all", container(gpu=4, steps="count hold")))
        assert held("all") == ["4"]
    finally:
        kubectl("delete", "deployment", "loop")


@pytest.fixture
def selinux():
    """The simulator's /sys can say that SELinux enforces. The kernel here stores labels only."""
    folder = Path("/sys/fs/selinux")
    folder.unlink(missing_ok=True)
    folder.mkdir()
    (folder / "enforce").write_text("1")
    yield
    (folder / "enforce").unlink()
    folder.rmdir()


def test_under_selinux_every_file_of_the_hook_is_labelled_for_containers(selinux):
    create(pod("p", container(mib=1024, percent=10)))
    assert held("p") == ["1024", "ok"]
    own = cluster.STATE / "pods" / cluster.UIDS["p"]
    files = [*cluster.STATE.glob("hooks/libamvgpu-*"), cluster.STATE / "ld.so.preload",
             own / "main.limits", own / "main.ledger"]
    assert {os.getxattr(path, "security.selinux") for path in files} == {
        b"system_u:object_r:container_file_t:s0\0"}
