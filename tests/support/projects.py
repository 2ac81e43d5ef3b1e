"""Projects on a control plane without real nodes."""
import api
import scene
from objects import pod
from observing import eventually

PROJECTS = "/apis/amvgpu.io/v1alpha1/projects"


def status(name):
    return api.get(f"{PROJECTS}/{name}").get("status", {})


def condition(name, kind):
    return {item["type"]: item for item in status(name).get("conditions", [])}.get(kind, {})


def await_state(name, reason):
    eventually(lambda: condition(name, "Ready").get("reason") == reason,
               f"project {name} to be {reason}", 40)


def add_projects(*projects):
    scene.create(*projects)
    for item in projects:
        await_state(item["metadata"]["name"], "Ready")
        check = pod("check", gpu=0, namespace=item["metadata"]["name"])
        eventually(lambda: scene.would_be_gated(check), "the API server to follow")
