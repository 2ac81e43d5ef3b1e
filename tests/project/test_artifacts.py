"""The image, the rendered manifests, the examples, and the other plugins' settings."""
import gzip
import io
import json
import re
import subprocess
import tarfile

import pytest
import yaml

from paths import BUILD, CHART, HELM, ROOT, VERSION
from planning import having, plan
from objects import node
from simulation import run


def test_the_image_is_small_has_no_shell_and_carries_its_licences():
    subprocess.run([ROOT / "scripts/images", "amvgpu"], check=True)
    with tarfile.open(BUILD / "images/amvgpu.tar") as image:
        def blob(descriptor):
            return image.extractfile("blobs/" + descriptor["digest"].replace(":", "/")).read()
        entry, = json.load(image.extractfile("index.json"))["manifests"]
        layer, = json.loads(blob(entry))["layers"]
        names = tarfile.open(fileobj=io.BytesIO(gzip.decompress(blob(layer)))).getnames()
    assert entry["annotations"]["io.containerd.image.name"] == f"localhost/amvgpu:{VERSION}"
    assert layer["size"] <= 40 << 20
    assert {name for name in names if "bin/" in name} == {
        "./usr/bin/amvgpud", "./usr/bin/amvgpu-probe", "./usr/bin/kubectl-amvgpu"}
    assert {f"./usr/share/doc/amvgpu/notices/{name}.txt"
            for name in ("libc6", "libssl3", "libcurl4", "rocm-smi")} <= {
        name.replace("t64.txt", ".txt") for name in names}  # as Debian 13 names some


def test_the_probe_runs_on_the_glibc_that_the_docs_name():
    symbols = subprocess.check_output(["objdump", "-T", BUILD / "bin/amvgpu-probe"], text=True)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols))) <= 35


def test_the_kubectl_plugin_uses_nothing_that_only_linux_has():
    program = BUILD / "bin/kubectl-amvgpu"
    symbols = subprocess.check_output(["nm", "-D", program], text=True)
    # Only those of our own code: a library that is linked in makes its own choices on each system.
    ours = subprocess.check_output(["nm", "-u", *(
        path for folder in ("base", "model", "api", "kube", "http", "scheduler", "console", "cli",
                            "cmd/flags", "cmd/kubectl_amvgpu")
        for path in (BUILD / folder).glob("*.a"))], text=True)
    imports = set(re.findall(r"(\w+)@GLIBC_", symbols)) & set(ours.split())
    assert "fork" in imports and not imports & {
        "prctl", "memfd_create", "pipe2", "accept4", "dup3", "eventfd", "signalfd", "getrandom",
        "inotify_init1", "epoll_create1", "renameat2", "statx", "syncfs", "mallopt", "malloc_trim",
        "posix_fallocate"}
    assert [path for folder in ("kube", "http", "console", "cli")
            for path in (ROOT / folder).rglob("*.cc") if "/proc/" in path.read_text()] == []
    assert "libdrm" not in subprocess.check_output(["readelf", "-d", program], text=True)


def test_one_version_stamps_every_program():
    assert {run(program, "--version").stdout for program in ("amvgpud", "kubectl-amvgpu")} == {
        yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] + "\n"}


def test_the_rendered_manifests_are_current(tmp_path):
    subprocess.run([ROOT / "scripts/manifests", tmp_path], check=True)
    assert subprocess.run(["diff", "-r", ROOT / "deploy/daemonset", tmp_path]).returncode == 0, (
        "run make manifests")


def template(*options):
    return subprocess.run([HELM, "template", CHART, "--kube-version=1.34.3", *options], text=True,
                          capture_output=True)


@pytest.mark.parametrize("path", sorted((ROOT / "examples/values").iterdir()),
                         ids=lambda it: it.stem)
def test_each_distributions_paths_reach_the_plugin(path):
    kubelet = yaml.safe_load(path.read_text())["dp"]["kubeletDir"]
    rendered = template("-f", path).stdout
    plugins = kubelet if path.stem == "microk8s" else "/var/lib/kubelet"
    assert f'"{kubelet}/pod-resources"' in rendered and f'"{plugins}/device-plugins"' in rendered


def test_the_peers_values_at_their_defaults_change_nothing():
    values = ["dp.deviceMemoryScaling=1", "dp.reportNodeCapacity=false", "dp.logVerbosity=5",
              "dp.hostHookPath=/usr/local", "dp.hookInstaller.enabled=true", "nfd.enabled=false",
              "dp.serviceAccount.create=true", "dp.securityContext.privileged=true",
              "dp.muslFailClosed.ctrPath=/usr/bin/ctr", "monitor.enabled=true", "lbl.image.tag=x",
              "monitor.metricsBindAddress=:9394", "securityContext.privileged=false"]
    assert template("--set", ",".join(values)).stdout == template().stdout != ""


@pytest.mark.parametrize("value, advice", [
    ("dp.deviceMemoryScaling=1.5", "dp.reservedMemory"),
    ("dp.reportNodeCapacity=true", "kubectl amvgpu gpus"),
    ("dp.image.repository=rocm/k8s-device-plugin", "give amvgpu's"),
    ("dp.serviceAccount.create=false", "own account"),
    ("dp.updateStrategy.rollingUpdate.maxUnavailable=1", "remove it"),
    ("monitor.metricsBindAddress=:8080", ":9394"),
    ("nfd.enabled=true", "node_selector_enabled")])
def test_a_peers_value_that_we_cannot_follow_is_refused_with_advice(value, advice):
    assert advice in template("--set", value).stderr


@pytest.mark.parametrize("example, running", [("pytorchjob", 3), ("kueue", 2), ("vllm", 2)])
def test_the_examples_run_in_a_plan(example, running):
    nodes = [node("n1", 4), node("n2", 4, labels={"amvgpu.io/zone": "training"})]
    pods = plan(nodes, (ROOT / f"examples/{example}.yaml").read_text())
    assert len(having(pods, "Running")) == len(pods) == running
    assert example != "pytorchjob" or {item["node"] for item in pods.values()} == {"n2"}
