"""Projects under the real API server, kube-scheduler and Job controller."""
import pytest
import yaml

import api
import replicas
import scene
from objects import CARD_MIB, job, node, owned_by, owner, pod, project, template
from observing import eventually
from paths import ROOT
from projects import add_projects, await_state, status
from proxy import answer
from scene import (await_event, await_stopping, bound, create, install_kinds, placed, run, stop,
                   stopping, waits)

HOSTNAME = "kubernetes.io/hostname"
JOB = "/apis/batch/v1/namespaces/b/jobs/train"


def group(namespace, name, size, members=None):
    return [pod(f"{name}{i}", namespace=namespace, labels={"kueue.x-k8s.io/pod-group-name": name},
                annotations={"kueue.x-k8s.io/pod-group-total-count": str(size)})
            for i in members or range(size)]


def test_status_columns_and_metrics(amvgpu, add_nodes):
    add_nodes(node("n1", 2))
    add_projects(project("a", "0.5", cpu=4, memory="1Gi"))
    # The counter lasts as long as the leader, which may have seen an earlier project "a".
    admitted = 'amvgpu_project_wait_seconds_count{project="a"} '
    earlier = eventually(lambda: amvgpu.leader.fetch("/metrics").partition(admitted)[2], "metrics")
    run(pod("p", namespace="a", cpu=1), pod("cpu", gpu=0, cpu=4, namespace="a",
                                            schedulerName="amvgpu"))
    create(pod("q", gpu=2, namespace="a"),
           pod("pinned", gpu=0, cpu=1, namespace="a", nodeName="n1"))
    assert "project a is ensured 0.5 and uses 1" in waits("a/q", "WaitingForQuota")
    wanted = {"ensured": {"gpus": "0.5", "cpu": "4", "memory": "1Gi"},
              "used": {"gpus": "1", "cpu": "6", "memory": "0"},
              "borrowed": {"gpus": "0.5", "cpu": "2", "memory": "0"}, "running": 3, "waiting": 1}
    eventually(lambda: wanted.items() <= status("a").items(), "the status", 10)
    table = replicas.run("kubectl", "get", "projects")
    assert [line.split()[:7] for line in table.splitlines()] == [
        ["NAME", "GPUS", "USED", "BORROWED", "RUNNING", "WAITING", "STATUS"],
        ["a", "0.5", "1", "0.5", "3", "1", "Ready"]]
    assert {'amvgpu_project_quota{project="a",resource="gpus"} 0.5',
            'amvgpu_project_used{project="a",resource="cpu"} 6',
            'amvgpu_project_borrowed{project="a",resource="gpus"} 0.5',
            'amvgpu_project_workloads{project="a",state="waiting"} 1',
            f"{admitted}{int(earlier.split()[0]) + 2}"} <= set(
        amvgpu.leader.fetch("/metrics").splitlines())


def test_too_much_is_refused_and_a_shrunken_cluster_is_reported(add_nodes):
    add_nodes(node("n1", 2), node("n2", 2))
    create(project("a", 3))
    for bad, message in [(project("b", 2), "other projects are ensured 3, so 2 is too much"),
                         (project("b", "-1"), "spec.quota.gpus"),
                         (project("kube-system"), "no quota")]:
        with pytest.raises(api.Refused, match=message):
            create(bad)
    api.patch("/api/v1/nodes/n2", {"spec": {"unschedulable": True}})
    await_state("a", "ClusterTooSmall")
    api.patch("/apis/amvgpu.io/v1alpha1/projects/a", {"spec": {"description": "still editable"}})
    api.patch("/apis/amvgpu.io/v1alpha1/projects/a", {"spec": {"quota": {"gpus": 2}}})
    await_state("a", "Ready")
    create(project("b", nodes=["n1"]))
    await_state("a", "ClusterTooSmall")


def test_no_way_of_submitting_escapes(add_nodes):
    add_nodes(node("n1"))
    add_projects(project("a", 1), project("b"))
    run(pod("owner", namespace="a"))
    create(scene.past_the_gate(pod("opts-out", namespace="b", priority="top")),
           scene.past_the_gate(pod("outsider", priority="top")))
    assert scene.gated("b/opts-out") and not scene.gated("outsider")
    waits("b/opts-out", "WaitingForQuota")
    waits("outsider", "WaitingForQuota")
    with pytest.raises(api.Refused, match="spec.nodeName skips"):
        create(scene.past_the_gate(pod("pinned", namespace="b", nodeName="n1")))
    assert stopping() == set()
    stop("a/owner", "b/opts-out")
    bound("outsider")


