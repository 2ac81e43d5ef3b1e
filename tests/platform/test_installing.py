"""Installing and upgrading on a mixed cluster. Each test goes on from the one before."""
import json
import os
from pathlib import Path

import pytest

import cluster
from cluster import SYSTEM, attempt, container, create, get, kubectl, pod, run
from commands import amvgpu, findings, view
from observing import eventually
from paths import CHART

NODES = ["node1", "node2", "node3"]
ENFORCE = "pod-security.kubernetes.io/enforce"
TOLERANT = {"tolerations": [{"operator": "Exists"}]}
SCHEDULER = "registry.k8s.io/kube-scheduler"


def helm(verb, *options):
    return attempt("helm", verb, "amvgpu", CHART, "-n", SYSTEM, "--timeout=200s", *options)


def helm_and_wait(verb, *options):
    done = helm(verb, "--wait", *options)
    assert done.returncode == 0, done.stderr + kubectl("get", "pods,events", "-n", SYSTEM)
    eventually(lambda: len(own_pods("plugin")) == 3 and len(own_pods("coordinator")) == 2,
               "the old pods to go")
    cluster.await_webhook()


def own_pods(component):
    return get("pods", "-n", SYSTEM, "-l", f"app.kubernetes.io/component={component}")["items"]


def is_ready(item):
    return any(it["type"] == "Ready" and it["status"] == "True"
               for it in item["status"].get("conditions", []))


def run_slice(name, node, **options):
    create(pod(name, container(mib=1024, percent=10, **options),
               nodeSelector={"kubernetes.io/hostname": node}, **TOLERANT))
    eventually(lambda: "total: 1024" in attempt("kubectl", "logs", name).stdout, f"{name} to run")


def test_a_namespace_that_refuses_the_plugin_fails_the_install_with_the_fix():
    kubectl("create", "namespace", SYSTEM)
    kubectl("label", "namespace", SYSTEM, f"{ENFORCE}=baseline")
    run(*helm("install").stderr.partition("or run: ")[2].split())
    assert get("namespace", SYSTEM)["metadata"]["labels"][ENFORCE] == "privileged"


def test_the_default_values_install_and_upgrade_where_all_nodes_have_the_gpu_taint():
    kubectl("taint", "nodes", *NODES, "amd.com/gpu:NoSchedule")
    helm_and_wait("install")
    assert sorted(item["spec"]["nodeName"] for item in own_pods("plugin")) == NODES
    assert [card["node"] for card in view("gpus")["cards"]] == ["node1", "node1", "node2"]
    run_slice("steady", "node2")
    assert findings().keys() == {"dmem"}
    helm_and_wait("upgrade", "--set", "logLevel=debug")
    kubectl("rollout", "status", "-n", SYSTEM, "daemonset/amvgpu-plugin")
    assert get("pod", "steady")["status"]["containerStatuses"][0]["restartCount"] == 0
    assert "vramBytes" in run("cluster-on", "node2", "amvgpu-sim", "status")
    assert not cluster.driver_status()["processes"]


def test_an_upgrade_keeps_the_selectors_that_another_controller_has_added():
    def selector():
        return get("mutatingwebhookconfiguration", "amvgpu-webhook")["webhooks"][0][
            "namespaceSelector"]
    kubectl("patch", "mutatingwebhookconfiguration", "amvgpu-webhook", "--type=json", "-p",
            json.dumps([{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-",
                         "value": {"key": "control-plane", "operator": "DoesNotExist"}}]))
    before = selector()
    helm_and_wait("upgrade", "--reuse-values")
    assert selector() == before


def test_without_a_coordinator_the_doctors_command_frees_a_namespace():
    def is_free(namespace):
        refusal = attempt("kubectl", "run", "-n", namespace, "x", "--image=none",
                          "--dry-run=server").stderr
        return "quotas.amvgpu.io" not in refusal
    for name in ("gone", "stays"):
        amvgpu("project", "create", name)
    eventually(lambda: {it["state"] for it in view("project", "list")["projects"]} == {"Ready"},
               "the Projects")
    kubectl("scale", "-n", SYSTEM, "deployment/amvgpu-coordinator", "--replicas=0")
    eventually(lambda: not own_pods("coordinator"), "no coordinator")
    kubectl("delete", "project", "gone")
    for name in ("gone", "stays"):
        assert not is_free(name)
        found = findings()
        assert "pods.amvgpu.io" in found["webhook"]["message"]
        assert "quotas.amvgpu.io" in found["quotas"]["message"]
        run("sh", "-c", found["quotas"]["fix"].partition("with: ")[2])
        eventually(lambda: is_free(name), f"{name} to be free")
    kubectl("delete", "project", "stays")


