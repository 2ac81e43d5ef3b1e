"""What a Project may say, and what its status tells when its quota cannot be had."""
import pytest

import api
import scene
from objects import CARD_MIB, node, pod, project, with_spec
from observing import eventually
from projects import PROJECTS, add_projects, condition
from scene import bound, create, run


def test_a_limit_below_the_quota_is_refused(add_nodes):
    add_nodes(node("n1", 4))
    with pytest.raises(api.Refused, match="spec.limit.gpus.*raise the limit"):
        create(with_spec(project("a", 2), limit={"gpus": 1}))
    create(with_spec(project("a", 2), limit={"gpus": 2}, weight=0.5, minRunSeconds=600))


def test_a_cycle_of_parents_is_refused(add_nodes):
    add_nodes(node("n1", 4))
    add_projects(project("a", 1), with_spec(project("b", 1), parent="a"))
    for parent in "ab":
        with pytest.raises(api.Refused, match="spec.parent.*cycle"):
            api.patch(f"{PROJECTS}/a", {"spec": {"parent": parent}})


def test_children_above_their_parent_are_refused(add_nodes):
    add_nodes(node("n1", 8))
    add_projects(project("a", 3), with_spec(project("b", 2), parent="a"))
    with pytest.raises(api.Refused, match="children of project a are ensured 4"):
        create(with_spec(project("c", 2), parent="a"))
    with pytest.raises(api.Refused, match="children of project a are ensured 2"):
        api.patch(f"{PROJECTS}/a", {"spec": {"quota": {"gpus": 1}}})
    create(with_spec(project("c", 1), parent="a"))


def test_a_project_is_starved_while_ensured_pods_of_others_hold_its_room(add_nodes):
    add_nodes(node("n1", 2))
    add_projects(project("a", 1), project("b", 1))
    run(*(pod(f"half{i}", CARD_MIB // 2, 50, namespace="b",
              annotations={"amd.com/use-gpu-uuid": f"n1-{i}"}) for i in range(2)))
    create(pod("whole", namespace="a"))
    eventually(lambda: condition("a", "Starved").get("status") == "True", "the condition", 40)
    assert condition("b", "Starved").get("status") != "True" and scene.stopping() == set()
    scene.stop("b/half0")
    bound("a/whole")
    eventually(lambda: condition("a", "Starved").get("status") != "True", "it to end", 40)
