"""Kubernetes objects for tests and benchmarks that have no real node."""
import json

REGISTRATION = "hami.io/node-amd-register"
ALLOCATED = "hami.io/amd-devices-allocated"
HOLD = "amvgpu.io/hold"
MI300X = "AMD Instinct MI300X"
CARD_MIB = 196608


def card(name, index=0, **fields):
    return {"id": name, "index": index, "count": 10, "devmem": CARD_MIB, "devcore": 304,
            "type": MI300X, "health": True, "custominfo": {"cuUnit": 8}, **fields}


def node(name, cards=1, cpu=192, labels=None, **spec):
    if isinstance(cards, int):
        cards = [card(f"{name}-{index}", index) for index in range(cards)]
    room = {"cpu": cpu, "memory": "2Ti", "pods": 250, "ephemeral-storage": "1Ti",
            "amd.com/gpu": sum(item["count"] for item in cards)}
    return {"apiVersion": "v1", "kind": "Node", "spec": spec,
            "metadata": {"name": name, "annotations": {REGISTRATION: json.dumps(cards)},
                         "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
            "status": {"capacity": room, "allocatable": room,
                       "conditions": [{"type": "Ready", "status": "True"}]}}


def pod(name, mib=None, percent=None, gpu=1, cpu=None, priority=None, annotations=None,
        labels=None, namespace="default", **spec):
    limits = {"amd.com/gpu": gpu, "amd.com/gpumem": mib, "amd.com/gpucores": percent, "cpu": cpu}
    limits = {key: value for key, value in limits.items() if value}
    if priority:
        spec["priorityClassName"] = priority
    return {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": name, "namespace": namespace, "annotations": annotations or {},
                         "labels": labels or {}},
            "spec": {"containers": [{"name": "main", "image": "localhost/busybox:1",
                                     "resources": {"limits": limits}}], **spec}}


def priority_class(name, value, **fields):
    return {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass",
            "metadata": {"name": name}, "value": value, **fields}


def resource_quota(namespace="default", **hard):
    return {"apiVersion": "v1", "kind": "ResourceQuota",
            "metadata": {"name": "gpus", "namespace": namespace},
            "spec": {"hard": {f"limits.amd.com/{key}": value for key, value in hard.items()}}}


def disruption_budget(app):
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app},
            "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": app}}}}


def template(of_pod):
    return {"metadata": {"labels": {"app": of_pod["metadata"]["name"]}}, "spec": of_pod["spec"]}


def owner(api_version, kind, of_pod, spec):
    metadata = {key: of_pod["metadata"][key] for key in ("name", "namespace", "labels")}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def deployment(of_pod, replicas):
    selector = {"matchLabels": template(of_pod)["metadata"]["labels"]}
    return owner("apps/v1", "Deployment", of_pod,
                 {"replicas": replicas, "selector": selector, "template": template(of_pod)})


def job(of_pod, parallelism, **spec):
    of_pod["spec"]["restartPolicy"] = "Never"
    return owner("batch/v1", "Job", of_pod, {"parallelism": parallelism, "completions": parallelism,
                                             "template": template(of_pod), **spec})


def project(name, gpus=None, models=None, zones=None, nodes=None, **quota):
    spec = {"quota": {**quota, **({"gpus": gpus} if gpus else {})}, "models": models,
            "zones": zones, "nodes": nodes}
    return {"apiVersion": "amvgpu.io/v1alpha1", "kind": "Project", "metadata": {"name": name},
            "spec": {key: value for key, value in spec.items() if value}}


def with_spec(item, **fields):
    return {**item, "spec": {**item["spec"], **fields}}


def kueue(kind, name, spec, namespace=None, version="v1beta2"):
    return {"apiVersion": f"kueue.x-k8s.io/{version}", "kind": kind, "spec": spec,
            "metadata": {"name": name, **({"namespace": namespace} if namespace else {})}}


def cluster_queue(name, quotas, flavors=("default",), version="v1beta2", **spec):
    limits = {key: spec.pop(key) for key in ("borrowingLimit", "lendingLimit") if key in spec}
    resources = [{"name": key, "nominalQuota": value, **limits} for key, value in quotas.items()]
    return kueue("ClusterQueue", name, {**spec, "namespaceSelector": {}, "resourceGroups": [{
        "coveredResources": list(quotas),
        "flavors": [{"name": flavor, "resources": resources} for flavor in flavors]}]},
        version=version)


def owned_by(parent, item):
    item["metadata"]["ownerReferences"] = [{
        "apiVersion": parent["apiVersion"], "kind": parent["kind"], "controller": True,
        "name": parent["metadata"]["name"], "uid": parent["metadata"]["uid"]}]
    return item
