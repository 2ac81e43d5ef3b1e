"""Compares an idle plugin's CPU time with the last release's, which runs beside it on node2.

scripts/bench runs it; docs/performance.md has the method.
"""
import time

import yaml

import api
import cluster
from node import helpers_of, pod, run
from paths import RELEASED
from processes import cpu_seconds
from table import report

SECONDS = 120


def start_released_plugin() -> None:
    """As a pod of its own, so that this release's DaemonSet leaves it alone."""
    cluster.run("cluster-on", "node2", "ctr", "-n", "k8s.io", "images", "import",
                RELEASED / "build/images/amvgpu.tar")
    chart = cluster.run("helm", "template", "amvgpu", RELEASED / "deploy/helm/amvgpu",
                        "--kube-version", api.get("/version")["gitVersion"], "-n", cluster.SYSTEM,
                        "--set", "dp.cgroupRoot=/sys/fs/dmem-cgroup")
    spec, = (item["spec"]["template"]["spec"] for item in yaml.safe_load_all(chart)
             if item and item["kind"] == "DaemonSet")
    api.post(f"/api/v1/namespaces/{cluster.SYSTEM}/pods",
             {"metadata": {"name": "released"}, "spec": {**spec, "nodeName": "node2"}})
    cluster.kubectl("wait", "-n", cluster.SYSTEM, "--for=condition=Ready", "pod/released")


def compare() -> None:
    run([pod(f"pod-{number}", True, nodeSelector={"kubernetes.io/hostname": cluster.NODE})
         for number in range(40)])
    cluster.remove_all_pods()
    time.sleep(15)  # for the last pods to be cleared away
    plugin = cluster.plugin_pid()
    pids = cluster.plugin_pid("node2"), plugin, *helpers_of(plugin)
    before = [cpu_seconds(pid) for pid in pids]
    time.sleep(SECONDS)
    released, ours, *helpers = (100 * (cpu_seconds(pid) - earlier) / SECONDS
                                for pid, earlier in zip(pids, before))
    report("idle.cpu", ours, f"its helpers: {sum(helpers):.2f} %")
    report("idle.ratio", ours / released, f"the last release's: {released:.3f} %")


if __name__ == "__main__":
    start_released_plugin()
    compare()
