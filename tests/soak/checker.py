"""The soak's promises, judged from Kubernetes' objects and the driver's own records.

It shares no code with the product, and does no I/O.
"""
import collections
import dataclasses
import itertools

BOOKING = "hami.io/amd-devices-allocated"
CUS_OF_A_CARD = 304
PATIENCE = 180  # seconds; longer than any fault and the recovery from it
SPARE_DESCRIPTORS = 4
SPARE_KIB = 2048


@dataclasses.dataclass
class Process:
    pid: int
    pod: str  # its UID
    container: str
    mib: dict  # by the driver's GPU id
    cus: dict  # likewise; a GPU shows here once the process has taken all that it can


@dataclasses.dataclass
class Look:
    time: float
    pods: dict  # by UID; one consistent list
    cards: dict  # the node's registration, by id
    gpus: dict  # the driver's, by its GPU id
    processes: list


def name(pod):
    return "{namespace}/{name}".format(**pod["metadata"])


def has_ended(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_deleted(pod):
    return "deletionTimestamp" in pod["metadata"]


def containers(pod):
    return pod["spec"].get("initContainers", []) + pod["spec"]["containers"]


def statuses(pod):
    status = pod["status"]
    return status.get("initContainerStatuses", []) + status.get("containerStatuses", [])


def outcome(pod):
    """For a pod that has ended: a word to count it under, and what was said of its failure."""
    status = pod["status"]
    if status.get("reason"):
        return status["reason"], status.get("message", "")
    for container in statuses(pod):
        end = container["state"].get("terminated", {})
        if end.get("exitCode"):
            return f"{end.get('reason')} {end['exitCode']}", end.get("message", "")
    return status["phase"], ""


def limit(container, what):
    return int(container["resources"]["limits"].get(f"amd.com/{what}", 0))


def shares(pod):
    """{container: {card: (MiB, CUs)}}"""
    lists = filter(None, pod["metadata"].get("annotations", {}).get(BOOKING, "").split(";"))
    fields = [[share.split(",") for share in text.split(":") if share] for text in lists]
    return {container["name"]: {card: (int(mib), int(cus)) for card, _, mib, cus in entries}
            for container, entries in zip(containers(pod), fields)}


def booked(look):
    """By card, under the registration's names. An init container's excess is left out."""
    total = collections.defaultdict(collections.Counter)
    for pod in look.pods.values():
        if "nodeName" in pod["spec"] and not has_ended(pod):
            for container in pod["spec"]["containers"]:
                for card, (mib, cus) in shares(pod).get(container["name"], {}).items():
                    total[card].update(count=1, devmem=mib, devcore=cus)
    return total


def overbooked(look):
    for card, amounts in booked(look).items():
        for key, amount in amounts.items():
            if card in look.cards and amount > look.cards[card][key]:
                yield f"{card} has {key} {look.cards[card][key]}, and {amount} are booked"


def shared_cus(look):
    for one, other in itertools.combinations(look.processes, 2):
        for gpu in one.cus.keys() & other.cus.keys():
            if both := one.cus[gpu] & other.cus[gpu]:
                yield f"CU {min(both)} of GPU {gpu} is in masks of pods {one.pod} and {other.pod}"


def wrong_limits(look):
    for process in look.processes:
        pod = look.pods.get(process.pod)
        if not pod or BOOKING not in pod["metadata"].get("annotations", {}):
            continue
        spec = next(item for item in containers(pod) if item["name"] == process.container)
        cards = [look.cards.get(card) for card in shares(pod)[process.container]]
        who = f"{name(pod)}/{process.container}"
        if len(process.cus) > limit(spec, "gpu"):
            yield f"{who} has {len(process.cus)} GPUs"
        for gpu in process.cus.keys() & look.gpus.keys():
            address, whole_mib = look.gpus[gpu]["address"], look.gpus[gpu]["totalBytes"] >> 20
            parts = sum(other["address"] == address for other in look.gpus.values())
            cus = CUS_OF_A_CARD // parts * (limit(spec, "gpucores") or 100) // 100
            if process.mib.get(gpu, 0) != (limit(spec, "gpumem") or whole_mib):
                yield f"{who} got {process.mib.get(gpu, 0)} MiB, with {spec['resources']['limits']}"
            if not cus - 8 // parts < len(process.cus[gpu]) <= cus:  # a mask grows on all 8 dies
                yield f"{who} got {len(process.cus[gpu])} CUs, where its limits give {cus}"
            if all(cards) and address not in [card["custominfo"]["pciBDF"] for card in cards]:
                yield f"{who} runs on {address}, which it has not booked"


def fits(pod, look, taken):
    """For a pod of one slice that no quota governs; False for any other."""
    spec = containers(pod)[0]
    if (pod["metadata"]["namespace"] != "default" or len(containers(pod)) > 1
            or limit(spec, "gpu") > 1 or not limit(spec, "gpumem")):
        return False
    return any(card["health"] and taken[card["id"]]["count"] < card["count"]
               and taken[card["id"]]["devmem"] + limit(spec, "gpumem") <= card["devmem"]
               and taken[card["id"]]["devcore"] + card["devcore"] * limit(spec, "gpucores") // 100
               <= card["devcore"] for card in look.cards.values())


def could_start(pod, look, taken):
    if pod["status"]["phase"] != "Pending":
        return False
    if "nodeName" not in pod["spec"]:
        return fits(pod, look, taken)
    return all(look.cards.get(card, {}).get("health")
               for cards in shares(pod).values() for card in cards)


class Checker:
    """Takes the looks in order. Pods in the namespace `steady` must outlive the run."""

    def __init__(self):
        self.ran = set()  # (pod, container)
        self.steady = {}  # by process id, the pod's name
        self.could_start_since = {}

    def judge(self, look):
        """Yields (kind, sentence) for each broken promise."""
        rules = {"overbooked": overbooked, "shared CUs": shared_cus, "wrong limits": wrong_limits,
                 "lost": self.lost, "stuck": self.stuck}
        for kind, rule in rules.items():
            yield from ((kind, sentence) for sentence in rule(look))

    def lost(self, look):
        for process in look.processes:
            pod = look.pods.get(process.pod)
            if pod and len(process.cus) == max(limit(item, "gpu") for item in containers(pod)):
                self.ran.add((process.pod, process.container))
                if pod["metadata"]["namespace"] == "steady":
                    self.steady[process.pid] = name(pod)
        for pid in self.steady.keys() - {process.pid for process in look.processes}:
            yield f"the process of {self.steady[pid]} has ended"
        for uid, pod in look.pods.items():
            ran = [item["name"] for item in containers(pod) if (uid, item["name"]) in self.ran]
            if is_deleted(pod) or not ran:
                continue
            if pod["status"].get("reason"):
                yield f"{name(pod)} ran, and then failed: {pod['status'].get('message')}"
            for status in statuses(pod):
                end = status["state"].get("terminated", {})
                # Unknown: it ended just as containerd was killed, which then forgot how.
                if status["name"] in ran and end.get("exitCode") and end.get("reason") != "Unknown":
                    yield f"{name(pod)}/{status['name']} ran, and was ended: {end}"

    def stuck(self, look):
        taken = booked(look)
        self.could_start_since = {
            uid: self.could_start_since.get(uid, look.time)
            for uid, pod in look.pods.items() if could_start(pod, look, taken)}
        for uid, since in self.could_start_since.items():
            if look.time - since > PATIENCE:
                yield f"{name(look.pods[uid])} has had room for {PATIENCE} s, and has not started"


def leftovers(look, folders, sockets):
    """At rest. `folders` are those of pods in the state folder, and `sockets` the plugin's."""
    for uid in set(folders) - look.pods.keys():
        yield f"the state folder still has pods/{uid}"
    for process in look.processes:
        if process.pod not in look.pods:
            yield f"process {process.pid} has outlived pod {process.pod}"
    if len(sockets) != 1:
        yield f"the plugin has the sockets {sockets}"


def growth(before, after):
    """Both are {program: (descriptors, KiB)}, at rest, with the same work before each."""
    for program, (descriptors, kib) in before.items():
        if program not in after:
            yield f"{program} has ended with no fault"
        elif after[program][0] > descriptors + SPARE_DESCRIPTORS:
            yield f"{program} went from {descriptors} to {after[program][0]} descriptors"
        elif after[program][1] > kib + SPARE_KIB:
            yield f"{program} went from {kib} to {after[program][1]} KiB"
