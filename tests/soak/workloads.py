"""What the soak's users ask for."""
import json

import api
import objects
from mirror import OUTAGE, patiently
from pod_facts import CEILING, DRA, RESIZE, TEMPLATES

TEAMS = ("red", "blue")
PROJECTS = "/apis/amvgpu.io/v1alpha1/projects"
FOREVER = 10**6
GROUPS = {"Pod": "/api/v1", "Job": "/apis/batch/v1", "Deployment": "/apis/apps/v1",
          "ResourceClaimTemplate": "/apis/resource.k8s.io/v1"}


def tenant(name, seconds, mib=None, percent=None, gpu=1):
    limits = {"amd.com/gpu": gpu, "amd.com/gpumem": mib, "amd.com/gpucores": percent}
    return {"name": name, "image": "localhost/hip-probe:1",
            "command": ["tenant", name, str(seconds)],
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "resources": {"limits": {key: value for key, value in limits.items() if value}}}


def pod(name, namespace, *containers, card=None, **spec):
    """With no network or token of its own, which would only slow the node."""
    return {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": name, "namespace": namespace, "labels": {"soak": "pod"},
                         "annotations": {"amd.com/use-gpu-uuid": card} if card else {}},
            "spec": {"containers": list(containers), "restartPolicy": "Never", "hostNetwork": True,
                     "automountServiceAccountToken": False, "enableServiceLinks": False, **spec}}


def use_template(item, template):
    """Gives a pod of one container a claim in place of its limits."""
    item["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimTemplateName": template}]
    item["spec"]["containers"][0]["resources"] = {"claims": [{"name": "gpu"}]}


def claim_template(name, namespace):
    mib, percent = TEMPLATES[name]
    sizes = {"apiVersion": "amvgpu.io/v1alpha1", "kind": "Slice", "gpumem": mib,
             "gpucores": percent}
    devices = {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu.amd.com"}}],
               "config": [{"opaque": {"driver": "gpu.amd.com", "parameters": sizes}}]}
    return {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"spec": {"devices": devices}}}


def path(item):
    kind = item.get("kind", "Pod")  # the items of a list have none
    return f"{GROUPS[kind]}/namespaces/{item['metadata']['namespace']}/{kind.lower()}s"


def create(item):
    patiently(api.post, path(item), item)


def delete(item, grace=None):
    patiently(api.send, "DELETE", f"{path(item)}/{item['metadata']['name']}",
              {"gracePeriodSeconds": grace})


def steady_shapes(delivery):
    """Each node has one steady pod of each."""
    return ("limits", "template") if delivery == DRA else ("limits",)


def steady(node, card, shape):
    """A Deployment, as under the device plugin a reboot fails its pod."""
    item = pod(f"{node}-{shape}", "steady", tenant("main", FOREVER, 4097, 10),
               restartPolicy="Always", priorityClassName="steady",
               nodeSelector={"kubernetes.io/hostname": node})
    if shape == "template":
        use_template(item, "medium")
    deployment = objects.deployment(item, 1)
    metadata = deployment["spec"]["template"]["metadata"]
    metadata["labels"]["soak"] = "steady"
    metadata["annotations"] = {"amd.com/use-gpu-uuid": card}
    return deployment


def prepare(delivery, steady_cards):
    """Two teams, and on one card of each node the steady pods. `steady_cards` is by node."""
    for name, value in (("high", 1000), ("steady", 2000)):
        api.post("/apis/scheduling.k8s.io/v1/priorityclasses", objects.priority_class(name, value))
    for namespace in (*TEAMS, "steady"):
        api.post("/api/v1/namespaces", {"metadata": {"name": namespace}})
        api.post(PROJECTS, objects.project(namespace, 1))
    if delivery == DRA:
        for namespace in ("default", *TEAMS, "steady"):
            for name in TEMPLATES:
                create(claim_template(name, namespace))
    for node, card in steady_cards.items():
        for shape in steady_shapes(delivery):
            create(steady(node, card, shape))


def change_quota(random):
    quota = {"spec": {"quota": {"gpus": random.choice(("250m", "500m", "1"))}}}
    try:
        api.patch(f"{PROJECTS}/{random.choice(TEAMS)}", quota)
    except OUTAGE:  # too much while cards are broken, or an outage
        pass


def draw(random, number, delivery):
    """A pod or a Job, and how many pods that is."""
    def a_slice(name, seconds=None, gpu=1):
        # An odd size, which the API server does not respell, and which hardly two containers share.
        return tenant(name, seconds or random.randint(1, 5), 2 * random.randint(256, 10000) + 1,
                      random.choice((5, 5, 10, 10, 20)), gpu)
    name, namespace = f"w{number}", random.choice(("default", *TEAMS))
    shape, = random.choices(
        ("slice", "restarting", "template", "urgent", "pair", "init", "wide", "whole", "job",
         "resizing", "bursting"),
        (42, 10, 5, 8, 6, 6, 4, 2, 8, 6, 3))
    item = pod(name, namespace, a_slice("main", gpu=2 if shape == "wide" else 1))
    # By default the pods would fill one node first, and the other's faults would meet few.
    item["metadata"]["annotations"]["hami.io/node-scheduler-policy"] = random.choice(
        ("binpack", "spread", "spread"))
    template = random.choice(list(TEMPLATES))  # always drawn, so a seed means one workload
    if shape == "urgent":
        item["spec"]["priorityClassName"] = "high"
    elif shape == "restarting":
        item["spec"]["restartPolicy"] = "OnFailure"
    elif shape == "template" and delivery == DRA:
        use_template(item, template)
    elif shape == "pair":
        item["spec"]["containers"].append(a_slice("second"))
    elif shape == "init":
        item["spec"]["initContainers"] = [a_slice("first", 1)]
    elif shape == "resizing":
        # It takes all that it can, so only its CUs can shrink.
        main = item["spec"]["containers"][0] = a_slice("main", random.randint(4, 7))
        main["command"].append("grows")
        mib = main["resources"]["limits"]["amd.com/gpumem"] + random.choice((-100, 0, 2000, 30000))
        item["metadata"]["annotations"][RESIZE] = json.dumps(
            {"main": {"gpumem": mib, "gpucores": random.choice((5, 10, 20, 40))}})
    elif shape == "bursting":
        item["spec"]["containers"][0]["command"].append("grows")
        item["metadata"]["annotations"].update(
            {"amvgpu.io/burst": "true", CEILING: random.choice(("40000", "190000"))})
    elif shape == "whole":
        item["spec"]["containers"] = [tenant("main", 2)]
    elif shape == "job":
        width = random.randint(2, 4)
        item = objects.job(item, width, backoffLimit=0, ttlSecondsAfterFinished=0)
        item["spec"]["template"]["metadata"]["labels"] = {"soak": "job"}
        return item, width
    return item, 1


def fillers(node, look, taken):
    """For each card, a pod that needs all the memory that no pod has booked."""
    return [pod(f"filler-{node}-{number}", "default", tenant(
        "main", 1, (card["devmem"] - taken[card["id"]]["devmem"] - 1) | 1, 50), card=card["id"])
        for number, card in enumerate(look.cards.values())]
