"""Every read and change is decided by the viewer's own rights, behind a real login."""
import json

import pytest

import api
import replicas
import scene
from commands import amvgpu, kubeconfig_of, view
from logins import ALL, Person, bind
from objects import pod
from observing import eventually
from projects import PROJECTS

VIEWS = ["overview", "nodes", "zones", "projects", "project", "workloads", "explain", "usage",
         "users", "kubeconfig", "clusters"]
ACTIONS = ["createProject", "changeProject", "deleteProject", "setMember", "addSecret", "addBucket",
           "refreshSecrets", "removeSecret", "deleteWorkload", "resize", "assignNodes"]


def state():
    paths = [PROJECTS, "/api/v1/pods", "/api/v1/secrets",
             "/apis/rbac.authorization.k8s.io/v1/rolebindings"]
    return [(item["metadata"]["uid"], item["metadata"].get("annotations"), item.get("spec"),
             item.get("subjects"), item["metadata"].get("deletionTimestamp"))
            for path in paths for item in api.get(path)["items"]]


def test_each_person_is_offered_their_own_projects():
    offered = {name: json.loads(Person(name).send("contexts")[1])["contexts"]
               for name in ("root", "ann", "bob", "stranger")}
    assert offered == {"root": [ALL], "ann": ["vision"], "bob": ["speech"], "stranger": []}


@pytest.mark.parametrize("name, own, other",
                         [("ann", "vision", "speech"), ("bob", "speech", "vision")])
def test_no_route_reads_or_changes_another_project(name, own, other):
    Person("root").view(ALL, "overview")  # so the server has read everything, for someone else
    person = Person(name)
    eventually(lambda: person.view(own, "usage")["projects"], "the project's report")
    before = state()
    aimed = dict(name=other, project=other, namespace=other, kind="Pod", search="-pod",
                 issuer="https://login.example.com", clientId="c", size=100)
    for context in (own, other, ALL, "", "kube-system", f"{own}/../{other}"):
        for view_name in VIEWS:
            for more in ({}, aimed, {**aimed, "name": f"{other}-pod"}):
                status, text = person.send("view", context=context, view=view_name, **more)
                assert status != 200 or (context == own and other not in text), (view_name, text)
        for action in ACTIONS:
            status, text = person.send("act", **{
                **aimed, "context": context, "action": action, "name": f"{other}-pod",
                "kind": "User" if action == "setMember" else "Pod", "role": "admin",
                "spec": {"quota": {"gpus": "2"}}, "nodes": {"n1": own}, "bucket": "data",
                "source": f"{own}/none", "size": {"gpumem": 1024}})
            assert status in (400, 403, 404), (action, text)
    assert state() == before


def test_a_viewer_changes_nothing_of_their_own_project_and_its_admin_only_what_is_theirs():
    ending = dict(action="deleteWorkload", kind="Pod", namespace="vision", name="vision-pod")
    assert Person("ann").send("act", context="vision", **ending)[0] == 403
    bob = Person("bob")
    assert bob.send("act", context="speech", action="changeProject", project="speech",
                    spec={"quota": {"gpus": "3"}})[0] == 403
    scene.create(pod("extra", 1024, 5, namespace="speech"))
    assert bob.send("act", context="speech",
                    **{**ending, "namespace": "speech", "name": "extra"})[0] == 200


def test_another_site_and_nobody_are_refused():
    root = Person("root")
    request = dict(context=ALL, action="deleteProject", project="vision")
    for headers in ({}, {"Origin": "https://evil.example.com", "Content-Type": "text/plain"},
                    {"X-Requested-With": "amvgpu", "Sec-Fetch-Site": "cross-site"},
                    {"X-Requested-With": "amvgpu", "Sec-Fetch-Site": "same-site"}):
        assert root.send("act", headers, **request)[0] == 403
    token = (api.folder() / "token").read_text().strip()
    for headers in ({}, {"Authorization": f"Bearer {token}"}, {"X-Forwarded-User": "root"}):
        assert Person().send("act", {"X-Requested-With": "amvgpu", **headers}, **request)[0] == 401
    assert api.get(f"{PROJECTS}/vision")


def test_a_new_token_goes_on_with_what_was_read():
    first = Person("root")
    began = eventually(lambda: first.view(ALL, "overview")["history"][1:], "two samples")[0]
    assert began in Person("root").view(ALL, "overview")["history"]


def test_a_far_day_is_answered():
    assert Person("ann").view("vision", "usage", since="9999-12")["projects"] == []


def test_what_was_read_is_not_shown_once_the_token_or_the_right_has_ended():
    bind("brief@example.com", "view", "vision")
    bind("leaver@example.com", "view")
    brief, leaver = Person("brief"), Person("leaver")
    assert "vision-pod" in json.dumps(brief.view("vision", "workloads"))
    assert "speech-pod" in json.dumps(leaver.view(ALL, "workloads"))
    assert json.loads(leaver.send("contexts")[1])["contexts"] == [ALL, "speech", "vision"]
    assert [it["name"] for it in leaver.view("vision", "projects")["projects"]] == ["vision"]
    replicas.run("kubectl", "delete", "clusterrolebinding", "leaver")
    eventually(lambda: leaver.send("view", context=ALL, view="workloads")[0] == 403, "its end", 20)
    eventually(lambda: brief.send("view", context="vision", view="workloads")[0] == 401,
               "its token to expire", 40)


def test_the_commands_show_a_member_with_only_view_their_own_project():
    member = {"kubeconfig": kubeconfig_of("carl", "vision")}
    bind("carl", "view", "vision")
    scene.create(pod("large", gpu=4, namespace="vision"))
    eventually(lambda: view("usage", **member)["projects"], "the project's report")
    shown = {command: view(*command.split(), **member) for command in (
        "project list", "project describe vision", "usage", "zones", "gpus", "top -A",
        "explain large")}
    assert "speech" not in json.dumps(shown)
    assert shown["project list"]["projects"][0]["ensured"]["gpus"] == "1"
    assert [(it["name"], it["gpus"]) for it in shown["zones"]["zones"]] == [("east", 4)]
    assert [(it["state"], it["memoryMiB"], it["bookedMiB"]) for it in shown["gpus"]["cards"]] == [
        ("Ready", 196608, 49152)]
    assert shown["usage"]["projects"][0]["gpuHours"] > 0
    assert "quota" in shown["explain large"]["answer"]
    assert "project that you may view" in amvgpu("usage", "-n", "speech", status=1, **member)
