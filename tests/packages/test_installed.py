"""The packages, unpacked outside the checkout: make test-long SUITES=packages"""
import subprocess

import pytest

import cluster
from cluster import NODE, SYSTEM, container, create, get, held, pod, run
from observing import OOM, is_in_test_cluster
from paths import BUILD, VERSION

PACKAGES = BUILD / "packages"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    if not is_in_test_cluster():
        pytest.exit(__doc__, returncode=2)
    folder = tmp_path_factory.mktemp("packages")
    run("dpkg", "--extract", *PACKAGES.glob("*.deb"), folder)
    run("tar", "-xf", *PACKAGES.glob("kubectl-amvgpu-*.tar.gz"), "-C", folder,
        "--strip-components=1")
    return folder


@pytest.mark.parametrize("delivery", ["device-plugin", "dra"])
def test_the_packaged_chart_and_plugin_run_a_slice(unpacked, delivery):
    # The DaemonSet selects no node, so that only the package's plugin can have served the pod.
    run("helm", "upgrade", "--install", "amvgpu", PACKAGES / f"amvgpu-{VERSION}.tgz", "-n", SYSTEM,
        "--create-namespace", "--wait", "--set", f"delivery={delivery},dp.nodeSelector.none=none")
    cluster.await_new_coordinator()
    with subprocess.Popen([unpacked / "usr/bin/amvgpud", "plugin", f"--node-name={NODE}",
                           f"--delivery={delivery}", "--probe-address=127.0.0.1:0"],
                          cwd=unpacked) as plugin:
        try:
            create(pod("p", container(mib=2048, percent=10,
                                      steps="total malloc=1024 malloc=1024 hold")))
            assert held("p") == ["2048", "ok", OOM]
            assert bool(get("pod", "p")["spec"].get("resourceClaims")) == (delivery == "dra")
            for program in ("kubectl-amvgpu", "usr/bin/kubectl-amvgpu"):
                assert "2Gi" in run(unpacked / program, "top")
            cluster.remove_all_pods()
        finally:
            plugin.terminate()
