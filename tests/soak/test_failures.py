"""Each failed pod needs a fault that may cause it, and too many of amvgpu's own fail the run."""
import collections
import copy

import pytest

import failures
import faults
import objects
import report
from failures import Failure, Fault, Recorder, Verdict
from mirror import Mirror
from pod_facts import DEVICE_PLUGIN, DRA

NO_PLUGIN = {"phase": "Failed", "reason": "UnexpectedAdmissionError",
             "message": "Allocate failed due to no healthy devices present"}
PENDING = {"phase": "Pending"}


def pod(status, is_deleted=False, namespace="default", restart="Never"):
    item = objects.pod("p", namespace=namespace, nodeName="node1", restartPolicy=restart)
    item["metadata"].update(uid="u", resourceVersion="1")
    if is_deleted:
        item["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    return {**item, "status": status}


def exited(reason, code, message="", phase="Failed"):
    end = {"reason": reason, "exitCode": code, "message": message}
    return {"phase": phase, "containerStatuses": [{"name": "main", "state": {"terminated": end}}]}


def between_containers(has_sandbox):
    return {**exited("Completed", 0, phase="Pending"),
            "conditions": [{"type": "PodReadyToStartContainers", "status": str(has_sandbox)}]}


def recorded(*versions, ran=()):
    recorder = Recorder()
    notes = [recorder.note(time, old, new, ran)
             for time, (old, new) in enumerate(zip((None, *versions), versions))]
    return list(filter(None, notes))


@pytest.mark.parametrize("status, symptom", [
    (NO_PLUGIN, failures.NO_PLUGIN),
    ({**NO_PLUGIN, "message": "desc = error reading from server: EOF"}, failures.NO_PLUGIN),
    ({**NO_PLUGIN, "message": "desc = GPU 0000:01:00.0 is unhealthy"}, failures.REFUSED),
    ({"phase": "Failed", "reason": "OutOfamd.com/gpu"}, failures.REFUSED),
    ({"phase": "Failed", "reason": "Evicted"}, failures.OTHER),
    (exited("StartError", 128, "ttrpc: closed"), failures.NOT_STARTED),
    (exited("StartError", 128, "error mounting /var/lib/amvgpu/pods/u"), failures.NO_FILES),
    (exited("Error", 3, "amvgpu: the limits cannot be applied, so this process gets no GPU"),
     failures.NO_FILES),
    (exited("Error", 3, "amvgpu: out of memory on GPU 0"), failures.NO_GPU),
    (exited("Unknown", 255), failures.FORGOTTEN),
    (exited("Error", 137), failures.KILLED),
    (exited("Error", 139), failures.OTHER),
    (between_containers(False), failures.NOT_STARTED)])
def test_a_failure_is_recorded_once_although_its_pod_is_then_deleted(status, symptom):
    failure, = recorded(pod(PENDING), pod(PENDING), pod(status), pod(status), pod(status, True))
    assert (failure.symptom, failure.node, failure.bound, failure.seen) == (symptom, "node1", 0, 2)


@pytest.mark.parametrize("versions, symptoms", [
    ([pod(PENDING), pod(between_containers(True)), pod({"phase": "Succeeded"}), None], []),
    ([pod(PENDING), pod(PENDING, True), pod(NO_PLUGIN, True), None], []),
    ([pod(PENDING), pod(exited("Error", 137), True)], []),
    ([pod(between_containers(False), restart="OnFailure")], []),
    ([pod(PENDING), pod(NO_PLUGIN, True)], [failures.NO_PLUGIN]),
    ([pod(PENDING), None], [failures.VANISHED]),
    ([pod(PENDING, namespace="steady"), pod(PENDING, True, "steady")], [failures.EVICTED])])
def test_a_deletion_is_no_failure_and_hides_none(versions, symptoms):
    assert [failure.symptom for failure in recorded(*versions)] == symptoms


@pytest.mark.parametrize("container, had_run", [("main", True), ("second", False)])
def test_a_failure_says_whether_its_container_had_run(container, had_run):
    failure, = recorded(pod(exited("Error", 137)), ran={("u", container)})
    assert failure.had_run == had_run


def test_the_mirror_reports_what_changed_while_its_watch_was_down(monkeypatch):
    first, second = pod(PENDING), copy.deepcopy(pod(PENDING))
    second["metadata"]["uid"] = "v"
    lists = iter(([first, second], [pod(NO_PLUGIN, True)]))
    monkeypatch.setattr("api.get", lambda _: {"items": next(lists),
                                              "metadata": {"resourceVersion": "1"}})
    monkeypatch.setattr(Mirror, "follow", lambda _: None)
    recorder, notes = Recorder(), []
    Mirror("/api/v1/pods", "soak", lambda *change: notes.append(recorder.note(*change, ()))).list()
    assert {note.symptom for note in notes if note} == {failures.NO_PLUGIN, failures.VANISHED}


def failure(symptom=failures.NO_PLUGIN, node="node1", bound=101, seen=103, had_run=False,
            may_restart=False):
    return Failure("default/p", node, symptom, "", bound, seen, had_run, may_restart)


def judged(kind, delivery, **fields):
    fault = Fault(kind, "node1" if kind in faults.OF_A_NODE else None, 100, 110)
    verdict = failures.explain(failure(**fields), [fault], delivery)
    return "unexplained" if not verdict.fault else "ours" if verdict.is_ours else "not ours"


@pytest.mark.parametrize("kind, delivery, fields, verdict", [
    ("plugin kill", DEVICE_PLUGIN, {}, "ours"),
    ("plugin kill", DEVICE_PLUGIN, {"node": "node2"}, "unexplained"),
    ("plugin kill", DEVICE_PLUGIN, {"bound": 98, "seen": 99}, "unexplained"),
    ("plugin kill", DEVICE_PLUGIN, {"bound": 115, "seen": 116}, "ours"),
    ("plugin kill", DEVICE_PLUGIN, {"bound": 116, "seen": 117}, "unexplained"),
    ("plugin kill", DEVICE_PLUGIN, {"seen": 171}, "unexplained"),
    ("plugin kill", DEVICE_PLUGIN, {"symptom": failures.NO_GPU}, "unexplained"),
    ("plugin kill", DEVICE_PLUGIN, {"had_run": True}, "unexplained"),
    ("plugin kill", DRA, {}, "unexplained"),
    ("kubelet", DEVICE_PLUGIN, {}, "ours"),
    ("kubelet", DRA, {"symptom": failures.NOT_STARTED}, "not ours"),
    ("containerd", DRA, {"symptom": failures.FORGOTTEN, "had_run": True}, "not ours"),
    ("containerd", DRA, {"symptom": failures.KILLED, "had_run": True}, "unexplained"),
    ("truncation", DRA, {"symptom": failures.NO_FILES}, "ours"),
    ("broken card", DEVICE_PLUGIN, {"symptom": failures.REFUSED}, "not ours"),
    ("broken card", DEVICE_PLUGIN, {}, "unexplained"),
    ("API server", DEVICE_PLUGIN, {"symptom": failures.REFUSED, "node": "node2"}, "not ours"),
    ("leader", DEVICE_PLUGIN, {"symptom": failures.REFUSED}, "unexplained"),
    ("reboot", DEVICE_PLUGIN, {"bound": 1, "had_run": True, "may_restart": True}, "not ours"),
    ("reboot", DRA, {}, "unexplained"),
    ("renumbering reboot", DRA, {"symptom": failures.FORGOTTEN, "had_run": True}, "not ours"),
    ("renumbering reboot", DRA, {"symptom": failures.FORGOTTEN, "may_restart": True},
     "unexplained"),
    ("renumbering reboot", DRA, {"symptom": failures.EVICTED, "may_restart": True}, "unexplained"),
    ("renumbering reboot", DRA, {"symptom": failures.NO_GPU}, "unexplained")])
def test_a_fault_explains_only_what_it_may_cause(kind, delivery, fields, verdict):
    assert judged(kind, delivery, **fields) == verdict


def test_neither_an_earlier_reboot_nor_the_api_server_hides_a_failure_of_ours():
    kill = Fault("plugin kill", "node1", 100)
    history = [Fault("reboot", "node1", 70, 99), kill, Fault("API server", None, 102)]
    assert failures.explain(failure(failures.REFUSED), history, DEVICE_PLUGIN).fault is kill


def test_the_causes_name_only_faults_that_exist():
    assert {kind for cause in failures.CAUSES for kind in cause.faults} <= faults.FAULTS.keys()


OURS = Verdict(failure(), Fault("plugin kill", "node1", 100), True)
NOT_OURS = Verdict(failure(), Fault("reboot", "node1", 100), False)
UNEXPLAINED = failures.explain(failure(), [], DEVICE_PLUGIN)


@pytest.mark.parametrize("delivery, pods, verdicts, findings", [
    (DRA, 5000, [NOT_OURS] * 300, []),
    (DRA, 5000, [OURS], ["too many failed"]),
    (DEVICE_PLUGIN, 5000, [OURS] * 24 + [NOT_OURS] * 300, []),
    (DEVICE_PLUGIN, 5000, [OURS] * 25, ["too many failed"]),
    (DEVICE_PLUGIN, 10000, [OURS] * 49, []),
    (DEVICE_PLUGIN, 150, [OURS] * 25, ["too many failed"]),
    (DEVICE_PLUGIN, 5000, [UNEXPLAINED], ["unexplained"])])
def test_the_bounds(delivery, pods, verdicts, findings):
    assert [kind for kind, _ in report.broken_bounds(delivery, pods, verdicts)] == findings


def test_the_report_counts_failures_by_cause():
    summary = report.summary(DEVICE_PLUGIN, 5000, [OURS.fault, NOT_OURS.fault],
                             [OURS, NOT_OURS, OURS, UNEXPLAINED], collections.Counter())
    assert [(row["fault"], row["pods"], row["byAmvgpu"]) for row in summary["failures"]] == [
        ("plugin kill", 2, True), ("reboot", 1, False), ("unexplained", 1, True)]
    lines = list(report.lines(summary))
    assert lines[0] == "Delivery device-plugin: 5000 pods, 2 faults, 4 failed pods"
    assert lines[-1].endswith("state files: 3 (0.06 %); at most 24 may")
