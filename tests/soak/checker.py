"""The soak's promises for one node, judged from Kubernetes' objects and the driver's own records.

It shares no code with the product, and does no I/O.
"""
import collections
import dataclasses
import itertools

from pod_facts import (ceiling, containers, delivery, has_ended, is_steady, name, node, request,
                       shares, sizes)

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
    pods: dict  # by UID; those of this node and of none, at one resource version
    cards: dict  # the node's registration, by id
    gpus: dict  # the driver's, by its GPU id
    processes: list
    boots: int | None = 0  # the reboots so far; None during one


def booked(look):
    """By card, under the registration's names. An init container's excess is left out."""
    total = collections.defaultdict(collections.Counter)
    for pod in look.pods.values():
        if node(pod) and not has_ended(pod):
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
        if not pod or not node(pod):
            continue
        spec = next(item for item in containers(pod) if item["name"] == process.container)
        asked = request(pod, spec)
        cards = [look.cards.get(card) for card in shares(pod)[process.container]]
        who = f"{name(pod)}/{process.container}"
        if len(process.cus) > asked.gpus:
            yield f"{who} has {len(process.cus)} GPUs"
        for gpu in process.cus.keys() & look.gpus.keys():
            address = look.gpus[gpu]["address"]
            whole_mib = (look.gpus[gpu]["totalBytes"] - look.gpus[gpu]["keptBackBytes"]) >> 20
            parts = sum(other["address"] == address for other in look.gpus.values())
            counts = [CUS_OF_A_CARD // parts * (it.percent or 100) // 100
                      for it in sizes(pod, spec)]
            mibs = [it.mib or whole_mib for it in sizes(pod, spec)]
            if not min(mibs) <= process.mib.get(gpu, 0) <= max(*mibs, ceiling(pod)):
                yield f"{who} got {process.mib.get(gpu, 0)} MiB, with {asked}"
            # A mask grows on all 8 dies at once.
            if not any(cus - 8 // parts < len(process.cus[gpu]) <= cus for cus in counts):
                yield f"{who} got {len(process.cus[gpu])} CUs, where its limits give {counts[0]}"
            if all(cards) and address not in [card["custominfo"]["pciBDF"] for card in cards]:
                yield f"{who} runs on {address}, which it has not booked"


def fits(pod, look, taken):
    """For a pod of one slice that no quota governs; False for any other."""
    asked = request(pod, containers(pod)[0])
    if (pod["metadata"]["namespace"] != "default" or len(containers(pod)) > 1
            or asked.gpus > 1 or not asked.mib):
        return False
    return any(card["health"] and taken[card["id"]]["count"] < card["count"]
               and taken[card["id"]]["devmem"] + asked.mib <= card["devmem"]
               and taken[card["id"]]["devcore"] + card["devcore"] * asked.percent // 100
               <= card["devcore"] for card in look.cards.values())


def could_start(pod, look, taken):
    if pod["status"]["phase"] != "Pending":
        return False
    if not node(pod):
        return fits(pod, look, taken)
    return all(look.cards.get(card, {}).get("health")
               for cards in shares(pod).values() for card in cards)


def on_their_gpus(look):
    """(process, pod) for each process that has taken all its GPUs."""
    for process in look.processes:
        pod = look.pods.get(process.pod)
        if pod and len(process.cus) == max(request(pod, item).gpus for item in containers(pod)):
            yield process, pod


class Checker:
    """Takes one node's looks in order."""

    def __init__(self, chosen_delivery):
        self.delivery = chosen_delivery
        self.ran = set()  # (pod, container)
        self.grown = set()  # the pods that were seen with more memory than their limits
        self.steady = {}  # by process id, the pod's name
        self.boots = 0
        self.could_start_since = {}

    def judge(self, look):
        """Yields (kind, sentence) for each broken promise."""
        self.ran.update((process.pod, process.container) for process, _ in on_their_gpus(look))
        self.grown.update(process.pod for process, pod in on_their_gpus(look)
                          if (ceiling(pod) or len(sizes(pod, containers(pod)[0])) > 1)
                          and max(process.mib.values()) > request(pod, containers(pod)[0]).mib)
        rules = {"overbooked": overbooked, "shared CUs": shared_cus, "wrong limits": wrong_limits,
                 "wrong delivery": self.wrong_delivery, "lost": self.lost, "stuck": self.stuck}
        for kind, rule in rules.items():
            yield from ((kind, sentence) for sentence in rule(look))

    def wrong_delivery(self, look):
        for pod in look.pods.values():
            if delivery(pod) != self.delivery:
                yield f"{name(pod)} gets its GPUs by {delivery(pod)}, and not by {self.delivery}"

    def lost(self, look):
        """Only a reboot may end the process of a steady pod."""
        if look.boots is None or look.boots != self.boots:
            self.steady, self.boots = {}, look.boots
        self.steady.update((process.pid, name(pod))
                           for process, pod in on_their_gpus(look) if is_steady(pod))
        for pid in self.steady.keys() - {process.pid for process in look.processes}:
            yield f"the process of {self.steady[pid]} has ended"

    def stuck(self, look):
        taken = booked(look)
        self.could_start_since = {
            uid: self.could_start_since.get(uid, look.time)
            for uid, pod in look.pods.items() if could_start(pod, look, taken)}
        for uid, since in self.could_start_since.items():
            if look.time - since > PATIENCE:
                yield f"{name(look.pods[uid])} has had room for {PATIENCE} s, and has not started"


def leftovers(look, folders, sockets):
    """At rest. `folders` are those of pods in the state folder. `sockets` are the plugin's, by the
    folder that must have exactly one."""
    for uid in set(folders) - look.pods.keys():
        yield f"the state folder still has pods/{uid}"
    for process in look.processes:
        if process.pod not in look.pods:
            yield f"process {process.pid} has outlived pod {process.pod}"
    for folder, names in sockets.items():
        if len(names) != 1:
            yield f"the plugin has the sockets {names} in {folder}"


def claims_without_pods(claims, pods):
    """At rest. Each of the soak's claims is owned by a pod; `pods` is by UID."""
    for claim in claims:
        if not any(owner["uid"] in pods for owner in claim["metadata"].get("ownerReferences", [])):
            yield f"the claim {name(claim)} has outlived its pod"


def growth(before, after):
    """Both are {program: (descriptors, KiB)}, at rest, with the same work before each."""
    for program, (descriptors, kib) in before.items():
        if program not in after:
            yield f"{program} has ended with no fault"
        elif after[program][0] > descriptors + SPARE_DESCRIPTORS:
            yield f"{program} went from {descriptors} to {after[program][0]} descriptors"
        elif after[program][1] > kib + SPARE_KIB:
            yield f"{program} went from {kib} to {after[program][1]} KiB"
