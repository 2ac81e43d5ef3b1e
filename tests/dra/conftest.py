"""Two nodes, with four GPUs and one, and delivery=dra: make test SUITES=dra"""
import pytest

import cluster
import driver
from driver import OTHER_NODE
from observing import eventually, is_in_test_cluster


def pytest_collection_modifyitems():
    if not is_in_test_cluster():
        pytest.exit(__doc__, returncode=2)


@pytest.fixture(scope="session", autouse=True)
def pods_go_to_node1():
    cluster.kubectl("cordon", OTHER_NODE)


@pytest.fixture
def on_other_node():
    """Opens node2 until the end of the test, and gives the fields that put a pod there."""
    cluster.kubectl("uncordon", OTHER_NODE)
    yield {"nodeSelector": {"kubernetes.io/hostname": OTHER_NODE}}
    cluster.kubectl("cordon", OTHER_NODE)


@pytest.fixture(autouse=True)
def node():
    """Afterwards no grant or GPU memory may be left, and every claim can be deleted."""
    cluster.await_plugin()
    driver.await_registered()
    yield
    cluster.remove_all_pods()
    cluster.kubectl("delete", "resourceclaims,resourceclaimtemplates,resourcequotas", "--all",
                    "--timeout=60s")
    eventually(lambda: not [*cluster.STATE.glob("pods/*"), *cluster.CLAIM_FILES.glob("pods/*")],
               "the grants to be collected")
    eventually(lambda: not any(gpu["usedBytes"] for gpu in cluster.driver_status()["gpus"]),
               "the cards to be empty")


@pytest.fixture
def configure():
    """Upgrades the release with these settings, until the end of the test."""
    installed = [()]

    def upgrade(*settings):
        installed.append(settings)
        cluster.configure(*settings)
        cluster.await_new_coordinator()
    yield upgrade
    if installed[-1]:
        upgrade()
