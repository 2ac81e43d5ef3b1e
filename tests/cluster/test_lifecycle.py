"""Upgrade, rollback, reboot and removal, and the packaged programs."""
import json
import os
import re
import subprocess
import threading
from pathlib import Path

import cluster
from cluster import NODE, STATE, SYSTEM, container, create, held, kubectl, on_card, pod, run
from commands import amvgpu, view
from objects import deployment
from observing import eventually
from paths import BUILD, CHART, ROOT

RUNS_LAST = True  # the reboot leaves the cards renumbered


def await_rollout():
    for workload in ("daemonset/amvgpu-plugin", "deployment/amvgpu-coordinator"):
        kubectl("rollout", "status", "-n", SYSTEM, workload)
    eventually(lambda: len(cluster.get("pods", "-n", SYSTEM)["items"]) == 3, "the old pods to go")


def test_an_upgrade_and_a_rollback_fail_no_pod_of_a_stream():
    create(pod("steady", container(mib=1024, percent=10)))
    held("steady")
    done, refusals = threading.Event(), []

    def stream():
        brief = pod("", container(mib=64, percent=3, image="localhost/busybox:1", command=["true"]),
                    restartPolicy="Never")
        brief["metadata"] = {"generateName": "brief-"}
        while not done.wait(0.4):
            refusals.append(cluster.try_to_create(brief).stderr)
    thread = threading.Thread(target=stream)
    run("ctr", "-n", "k8s.io", "images", "tag", "--force", cluster.IMAGE, "localhost/amvgpu:next")
    thread.start()
    try:
        run("helm", "upgrade", "amvgpu", CHART, "-n", SYSTEM, "--reuse-values",
            "--set", "dp.image.tag=next")
        await_rollout()
        assert cluster.plugin_pods()[0]["spec"]["containers"][0]["image"].endswith(":next")
        run("helm", "rollback", "amvgpu", "-n", SYSTEM)
        await_rollout()
    finally:
        done.set()
        thread.join()

    def phases():
        return [item["status"]["phase"] for item in cluster.get("pods")["items"]]
    eventually(lambda: "Pending" not in phases() and phases().count("Running") == 1, "the stream")
    assert set(refusals) == {""} and phases().count("Succeeded") == len(refusals) > 10
    assert cluster.get("pod", "steady")["status"]["containerStatuses"][0]["restartCount"] == 0
    assert cluster.within("steady", "probe total") == "total: 1024\n"


