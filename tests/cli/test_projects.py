"""Projects, by way of plan."""
import pytest

from objects import (CARD_MIB, card, cluster_queue, deployment, job, kueue, node, owner, pod,
                     priority_class, project, template)
from planning import attempt, ended, having, plan, preempted

ZONE = "amvgpu.io/zone"
QUARTER = CARD_MIB // 4


def mi210_node(name, cards):
    return node(name, [card(f"{name}-{i}", type="AMD Instinct MI210", devmem=65536, devcore=104)
                       for i in range(cards)])


def pods_in(namespace, count, *size, **fields):
    return [pod(f"{namespace}{i}", *size, namespace=namespace, **fields) for i in range(count)]


def test_the_owner_takes_back_only_what_is_borrowed_and_the_borrower_resumes():
    steps = [[node("n1", 3), project("a", 1), project("b", 2), *pods_in("a", 3)], pods_in("b", 3)]
    pods = plan(*steps)
    assert (having(pods, "Running"), preempted(pods)) == ({"a0", "b0", "b1"}, {"a1", "a2"})
    assert "project b takes back quota that project a had" in pods["a2"]["preemptedBecause"]
    assert "needs 1 of GPU compute, and project b is ensured 2 and uses 2" in pods["b2"]["reason"]
    pods = plan(*steps, [ended("b0", "b"), ended("b1", "b")])
    assert having(pods, "Running") == {"a0", "a1", "b2"}


def test_a_slice_is_charged_the_larger_of_its_two_fractions():
    start = [node("n1"), project("a", "0.5"), *pods_in("x", 4, QUARTER, 25)]
    assert len(preempted(plan(start, pods_in("a", 3, QUARTER, 5)))) == 2
    assert len(preempted(plan(start, pods_in("a", 3, 1024, 25)))) == 2
    assert preempted(plan(start, pods_in("a", 1, 1024))) == set()


def test_a_partition_is_a_fraction_of_its_card():
    parts = [card(f"p{i}", count=1, mode="cpx", devmem=24576, devcore=38,
                  custominfo={"pciBDF": "0000:01:00.0"}) for i in range(8)]
    pods = plan([node("n1", parts), project("a", "0.25"), *pods_in("x", 8)], pods_in("a", 3))
    assert len(preempted(pods)) == 2 and pods["a2"]["state"] == "Waiting"


def test_a_slice_costs_its_fraction_of_the_card_that_it_gets():
    start = [node("big"), mi210_node("small", 1), project("a", "0.25"), *pods_in("x", 2)]
    assert plan(start, pods_in("a", 1, 32768, 10))["a0"]["node"] == "big"
    only_small = {"amd.com/use-gputype": "MI210"}
    assert preempted(plan(start, pods_in("a", 1, 32768, 10, annotations=only_small))) == set()


def test_a_model_is_ensured_as_far_as_it_is_named():
    mi300x = {"amd.com/use-gputype": "MI300X"}
    pods = plan([node("big", 2), mi210_node("small", 2), project("a", 2, models={"mi300x": 1}),
                 *pods_in("x", 4)],
                [*pods_in("a", 2, annotations=mi300x), pod("any", namespace="a")])
    assert {name: pods[name].get("node") for name in ("a0", "a1", "any")} == {
        "a0": "big", "a1": None, "any": "small"}


def test_a_workload_over_its_cpu_quota_preempts_nobody():
    start = [node("n1", 2), project("a", 2, cpu=8), *pods_in("x", 2, cpu=4)]
    assert preempted(plan(start, pods_in("a", 1, cpu=16))) == set()
    assert preempted(plan(start, pods_in("a", 1, cpu=8))) == {"x1"}


def test_borrowed_cpu_is_no_reason_to_lose_an_ensured_card():
    spread = {"hami.io/gpu-scheduler-policy": "spread"}
    pods = plan([node("n1", 2), project("a", 1, cpu=8), project("b", 1),
                 *pods_in("b", 2, QUARTER, 25, cpu=1, annotations=spread)], pods_in("a", 1, cpu=1))
    assert preempted(pods) == set() and pods["a0"]["state"] == "Waiting"


def test_cpu_only_pods_count_and_give_borrowed_cpu_back():
    pods = plan([node("n1", cpu=8), project("a", cpu=6), project("b", cpu=2),
                 *pods_in("b", 4, gpu=0, cpu=2)], pods_in("a", 1, gpu=0, cpu=4))
    assert preempted(pods) == {"b2", "b3"}


