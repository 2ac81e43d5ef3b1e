"""The commands that change Projects: their flags, what they show, and their warnings."""
import pytest

import api
import scene
from commands import amvgpu as command, attempt, view
from objects import node, pod, project
from observing import eventually
from scene import create, run

PROJECTS = "/apis/amvgpu.io/v1alpha1/projects"


def warnings(*arguments):
    done = attempt(*arguments)
    assert done.returncode == 0, done.stderr
    lines = done.stderr.splitlines()
    assert all(line.startswith("warning: ") for line in lines) and "warning" not in done.stdout
    return lines


def create_by_command(name, *flags):
    scene.CREATED.append(f"{PROJECTS}/{name}")
    return warnings("project", "create", name, *flags)


def test_limits_parents_weights_and_minimum_runs_are_set_shown_and_removed(add_nodes):
    add_nodes(node("n1", 4))
    assert create_by_command("a", "--gpus", 3) == []
    assert create_by_command("b", "--gpus", 1, "--parent", "a", "--limit-gpus", 2, "--limit-cpu", 8,
                             "--limit-memory", "8Gi", "--limit-ephemeral-storage", "1Gi",
                             "--weight", "0.5", "--min-run-seconds", 600) == []
    limit = {"gpus": "2", "cpu": "8", "memory": "8Gi", "ephemeral-storage": "1Gi"}
    rules = {"limit": limit, "parent": "a", "weight": 0.5, "minRunSeconds": 600}
    for shown in (api.get(f"{PROJECTS}/b")["spec"], view("project", "describe", "b")):
        assert {key: shown[key] for key in rules} == rules
    assert view("project", "describe", "a")["children"] == ["b"]
    header, _, row = map(str.split, command("project", "list", "-o", "wide").splitlines())
    cells = dict(zip(header, row))
    assert [cells[column] for column in ("PARENT", "LIMIT", "WEIGHT")] == ["a", "2", "0.5"]
    assert "Parent: a Children: none Weight: 0.5 Minimum run: 600s" in " ".join(
        command("project", "describe", "b").split())

    command("project", "set-quota", "b", "--limit-gpus", "none", "--parent", "none",
            "--weight", "none", "--min-run-seconds", "none")
    shown = view("project", "describe", "b")
    del limit["gpus"]
    assert [shown[key] for key in rules] == [limit, "", 1, 0]


@pytest.mark.parametrize("flags, status, saying", [
    (["--weight", "heavy"], 2, "not a number"),
    (["--min-run-seconds", "10m"], 2, "whole number"),
    (["--limit-gpus", "two"], 1, "number of GPUs"),
    (["--gpus", "2", "--limit-gpus", "1"], 1, "raise the limit")])
def test_bad_values_are_refused_with_the_reason(flags, status, saying):
    assert saying in command("project", "create", "a", *flags, status=status)


def test_a_missing_zone_or_parent_is_warned_of_once(add_nodes):
    add_nodes(node("n1", labels={"amvgpu.io/zone": "east"}))
    zone, parent = create_by_command("a", "--zones", "east,esat", "--parent", "nobody")
    assert "esat" in zone and "nobody" in parent
    assert warnings("project", "set-quota", "a", "--gpus", 1) == []


def test_harm_to_another_project_is_warned_of(add_nodes):
    add_nodes(node("n1", 2, labels={"amvgpu.io/zone": "east"}), node("n2", 2))
    create(project("a", 2, zones=["east"]), project("b", 1))
    taken, = warnings("zones", "assign", "b", "n1")
    assert "project a is ensured 2 GPUs" in taken
    assert warnings("zones", "release", "n1") == []
    first, = warnings("project", "set-quota", "b", "--cpu", 8)
    assert "first cpu quota. In project a," in first


def test_a_family_is_warned_of_borrowing_and_of_losing_its_parent(add_nodes):
    add_nodes(node("n1", 4))
    create(project("a", 2))
    eventually(lambda: scene.would_be_gated(pod("p", namespace="a")), "the project")
    run(pod("p", gpu=2, namespace="a"))
    eventually(lambda: view("project", "describe", "a")["used"].get("gpus") == "2", "its status")
    squeezed, = create_by_command("b", "--gpus", 1, "--parent", "a")
    assert "namespace a uses 2 GPUs" in squeezed and "only 1" in squeezed
    orphaned, borrows = warnings("project", "delete", "a")
    assert "project b has lost its parent a" in orphaned and "now borrow" in borrows