def test_removal_lifts_gates_and_leaves_only_what_running_pods_use(tmp_path):
    """Then the packages install it again, and the running pod is counted as before."""
    run(ROOT / "scripts/package")
    deb, = (BUILD / "packages").glob("*.deb")
    archive, = (BUILD / "packages").glob("kubectl-amvgpu-*.tar.gz")
    run("dpkg", "--extract", deb, tmp_path)
    run("tar", "-xf", archive, "-C", tmp_path, "--strip-components=1")

    amvgpu("project", "create", "default")
    eventually(lambda: view("project", "list")["projects"][0]["state"] == "Ready", "the project")
    create(pod("stays", container(mib=1024, percent=10)),
           pod("ends", container(mib=1024, percent=10)), pod("gated", container(gpu=5)),
           {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": {
               "template": {"spec": pod("", container(gpu=5), restartPolicy="Never")["spec"]}}})
    held("stays"), held("ends")
    cluster.await_layers("stays", "hook,dmem,watch")
    kubectl("scale", "-n", SYSTEM, "deployment/amvgpu-coordinator", "--replicas=0")
    eventually(lambda: len(cluster.get("pods", "-n", SYSTEM)["items"]) == 1, "no coordinator")
    kubectl("patch", "job", "job", "-p", json.dumps({
        "metadata": {"annotations": {"amvgpu.io/suspended-for": "a test"}},
        "spec": {"suspend": True}}))
    cluster.freeze_plugin()
    kubectl("delete", "pod", "ends")
    kubectl("delete", "pod", "-n", SYSTEM, "--all", "--grace-period=1", "--wait=false")
    try:
        run("helm", "uninstall", "amvgpu", "-n", SYSTEM)
        left = [cluster.get(*what) for what in (["node", NODE], ["pods"], ["job", "job"])]
        assert not re.findall(r'.{40}(?:amvgpu.io/|amd.com/gpu[.]\w).{40}', json.dumps(left))
        assert "hami.io/" not in json.dumps(left[0]) and not left[2]["spec"]["suspend"]
        assert "amvgpu" not in kubectl("get", "-A", "-o", "name", ",".join([
            "mutatingwebhookconfigurations", "validatingadmissionpolicies", "clusterroles",
            "clusterrolebindings", "roles", "leases", "serviceaccounts", "jobs"]))
        assert os.listdir(STATE / "pods") == [cluster.UIDS["stays"]]
        assert not list(Path("/var/lib/kubelet/device-plugins").glob("amvgpu*"))
        assert cluster.within("stays", "probe total") == "total: 1024\n"
    finally:
        kubectl("delete", "job/job", "project/default", "pod/gated")
        run("helm", "install", "amvgpu", tmp_path / "usr/share/amvgpu/chart", "-n", SYSTEM,
            "--set", "dp.cgroupRoot=/sys/fs/dmem-cgroup")
        await_rollout()
        cluster.await_plugin()
        cluster.await_webhook()
    for program in (tmp_path / "kubectl-amvgpu", tmp_path / "usr/bin/kubectl-amvgpu"):
        assert "stays" in run(program, "top")

    command = [tmp_path / "usr/bin/amvgpud", "plugin", f"--node-name={NODE}",
               "--probe-address=127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as packaged:
        try:
            assert any("registered with kubelet" in line for line in packaged.stderr)
            create(pod("served", container(mib=2048, percent=10)))
            assert held("served") == ["2048", "ok"]
        finally:
            packaged.terminate()
        assert "granted default/served" in packaged.stderr.read()
    cluster.await_plugin()


def test_a_reboot_fails_every_gpu_pod_and_only_controllers_replace_them():
    """kubelet admits its pods again before any device plugin runs. The cards are renumbered too."""
    def cards_in_use():
        return [gpu["address"] for gpu in cluster.driver_status()["gpus"] if gpu["usedBytes"]]

    def replicas():
        return [item["metadata"]["name"] for item in cluster.get("pods", "-l", "app=web")["items"]]
    before = cluster.cards()
    web = pod("web", container(mib=1024, percent=10), labels={})
    web["metadata"]["namespace"] = "default"
    web = deployment(web, 1)
    web["spec"]["template"]["metadata"]["annotations"] = on_card(0)
    create(pod("bare", container(mib=1024, percent=10), annotations=on_card(0)), web,
           pod("cpu", container(gpu=0, image="localhost/busybox:1", command=["sleep", "3600"])))
    try:
        old, = eventually(replicas, "the replica")
        held("bare"), held(old), cluster.status_when("cpu", phase="Running")
        nodes = cluster.within("bare", "ls /dev/dri")
        run("cluster-reboot", NODE, "--renumber")
        for name in (old, "bare"):
            status = cluster.status_when(name, phase="Failed", reason="UnexpectedAdmissionError")
            assert "no healthy devices present" in status["message"]
        cluster.await_plugin()
        cluster.await_webhook()
        assert [card["id"] for card in cluster.cards()] == [card["id"] for card in before]
        answer = view("explain", "bare")
        assert answer["state"] == "Failed" and "delivery=dra" in json.dumps(answer["fixes"])

        new, = eventually(lambda: len(names := replicas()) == 1 and names != [old] and names,
                          "the replica to be replaced, and its dead pods deleted", 240)
        held(new)
        assert cluster.within(new, "ls /dev/dri") != nodes and cards_in_use() == ["0000:01:00.0"]
        assert cluster.get("pod", "bare")["status"]["phase"] == "Failed"
        restarted, = cluster.get("pod", "cpu")["status"]["containerStatuses"]
        assert restarted["restartCount"] == 1 and "running" in restarted["state"]
    finally:
        kubectl("delete", "deployment", "web")