def test_pods_older_than_their_project_count_and_exempt_ones_stay():
    system = pod("system", namespace="kube-system", nodeName="n1")
    pods = plan([node("n1", 3), system, *pods_in("a", 1), *pods_in("x", 1)],
                [project("a", 1), project("b", 2)], [pod("more", namespace="a"), *pods_in("b", 2)])
    assert (having(pods, "Running"), preempted(pods)) == ({"system", "a0", "b0"}, {"x0"})


def test_a_cordoned_nodes_pods_do_not_block_the_other_nodes():
    pods = plan([node("n1", 2), node("n2", 2), project("a", 1), *pods_in("a", 2)],
                [node("n1", 2, unschedulable=True), *pods_in("x", 2)])
    assert having(pods, "Waiting") == set()


def test_priority_counts_within_a_project_and_not_across():
    start = [priority_class("high", 100), node("n1", 2), project("a", 1), project("b", 1),
             *pods_in("a", 1), *pods_in("b", 1)]
    pods = plan(start, [pod(name, namespace="a", priority="high") for name in ("p", "q")])
    assert preempted(pods) == {"a0"} and pods["q"]["state"] == "Waiting"


def test_zones_and_assigned_nodes():
    pods = plan([node("east", labels={ZONE: "east"}), node("west", labels={ZONE: "west"}),
                 node("own", labels={ZONE: "west"}), project("a", 1, zones=["west"]),
                 project("b", nodes=["own"]), *pods_in("a", 2),
                 pod("cpu", gpu=0, namespace="a", nodeSelector={ZONE: "east"}),
                 pod("lost", namespace="a", nodeSelector={ZONE: "east"})])
    assert (pods["a0"]["node"], pods["cpu"]["node"]) == ("west", "east")
    assert pods["a1"]["nodes"]["own"] == "node(s) were assigned to another project"
    assert pods["lost"]["reason"] == "project a may not use zone east; its zones are west"


@pytest.mark.parametrize("second, message", [
    (project("b", "1.5"), "spec.quota.gpus: Ready nodes have 2, and other projects are ensured 1, "
     "so 1.5 is too much"),
    (project("b", cpu=193), "spec.quota.cpu: Ready nodes have 192"),
    (project("b", 1, models={"MI355X": 1}), "spec.models.MI355X: Ready nodes have 0"),
    (project("b", 1, models={"MI300X": 2}), "parts of spec.quota.gpus"),
    (project("b", nodes=["n1"]), "n1 is assigned to project a"),
    (project("b", gpu=1), "spec.quota.gpu: the keys are gpus"),
    (cluster_queue("b", {"cpu": 1}, borrowingLimit=1), "limit needs a cohort")])
def test_what_cannot_be_kept_is_refused(second, message):
    done = attempt([node("n1", 2), project("a", 1, nodes=["n1"]), second])
    assert done.returncode == 1 and message in done.stderr and '"b"' in done.stderr


def training(workers):
    gpu_pod = template(pod("x"))
    return owner("kubeflow.org/v1", "PyTorchJob", pod("train", namespace="x"), {
        "pytorchReplicaSpecs": {"Master": {"template": template(pod("x", gpu=0))},
                                "Worker": {"replicas": workers, "template": gpu_pod}}})


def ray(workers):
    return owner("ray.io/v1", "RayJob", pod("train", namespace="x"), {"rayClusterSpec": {
        "headGroupSpec": {"template": template(pod("x"))},
        "workerGroupSpecs": [{"groupName": "w", "replicas": workers - 1,
                              "template": template(pod("x"))}]}})


def job_set(workers):
    return owner("jobset.x-k8s.io/v1alpha2", "JobSet", pod("train", namespace="x"), {
        "replicatedJobs": [{"name": "w", "replicas": workers, "template": job(pod("x"), 1)}]})


@pytest.mark.parametrize("make", [lambda workers: job(pod("train", namespace="x"), workers),
                                  training, ray, job_set],
                         ids=["Job", "PyTorchJob", "RayJob", "JobSet"])
def test_a_job_starts_and_is_preempted_whole(make):
    def with_cards(pods):
        return {name for name, item in pods.items() if item.get("allocated")}
    start = [node("n1", 3), project("a", 1)]
    if make(1)["kind"] == "Job":
        start.append(project("x", 0))  # elsewhere a Job is no gang
    assert with_cards(plan([*start, make(4), pod("small", namespace="x")])) == {"small"}
    assert len(with_cards(plan([*start, make(3)]))) == 3
    pods = plan([*start, make(3)], pods_in("a", 1))
    assert with_cards(pods) == {"a0"} and len(preempted(pods)) == 3


