"""`explain` on many kinds of node. Where it suggests a change, the test makes it."""
import json

import pytest

import api
import scene
from commands import amvgpu as command, explained, findings, fixes, view
from objects import CARD_MIB, card, job, node, owned_by, owner, pod, project, resource_quota
from observing import eventually
from scene import bound, create, run

TAINT = {"key": "team", "effect": "NoSchedule"}


def test_the_size_that_it_suggests_is_the_largest_that_fits(add_nodes):
    add_nodes(node("n1", 2))
    run(pod("big", 150000, 50), pod("small", 100000, 50))
    create(pod("p", 120000, 25))
    answer = explained("p", "Other pods hold")
    assert len(answer["holders"]) == 1
    assert fixes(answer)[0] == f"Ask for less: amd.com/gpumem: {CARD_MIB - 100000}."
    create(pod("more", CARD_MIB - 99999, 25))
    scene.waits("more", "WaitingForCard")
    run(pod("less", CARD_MIB - 100000, 25))


@pytest.mark.parametrize("asking, of_node, fix", [
    (dict(gpu=3), {}, "Ask for less: amd.com/gpu: 2."),
    (dict(mib=300000), {}, f"Ask for less: amd.com/gpumem: {CARD_MIB}."),
    (dict(cpu=200), {}, "Request less cpu: 192."),
    (dict(annotations={"amd.com/use-gputype": "MI210"}), {},
     "Drop its annotation amd.com/use-gputype."),
    (dict(nodeSelector={"rack": "7"}), {}, "Drop rack from its nodeSelector."),
    ({}, dict(taints=[TAINT]), "Let it tolerate the taint team.")])
def test_what_could_never_fit_gets_the_one_change_that_helps(add_nodes, asking, of_node, fix):
    add_nodes(node("n1", 2, **of_node))
    create(pod("p", **asking))
    assert fixes(explained("p", "even an empty one")) == [fix]


@pytest.mark.parametrize("of_node, status, saying, fix", [
    (dict(cards=[card("c", health=False)]), {}, "is unhealthy", "doctor --node n1"),
    (dict(unschedulable=True), {}, "node n1 is cordoned", "kubectl uncordon n1"),
    ({}, {"conditions": [{"type": "Ready", "status": "Unknown"}]}, "is Unknown", "describe node"),
    ({}, {"allocatable": {"amd.com/gpu": 0, "pods": 9}}, "no plugin answers", "doctor --node n1")])
def test_a_broken_card_node_or_plugin_is_named(add_nodes, of_node, status, saying, fix):
    broken = node("n1", **of_node)
    broken["status"].update(status)
    add_nodes(broken)
    create(pod("p"))
    assert fix in fixes(explained("p", saying))[0]


def test_a_cluster_without_cards_leads_to_the_doctor():
    create(pod("p"))
    assert fixes(explained("p", "No node offers")) == ["kubectl amvgpu doctor"]


