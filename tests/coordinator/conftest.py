"""These need a real API server and no node: scripts/control-plane -- pytest-3 tests/coordinator"""
import re

import pytest

import api
import replicas
import scene
from objects import pod, priority_class
from observing import eventually, is_in_test_cluster
from proxy import Proxy

SETTINGS = ("coordinator.holdSeconds=2",)


def pytest_collection_modifyitems():
    if not is_in_test_cluster():
        pytest.exit(__doc__, returncode=2)


def webhook_answers():
    try:
        return api.post("/api/v1/namespaces/default/pods?dryRun=All", pod("check"))[
            "spec"]["schedulerName"] == "amvgpu"
    except api.Refused:
        return False


class Deployment:
    """Keeps one leading replica between tests, and renews it when a test has disturbed it."""

    def __init__(self):
        self.proxy = Proxy()
        self.replicas = []
        self.plain = False
        self.module_settings = ()

    @property
    def leader(self):
        return self.replicas[0]

    def add(self, settings=(), **options):
        self.plain = False
        replica = replicas.Replica(len(self.replicas), SETTINGS + self.module_settings + settings,
                                   **options)
        self.replicas.append(replica)
        if replica is self.leader:
            replica.take_webhook()
        replica.start_coordinator(beside_new_scheduler=True)
        return replica

    def serve_webhook_from(self, replica):
        replica.take_webhook()
        eventually(webhook_answers, "the webhook")

    def restart(self, **options):
        self.stop()
        self.add(via=self.proxy.url, **options).await_lead()
        self.serve_webhook_from(self.leader)
        self.plain = not options

    def reinstall(self, settings):
        """The rights, CRDs, policies and webhooks depend on the settings too."""
        self.stop()
        self.plain = False
        self.module_settings = settings
        api.delete(replicas.WEBHOOKS)
        api.delete(replicas.POLICY_BINDINGS)
        replicas.remove_kueues_crds()
        replicas.install(*settings)
        replicas.run("kubectl", "wait", "crd", "--all", "--for", "condition=Established")

    def stop(self):
        while self.replicas:
            self.replicas.pop().stop()
        replicas.forget_lease()


@pytest.fixture(scope="session")
def installed():
    replicas.install()
    replicas.apply(priority_class("low", -100), priority_class("high", 100),
                   priority_class("top", 200),
                   priority_class("polite", 100, preemptionPolicy="Never"),
                   *({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
                     for name in "ab"))
    deployment = Deployment()
    yield deployment
    deployment.stop()


@pytest.fixture(autouse=True)
def amvgpu(request, installed):
    """The tests of a module that has SETTINGS share a coordinator with those Helm values."""
    settings = getattr(request.module, "SETTINGS", ())
    if settings != installed.module_settings:
        installed.reinstall(settings)
    if not installed.plain:
        installed.restart()
    yield installed
    installed.proxy.heal()
    scene.assert_no_card_is_overbooked()
    scene.clear()
    if installed.plain:
        rendered = installed.leader.webhook_configs[replicas.WEBHOOK]["webhooks"]
        eventually(lambda: not re.search(r"device_uuid|\bproject=",
                                         installed.leader.fetch("/metrics"))
                   and len(api.get(replicas.WEBHOOK)["webhooks"]) == len(rendered), "an empty book")


@pytest.fixture
def proxy(amvgpu):
    return amvgpu.proxy


@pytest.fixture
def add_nodes(amvgpu):
    """Returns once the coordinator knows them, so that the webhook's choice is certain."""
    def add(*nodes):
        scene.create(*nodes)
        last = f'node="{nodes[-1]["metadata"]["name"]}"'
        eventually(lambda: last in amvgpu.leader.fetch("/metrics"), "the nodes to be seen")
    return add


@pytest.fixture
def job_controller(amvgpu):
    """With the ResourceQuota controller. Only it removes the finalizers of a Job's pods."""
    process = replicas.start_controllers("job", "resourcequota")
    yield
    for item in api.get("/apis/batch/v1/jobs")["items"]:
        api.delete("/apis/batch/v1/namespaces/{namespace}/jobs/{name}".format(**item["metadata"]))
    try:
        eventually(lambda: not any(item["metadata"].get("finalizers") for item in scene.pods()),
                   "the Job controller to let go of its pods")
    finally:
        replicas.stop(process)
