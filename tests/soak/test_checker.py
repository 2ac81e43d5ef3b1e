"""A sound node passes the soak's checker, and each kind of harm fails it."""
import pytest

import checker
import objects
import plant
from checker import Checker, Look, Process

ADDRESS = "0000:01:00.0"


def running(name, mib=1024, namespace="default"):
    pod = objects.pod(name, mib, 25, namespace=namespace, nodeName="node1",
                      annotations={objects.ALLOCATED: f"card,AMD,{mib},76:;"})
    return {**pod, "status": {"phase": "Running"}}


def sound(time=0):
    return Look(time, {"a": running("a", namespace="steady"), "b": running("b", 2048)},
                {"card": objects.card("card", custominfo={"pciBDF": ADDRESS})},
                {7: {"address": ADDRESS, "totalBytes": objects.CARD_MIB << 20}},
                [Process(1, "a", "main", {7: 1024}, {7: set(range(72))}),
                 Process(2, "b", "main", {7: 2048}, {7: set(range(72, 144))})])


def waiting(mib):
    return {**objects.pod("c", mib, 25), "status": {"phase": "Pending"}}


def kinds(harm):
    judge = Checker()
    assert not list(judge.judge(sound()))
    looks = [sound(1), sound(2 + checker.PATIENCE)]
    for look in looks:
        harm(look)
    return {kind for look in looks for kind, _ in judge.judge(look)}


KILLED = {"containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 137}}}]}


@pytest.mark.parametrize("kind, harm", [
    ("overbooked", lambda look: look.pods.update(c=running("c", objects.CARD_MIB - 3071))),
    ("overbooked", lambda look: look.pods.update({name: running(name) for name in "cde"})),
    ("shared CUs", lambda look: look.processes[1].cus.update({7: set(range(71, 143))})),
    ("wrong limits", lambda look: look.processes[1].mib.update({7: 1024})),
    ("wrong limits", lambda look: look.processes[1].cus[7].update(range(144, 152))),
    ("wrong limits", lambda look: look.processes[1].cus.update({7: set(range(72, 136))})),
    ("wrong limits", lambda look: look.gpus[7].update(address="0000:02:00.0")),
    ("lost", lambda look: look.processes.pop(0)),
    ("lost", lambda look: look.pods["b"]["status"].update(KILLED)),
    ("lost", lambda look: look.pods["b"]["status"].update(reason="UnexpectedAdmissionError")),
    ("stuck", lambda look: look.pods.update(c=waiting(objects.CARD_MIB - 3072))),
    ("stuck", lambda look: look.pods.update(c={**running("c"), "status": {"phase": "Pending"}})),
])
def test_each_harm_is_named(kind, harm):
    assert kinds(harm) == {kind}


def test_a_pod_that_does_not_fit_may_wait():
    assert not kinds(lambda look: look.pods.update(c=waiting(objects.CARD_MIB - 3071)))


@pytest.mark.parametrize("status, outcome", [
    ({"phase": "Succeeded"}, ("Succeeded", "")),
    ({"phase": "Failed", "reason": "Evicted", "message": "no disk"}, ("Evicted", "no disk")),
    ({"phase": "Failed", "initContainerStatuses": [{"state": {"terminated": {
        "reason": "Error", "exitCode": 3, "message": "no GPU"}}}]}, ("Error 3", "no GPU"))])
def test_an_ended_pod_is_counted_under_its_cause(status, outcome):
    assert checker.outcome({"status": status}) == outcome


def test_leftovers_are_named():
    look = sound()
    assert not list(checker.leftovers(look, ["a", "b"], ["one.sock"]))
    del look.pods["b"]
    assert len(list(checker.leftovers(look, ["a", "b"], ["one.sock", "two.sock"]))) == 3


@pytest.mark.parametrize("after, found", [
    ({"plugin": (21, 5000)}, 0), ({"plugin": (30, 4000)}, 1), ({"plugin": (20, 9000)}, 1), ({}, 1)])
def test_growth_is_named(after, found):
    assert len(list(checker.growth({"plugin": (20, 4000)}, after))) == found


@pytest.mark.parametrize("name", plant.BUGS)
def test_each_planted_bug_still_has_its_place(name):
    _, file, sound_text, _ = plant.BUGS[name]
    assert (plant.ROOT / file).read_text().count(sound_text) == 1
