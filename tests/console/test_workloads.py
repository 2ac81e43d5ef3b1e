"""Owners of any kind, refused pods, rollouts, counts, secrets and several contexts."""
import json
import os
from pathlib import Path

import pytest
import yaml

import api
import replicas
import scene
from commands import amvgpu, attempt, explained, findings, fixes, view
from logins import ALL, Person
from objects import deployment, job, owned_by, pod
from observing import eventually
from scene import create


def rows(project):
    return {f"{it['kind']}/{it['name']}": it["state"]
            for it in view("project", "describe", project)["workloads"]}


@pytest.fixture(autouse=True)
def kubelet():
    yield
    scene.remove_created()
    eventually(lambda: scene.stop_all_stopping() or len(scene.pods()) == 2, "the pods to go")


def test_a_workload_stands_under_its_top_owner_also_when_its_pods_are_refused():
    scene.install_kinds(("example.com/v1", "AIMService"), ("example.com/v1", "Predictor"))
    service, predictor = ({"apiVersion": "example.com/v1", "kind": kind,
                           "metadata": {"name": name, "namespace": "vision"}}
                          for kind, name in (("AIMService", "chat"), ("Predictor", "chat-p")))
    create(service)
    create(owned_by(scene.stored(service), predictor))
    refused = owned_by(scene.stored(predictor),
                       deployment(pod("chat-d", 1024, 150, namespace="vision"), 1))
    create(refused, job(pod("bad", 1024, 150, namespace="vision"), 1))
    eventually(lambda: rows("vision") == {"AIMService/chat": "Refused", "Job/bad": "Refused",
                                          "Pod/vision-pod": "Running"}, "the refusals", 30)
    for name in ("aimservice/chat", "aimservices.example.com/chat", "deploy/chat-d", "job/bad"):
        assert "from 1 to 100" in explained(name, "refused", "-n", "vision")["details"][0]

    api.patch(f"{scene.collection(refused)}/chat-d",
              {"spec": {"template": {"spec": pod("p", gpu=4)["spec"]}}})
    explained("aimservice/chat", "quota", "-n", "vision")
    assert "has no aimservice" in amvgpu("explain", "aimservice/none", "-n", "vision", status=1)
    api.delete(f"{scene.collection(refused)}/chat-d")


def test_a_deployment_that_only_tolerates_gpu_nodes_is_no_workload():
    create(deployment(pod("web", gpu=0, namespace="loose", tolerations=[
        {"key": "amd.com/gpu", "operator": "Exists"}]), 1))
    assert [it["name"] for it in Person("root").view(ALL, "workloads")["workloads"]] == [
        "speech-pod", "vision-pod"]


def test_a_rollout_that_waits_for_itself_is_told_to_stop_an_old_pod_first():
    def serving():
        return list(scene.placed("loose"))
    create(deployment(pod("serve", gpu=2, namespace="loose"), 1))
    old, = eventually(serving, "its pod")
    scene.set_status(f"loose/{old}", phase="Running",
                     conditions=[{"type": "Ready", "status": "True"}])
    replicas.run("kubectl", "rollout", "restart", "-n", "loose", "deployment/serve")
    command, = fixes(explained("deployment/serve", "Its own rollout", "-n", "loose"))
    replicas.run("sh", "-c", command)
    eventually(lambda: scene.stop_all_stopping() or serving() not in ([], [old]), "the new pod")


def test_counts_agree_and_both_sides_see_a_preemption():
    create(deployment(pod("borrower", namespace="loose"), 3))
    eventually(lambda: len(scene.placed("loose")) == 2, "two of its pods")
    create(pod("owner", 147456, 75, namespace="vision"), pod("more", 49152, 25, namespace="speech"))
    scene.bound("vision/owner")
    root = Person("root")
    for name in scene.placed("loose"):
        scene.set_status(f"loose/{name}", phase="Running")

    def counts():
        totals = root.view(ALL, "overview")["totals"]
        projects = view("project", "list")["projects"]
        return [(totals[key], sum(it[key] for it in projects)) for key in ("running", "waiting")]
    eventually(lambda: counts() == [(5, 3), (2, 1)], "the counts", 30)

    amvgpu("project", "set-quota", "speech", "--gpus", 2)
    try:
        victim, = eventually(scene.stopping, "a victim")
        assert "by a workload of namespace speech" in scene.await_event(victim, "Preempted")
        caused = eventually(lambda: view("project", "describe", "speech")["causedPreemptions"],
                            "the other side's event")
        assert [(it["name"], it["message"]) for it in caused] == [
            ("more", "It pre-empts 1 workload of namespace loose")]
    finally:
        amvgpu("project", "set-quota", "speech", "--gpus", 1)


