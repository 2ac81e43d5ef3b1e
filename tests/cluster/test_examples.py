"""The examples and the probe, as the docs give them."""
import json

import yaml

import cluster
from cluster import NODE, SYSTEM, create, held, kubectl
from commands import amvgpu, view
from observing import OOM, eventually
from paths import ROOT, VERSION

EXAMPLES = ROOT / "examples"


def test_each_pod_gets_what_its_example_says(partition):
    amvgpu("partition", NODE, "cpx", "--card", "0000:04:00.0")
    expected = {"partition": ["1", "24574"], "whole-gpu": ["1", "196592"],
                "several-gpus": ["2", "98296"], "non-root": ["1", "4096", "ok"],
                "slice": ["16320/16384", "ok", "ok", OOM]}
    for name, results in expected.items():
        kubectl("apply", "-f", EXAMPLES / f"{name}.yaml")
        assert held(name) == results


def test_each_replica_of_the_model_server_can_take_the_share_that_vllm_would():
    deployment = yaml.safe_load((EXAMPLES / "vllm.yaml").read_text())
    deployment["spec"]["template"]["spec"]["containers"][0].update(
        image="localhost/hip-probe:1", command=["probe", "total", "stream", "percent=90", "hold"])
    create(deployment)
    try:
        pods = eventually(lambda: len(it := cluster.get("pods")["items"]) == 2 and it, "replicas")
        assert [held(item["metadata"]["name"]) for item in pods] == [["49148", "ok", "ok"]] * 2
    finally:
        kubectl("delete", "deployment", "vllm")


HOOKED = ("memory", "async", "vmm", "gem", "export", "managed", "drm", "sysfs", "mask", "cus",
          "grid")
# The simulator runs no GPU code. The plugin's mount needs no hook.
ALWAYS = {"probe": "Ok", "probe-mount": "Ok", "probe-timing": "Skipped", "probe-waves": "Skipped"}


def probe():
    checks = view("doctor", "--node", NODE, "--probe",
                  "--probe-image=localhost/hip-probe:1")["checks"]
    print(checks)
    return {it["check"]: it for it in checks if it["check"].startswith("probe")}


def results(checks):
    return {name: check["result"] for name, check in checks.items()}


def test_the_probe_passes_and_fails_for_each_limit_that_does_not_hold():
    checks = probe()
    assert results(checks) == ALWAYS | {f"probe-{name}": "Ok" for name in (*HOOKED, "dmem")}
    assert (checks["probe-timing"]["verdict"], checks["probe-timing"]["reason"]) == (
        "unknown", "the kernel ended without writing its result")
    machine = checks["probe"]["machine"]
    assert (machine["gfxTargetVersion"], machine["plugin"], machine["enforcedBy"]) == (
        90402, VERSION, "hook,dmem,watch")
    assert all(machine[key] for key in ("kernel", "driver", "kfdInterface", "hip", "rocr", "model",
                                        "modes", "sliceCUs"))
    # A library that is no hook, and caps that are written where no controller reads them.
    decoy = cluster.STATE / "decoy"
    decoy.mkdir()
    for name in ("dmem.capacity", "cgroup.controllers"):
        (decoy / name).write_text(cluster.run("cat", f"/sys/fs/dmem-cgroup/{name}"))
    flags = ["--hook-library=/lib/x86_64-linux-gnu/libm.so.6", f"--cgroup-root={decoy}"]
    daemons = cluster.get("daemonset", "-n", SYSTEM, "amvgpu-plugin")
    arguments = [it for it in daemons["spec"]["template"]["spec"]["containers"][0]["args"]
                 if "cgroup-root" not in it]
    kubectl("patch", "daemonset", "-n", SYSTEM, "amvgpu-plugin", "--type=json", "-p", json.dumps(
        [{"op": "replace", "path": "/spec/template/spec/containers/0/args",
          "value": arguments + flags}]))
    try:
        cluster.await_new_plugin()
        assert results(probe()) == ALWAYS | {
            f"probe-{name}": "Problem" for name in (*HOOKED, "dmem")}
    finally:
        cluster.configure()
        cluster.run("rm", "-r", decoy)
