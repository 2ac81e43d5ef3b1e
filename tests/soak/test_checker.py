"""A sound node passes the soak's checker, and each kind of harm fails it."""
import dataclasses

import pytest

import checker
import objects
import plant
import workloads
from checker import Checker, Look, Process
from pod_facts import DEVICE_PLUGIN, DRA

ADDRESS = "0000:01:00.0"


def running(name, mib=1024, namespace="default"):
    pod = objects.pod(name, mib, 25, namespace=namespace, nodeName="node1",
                      annotations={objects.ALLOCATED: f"card,AMD,{mib},76:;"})
    return {**pod, "status": {"phase": "Running"}}


def sound(time=0):
    return Look(time, {"a": running("a", namespace="steady"), "b": running("b", 2048)},
                {"card": objects.card("card", custominfo={"pciBDF": ADDRESS})},
                {7: {"address": ADDRESS, "totalBytes": objects.CARD_MIB << 20,
                     "keptBackBytes": 88 << 20}},
                [Process(1, "a", "main", {7: 1024}, {7: set(range(72))}),
                 Process(2, "b", "main", {7: 2048}, {7: set(range(72, 144))})])


def waiting(mib):
    return {**objects.pod("c", mib, 25), "status": {"phase": "Pending"}}


def kinds(harm):
    judge = Checker(DEVICE_PLUGIN)
    assert not list(judge.judge(sound()))
    looks = [sound(1), sound(2 + checker.PATIENCE)]
    for look in looks:
        harm(look)
    return {kind for look in looks for kind, _ in judge.judge(look)}


@pytest.mark.parametrize("kind, harm", [
    ("overbooked", lambda look: look.pods.update(c=running("c", objects.CARD_MIB - 3071))),
    ("overbooked", lambda look: look.pods.update({name: running(name) for name in "cde"})),
    ("shared CUs", lambda look: look.processes[1].cus.update({7: set(range(71, 143))})),
    ("wrong limits", lambda look: look.processes[1].mib.update({7: 1024})),
    ("wrong limits", lambda look: look.processes[1].cus[7].update(range(144, 152))),
    ("wrong limits", lambda look: look.processes[1].cus.update({7: set(range(72, 136))})),
    ("wrong limits", lambda look: look.gpus[7].update(address="0000:02:00.0")),
    ("lost", lambda look: look.processes.pop(0)),
    ("stuck", lambda look: look.pods.update(c=waiting(objects.CARD_MIB - 3072))),
    ("stuck", lambda look: look.pods.update(c={**running("c"), "status": {"phase": "Pending"}})),
])
def test_each_harm_is_named(kind, harm):
    assert kinds(harm) == {kind}


def test_a_pod_that_does_not_fit_may_wait():
    assert not kinds(lambda look: look.pods.update(c=waiting(objects.CARD_MIB - 3071)))


def test_only_a_reboot_may_end_a_steady_process():
    def findings(*looks):
        judge = Checker(DEVICE_PLUGIN)
        return [kind for boots, processes in looks for kind, _ in judge.judge(
            dataclasses.replace(sound(), boots=boots, processes=processes))]
    all_run = sound().processes
    assert not findings((0, all_run), (None, all_run), (None, []), (1, []), (1, all_run))
    assert not findings((0, all_run), (1, []))
    assert findings((0, all_run), (1, all_run), (1, [])) == ["lost"]


def test_pods_by_claim_are_held_to_their_sizes():
    look = sound()
    renamed, templated = look.pods["a"]["spec"], look.pods["b"]["spec"]
    limits = renamed["containers"][0]["resources"]["limits"]
    limits["amvgpu.io/gpu"] = limits.pop("amd.com/gpu")
    renamed["resourceClaims"] = [{"name": "amvgpu-gpu-0", "resourceClaimName": "a-main-x"}]
    workloads.use_template(look.pods["b"], "medium")
    templated["containers"][0]["resources"]["limits"] = {"amvgpu.io/claims": "1"}
    look.pods["b"]["metadata"]["annotations"][objects.ALLOCATED] = ";card,AMD,6001,30:;"
    look.processes[1] = Process(2, "b", "main", {7: 6001}, {7: set(range(72, 96))})
    assert not list(Checker(DRA).judge(look))
    assert {kind for kind, _ in Checker(DEVICE_PLUGIN).judge(look)} == {"wrong delivery"}
    look.processes[1].mib[7] = objects.CARD_MIB
    assert {kind for kind, _ in Checker(DRA).judge(look)} == {"wrong limits"}


def test_a_claim_without_its_pod_is_named():
    claim = {"metadata": {"namespace": "red", "name": "c", "ownerReferences": [{"uid": "a"}]}}
    assert not list(checker.claims_without_pods([claim], {"a": running("a")}))
    assert len(list(checker.claims_without_pods([claim], {"b": running("b")}))) == 1


def test_leftovers_are_named():
    look = sound()
    assert not list(checker.leftovers(look, ["a", "b"], {"dir": ["one.sock"]}))
    del look.pods["b"]
    assert len(list(checker.leftovers(look, ["a", "b"], {"dir": ["one.sock", "two.sock"]}))) == 3


@pytest.mark.parametrize("after, found", [
    ({"plugin": (21, 5000)}, 0), ({"plugin": (30, 4000)}, 1), ({"plugin": (20, 9000)}, 1), ({}, 1)])
def test_growth_is_named(after, found):
    assert len(list(checker.growth({"plugin": (20, 4000)}, after))) == found


@pytest.mark.parametrize("name", plant.BUGS)
def test_each_planted_bug_still_has_its_place(name):
    bug = plant.BUGS[name]
    assert (plant.ROOT / bug.file).read_text().count(bug.sound) == 1