def test_a_secret_says_when_its_source_has_changed_and_only_that_source_is_fetched():
    def states():
        return {it["name"]: it["state"] for it in view("project", "describe", "speech")["secrets"]}

    def copy():
        return api.get("/api/v1/namespaces/speech/secrets/keys")["data"]["AWS_ACCESS_KEY_ID"]
    create(*({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name},
              "data": {"AWS_ACCESS_KEY_ID": value, "AWS_SECRET_ACCESS_KEY": value}}
             for name, value in (("keys", "b2xk"), ("private", "aHVzaA=="))))
    amvgpu("project", "add-secret", "speech", "default/keys")
    amvgpu("project", "add-bucket", "speech", "keys", "--credentials", "default/keys")
    assert "is an assigned bucket" in amvgpu("project", "add-secret", "speech", "default/keys",
                                             "--name", "s3-keys", status=1)
    assert "without s3://" in amvgpu("project", "add-bucket", "speech", "s3://data", status=1)
    api.patch("/api/v1/namespaces/default/secrets/keys", {"data": {"AWS_ACCESS_KEY_ID": "bmV3"}})
    assert states() == {"keys": "Changed", "s3-keys": "Changed"}
    assert amvgpu("project", "refresh-secrets", "speech").count("renewed") == 2
    assert (states(), copy()) == ({"keys": "Current", "s3-keys": "Current"}, "bmV3")

    api.patch("/api/v1/namespaces/default/secrets/keys", {"data": {"ROOT": "aHVzaA=="}})
    for kind, status in (("secret", 1), ("bucket", 0)):
        api.patch("/api/v1/namespaces/speech/secrets/s3-keys",
                  {"metadata": {"labels": {"amvgpu.io/assigned": kind}}})
        amvgpu("project", "refresh-secrets", "speech", "s3-keys", status=status)
    assert "ROOT" not in api.get("/api/v1/namespaces/speech/secrets/s3-keys")["data"]

    api.patch("/api/v1/namespaces/speech/secrets/keys",
              {"metadata": {"annotations": {"amvgpu.io/copied-from": "default/private"}}})
    api.delete("/api/v1/namespaces/default/secrets/keys")
    assert "no record" in amvgpu("project", "refresh-secrets", "speech", status=1)
    assert (states()["s3-keys"], copy()) == ("SourceGone", "bmV3")
    for name in ("keys", "s3-keys"):
        amvgpu("project", "remove-secret", "speech", name)


def test_users_are_listed_and_the_doctor_warns_of_those_who_may_be_privileged():
    assert amvgpu("users", "--no-headers").split() == ["bob@example.com", "User", "speech", "admin"]
    warning = findings("-n", "loose").get("privileges")
    assert warning["message"].endswith("in project speech")
    replicas.run("sh", "-c", warning["fix"].partition(": ")[2])
    assert "privileges" not in findings("-n", "loose")


def test_several_contexts_are_summed_and_one_that_is_down_is_marked(tmp_path):
    config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
    config["clusters"].append({"name": "down", "cluster": {"server": "https://127.0.0.1:1"}})
    local = config["clusters"][0]["cluster"]  # with its port spelled out, it passes for another
    config["clusters"].append(
        {"name": "twin", "cluster": {**local, "server": local["server"] + ":443"}})
    config["contexts"] += [{"name": name, "context": {"cluster": cluster, "user": "admin"}}
                           for name, cluster in (("twin", "twin"), ("down", "down"),
                                                 ("same", "local"))]
    (tmp_path / "config").write_text(json.dumps(config))
    several = {"kubeconfig": str(tmp_path / "config")}

    projects = view("project", "list", "--all-contexts", **several)
    assert {it["name"]: it["answers"] for it in projects["contexts"]} == {
        "local": True, "twin": True, "same": True, "down": False}
    assert {it["name"]: it["ensuredGpus"] for it in projects["totals"]} == {
        "speech": 2, "vision": 2}
    done = attempt("gpus", "--contexts", "twin,down", **several)
    assert done.returncode == 3 and "Context down is left out" in done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["CONTEXT"] + ["twin"] * 4
    table = amvgpu("usage", "--context", "local", "--context", "twin", "-o", "csv", **several)
    assert table.startswith("context,name,") and "\ntwin,speech,Project," in table
    assert "no context" in amvgpu("usage", "--contexts", "typo", status=1, **several)
