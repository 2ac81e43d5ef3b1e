"""A large cluster behind a faulty proxy: scripts/control-plane -- pytest-3 tests/client"""
import base64
import json
import urllib.request
import uuid

import pytest

import api
import replicas
import scene
from objects import node, pod
from observing import eventually, is_in_test_cluster
from proxy import Proxy

PODS = 30_000


def pytest_collection_modifyitems():
    if not is_in_test_cluster():
        pytest.exit(__doc__, returncode=2)


def store_pods():
    """Copies of one pod, straight into etcd: the API server would take minutes to create them."""
    model = api.post("/api/v1/namespaces/crowd/pods?dryRun=All",
                     pod("model", gpu=0, namespace="crowd", nodeName="elsewhere"))
    del model["metadata"]["managedFields"]

    def put(number):
        model["metadata"].update(name=f"p{number}", uid=str(uuid.UUID(int=number + 1)))
        entry = {"key": f"/registry/pods/crowd/p{number}", "value": json.dumps(model)}
        return {"requestPut": {key: base64.b64encode(text.encode()).decode()
                               for key, text in entry.items()}}
    for first in range(0, PODS, 100):
        body = json.dumps({"success": [put(number) for number in range(first, first + 100)]})
        urllib.request.urlopen("http://127.0.0.1:2379/v3/kv/txn", body.encode())


@pytest.fixture(scope="session")
def crowded():
    replicas.install()
    replicas.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "crowd"}})
    api.post("/api/v1/nodes", node("n1"))
    store_pods()
    eventually(lambda: api.get("/api/v1/pods?limit=1")["metadata"].get("remainingItemCount")
               == PODS - 1, "the pods to be served")
    return Proxy()


@pytest.fixture
def proxy(crowded):
    yield crowded
    crowded.heal()
    for path in reversed(scene.CREATED):
        api.delete(path)
    scene.CREATED.clear()


@pytest.fixture
def start(proxy):
    """Starts a coordinator. Without kube-scheduler it has no Lease to follow, and always leads."""
    started = []

    def make(with_scheduler=False):
        flags = () if with_scheduler else ("--lease-name=",)
        replica = replicas.Replica(via=proxy.url, flags=flags)
        started.append(replica)
        replica.take_webhook()
        replica.coordinator = replicas.start(replica.name, replica.program, *replica.arguments)
        if with_scheduler:
            replica.start_scheduler()
        return replica
    yield make
    for replica in started:
        replica.stop()
    replicas.forget_lease()
