"""What a pod's object says."""
import collections
import json

BOOKING = "hami.io/amd-devices-allocated"
RESIZE = "amvgpu.io/resize"
CEILING = "amvgpu.io/max-gpumem"  # only the pods that burst have it
DEVICE_PLUGIN, DRA = DELIVERIES = ("device-plugin", "dra")
# The soak's ResourceClaimTemplates by name, with their MiB and percent of the CUs.
TEMPLATES = {"small": (1025, 5), "medium": (6001, 10), "large": (15001, 20)}

Request = collections.namedtuple("Request", "gpus mib percent")  # a size of 0 is the whole device


def name(pod):
    return "{namespace}/{name}".format(**pod["metadata"])


def node(pod):
    return pod["spec"].get("nodeName")


def has_ended(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_deleted(pod):
    return "deletionTimestamp" in pod["metadata"]


def is_steady(pod):
    """Such a pod never ends by itself, and nobody may pre-empt it."""
    return pod["metadata"]["namespace"] == "steady"


def may_restart(pod):
    return pod["spec"].get("restartPolicy") != "Never"


def delivery(pod):
    return DRA if pod["spec"].get("resourceClaims") else DEVICE_PLUGIN


def condition(pod, kind):
    return next((item["status"] for item in pod["status"].get("conditions", [])
                 if item["type"] == kind), None)


def containers(pod):
    return pod["spec"].get("initContainers", []) + pod["spec"]["containers"]


def statuses(pod):
    status = pod["status"]
    return status.get("initContainerStatuses", []) + status.get("containerStatuses", [])


def request(pod, container):
    for claim in pod["spec"].get("resourceClaims", []):
        if ("resourceClaimTemplateName" in claim
                and {"name": claim["name"]} in container["resources"].get("claims", [])):
            return Request(1, *TEMPLATES[claim["resourceClaimTemplateName"]])
    limits = container["resources"]["limits"]
    return Request(int(limits.get("amd.com/gpu") or limits["amvgpu.io/gpu"]),
                   int(limits.get("amd.com/gpumem", 0)), int(limits.get("amd.com/gpucores", 0)))


def sizes(pod, container):
    """The requests whose memory or CUs it may have at some time: its own, and what it asks to be
    resized to."""
    own = request(pod, container)
    resize = pod["metadata"].get("annotations", {}).get(RESIZE, "{}")
    wanted = json.loads(resize).get(container["name"])
    return [own, *([Request(own.gpus, wanted["gpumem"], wanted["gpucores"])] if wanted else [])]


def ceiling(pod):
    """The MiB that it may burst to, or 0."""
    return int(pod["metadata"].get("annotations", {}).get(CEILING, 0))


def shares(pod):
    """{container: {card: (MiB, CUs)}}. Each of the soak's containers has one list with entries."""
    lists = filter(None, pod["metadata"].get("annotations", {}).get(BOOKING, "").split(";"))
    fields = [[share.split(",") for share in text.split(":") if share] for text in lists]
    return {container["name"]: {card: (int(mib), int(cus)) for card, _, mib, cus in entries}
            for container, entries in zip(containers(pod), filter(None, fields))}