def test_the_quota_that_it_suggests_lets_the_pod_in(add_nodes):
    add_nodes(node("n1", 2))
    create(project("a", "0.5"), project("b"))
    run(pod("own", CARD_MIB // 2, 50, namespace="a"), pod("borrower", namespace="b"))
    create(pod("p", namespace="a"))
    answer = explained("p", "waiting for quota", "-n", "a")
    assert fixes(answer)[:2] == [
        f"Ask for less: amd.com/gpumem: {CARD_MIB // 2} and amd.com/gpucores: 50.",
        "kubectl amvgpu project set-quota a --gpus 1.5"]
    command(*fixes(answer)[1].split()[2:])
    explained("p", "pods that it pre-empts", "-n", "a")
    assert "takes back quota" in explained("borrower", "pre-empted", "-n", "b")["details"][0]
    scene.stop("b/borrower")
    bound("a/p")
    explained("borrower", "is gone", "-n", "b")
    assert [it["name"] for it in view("project", "describe", "b")["preemptions"]] == ["borrower"]


def test_a_resource_quota_is_told_from_a_lack_of_room(add_nodes):
    add_nodes(node("n1"))
    create(resource_quota(gpumem=1000))
    eventually(lambda: scene.would_be_gated(pod("p", 2000, 10)), "the quota to be seen")
    create(pod("p", 2000, 10))
    assert fixes(explained("p", "waiting for quota")) == [
        "Ask for less: amd.com/gpumem: 1000.", "kubectl describe resourcequota -n default"]


def test_gates_groups_and_kube_schedulers_own_rules(add_nodes):
    add_nodes(node("n1", 2))
    create(project("a", 2), pod("gated", schedulingGates=[{"name": "example.com/approval"}]))
    explained("gated", "example.com/approval")
    eventually(lambda: scene.would_be_gated(pod("p", namespace="a")), "the project")
    create(pod("half", namespace="a", labels={"kueue.x-k8s.io/pod-group-name": "g"},
               annotations={"kueue.x-k8s.io/pod-group-total-count": "2"}))
    explained("half", "do not all exist yet", "-n", "a")
    create(pod("volume", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "none"}}]))
    assert fixes(explained("volume", "PersistentVolumeClaim")) == [
        "kubectl describe pvc -n default"]
    beside = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"a": "b"}}}
    create(pod("affine", 1024, 10, affinity={
        "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [beside]}}))
    assert "affinity" in explained("affine", "kube-scheduler rejected")["details"][0]
    create(job(pod("idle", namespace="a"), 1, suspend=True))
    explained("job/idle", "suspended", "-n", "a")
    run(pod("stranded", 1024, 10))
    api.patch("/api/v1/nodes/n1/status",
              {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
    explained("stranded", "nobody can tell")
    assert "has no pod" in command("explain", "nobody", status=1)


def test_a_gang_that_can_never_fit_is_shown_the_coordinators_message(add_nodes):
    add_nodes(node("n1", 2))
    create(project("a", 2))
    eventually(lambda: scene.would_be_gated(pod("p", namespace="a")), "the project")
    create(*(pod(f"g{number}", namespace="a", labels={"kueue.x-k8s.io/pod-group-name": "g"},
                 annotations={"kueue.x-k8s.io/pod-group-total-count": "3"}) for number in range(3)))
    answer = explained("g0", "would not all fit", "-n", "a")
    assert "2" in answer["details"][0] and "as the message above says" in fixes(answer)[-1]


def test_what_a_real_kueue_holds_is_never_to_be_resumed():
    queued = job(pod("queued"), 1, suspend=True)
    queued["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
    create(queued, pod("gated", schedulingGates=[{"name": "kueue.x-k8s.io/admission"}]))
    assert fixes(explained("gated", "Kueue's scheduling gate")) == [
        "kubectl describe workloads -n default"]
    assert "resume" not in json.dumps(explained("job/queued", "suspended")).lower()


def test_a_plan_from_the_live_cluster_changes_nothing(add_nodes):
    add_nodes(node("n1"))
    run(pod("low", priority="low"))
    urgent = json.dumps(pod("urgent", priority="high"))
    planned = view("plan", "--live", "-f", "-", text=urgent)["pods"]
    assert {item["name"]: (item["state"], item["preemptions"]) for item in planned} == {
        "low": ("Waiting", 1), "urgent": ("Running", 0)}
    assert not scene.stopping()


def test_defrag_reads_the_kinds_of_owner_that_the_coordinator_reads(add_nodes):
    scene.install_kinds(("argoproj.io/v1alpha1", "Workflow"))
    workflow = owner("argoproj.io/v1alpha1", "Workflow", pod("flow"), {})
    workflow["metadata"]["annotations"] = {"amvgpu.io/movable": "true"}
    create(workflow)
    workflow = api.get(scene.CREATED[-1])
    add_nodes(node("n1", 2))
    run(pod("fixed", 1024, 10), owned_by(workflow, pod("step", 1024, 10)))
    assert not view("defrag", "--dry-run")["moves"]

    labels = {"app.kubernetes.io/name": "amvgpu", "app.kubernetes.io/component": "coordinator"}
    replica = pod("replica", gpu=None, nodeName="n1", priority="system-node-critical",
                  labels=labels)
    replica["spec"]["containers"][0]["args"] = [
        "--owner-kinds=argoproj.io/v1alpha1/Workflow/workflows"]
    create(replica)
    assert [it["pod"] for it in view("defrag", "--dry-run")["moves"]] == ["step"]


def test_zones_count_each_state_and_a_node_moves_between_projects(add_nodes):
    states = {"n1": "True", "n2": "False", "n3": "Unknown"}
    nodes = [node(name, labels={"amvgpu.io/zone": "east"}) for name in states]
    for item in nodes:
        item["status"]["conditions"][0]["status"] = states[item["metadata"]["name"]]
    add_nodes(*nodes, node("n4", unschedulable=True))
    create(project("a"), project("b"))
    command("zones", "assign", "a", "n1", "n2")
    command("zones", "assign", "b", "n1")
    command("zones", "release", "n2")
    assert "no node" in command("zones", "assign", "a", "n1", "n9", status=1)
    assert "no node" in command("zones", "release", "n9", status=1)
    assert [(zone["name"], zone["ready"], zone["unready"], zone["total"],
             [(item["state"], item["project"]) for item in zone["nodes"]])
            for zone in view("zones")["zones"]] == [
        ("", 0, 1, 1, [("Unschedulable", "")]),
        ("east", 1, 2, 3, [("Ready", "b"), ("NotReady", ""), ("Unknown", "")])]
    assert "nodes" not in api.get("/apis/amvgpu.io/v1alpha1/projects/a")["spec"]


def test_the_doctor_tells_each_fault_of_a_node_once_with_its_fix(add_nodes):
    assert findings().keys() == {"install"}
    sound = {"version": 1, "release": command("--version").strip(), "hasKfdNode": True,
             "cards": [{"address": "0000:01:00.0"}]}
    statuses = {"n1": {"problem": "the amdgpu driver is not loaded", "cards": []},
                "n2": {"hasKfdNode": False},
                "n3": {"noDmem": "cgroup v1", "groups": [109]}, "n4": {"noDmem": "cgroup v1"}}
    for name, status in statuses.items():
        item = node(name)
        item["metadata"]["annotations"]["amvgpu.io/node-status"] = json.dumps({**sound, **status})
        add_nodes(item)
        labels = {"name": "amvgpu", "component": "plugin", "version": sound["release"]}
        create(pod(name, gpu=None, nodeName=name, priority="system-node-critical",
                   labels={f"app.kubernetes.io/{key}": value for key, value in labels.items()}))
        api.patch(scene.path(name) + "/status",
                  {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    found = [item for item in view("doctor")["checks"] if item["result"] != "Ok"]
    assert [(item["check"], item["result"], item["nodes"]) for item in found] == [
        ("driver", "Problem", ["n1"]), ("driver", "Problem", ["n2"]),
        ("dmem", "Warning", ["n3", "n4"]), ("groups", "Warning", ["n3"])]
    assert "cgroup v1" in found[2]["message"] and "supplementalGroups: [109]" in found[3]["fix"]
    command("doctor", "--node", "n4", status=0)
