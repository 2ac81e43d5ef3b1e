"""Borrowing and pre-emption with real containers and controllers. One of four cards is cordoned."""
import json
import os
import signal
from pathlib import Path

import pytest

import cluster
import objects
from cluster import NODE, container, create, get, kubectl
from observing import eventually

WHOLE = {}
SLICE = {"mib": 60000, "percent": 30}


def cordon(count):
    ids = ",".join(card["id"] for card in cluster.cards()[:count])
    kubectl("annotate", "node", NODE, "--overwrite",
            "hami.io/device-cordon" + (f"={ids}" if ids else "-"))


@pytest.fixture(autouse=True)
def teams():
    kubectl("apply", "-f", "-", text=json.dumps({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        for name in ("owner", "borrower")]}))
    for name in ("owner", "borrower"):
        eventually(lambda: get("serviceaccounts", "-n", name)["items"], "its service account")
    cordon(1)
    yield
    for name in ("borrower", "owner"):  # in this order, so that no borrower resumes
        kubectl("delete", "deployments,jobs,pods", "--all", "-n", name)
        kubectl("delete", "--raw", f"/api/v1/namespaces/{name}/events")
    kubectl("delete", "projects", "--all")
    cordon(0)


def add_projects(gpus, **quota):
    create(objects.project("owner", gpus, **quota), objects.project("borrower"))
    kubectl("wait", "projects", "--all", "--for", "condition=Ready")


def worker(namespace, size, cpu=None, **spec):
    # It takes most of its slice, so it fails if a victim's memory is still there.
    main = container(steps=f"malloc={size.get('mib', 190000) * 9 // 10} hold", **size)
    if cpu:
        main["resources"]["requests"] = {"cpu": cpu}
    item = cluster.pod("work", main, labels={}, **spec)
    item["metadata"]["namespace"] = namespace
    return item


def states(namespace):
    return sorted("Stopping" if "deletionTimestamp" in item["metadata"] else item["status"]["phase"]
                  for item in get("pods", "-n", namespace)["items"])


def await_states(owner, borrower):
    eventually(lambda: (states("owner"), states("borrower")) == (owner, borrower),
               f"the owner to be {owner} and the borrower {borrower}")
    for namespace in ("owner", "borrower"):
        for item in get("pods", "-n", namespace, "--field-selector=status.phase=Running")["items"]:
            name = item["metadata"]["name"]
            eventually(lambda: "hold: ok" in kubectl("logs", name, "-n", namespace), "the probe")
            assert kubectl("logs", name, "-n", namespace).splitlines()[0].endswith(": ok")


RUNNING, PENDING = ["Running"] * 3, ["Pending"] * 3


@pytest.mark.parametrize("make, size, cards", [
    (objects.deployment, WHOLE, 3), (objects.deployment, SLICE, 1),
    (lambda item, count: objects.job(item, count, backoffLimit=0), WHOLE, 3)],
    ids=["cards", "slices", "job"])
def test_the_borrower_runs_gives_way_and_resumes(make, size, cards):
    cordon(4 - cards)
    add_projects(cards)
    create(make(worker("borrower", size), 3))
    await_states([], RUNNING)
    create(make(worker("owner", size), 3))
    await_states(RUNNING, PENDING)
    kubectl("delete", "deployments,jobs", "--all", "-n", "owner")
    await_states([], RUNNING)
    assert all("failed" not in item["status"] for item in get("jobs", "-A")["items"])


def test_a_workload_whose_cpu_is_over_its_quota_preempts_nobody():
    add_projects(3, cpu="100m")
    create(objects.deployment(worker("borrower", WHOLE), 3))
    await_states([], RUNNING)
    create(worker("owner", WHOLE, cpu="200m"))
    kubectl("wait", "pod/work", "-n", "owner", "--for",
            'jsonpath={.status.conditions[?(@.type=="amvgpu.io/Admitted")].reason}=WaitingForQuota')
    assert (states("owner"), states("borrower")) == (["Pending"], RUNNING)