def test_single_pods_go_before_a_job_of_the_same_priority():
    pods = plan([node("n1", 3), project("a", 1), project("x", 0),
                 deployment(pod("web", namespace="x"), 1)],
                [job(pod("train", namespace="x"), 2)], pods_in("a", 1))
    assert preempted(pods) == {"web-0"}


def in_group(name, *members):
    for member in members:
        member["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = name
        member["metadata"]["annotations"]["kueue.x-k8s.io/pod-group-total-count"] = len(members)
    return members


def owned(item, kind, name):
    item["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    return item


def test_gangs_that_fit_start():
    unequal = in_group("g", pod("a", 60000, 10), pod("b", 60000, 10), pod("c", 150000, 10))
    assert having(plan([node("n1", 2), project("p"), *unequal]), "Waiting") == set()
    assert having(plan([node("big", 2), mi210_node("small", 2), job(pod("j", namespace="a"), 4),
                        project("a", 4, models={"MI300X": 2})]), "Waiting") == set()


def test_a_job_set_does_not_wait_for_a_job_that_is_done():
    jobs = {**job_set(3), "status": {}}
    done = owned(job(pod("j0", namespace="x"), 1), "JobSet", "train") | {"status": {"succeeded": 1}}
    rest = [item for name in ("j1", "j2")
            for item in (owned(job(pod(name, namespace="x"), 1), "JobSet", "train"),
                         owned(pod(f"{name}-x", namespace="x"), "Job", name))]
    assert having(plan([node("n1", 2), project("a"), jobs, done, *rest]), "Running") == {
        "j1-x", "j2-x"}


def test_a_groups_name_can_be_used_again():
    pods = plan([node("n1", 2), project("p"), *in_group("g", pod("a"), pod("b"))],
                [ended("a"), ended("b")], [pod("other"), *in_group("g", pod("c"), pod("d"))])
    assert having(pods, "Running") == {"other"}


def test_a_daemon_sets_pod_shields_no_group():
    members = in_group("g", pod("gpu", namespace="b"), pod("gpu2", namespace="b"))
    shield = owned(pod("cpu", gpu=0, namespace="b"), "DaemonSet", "fake")
    shield["metadata"]["labels"] = members[0]["metadata"]["labels"]
    shield["metadata"]["annotations"] = members[0]["metadata"]["annotations"]
    pods = plan([node("n1", 2), project("a", 1), project("b"), shield, *members], pods_in("a", 1))
    assert preempted(pods) == {"gpu", "gpu2"}


def test_the_kind_of_card_with_the_fewest_victims_is_chosen():
    on_big = {"amd.com/use-gputype": "MI300X"}
    pods = plan([node("big"), mi210_node("small", 1), project("a", 1),
                 *pods_in("x", 4, QUARTER, 25, annotations=on_big), pod("one", namespace="y")],
                pods_in("a", 1))
    assert preempted(pods) == {"one"}


def test_kueues_v1beta1_labels_on_owners_and_priority_classes():
    old = cluster_queue("q", {"amd.com/gpualloc": 1}, cohort="all",
                        preemption={"withinClusterQueue": "LowerPriority"})
    queued = {"kueue.x-k8s.io/queue-name": "main"}
    start = [node("n1", 4), kueue("ResourceFlavor", "default", {}), old,
             kueue("LocalQueue", "main", {"clusterQueue": "q"}, "default"),
             {**kueue("WorkloadPriorityClass", "gold", {}), "value": 5},
             deployment(pod("web", labels=queued), 2), pod("free")]
    assert having(plan(start), "Running") == {"web-0", "free"}
    gold = {**queued, "kueue.x-k8s.io/priority-class": "gold"}
    pods = plan(start, [job(pod("vip", labels=gold), 1, suspend=True)])
    assert having(pods, "Running") == {"vip-0", "free"}
    drained = {**old, "spec": {**old["spec"], "stopPolicy": "HoldAndDrain"}}
    assert having(plan(start, [drained]), "Running") == {"free"}


def test_a_flavor_without_a_free_card_is_passed_over():
    queue = cluster_queue("q", {"amd.com/gpu": 4}, flavors=("east", "west"))
    pods = plan([*(kueue("ResourceFlavor", zone, {"nodeLabels": {ZONE: zone}})
                   for zone in ("east", "west")),
                 node("e", labels={ZONE: "east"}), node("w", labels={ZONE: "west"}), queue,
                 kueue("LocalQueue", "default", {"clusterQueue": "q"}, "a"), *pods_in("a", 2)])
    assert [item["flavors"] for item in pods.values()] == [["east"], ["west"]]
