"""The webhook, its certificate, the admission policy and the coordinator's rights."""
import base64
import ssl
import subprocess

import pytest

import api
import replicas
import scene
from objects import ALLOCATED, HOLD, node, pod, project
from observing import eventually
from scene import create, run, waits

GRACE_OVER = "amvgpu.io/grace-over"
INIT_SIZES = "amvgpu.io/init-sizes"


def served(replica):
    return ssl.get_server_certificate(("127.0.0.1", replica.webhook))


def test_only_the_coordinator_changes_bookings_and_lifts_the_gate(add_nodes):
    add_nodes(node("n1"))
    run(pod("holder"))
    create(pod("waiter"))
    waits("waiter", "WaitingForCard")
    for target, change, message in [
            ("holder", {"metadata": {"annotations": {ALLOCATED: "x"}}}, ALLOCATED),
            ("holder", {"metadata": {"annotations": None}}, ALLOCATED),
            ("holder/status", {"metadata": {"annotations": {ALLOCATED: None}}}, ALLOCATED),
            ("waiter", {"metadata": {"annotations": {HOLD: "{}"}}}, HOLD),
            ("waiter", {"spec": {"schedulingGates": None}}, "only amvgpu may lift the gate")]:
        with pytest.raises(api.Refused, match=message):
            api.patch(f"/api/v1/namespaces/default/pods/{target}", change)
    with pytest.raises(api.Refused, match=HOLD):
        create(scene.past_the_gate(pod("forger", annotations={HOLD: "{}"})))

    create(pod("plain", gpu=0))
    binding = {"metadata": {"name": "plain"}, "target": {"name": "n1"}}
    with pytest.raises(api.Refused, match=ALLOCATED):
        api.post(scene.path("plain") + "/binding",
                 {**binding, "metadata": {"name": "plain", "annotations": {ALLOCATED: "x"}}})
    api.post(scene.path("plain") + "/binding", binding)
    for name in ("holder", "waiter", "plain"):
        api.patch(scene.path(name), {"metadata": {"annotations": {"note": "fine"}}})


def annotate_as(account, name, annotation):
    user = f"--as=system:serviceaccount:{replicas.SYSTEM}:amvgpu-{account}"
    return subprocess.run(["kubectl", "annotate", "--overwrite", "pod", name, annotation, user],
                          text=True, capture_output=True).stderr


def test_only_the_coordinator_ends_a_grace_period():
    create(pod("victim", gpu=0))
    uid = scene.get("victim")["metadata"]["uid"]
    for part in ("", "/status"):
        with pytest.raises(api.Refused, match=GRACE_OVER):
            api.patch(scene.path("victim") + part, {"metadata": {"annotations": {GRACE_OVER: uid}}})
    assert annotate_as("coordinator", "victim", f"{GRACE_OVER}={uid}") == ""
    with pytest.raises(api.Refused, match=GRACE_OVER):
        api.patch(scene.path("victim"), {"metadata": {"annotations": {GRACE_OVER: None}}})


def test_nobody_changes_the_sizes_of_init_containers():
    create(pod("has", gpu=0, annotations={INIT_SIZES: "{}"}), pod("lacks", gpu=0))
    for name, value in [("has", None), ("has", "[]"), ("lacks", "{}")]:
        with pytest.raises(api.Refused, match=INIT_SIZES):
            api.patch(scene.path(name), {"metadata": {"annotations": {INIT_SIZES: value}}})
    with pytest.raises(api.Refused, match=INIT_SIZES):
        api.post(scene.path("lacks") + "/binding", {
            "metadata": {"name": "lacks", "annotations": {INIT_SIZES: "{}"}},
            "target": {"name": "n1"}})
    assert INIT_SIZES in annotate_as("coordinator", "has", f"{INIT_SIZES}=[]")
    assert annotate_as("coordinator", "has", "note=fine") == ""


def test_a_copied_pod_loses_its_hold_and_keeps_other_gates(add_nodes):
    add_nodes(node("n1"))
    run(pod("holder"))
    create(pod("copy", annotations={HOLD: "{}"}, schedulingGates=[{"name": "example.com/mine"}]))
    assert scene.gated("copy") and scene.hold("copy") == {}
    scene.stop("holder")
    run(pod("overtakes", 1024, 10))
    scene.stop("overtakes")
    api.patch(scene.path("copy"), {"spec": {"schedulingGates": [{"name": "amvgpu.io/gate"}]}})
    scene.bound("copy")


