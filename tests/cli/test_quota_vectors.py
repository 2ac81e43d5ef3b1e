"""tests/vectors/quota.json holds histories with what Kueue's scheduler, or our card rules, give."""
import itertools
import json
import re

import pytest

from objects import card, kueue, node, project
from paths import ROOT
from planning import ended, plan

SCENARIOS = json.loads((ROOT / "tests/vectors/quota.json").read_text())


def given_node(spec):
    item = node(spec["name"], [card(it["id"], devmem=it["memMiB"], devcore=it["cus"],
                                    count=it["slots"]) for it in spec["cards"]],
                unschedulable=spec.get("state") == "Unschedulable")
    item["status"]["conditions"][0]["status"] = {"NotReady": "False", "Unknown": "Unknown"}.get(
        spec.get("state"), "True")
    return item


def roomy_nodes(scenario):
    """Placement must always succeed, so there is a node for every mix of the labels in use."""
    selectors = [flavor.get("nodeLabels", {}) for flavor in scenario["flavors"].values()]
    selectors += [pod_set.get("nodeSelector", {}) for step in scenario["steps"]
                  for workload in step.get("submit", []) for pod_set in workload["podSets"]]
    values = {key: {it[key] for it in selectors if key in it} for it in selectors for key in it}
    return [node(f"n{number}", 64, cpu=10000, labels=dict(zip(values, mix)))
            for number, mix in enumerate(itertools.product(*map(sorted, values.values())))]


def set_up(scenario):
    nodes = scenario.get("nodes", [])
    return [*(map(given_node, nodes) if nodes else roomy_nodes(scenario)),
            *(project(it["project"], nodes=[it["name"]]) for it in nodes if "project" in it),
            *({"kind": "Namespace", "metadata": {"name": name, "labels": labels}}
              for name, labels in scenario.get("namespaces", {}).items()),
            *(kueue("ResourceFlavor", name, spec) for name, spec in scenario["flavors"].items()),
            *(kueue("Cohort", it["name"], it["spec"]) for it in scenario.get("cohorts", [])),
            *(kueue("ClusterQueue", it["name"], it["spec"]) for it in scenario["clusterQueues"]),
            *(kueue("LocalQueue", it["name"], {"clusterQueue": it["clusterQueue"]}, it["namespace"])
              for it in scenario["localQueues"])]


def pods_of(workload, generation=0):
    pod_sets = [pod_set for pod_set in workload["podSets"] for _ in range(pod_set["count"])]
    for number, pod_set in enumerate(pod_sets):
        spec = pod_set.get("spec") or {
            "containers": [{"resources": {"limits": pod_set["requests"]}}]}
        rules = {key: pod_set[key] for key in ("nodeSelector", "tolerations") if key in pod_set}
        yield {"kind": "Pod", "spec": {**spec, **rules, "priority": workload["priority"]},
               "metadata": {
                   "name": f"{workload['name']}.{number}", "namespace": workload["namespace"],
                   "labels": {"kueue.x-k8s.io/queue-name": workload["queue"],
                              "kueue.x-k8s.io/pod-group-name": workload["name"],
                              "generation": generation},
                   "annotations": {"kueue.x-k8s.io/pod-group-total-count": len(pod_sets),
                                   "amd.com/use-gpu-uuid": ",".join(pod_set.get("useCards", []))}}}


def endings(workload):
    return [ended(item["metadata"]["name"], workload["namespace"]) for item in pods_of(workload)]


def changes(step, scenario, workloads):
    if "setClusterQueue" in step:
        return [kueue("ClusterQueue", **step["setClusterQueue"])]
    if "setNode" in step:
        old, = (it for it in scenario["nodes"] if it["name"] == step["setNode"]["name"])
        return [given_node({**old, **step["setNode"]})]
    return [item for name in step.get("finish", []) for item in endings(workloads[name])] + [
        item for workload in step.get("submit", []) for item in pods_of(workload)]


def outcome(pods, before):
    running, waiting, preempted = {}, set(), {}
    for name, item in pods.items():
        workload = name.rpartition(".")[0]
        if item["state"] == "Running":
            flavors = item.get("flavors", ["default"])  # a Project names none
            running[workload] = sorted({*running.get(workload, []), *flavors})
        elif item["state"] != "Finished":
            waiting.add(workload)
        if item["preemptions"] > before.get(name, {}).get("preemptions", 0):
            preempted[workload] = re.search(r"\((\w+)\)$", item["preemptedBecause"])[1]
    return {"running": running, "waiting": sorted(waiting), "preempted": preempted}


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["name"])
def test_scenario(scenario):
    workloads = {it["name"]: it for step in scenario["steps"] for it in step.get("submit", [])}
    flags = ["--fair-sharing"] if scenario.get("fairSharing") else []
    files, before = [set_up(scenario)], {}
    for number, step in enumerate(scenario["steps"], 1):
        files.append(changes(step, scenario, workloads))
        got = outcome(plan(*files, flags=flags), before)
        # In a plan a victim waits again with its age. Some come back as new, or not at all.
        fates = {name: workloads[name].get("afterPreemption") for name in got["preempted"]}
        files.append([item for name, fate in fates.items() if fate for item in (
            endings(workloads[name]) if fate == "gone" else pods_of(workloads[name], number))])
        before = plan(*files, flags=flags)
        got = {**outcome(before, before), "preempted": got["preempted"]}
        expected = {**step["expect"], "waiting": sorted(step["expect"]["waiting"])}
        assert got == expected, f"step {number}"
