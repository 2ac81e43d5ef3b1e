"""These need an API server that trusts the tests' OIDC provider: scripts/test console"""
import pytest

import logins
import replicas
import scene
from browser import Browser
from commands import amvgpu
from objects import node, pod, project
from observing import eventually, is_in_test_cluster
from projects import add_projects

CONTROLLERS = ("clusterrole-aggregation", "deployment", "replicaset", "job", "garbagecollector")


def pytest_collection_modifyitems():
    if not is_in_test_cluster():
        pytest.exit(__doc__, returncode=2)


@pytest.fixture(scope="session")
def coordinator():
    processes = [logins.start_provider()]
    replicas.install()
    processes.append(replicas.start_controllers(*CONTROLLERS))
    replica = replicas.Replica()
    replica.take_webhook()
    replica.start_coordinator(beside_new_scheduler=True)
    replica.await_lead()
    processes += logins.start_console()
    yield replica
    replica.stop()
    for process in processes:
        replicas.stop(process)


@pytest.fixture(scope="session", autouse=True)
def teams(coordinator):
    """Each of two projects runs a pod. ann may view the first, and bob administers the second."""
    replicas.apply(*({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
                     for name in ("vision", "speech", "loose")))
    scene.create(node("n1", 4, labels={"amvgpu.io/zone": "east"}))
    eventually(lambda: 'node="n1"' in coordinator.fetch("/metrics"), "the node to be seen")
    add_projects(project("vision", 1), project("speech", 1))
    scene.run(pod("vision-pod", 49152, 25, namespace="vision"),
              pod("speech-pod", namespace="speech"))
    for name in ("vision/vision-pod", "speech/speech-pod"):
        scene.set_status(name, phase="Running")
    scene.CREATED.clear()
    logins.bind("root@example.com", "cluster-admin")
    logins.bind("ann@example.com", "view", "vision")
    amvgpu("project", "add-member", "speech", "bob@example.com", "--role", "admin")
    eventually(lambda: logins.Person("ann").send("contexts")[0] == 200,
               "the API server to trust the provider")


@pytest.fixture(autouse=True)
def clean():
    yield
    scene.remove_created()


@pytest.fixture(scope="session")
def browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def log_in(browser):
    def open_as(name, address=""):
        browser.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
        browser.driver.get("about:blank")
        browser.driver.get(f"{logins.URL}/{address}")
        browser.one("[name=login]").send_keys(name)
        browser.one("[name=password]").send_keys("any")
        browser.press("Sign-in")
        browser.press("Continue")
        browser.sees(f"{name}@example.com", within=".top")
        browser.complaints()
        return browser
    yield open_as
    assert browser.complaints() == []
