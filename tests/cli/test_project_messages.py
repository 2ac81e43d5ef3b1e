"""What plan says about Projects and options that will not do what their author expects."""
import pytest

from objects import node, pod, project
from planning import attempt

KUEUE = "kueue.x-k8s.io/"


def with_spec(name, gpus=0, **spec):
    made = project(name, gpus)
    made["spec"].update(spec)
    return made


def marked(where, marks, *size, **fields):
    made = pod("p", *size, namespace="a", **fields)
    made["metadata"].setdefault(where, {}).update(marks)
    return made


def test_an_option_beside_its_project_is_not_warned_of():
    fixed = marked("annotations", {"amvgpu.io/preemptible": "false"})
    assert attempt([node("n1"), project("a", 1), fixed]).stderr == ""


@pytest.mark.parametrize("projects, where, key, why", [
    (0, "annotations", "admission-gated-by", "has an effect only under a Project"),
    (0, "labels", "priority-class", "has an effect only under a Project"),
    (0, "labels", "pod-group-name", "has an effect only under a Project"),
    (1, "annotations", "job-min-parallelism", "applies only to a job"),
    (1, "annotations", "pod-group-total-count", "needs the label"),
    (1, "labels", "queue-name", "selects no queue")])
def test_a_key_that_cannot_apply_is_warned_of(projects, where, key, why):
    result = attempt([node("n1"), *[project("a", 1)] * projects, marked(where, {KUEUE + key: "2"})])
    assert f"{KUEUE}{key} {why}" in result.stderr


@pytest.mark.parametrize("projects, warning", [
    ([with_spec("a", parent="gone")], "names the parent"),
    ([with_spec("a", zones=["far"])], "names the zone"),
    ([project("a", 3), with_spec("b", nodes=["n1"])], "leave it less"),
    ([project("a", 2), project("c", 2), with_spec("b", nodes=["n1"])], "share them are ensured 4"),
    ([with_spec("a", 4, nodes=["n1"]), with_spec("b", 4, parent="a")], None)])
def test_what_a_project_counts_on_in_vain_is_warned_of(projects, warning):
    result = attempt([node("n1", 2), node("n2", 2), *projects])
    assert result.returncode == 0
    assert warning in result.stderr if warning else result.stderr == ""


@pytest.mark.parametrize("projects, fix", [
    ([with_spec("r", limit={"cpu": "1"}), with_spec("a", parent="r", quota={"cpu": "2"})],
     "its limit is 1; raise the limit"),
    ([project("r", 2), with_spec("a", 0, parent="r"), with_spec("b", 2, parent="r"),
      with_spec("a", 2, parent="r")], "lower the other first"),
    ([project("a", 0), project("b", 2), project("a", 2)], "lower the other first"),
    ([project("p0", 0), *[with_spec(f"p{i + 1}", parent=f"p{i}") for i in range(800)]],
     "at most 32 levels, and project p32 lies deeper")])
def test_a_refusal_names_the_fix(projects, fix):
    result = attempt([node("n1", 2), *projects])
    assert result.returncode == 1 and fix in result.stderr
