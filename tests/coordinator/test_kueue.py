"""Kueue's objects, labels and annotations, where amvgpu stands in for Kueue."""
import subprocess

import pytest

import api
import replicas
import scene
from objects import cluster_queue, job, kueue, node, owned_by, owner, pod, with_spec
from observing import eventually
from paths import ROOT
from scene import await_event, await_stopping, bound, create, placed, run, stored, waits

SETTINGS = ("coordinator.kueue.enabled=true",)


def test_kueues_objects(amvgpu, add_nodes):
    replicas.run("kubectl", "apply", "--dry-run=server", "-f", ROOT / "examples/kueue.yaml")
    taint = {"key": "gpu", "value": "amd", "effect": "NoSchedule"}
    add_nodes(node("n1", 2, labels={"model": "big"}, taints=[taint]), node("n2", 2))
    queue = cluster_queue("q", {"amd.com/total-gpucores": 50, "cpu": 2}, flavors=("big",),
                          cohort="all", version="v1beta1")
    create(queue, kueue("LocalQueue", "default", {"clusterQueue": "q"}, "a"))

    def shows(what, column):
        return replicas.run("kubectl", "get", *what.split(), "-o", f"jsonpath={{.status.{column}}}")
    eventually(lambda: shows("cq q", "conditions[0].reason") == "FlavorNotFound", "the condition")
    eventually(lambda: shows("lq default -n a", "conditions[0].reason") == "ClusterQueueIsInactive",
               "the LocalQueue's")
    create(kueue("ResourceFlavor", "big", {"nodeLabels": {"model": "big"}, "tolerations": [taint]}))
    run(pod("p", 1024, 25, gpu=2, namespace="a"))
    assert bound("a/p") == "n1" and scene.get("a/p")["spec"]["nodeSelector"] == {"model": "big"}
    create(pod("q", 1024, 1, namespace="a"), pod("cpu", gpu=0, cpu=3, namespace="a"),
           pod("lost", gpu=0, labels={"kueue.x-k8s.io/queue-name": "other"}))
    assert "It needs 1 of amd.com/total-gpucores in flavor big" in waits("a/q", "WaitingForQuota")
    waits("a/cpu", "ExceedsMaxQuota")
    assert "LocalQueue other does not exist" in waits("lost", "Misconfigured")

    queued = {"kueue.x-k8s.io/queue-name": "default"}
    create(job(pod("paused", namespace="a"), 1, suspend=True),
           job(pod("queued", namespace="a", labels=queued), 1, suspend=True))
    eventually(lambda: [item["spec"]["suspend"] for item in api.get(
        "/apis/batch/v1/namespaces/a/jobs")["items"]] == [True, False], "the queued Job's start")

    amvgpu.restart()
    eventually(lambda: replicas.run("kubectl", "get", "lq", "-n", "a").split()[-4:] == [
        "default", "q", "2", "1"], "the columns")
    assert shows("cq q", "flavorsUsage[0].resources[0].total") == "50" and scene.gated("a/q")
    with pytest.raises(api.Refused, match="lendingLimit must not exceed nominalQuota"):
        create(cluster_queue("bad", {"cpu": 1}, cohortName="all", lendingLimit=2))
    api.patch("/apis/kueue.x-k8s.io/v1beta2/clusterqueues/q",
              {"spec": {"stopPolicy": "HoldAndDrain"}})
    await_stopping("p")


@pytest.fixture
def queue(add_nodes):
    """Namespace a has the LocalQueue main, with a quota of two of the four cards."""
    add_nodes(node("n1", 4))
    local = kueue("LocalQueue", "main", {"clusterQueue": "q"}, "a")
    create(kueue("ResourceFlavor", "default", {}), cluster_queue("q", {"amd.com/gpu": 2}), local)
    eventually(lambda: ("Active", "True") in [(it["type"], it["status"]) for it in stored(
        local).get("status", {}).get("conditions", [])], "the queue to be active", 40)
    eventually(lambda: len(api.get(replicas.WEBHOOK)["webhooks"]) == 3, "the quota webhook", 40)