def test_a_skewed_scheduler_makes_the_coordinator_not_ready_and_the_doctor_says_why():
    for node in NODES:
        run("cluster-on", node, "ctr", "-n", "k8s.io", "images", "tag", f"{SCHEDULER}:v1.34.3",
            f"{SCHEDULER}:v1.35.1")
    assert helm("upgrade", "--set", "coordinator.kubeScheduler.image.tag=v1.35.1").returncode == 0

    def has_objected():
        return [item for item in own_pods("coordinator") if "version skew" in attempt(
            "kubectl", "logs", "-n", SYSTEM, item["metadata"]["name"], "-c", "coordinator").stdout]
    eventually(lambda: len(has_objected()) >= 1, "the coordinator's objection")
    assert not any(map(is_ready, has_objected()))
    skew = findings()["skew"]
    assert skew["result"] == "Problem" and "--kube-version v1.34.3" in skew["fix"]


def test_a_render_for_helms_own_idea_of_the_version_corrects_itself():
    manifest = run("helm", "template", "amvgpu", CHART, "-n", SYSTEM, "--kube-version=1.31",
                   "--show-only=templates/coordinator.yaml")
    assert f"{SCHEDULER}:v1.31.0" in manifest
    kubectl("apply", "-f", "-", text=manifest)
    kubectl("rollout", "status", "-n", SYSTEM, "deployment/amvgpu-coordinator")
    cluster.await_webhook()
    run_slice("p", "node1")


def test_the_recommended_values_install_under_pod_security_and_any_taint():
    run("helm", "uninstall", "amvgpu", "-n", SYSTEM)
    kubectl("label", "namespace", SYSTEM, f"{ENFORCE}-")
    kubectl("taint", "nodes", *NODES, "example.com/pool:NoSchedule")
    helm_and_wait("install", "-f", CHART / "values-recommended.yaml",
                  "--set-json", f"coordinator.tolerations={json.dumps(TOLERANT['tolerations'])}",
                  "--set", "coordinator.hostNetwork=true,coordinator.ports.webhook=10260",
                  "--set", "dp.priorityClassName=,coordinator.priorityClassName=")
    run_slice("p", "node2")
    assert all(item["status"]["podIP"] == item["status"]["hostIP"]
               for item in own_pods("coordinator"))
    assert findings().keys() == {"dmem"}


def test_a_node_serves_again_after_a_reboot():
    run("cluster-reboot", "node2")
    eventually(lambda: any(it["status"]["containerStatuses"][0]["restartCount"] and is_ready(it)
                           for it in own_pods("plugin")), "its plugin")
    cluster.await_webhook()
    run_slice("p", "node2")


def show_numa_nodes(node_of_cpu):
    """Only in node1's simulated /sys, and only for the plugin: kubelet has read it already."""
    system = Path("/sys/devices/system")
    system.unlink()
    system.mkdir()
    for real in Path("/sys/.real/devices/system").iterdir():
        if real.name != "node":
            (system / real.name).symlink_to(real)
    for cpu, node in node_of_cpu.items():
        (system / f"node/node{node}/cpu{cpu}").mkdir(parents=True)


def test_a_pod_whose_cpus_are_far_from_its_card_gets_an_event():
    reserved, *others = sorted(os.sched_getaffinity(0))
    if not others:
        pytest.skip("kubelet needs a second CPU to pin a pod")
    with open(Path(os.environ["CLUSTER_DIR"], "kubelet.yaml"), "a") as config:
        config.write("cpuManagerPolicy: static\ntopologyManagerPolicy: best-effort\n"
                     f"reservedSystemCPUs: '{reserved}'\n")
    Path("/var/lib/kubelet/cpu_manager_state").unlink()
    kubectl("patch", "-n", SYSTEM, "deployment/amvgpu-coordinator", "-p", json.dumps(
        {"spec": {"template": {"spec": {"affinity": {"nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{
                "matchFields": [{"key": "metadata.name", "operator": "NotIn",
                                 "values": ["node1"]}]}]}}}}}}}))
    kubectl("patch", "-n", SYSTEM, "daemonset/amvgpu-plugin", "--type=json", "-p", json.dumps(
        [{"op": "remove", "path": "/spec/template/spec/containers/0/resources"}]))
    run("cluster-restart", "kubelet")
    for workload in ("deployment/amvgpu-coordinator", "daemonset/amvgpu-plugin"):
        kubectl("rollout", "status", "-n", SYSTEM, workload)
    cluster.await_webhook()
    near = cluster.cards()[0]["numa"]
    show_numa_nodes({reserved: near, **dict.fromkeys(others, near + 1)})
    pinned = {"cpu": 1, "memory": "512Mi"}
    run_slice("shared", "node1")
    run_slice("pinned", "node1", more_limits=pinned)
    assert f"CPUs on NUMA node {near + 1}" in cluster.await_event("GPUNumaMismatch", "pinned")
    assert not cluster.events("GPUNumaMismatch", "shared")