def test_a_pod_that_its_anti_affinity_rules_out_evicts_no_more_until_the_node_suits():
    add_projects(3)
    create(cluster.pod("db", container(gpu=0, steps="hold"), labels={"app": "db"}),
           objects.deployment(worker("borrower", WHOLE), 3))
    await_states([], RUNNING)
    create(worker("owner", WHOLE, affinity={"podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [{
            "topologyKey": "kubernetes.io/hostname", "namespaces": ["default"],
            "labelSelector": {"matchLabels": {"app": "db"}}}]}}))

    def hold():
        return json.loads(cluster.annotations("pod", "work", "-n", "owner").get(objects.HOLD, "{}"))
    eventually(lambda: hold().get("spared") == [NODE], "the hold to end")
    await_states(["Pending"], RUNNING)
    assert len(get("events", "-n", "borrower", "--field-selector=reason=Preempted")["items"]) == 1
    kubectl("delete", "pod", "db")
    await_states(["Running"], ["Pending", "Running", "Running"])


def configure_coordinator(*settings):
    cluster.configure(*settings)
    kubectl("rollout", "status", "-n", cluster.SYSTEM, "deployment/amvgpu-coordinator")
    eventually(lambda: not any("deletionTimestamp" in item["metadata"] for item in get(
        "pods", "-n", cluster.SYSTEM)["items"]), "the old leader to go")
    cluster.await_webhook()


@pytest.fixture
def short_grace():
    configure_coordinator("coordinator.longestGraceSeconds=2")
    yield
    configure_coordinator()


def ignoring_sigterm(item):
    main = item["spec"]["containers"][0]
    main["command"] = ["sh", "-c", " ".join(main["command"]) + "; true"]
    return item


def test_a_suspended_job_that_ignores_sigterm_is_killed_and_counts_no_failure(short_grace):
    cordon(3)
    add_projects(1)
    stubborn = ignoring_sigterm(worker("borrower", WHOLE, terminationGracePeriodSeconds=3600))
    create(objects.job(stubborn, 1, backoffLimit=0))
    await_states([], ["Running"])
    create(worker("owner", WHOLE))
    await_states(["Running"], ["Pending"])
    assert "failed" not in get("job", "work", "-n", "borrower")["status"]


def test_the_plugin_kills_a_victim_whose_long_stop_is_under_way(short_grace):
    """If the shorter period reaches kubelet before it begins the stop, kubelet kills the pod."""
    cordon(3)
    add_projects(1)
    create(ignoring_sigterm(worker("borrower", WHOLE, terminationGracePeriodSeconds=3600)))
    await_states([], ["Running"])
    kubectl("delete", "pod", "work", "-n", "borrower", "--wait=false")
    cluster.await_event("Killing", "work", "-n", "borrower")
    create(worker("owner", WHOLE))
    await_states(["Running"], [])
    cluster.await_event("GracePeriodEnded", "work", "-n", "borrower")


def kill_coordinators():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if path.read_bytes().startswith(b"amvgpud\0coordinator\0"):
                os.kill(int(path.parent.name), signal.SIGKILL)
        except OSError:
            continue


FREEZE_ONE_MEMBER = [
    {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy",
     "metadata": {"name": "freeze"},
     "spec": {"validations": [{"expression": "object.metadata.name != 'g2'"}],
              "matchConstraints": {"resourceRules": [{
                  "operations": ["UPDATE"], "apiGroups": [""], "apiVersions": ["v1"],
                  "resources": ["pods"]}]}}},
    {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
     "metadata": {"name": "freeze"},
     "spec": {"policyName": "freeze", "validationActions": ["Deny"]}}]


def test_a_preemption_and_a_groups_release_survive_a_killed_coordinator():
    add_projects(3)
    slow = ignoring_sigterm(worker("borrower", WHOLE, terminationGracePeriodSeconds=4))
    create(objects.deployment(slow, 3))
    await_states([], RUNNING)
    members = [worker("owner", WHOLE) for _ in range(3)]
    for number, member in enumerate(members):
        member["metadata"].update(name=f"g{number}", labels={"kueue.x-k8s.io/pod-group-name": "g"},
                                  annotations={"kueue.x-k8s.io/pod-group-total-count": "3"})
    create(*members)
    eventually(lambda: "Stopping" in states("borrower"), "the pre-emption")
    create(*FREEZE_ONE_MEMBER)
    kill_coordinators()
    eventually(lambda: states("owner") == ["Pending", "Running", "Running"], "half of the release")
    kill_coordinators()
    kubectl("delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", "freeze")
    await_states(RUNNING, PENDING)