def test_kube_scheduler_evicts_no_pod_that_is_within_its_quota(add_nodes):
    add_nodes(node("n1", 2, cpu=4))
    add_projects(project("a", 1, cpu=4))
    run(pod("owner", cpu=4, namespace="a", priority="low"))
    create(scene.past_the_gate(pod("system", cpu=4, namespace="kube-system", priority="top")))
    waits("kube-system/system", "WaitingForCard")
    assert stopping() == set()


def test_zones_hold_when_a_soft_affinity_pulls_elsewhere(add_nodes):
    add_nodes(*(node(name, labels={"amvgpu.io/zone": name}) for name in ("east", "west")))
    add_projects(project("a", 1, zones=["west"]))
    likes_east = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
        {"weight": 100, "preference": {"matchExpressions": [
            {"key": HOSTNAME, "operator": "In", "values": ["east"]}]}}]}}
    run(pod("p", namespace="a", affinity=likes_east))
    assert bound("a/p") == "west"
    with pytest.raises(api.Refused, match="project a may not use zone east"):
        create(pod("q", namespace="a", nodeSelector={"amvgpu.io/zone": "east"}))


def test_a_group_waits_for_its_members_and_keeps_a_failed_ones_room(add_nodes):
    add_nodes(node("n1", 3))
    add_projects(project("b"))
    create(*group("b", "g", 3, [0, 1]))
    assert "only 2 are waiting" in waits("b/g0", "WaitingForGroup")
    create(*group("b", "g", 3, [2]))
    eventually(lambda: len(placed("b")) == 3, "the group")
    create(pod("other"))
    waits("other", "WaitingForQuota")
    api.patch(scene.path("b/g1") + "/status", {"status": {"phase": "Failed"}})
    run(*group("b", "g", 3, [3]))
    api.patch(scene.path("b/g0") + "/status", {"status": {"phase": "Succeeded"}})
    bound("other")


def test_a_group_that_never_starts_makes_room(amvgpu, add_nodes):
    amvgpu.restart(settings=("coordinator.groupTimeoutSeconds=2",))
    add_nodes(node("n1", 4))
    add_projects(project("b"))
    create(*group("b", "fine", 2))
    for name in ("b/fine0", "b/fine1"):
        bound(name)
        api.patch(scene.path(name) + "/status", {"status": {"phase": "Running"}})
    bigger = group("b", "fine", 3, [2])[0]
    bigger["spec"]["nodeSelector"] = {"no": "where"}
    create(bigger, *group("b", "stuck", 2))
    await_stopping("stuck0", "stuck1")
    assert "Only 0 of the 2 pods" in await_event("stuck0", "Preempted")
    stop("b/stuck0", "b/stuck1")
    create(*group("b", "stuck", 2))
    waits("b/stuck0", "BackingOff")


def test_a_borrowers_endless_grace_period_is_cut(add_nodes):
    add_nodes(node("n1"))
    add_projects(project("a", 1))
    run(pod("borrower", terminationGracePeriodSeconds=31536000))
    create(pod("owner", namespace="a"))
    eventually(lambda: scene.get("borrower")["metadata"].get("deletionGracePeriodSeconds") == 600,
               "the cut", 20)


def test_a_groups_release_survives_the_coordinator(amvgpu, add_nodes, proxy):
    add_nodes(node("n1", 3))
    add_projects(project("b"))
    proxy.inject(r"PATCH .*/pods/g[12]$", answer(503))
    create(*group("b", "g", 3))
    bound("b/g0")
    create(pod("rival", priority="top"))
    amvgpu.leader.coordinator.kill()
    proxy.heal()
    amvgpu.leader.start_coordinator()
    eventually(lambda: len(placed("b")) == 3, "the whole group")
    waits("rival", "WaitingForQuota")


