"""What programs written against a release rely on, as sets of names that can be compared.

tests/vectors/released.json holds the last release's. tests/upgrade checks that it does, and with
AMVGPU_RECORD=1 writes it.
"""
import contextlib
import json
import re
import subprocess

import yaml

import cluster
from cluster import NODE, SYSTEM, container, create, held, kubectl, pod
from objects import resource_quota
from observing import eventually
from paths import ROOT

RECORD = ROOT / "tests/vectors/released.json"
VIEWS = ["gpus", "top -A", "zones", "doctor", "explain runs", "explain waits", "project list",
         "project describe default", f"partition {NODE} cpx --dry-run"]


def output(*command):
    return subprocess.run(command, text=True, capture_output=True, timeout=120).stdout


def keys(value, path=""):
    """Such as ".cards[].id: str". A null has no type, as it stands for any."""
    if isinstance(value, dict):
        return {it for key, item in value.items() for it in keys(item, f"{path}.{key}")} | {path}
    if isinstance(value, list):
        return {it for item in value for it in keys(item, f"{path}[]")} | {path}
    kind = {bool: "bool", int: "number", float: "number", str: "text"}.get(type(value))
    return {path, f"{path}: {kind}"} if kind else {path}


def flags(program, *command):
    """Of the command and of all below it."""
    text = output(program, *command, "--help")
    found = {" ".join([*command, flag])
             for line in re.findall(r"^  (-\S+)", text, re.MULTILINE)
             for flag in re.findall(r"--?[a-zA-Z][\w-]*", line)}
    listed = re.split(r"(?im)^(?:sub)?commands:$", text)[1:]
    for name in re.findall(r"^  ([a-z][a-z-]*)", "".join(listed), re.MULTILINE):
        found |= {" ".join([*command, name])} | flags(program, *command, name)
    return found


def values(schema, path=""):
    return {it for key, below in schema.get("properties", {}).items()
            for it in {path + key} | values(below, f"{path}{key}.")}


def without_a_cluster(checkout):
    programs, chart = checkout / "build/bin", checkout / "deploy/helm/amvgpu"
    examples = ROOT / "examples/plan"
    return {
        "amvgpud": flags(programs / "amvgpud"),
        "kubectl amvgpu": flags(programs / "kubectl-amvgpu"),
        "values": values(json.loads((chart / "values.schema.json").read_text())),
        "default values": keys(yaml.safe_load((chart / "values.yaml").read_text())),
        "plan": keys(json.loads(output(programs / "kubectl-amvgpu", "plan", "-o", "json", "-f",
                                       examples / "cluster.yaml", "-f", examples / "urgent.yaml")))}


@contextlib.contextmanager
def something_to_show():
    create({"apiVersion": "amvgpu.io/v1alpha1", "kind": "Project", "metadata": {"name": "default"},
            "spec": {"quota": {"gpus": "1"}}}, resource_quota(gpumem=9999999))
    try:
        eventually(lambda: cluster.get("project", "default").get("status"), "the Project")
        create(pod("runs", container(mib=1024, percent=10)))
        held("runs")
        create(pod("waits", container(gpu=4)))
        eventually(lambda: "amvgpu.io/Admitted" in json.dumps(cluster.get("pod", "waits")), "why")
        cluster.await_layers("runs", "hook,dmem,watch")
        yield
    finally:
        kubectl("delete", "project/default", "resourcequota/gpus")
        cluster.remove_all_pods()


def metrics():
    found = set()
    for item in cluster.get("pods", "-n", SYSTEM)["items"]:
        name = item["metadata"]["name"]
        page = kubectl("get", "--raw", f"/api/v1/namespaces/{SYSTEM}/pods/"
                       f"{name}:{9394 if 'plugin' in name else 9395}/proxy/metrics")
        found |= set(re.findall(r"^# TYPE (.*)", page, re.MULTILINE))
        for metric, labels in re.findall(r"^(\w+){(.*)}", page, re.MULTILINE):
            found |= {f"{metric} by {label}" for label in re.findall(r'(\w+)="', labels)}
    return found


def in_a_cluster(checkout):
    """Call it within something_to_show()."""
    program = checkout / "build/bin/kubectl-amvgpu"
    node = cluster.get("node", NODE)["metadata"]
    return {
        **{view: keys(json.loads(output(program, *view.split(), "-o", "json"))) for view in VIEWS},
        "metrics": metrics(),
        "environment": set(re.findall(r"^((?:HIP|HSA|ROCR|LD)_\w+)=",
                                      cluster.within("runs", "env"), re.MULTILINE)),
        "pod annotations": set(cluster.annotations("pod", "runs")),
        "node labels": {key for key in node["labels"] if "amd.com" in key},
        "registration": keys(cluster.cards()),
        "node status": keys(json.loads(node["annotations"]["amvgpu.io/node-status"])),
        "project status": keys(cluster.get("project", "default")["status"])}


def lost_from(present):
    """What the last release had, and these parts lack."""
    record = json.loads(RECORD.read_text())
    assert all(record[part] for part in present)
    return sorted(f"{part}: {name}" for part, names in present.items()
                  for name in set(record[part]) - names)