def queued(name, labels=None, **options):
    labels = {"kueue.x-k8s.io/queue-name": "main", **(labels or {})}
    return pod(name, namespace="a", labels=labels, **options)


def test_a_job_that_its_owner_created_suspended_is_resumed(queue):
    nightly = job(queued("nightly-1"), 1, suspend=True)
    cron = owner("batch/v1", "CronJob", pod("nightly", namespace="a"),
                 {"schedule": "@daily", "jobTemplate": {"spec": nightly["spec"]}})
    create(cron)
    create(owned_by(stored(cron), nightly))
    eventually(lambda: not stored(nightly)["spec"]["suspend"], "the Job to be resumed", 40)


def test_a_job_with_a_least_parallelism_is_admitted_in_part(queue, job_controller):
    wide = job(queued("wide"), 4, suspend=True)
    wide["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": "1"}
    create(wide)
    eventually(lambda: len(placed("a")) == 2, "as many pods as the quota allows", 40)
    create(queued("next"))
    waits("a/next", "WaitingForQuota")
    assert len(placed("a")) == 2


def test_a_job_past_its_time_limit_stays_suspended(queue, job_controller):
    limited = job(queued("limited", {"kueue.x-k8s.io/max-exec-time-seconds": "3"}, gpu=2), 1)
    create(limited)
    name, = eventually(lambda: placed("a"), "the Job's pod", 40)
    scene.set_status(f"a/{name}", phase="Running")
    await_event("limited", "TimeLimitExceeded")
    await_stopping(name)
    scene.stop(f"a/{name}")
    run(queued("next", gpu=2))
    scene.stop("a/next")
    run(queued("last"))
    assert stored(limited)["spec"]["suspend"] and placed("a") == {"last"}


@pytest.mark.parametrize("on_template", [False, True], ids=["job", "template"])
def test_an_unsupported_annotation_is_reported_on_the_job(queue, job_controller, on_template):
    topology = "kueue.x-k8s.io/podset-required-topology"
    train = job(queued("train"), 1)
    annotated = train["spec"]["template"] if on_template else train
    annotated["metadata"]["annotations"] = {topology: "rack"}
    create(train)
    assert topology in await_event("train", "OptionIgnored")
    eventually(lambda: placed("a"), "the Job to run all the same", 40)


def test_an_owner_that_is_not_read_is_reported_on_the_pod(queue):
    workflow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow",
                "metadata": {"name": "flow", "uid": "flow"}}
    create(owned_by(workflow, pod("step", namespace="a")))
    assert "Workflow" in await_event("step", "OwnerNotRead")


def test_members_may_list_their_local_queues_but_not_change_them():
    def may(verb, namespace):
        return subprocess.run(["kubectl", "auth", "can-i", verb, "localqueues.kueue.x-k8s.io",
                               "-n", namespace, "--as=member"], capture_output=True).returncode == 0
    create({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
            "metadata": {"name": "member", "namespace": "a"},
            "roleRef": {"kind": "ClusterRole", "name": "edit"},
            "subjects": [{"kind": "User", "name": "member"}]})
    aggregator = replicas.start_controllers("clusterrole-aggregation")
    try:
        eventually(lambda: may("list", "a"), "the member's right", 40)
    finally:
        replicas.stop(aggregator)
    assert not may("create", "a") and not may("list", "b")


def test_a_fair_sharing_weight_must_be_a_quantity():
    for item in (cluster_queue("q", {"cpu": 1}), kueue("Cohort", "all", {})):
        with pytest.raises(api.Refused, match="fairSharing.weight"):
            create(with_spec(item, fairSharing={"weight": "heavy"}))
        create(with_spec(item, fairSharing={"weight": "0.5"}))