def test_a_job_is_suspended_and_resumed_through_a_crash(amvgpu, add_nodes, job_controller):
    add_nodes(node("n1", 2))
    add_projects(project("a", 1), project("b"))
    create(job(pod("train", namespace="b"), 2, backoffLimit=0))
    first = eventually(lambda: len(placed("b")) == 2 and placed("b"), "the job")
    create(pod("owner", CARD_MIB // 2, 50, namespace="a"))
    await_stopping(*first)
    assert "Pre-empted by a workload of namespace a:" in await_event("train", "Preempted")
    assert api.get(JOB)["spec"]["suspend"]

    amvgpu.leader.coordinator.kill()
    stop(*(f"b/{name}" for name in first))
    amvgpu.leader.start_coordinator()
    bound("a/owner")
    eventually(lambda: len(scene.pods("b")) == 2, "the job's new pods")
    assert "Its 2 pods start together" in waits("b/" + scene.pods("b")[0]["metadata"]["name"],
                                                "WaitingForQuota")
    stop("a/owner")
    eventually(lambda: len(placed("b")) == 2, "the job to run again")
    stored = api.get(JOB)
    assert "failed" not in stored["status"]
    assert "amvgpu.io/suspended-for" not in stored["metadata"].get("annotations", {})


def test_a_users_own_suspend_is_never_cleared(add_nodes, proxy):
    add_nodes(node("n1"))
    add_projects(project("a", 1), project("b"))
    create(job(pod("train", namespace="b"), 1, suspend=False))
    run(owned_by(api.get(JOB), pod("worker", namespace="b")))
    api.patch(JOB, {"spec": {"suspend": True}})
    create(pod("owner", namespace="a"))
    await_event("worker", "Preempted")
    stop("b/worker")
    bound("a/owner")
    assert proxy.saw("PATCH .*/jobs/") == []


def test_the_example_of_a_training_job_starts_whole_and_in_its_zone(amvgpu, add_nodes):
    install_kinds(("kubeflow.org/v1", "PyTorchJob"))
    amvgpu.restart()
    add_nodes(node("n1", 4), node("n2", 4, labels={"amvgpu.io/zone": "training"}))
    create(*yaml.safe_load_all((ROOT / "examples/pytorchjob.yaml").read_text()))
    train = api.get(scene.CREATED[-1])
    eventually(lambda: scene.would_be_gated(pod("p", namespace="research")), "the project")
    for role, replica in train["spec"]["pytorchReplicaSpecs"].items():
        for number in range(replica["replicas"]):
            member = pod(f"{role.lower()}{number}", namespace="research")
            create(owned_by(train, {**member, **replica["template"]}))
    assert {bound(f"research/{name}") for name in ("master0", "worker0", "worker1")} == {"n2"}


def test_training_ray_and_job_set_owners_are_suspended_and_resumed(amvgpu, add_nodes):
    def make(api_version, kind, spec, parent=None):
        item = owner(api_version, kind, pod(kind.lower(), namespace="b"), spec)
        create(owned_by(parent, item) if parent else item)
        return api.get(scene.CREATED[-1])
    install_kinds(("kubeflow.org/v1", "PyTorchJob"), ("ray.io/v1", "RayJob"),
                  ("ray.io/v1", "RayCluster"), ("jobset.x-k8s.io/v1alpha2", "JobSet"))
    amvgpu.restart()
    add_nodes(node("n1", 3))
    add_projects(project("a", 3), project("b"))
    one = {"template": template(pod("x"))}
    torch = make("kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": {"Master": one}})
    ray = make("ray.io/v1", "RayJob", {"rayClusterSpec": {"headGroupSpec": one}})
    jobs = make("jobset.x-k8s.io/v1alpha2", "JobSet",
                {"replicatedJobs": [{"template": {"spec": one}}]})
    parents = [torch, make("ray.io/v1", "RayCluster", {"headGroupSpec": one}, ray),
               make("batch/v1", "Job", job(pod("x"), 1)["spec"], jobs)]
    run(*(owned_by(parent, pod(f"w{i}", namespace="b")) for i, parent in enumerate(parents)))

    def suspended():
        specs = [api.get(f"{scene.collection(it)}/{it['metadata']['name']}")["spec"]
                 for it in (torch, ray, jobs)]
        return [spec.get("runPolicy", spec).get("suspend") for spec in specs]
    create(pod("owner", gpu=3, namespace="a"))
    eventually(lambda: suspended() == [True] * 3, "the top owners to be suspended")
    assert stopping() == set()
    stop("b/w0", "b/w1", "b/w2")
    bound("a/owner")
    eventually(lambda: suspended() == [False] * 3, "them to be resumed")
