"""From the last release to this checkout and back: make test-long SUITES=upgrade"""
import json
import os
import time

import pytest

import cluster
import interface
from cluster import NODE, STATE, SYSTEM, container, create, get, held, kubectl, on_card, pod, run
from objects import job, project
from observing import OOM, eventually, is_in_test_cluster
from paths import CHART, RELEASED, VERSION

FAULTY = "0000:04:00.0"
TEAMS = ("owner", "borrower")


def await_release():
    kubectl("rollout", "status", "-n", SYSTEM, "deployment/amvgpu-coordinator")
    eventually(lambda: len(get("pods", "-n", SYSTEM)["items"]) == 3, "the old pods to go")
    cluster.await_new_plugin()
    cluster.await_webhook()
    eventually(lambda: "amvgpu_waiting_pods gauge" in interface.metrics(), "a leader")
    return json.loads(cluster.annotations("node", NODE)["amvgpu.io/node-status"])["release"]


@pytest.fixture(scope="module", autouse=True)
def released():
    if not is_in_test_cluster():
        pytest.exit(__doc__, returncode=2)
    run("ctr", "-n", "k8s.io", "images", "import", RELEASED / "build/images/amvgpu.tar")
    run("helm", "install", "amvgpu", RELEASED / "deploy/helm/amvgpu", "-n", SYSTEM, "--wait",
        "--create-namespace", "--set", "dp.cgroupRoot=/sys/fs/dmem-cgroup")
    version = await_release()
    assert version != VERSION
    return version


def test_the_record_of_the_released_interface_is_true():
    with interface.something_to_show():
        time.sleep(15)  # until each period has passed once, so that nothing more can appear
        found = {**interface.without_a_cluster(RELEASED), **interface.in_a_cluster(RELEASED)}
    found = {part: sorted(names - {""}) for part, names in found.items()}
    if os.environ.get("AMVGPU_RECORD"):
        interface.RECORD.write_text(json.dumps(found, indent=1) + "\n")
    assert found == json.loads(interface.RECORD.read_text())


def of_team(team, item):
    item["metadata"].update(namespace=team, labels={})
    return item


def suspend_a_job_for_a_quota():
    """The owner takes card 2 back. The Job stays suspended until its pod has stopped."""
    create(*({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": it}} for it in TEAMS),
           project("owner", gpus="1"), project("borrower"))
    eventually(lambda: all(get("project", team).get("status") for team in TEAMS), "the Projects")
    borrows = job(of_team("borrower", pod("job", container(command=["sleep", "9999"]),
                                          terminationGracePeriodSeconds=600)), 1)
    borrows["spec"]["template"]["metadata"]["annotations"] = on_card(2)
    create(borrows)
    eventually(lambda: get("job", "-n", "borrower", "job")["status"].get("ready"), "the Job")
    create(of_team("owner", pod("owns", container(), annotations=on_card(2))))


def stored(info_keys):
    """All that must outlast an upgrade and a rollback."""
    pods = [it for it in get("pods", "-A")["items"] if it["metadata"]["namespace"] != SYSTEM
            and not it["metadata"]["name"].startswith("new-")]
    return {
        "pods": {it["metadata"]["uid"]: (
            it["metadata"].get("annotations", {}).get(cluster.ALLOCATED),
            it["metadata"].get("annotations", {}).get("amvgpu.io/hold"),
            it["spec"].get("schedulingGates"), it["status"]["phase"],
            [(status["containerID"], status["restartCount"])
             for status in it["status"].get("containerStatuses", [])]) for it in pods},
        "grants": {it["metadata"]["uid"]: {path.name: path.read_text() for path in (
            STATE / "pods" / it["metadata"]["uid"]).glob("*.[jl][si]*")} for it in pods},
        "jobs": [(it["spec"]["suspend"], it["metadata"].get("annotations"))
                 for it in get("jobs", "-n", "borrower")["items"]],
        "projects": [(it["spec"], it["status"]["used"]) for it in get("projects")["items"]],
        "cards": [{**card, "custominfo": {key: card["custominfo"][key] for key in info_keys}}
                  for card in cluster.cards()],
        "faults": json.loads(cluster.annotations("node", NODE)["amvgpu.io/node-status"])["cards"]}


def assert_serves(name):
    create(pod(name, container(mib=2048, percent=10), annotations=on_card(0)))
    assert held(name) == ["2048", "ok"]
    # A new process in an old container loads that container's own hook.
    assert OOM in cluster.within("a", "probe malloc=5000 || true")
    cluster.assert_disjoint(cluster.masks_in_the_driver())


def test_an_upgrade_and_a_rollback_restart_no_container_and_lose_nothing(released):
    run("amvgpu-sim", "fault", FAULTY, "ecc")
    eventually(lambda: not cluster.cards()[3]["health"], "the fault")
    run("amvgpu-sim", "fault", FAULTY, "clear")  # only the stored fault keeps the card out now
    suspend_a_job_for_a_quota()
    create(*(pod(name, container(mib=4096, percent=25), annotations=on_card(0)) for name in "ab"),
           pod("blocks", container(), annotations=on_card(1)))
    for name in ("a", "b", "blocks"):
        held(name)
    create(pod("waits", container(), annotations=on_card(1)))
    eventually(lambda: "amvgpu.io/hold" in cluster.annotations("pod", "-n", "owner", "owns"), "it")
    time.sleep(5)  # for the statuses
    released_keys = list(cluster.cards()[0]["custominfo"])  # later releases may add to them
    before = stored(released_keys)
    assert before["jobs"][0][0] and "amvgpu.io/suspended-for" in before["jobs"][0][1]

    run("helm", "upgrade", "amvgpu", CHART, "-n", SYSTEM, "--reuse-values", "--wait")
    assert await_release() == VERSION
    assert_serves("new-after-upgrade")
    refused = job(of_team("default", pod("new-refused", container())), 1)
    refused["spec"]["template"]["metadata"]["labels"]["hami.io/webhook"] = "ignore"
    create(refused)
    eventually(lambda: "has refused this pod" in kubectl("get", "pods", "-o", "json"), "that")
    assert stored(released_keys) == before

    run("helm", "rollback", "amvgpu", "-n", SYSTEM, "--wait")
    assert await_release() == released
    assert_serves("new-after-rollback")
    # If the newer coordinator still leads when the pod shows this, it evicts the pod. Events stay.
    eventually(lambda: "is lost or damaged" in kubectl("get", "pods,events", "-o", "json"),
               "the refused pod to be kept from starting still")
    assert "new-refused" not in kubectl("get", "events", "--field-selector", "reason=Started")
    kubectl("delete", "job", "new-refused")
    assert stored(released_keys) == before

    run("helm", "upgrade", "amvgpu", CHART, "-n", SYSTEM, "--reset-then-reuse-values", "--wait")
    assert await_release() == VERSION
    kubectl("delete", "pod", "blocks")
    held("waits")
    victim, = get("pods", "-n", "borrower")["items"]
    run("ctr", "-n", "k8s.io", "tasks", "kill", "-s", "KILL",
        victim["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2])
    eventually(lambda: get("pod", "-n", "owner", "owns")["status"]["phase"] == "Running", "owns")
    kubectl("delete", "pod", "-n", "owner", "owns")
    eventually(lambda: get("job", "-n", "borrower", "job")["status"].get("ready"), "the Job")
