"""Three nodes, with two GPUs, one and none, on a guarded API server: make test SUITES=platform"""
import pytest

import cluster
from observing import is_in_test_cluster


def pytest_collection_modifyitems():
    if not is_in_test_cluster():
        pytest.exit(__doc__, returncode=2)


@pytest.fixture(scope="session", autouse=True)
def nodes():
    """Adds a node of another architecture, which no kubelet serves."""
    cluster.kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce=baseline")
    cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "arm", "labels": {
        "kubernetes.io/os": "linux", "kubernetes.io/arch": "arm64"}}})


@pytest.fixture(autouse=True)
def no_pods_afterwards():
    yield
    cluster.remove_all_pods()