def test_only_a_pod_that_the_webhook_has_patched_needs_it_to_be_applied_again():
    preloading = pod("preloading", 1024)
    preloading["spec"]["containers"][0]["env"] = [{"name": "LD_PRELOAD", "value": "/own.so"}]
    preloading["metadata"]["labels"]["app"] = "a"
    for _ in range(3):
        replicas.apply(preloading, pod("plain", 1024))
        preloading["metadata"].pop("labels", None)  # kubectl then removes every label
    labelled = api.get("/api/v1/pods?labelSelector=amvgpu.io/patched")["items"]
    assert [it["metadata"]["name"] for it in labelled] == ["preloading"]
    assert labelled[0]["spec"]["containers"][0]["env"][0]["value"].endswith(".so:/own.so")


def test_without_the_coordinator_only_gpu_pods_are_refused(amvgpu):
    amvgpu.plain = False
    amvgpu.stop()
    create(pod("cpu", gpu=0), pod("system", namespace="kube-system"))
    with pytest.raises(api.Refused, match="failed calling webhook"):
        create(pod("gpu"))


def test_the_certificate_rotates_with_no_refused_pod(amvgpu):
    amvgpu.restart(flags=("--cert-seconds=10",))
    seen = set()

    def rotated_twice():
        assert scene.would_be_gated(pod("p"))
        seen.add(served(amvgpu.leader))
        return len(seen) == 3
    eventually(rotated_twice, "two rotations")


def test_a_wiped_bundle_is_restored(amvgpu):
    api.patch(replicas.WEBHOOK, {"webhooks": [
        {"name": "pods.amvgpu.io", "clientConfig": {"caBundle": None}}]}, "strategic")
    bundle = eventually(
        lambda: api.get(replicas.WEBHOOK)["webhooks"][0]["clientConfig"].get("caBundle"), "it")
    assert base64.b64decode(bundle).decode() == served(amvgpu.leader)


def test_a_certificate_from_files_is_reloaded(amvgpu, tmp_path):
    certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"

    def issue():
        replicas.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", "/CN=x",
                     "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
        bundle = base64.b64encode(certificate.read_bytes()).decode()
        api.patch(replicas.WEBHOOK, {"webhooks": [
            {"name": "pods.amvgpu.io", "clientConfig": {"caBundle": bundle}}]}, "strategic")
    amvgpu.stop()
    issue()
    amvgpu.restart(flags=(f"--cert-file={certificate}", f"--key-file={key}"))
    issue()
    eventually(lambda: served(amvgpu.leader) == certificate.read_text(), "the new certificate")
    amvgpu.serve_webhook_from(amvgpu.leader)


@pytest.mark.parametrize("account, deed", [
    ("coordinator", "get secrets -A"), ("coordinator", "patch nodes"),
    ("coordinator", "create pods"), ("coordinator", "patch mutatingwebhookconfigurations/other"),
    ("coordinator", "list configmaps -n amvgpu-system"),
    ("coordinator", "patch configmaps/amvgpu-scheduler -n amvgpu-system"),
    ("plugin", "delete pods"), ("plugin", "create pods --subresource=binding")])
def test_rights_that_are_not_needed_are_not_given(account, deed):
    user = f"--as=system:serviceaccount:{replicas.SYSTEM}:amvgpu-{account}"
    done = subprocess.run(["kubectl", "auth", "can-i", *deed.split(), user], capture_output=True)
    assert done.stdout == b"no\n"


def test_nothing_is_booked_on_a_node_whose_plugin_is_still_in_exclusive_mode(add_nodes):
    def status(mode):
        return {"amvgpu.io/node-status": f'{{"version": 1, "mode": "{mode}"}}'}
    changing = node("n1")
    changing["metadata"]["annotations"].update(status("exclusive"))
    add_nodes(changing)
    scene.create(pod("p"))
    scene.waits("p", "WaitingForCard")
    api.patch("/api/v1/nodes/n1", {"metadata": {"annotations": status("coordinator")}})
    assert scene.bound("p") == "n1"


def test_selectors_that_another_controller_adds_to_the_quota_webhook_stay(add_nodes, proxy):
    """As AKS's admissions enforcer does."""
    def selector():
        return {it["name"]: it for it in api.get(replicas.WEBHOOK)["webhooks"]}.get(
            "quotas.amvgpu.io", {}).get("namespaceSelector", {}).get("matchExpressions", [])
    foreign = {"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]}
    add_nodes(node("n1"))
    create(project("a"))
    ours, = eventually(selector, "the quota webhook")
    api.patch(replicas.WEBHOOK, {"webhooks": [{"name": "quotas.amvgpu.io", "namespaceSelector": {
        "matchExpressions": [ours, foreign]}}]}, "strategic")
    proxy.heal()
    create(project("b"))
    eventually(lambda: selector()[0]["values"] == ["a", "b"], "the second namespace")
    assert selector()[1:] == [foreign]
    assert len(proxy.saw("PATCH .*/mutatingwebhookconfigurations")) == 1
