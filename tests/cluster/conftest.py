"""These tests share one cluster: scripts/cluster --gpu mi300x:4 -- pytest-3 tests/cluster"""
import pytest

import cluster
from observing import eventually, is_in_test_cluster


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    if not is_in_test_cluster():
        pytest.exit(__doc__, returncode=2)
    for item in items:
        if hasattr(item.module, "SETTINGS") or hasattr(item.module, "RUNS_LAST"):
            item.add_marker("reinstalls")
    # Each change of settings costs an upgrade.
    items.sort(key=lambda item: (getattr(item.module, "RUNS_LAST", False),
                                 getattr(item.module, "SETTINGS", ())))


@pytest.fixture(scope="session")
def installed():
    return {"settings": ()}


@pytest.fixture(autouse=True)
def node(request, installed):
    """Installs the module's SETTINGS. Afterwards no grant, file or GPU memory may be left."""
    settings = getattr(request.module, "SETTINGS", ())
    if installed["settings"] != settings:
        cluster.configure(*settings)
        installed["settings"] = settings
    cluster.await_plugin()
    yield
    cluster.remove_all_pods()
    eventually(lambda: not list((cluster.STATE / "pods").iterdir()), "the grants to be collected")
    eventually(lambda: not any(gpu["usedBytes"] for gpu in cluster.driver_status()["gpus"]),
               "the cards to be empty")


@pytest.fixture
def fault():
    """Breaks a simulated card until the end of the test."""
    broken = set()

    def inject(address, kind):
        cluster.run("amvgpu-sim", "fault", address, kind)
        broken.add(address)
    yield inject
    for address in broken:
        cluster.run("amvgpu-sim", "fault", address, "clear")
    cluster.kubectl("annotate", "node", cluster.NODE, f"amvgpu.io/clear-fault={','.join(broken)}")
    eventually(lambda: all(card["health"] for card in cluster.cards()), "healthy cards")


@pytest.fixture
def partition():
    """Declares modes until the end of the test."""
    def declare(modes):
        cluster.kubectl("annotate", "--overwrite", "node", cluster.NODE,
                        f"amvgpu.io/partition={modes}")
    yield declare
    cluster.remove_all_pods()
    declare("spx")
    eventually(lambda: [card["health"] for card in cluster.cards()] == [True] * 4, "whole cards")
    cluster.kubectl("annotate", "node", cluster.NODE, "amvgpu.io/partition-")
