"""Which Jobs start whole, and that none waits for ever, under the real Job controller."""
import pytest

import api
import scene
from objects import job, node, pod, project
from observing import eventually
from projects import add_projects
from scene import create, placed, stored

pytestmark = pytest.mark.usefixtures("job_controller")


def job_status(item):
    return stored(item).get("status", {})


def live_pods():
    names = placed("b")
    return [item for item in scene.pods("b")
            if item["metadata"]["name"] in names and item["status"]["phase"] == "Pending"]


def await_index(index):
    def find():
        return [item["metadata"]["name"] for item in live_pods() if item["metadata"]["labels"][
            "batch.kubernetes.io/job-completion-index"] == str(index)]
    return eventually(find, f"a pod with index {index} to be bound", 40)[0]


def fail(name, exit_code):
    """Long ago, so that the Job controller's back-off is over."""
    ended = {"exitCode": exit_code, "finishedAt": "2020-01-01T00:00:00Z"}
    scene.set_status(f"b/{name}", phase="Failed",
                     containerStatuses=[{"name": "main", "state": {"terminated": ended}}])


def test_an_indexed_job_with_a_failed_index_gets_its_retry(add_nodes):
    add_nodes(node("n1", 2))
    add_projects(project("b", 2))
    rule = {"action": "FailIndex", "onExitCodes": {"operator": "In", "values": [42]}}
    indexed = job(pod("indexed", namespace="b"), 2, completionMode="Indexed",
                  backoffLimitPerIndex=1, podFailurePolicy={"rules": [rule]})
    create(indexed)
    hopeless, unlucky = await_index(0), await_index(1)
    fail(hopeless, 42)
    eventually(lambda: job_status(indexed).get("failedIndexes") == "0", "the index to fail", 40)
    fail(unlucky, 1)
    assert await_index(1) != unlucky


def test_two_jobs_that_each_hold_a_part_of_a_resource_quota_both_finish(add_nodes):
    add_nodes(node("n1", 4))
    add_projects(project("b", 4))
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": {"requests.cpu": 3}},
             "metadata": {"name": "cpu", "namespace": "b"}}
    create(quota)
    eventually(lambda: stored(quota)["status"].get("used"), "the quota to be counted", 40)

    # With 4 cores either Job would fit. This order leaves them with 1 of 2 pods and 2 of 3.
    jobs = [job(pod("big", cpu=2, namespace="b"), 2), job(pod("small", cpu=1, namespace="b"), 3)]
    for count, item in enumerate(jobs, start=1):
        create(item)
        eventually(lambda: len(scene.pods("b")) == count, "the Job's first pod", 40)
    api.patch("/api/v1/namespaces/b/resourcequotas/cpu", {"spec": {"hard": {"requests.cpu": 4}}})

    def play_kubelet_until_done():
        scene.stop_all_stopping()
        for item in live_pods():
            scene.set_status("b/" + item["metadata"]["name"], phase="Succeeded")
        return all("completionTime" in job_status(item) for item in jobs)
    eventually(play_kubelet_until_done, "both Jobs to finish")
    assert not any(job_status(item).get("failed") for item in jobs)


def test_a_sweep_starts_pod_by_pod_and_counts_no_failure_when_it_gives_way(add_nodes):
    add_nodes(node("n1", 2))
    add_projects(project("a", 1), project("b"))
    sweep = job(pod("sweep", namespace="b"), 3, completions=6, backoffLimit=0)
    create(sweep)
    eventually(lambda: len(placed("b")) == 2, "two of its three pods", 40)
    create(pod("owner", namespace="a"))
    eventually(lambda: scene.stop_all_stopping() or placed("a"), "the owner's pod", 40)
    eventually(lambda: scene.stop_all_stopping() or (
        len(placed("b")), len(scene.pods("b"))) == (1, 3), "the sweep to go on", 40)
    assert "failed" not in job_status(sweep)


def test_a_job_outside_any_project_runs_as_many_pods_as_fit(add_nodes):
    add_nodes(node("n1", 2))
    add_projects(project("a", 1))
    create(job(pod("wide", namespace="b"), 3))
    eventually(lambda: len(placed("b")) == 2, "two of its three pods", 40)
