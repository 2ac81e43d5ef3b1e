"""The plugin with a real API server: scripts/control-plane -- pytest-3 -n 4 tests/node"""
import pytest

import replicas
from observing import is_in_test_cluster
from simulated_node import SimulatedNode


def pytest_configure(config):
    if not is_in_test_cluster():
        pytest.exit(__doc__, returncode=2)
    if not hasattr(config, "workerinput"):
        replicas.install("dp.partitionEviction=true")


@pytest.fixture
def machine(tmp_path_factory):
    """Makes a node. Its start() runs the plugin."""
    nodes = []

    def make(*gpus, simulator=()):
        nodes.append(SimulatedNode(tmp_path_factory.mktemp("n"), gpus, simulator))
        return nodes[-1]
    yield make
    for node in nodes:
        node.close()
