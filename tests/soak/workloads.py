"""What the soak's users ask for."""
import api
import objects
from looks import patiently

TEAMS = ("red", "blue")
PROJECTS = "/apis/amvgpu.io/v1alpha1/projects"
FOREVER = 10**6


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


def path(item, plural="pods"):
    group = "/apis/batch/v1" if plural == "jobs" else "/api/v1"
    return f"{group}/namespaces/{item['metadata']['namespace']}/{plural}"


def create(item):
    patiently(api.post, path(item, item["kind"].lower() + "s"), item)


def delete(item, grace=None):
    patiently(api.send, "DELETE", f"{path(item)}/{item['metadata']['name']}",
              {"gracePeriodSeconds": grace})


def prepare(steady_cards):
    """Two teams, and on some cards a pod that nobody may pre-empt."""
    for name, value in (("high", 1000), ("steady", 2000)):
        api.post("/apis/scheduling.k8s.io/v1/priorityclasses", objects.priority_class(name, value))
    for namespace in (*TEAMS, "steady"):
        api.post("/api/v1/namespaces", {"metadata": {"name": namespace}})
        api.post(PROJECTS, objects.project(namespace, 1))
    for number, card in enumerate(steady_cards):
        create(pod(f"steady-{number}", "steady", tenant("main", FOREVER, 4097 + number, 10),
                   card=card, priorityClassName="steady"))


def change_quota(random):
    quota = {"spec": {"quota": {"gpus": random.choice(("250m", "500m", "1"))}}}
    try:
        api.patch(f"{PROJECTS}/{random.choice(TEAMS)}", quota)
    except (api.Refused, OSError):  # too much while cards are broken, or an outage
        pass


def draw(random, number):
    """A pod or a Job, and how many pods that is."""
    def a_slice(name, seconds=None, gpu=1):
        # An odd size, which the API server does not respell, and which hardly two containers share.
        return tenant(name, seconds or random.randint(1, 5), 2 * random.randint(256, 10000) + 1,
                      random.choice((5, 5, 10, 10, 20)), gpu)
    name, namespace = f"w{number}", random.choice(("default", *TEAMS))
    shape, = random.choices(("slice", "urgent", "pair", "init", "wide", "whole", "job"),
                            (66, 8, 6, 6, 4, 2, 8))
    item = pod(name, namespace, a_slice("main", gpu=2 if shape == "wide" else 1))
    if shape == "urgent":
        item["spec"]["priorityClassName"] = "high"
    elif shape == "pair":
        item["spec"]["containers"].append(a_slice("second"))
    elif shape == "init":
        item["spec"]["initContainers"] = [a_slice("first", 1)]
    elif shape == "whole":
        item["spec"]["containers"] = [tenant("main", 2)]
    elif shape == "job":
        width = random.randint(2, 4)
        item = objects.job(item, width, backoffLimit=0, ttlSecondsAfterFinished=0)
        item["spec"]["template"]["metadata"]["labels"] = {"soak": "job"}
        return item, width
    return item, 1


def fillers(look, taken):
    """For each card, a pod that needs all the memory that no pod has booked."""
    return [pod(f"filler-{number}", "default", tenant(
        "main", 1, (card["devmem"] - taken[card["id"]]["devmem"] - 1) | 1, 50), card=card["id"])
        for number, card in enumerate(look.cards.values())]
