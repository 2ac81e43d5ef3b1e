"""Finds the failed pods in the changes that a watch shows, and the fault that may explain each.

It shares no code with the product, and does no I/O.
"""
import dataclasses
import re

import pod_facts
from pod_facts import DEVICE_PLUGIN, DRA

# Symptoms: how a pod has failed.
NO_PLUGIN = "rejected, with no plugin serving"
REFUSED = "rejected otherwise"
NO_FILES = "started without its files"
NO_GPU = "could not use its GPU"
NOT_STARTED = "not started by the runtime"
FORGOTTEN = "exit status lost"
KILLED = "killed"
EVICTED = "evicted"
VANISHED = "deleted while the watch was down"
OTHER = "other"

REBOOTS = ("reboot", "renumbering reboot")
# kubelet acts on a pod this long after its binding, and reports a failure within this time.
ADMISSION_SECONDS = 5
REPORT_SECONDS = 60

NO_PLUGIN_WORDS = re.compile("no healthy devices|unregistered device|unknown Device Plugin"
                             "|desc = (error reading from server|connection error)")
FILE_WORDS = re.compile("/var/lib/amvgpu|/run/amvgpu|CDI|hook")
HOOK_WORDS = re.compile("amvgpu: .*(gets no GPU|/run/amvgpu)")


@dataclasses.dataclass
class Fault:
    kind: str
    node: str | None  # None for one of the control plane
    start: float
    end: float | None = None  # once all that it disturbed serves again


@dataclasses.dataclass
class Failure:
    pod: str
    node: str | None
    symptom: str
    said: str  # by kubelet
    bound: float
    seen: float
    had_run: bool  # what failed was seen on its GPUs before
    may_restart: bool


@dataclasses.dataclass(frozen=True)
class Cause:
    """These faults may fail a pod that has not run yet in these ways."""
    faults: tuple
    symptoms: tuple
    deliveries: tuple = (DEVICE_PLUGIN, DRA)
    is_ours: bool = False  # it counts as amvgpu's absence, restart or state files
    also_if_run: bool = False
    also_if_may_restart: bool = False


STATE_FAULTS = ("full disk", "truncation", "lost state files")
CARD_FAULTS = ("broken card", "repartition")
BY_RUNTIME = (NOT_STARTED, FORGOTTEN, KILLED)
CAUSES = (
    # After kubelet's restart the plugin is absent too, until it has registered again.
    Cause(("plugin kill", "container kill", "plugin restart", "kubelet", *STATE_FAULTS),
          (NO_PLUGIN, REFUSED), (DEVICE_PLUGIN,), is_ours=True, also_if_may_restart=True),
    Cause((*STATE_FAULTS, "lost CDI files"), (NO_FILES,), is_ours=True),
    Cause((*CARD_FAULTS, "API server"), (REFUSED,), (DEVICE_PLUGIN,), also_if_may_restart=True),
    Cause(CARD_FAULTS, (NO_GPU,)),
    Cause(("kubelet", "containerd"), BY_RUNTIME),
    Cause(("containerd",), (FORGOTTEN,), also_if_run=True),
    Cause(("API server",), (VANISHED,), also_if_run=True, also_if_may_restart=True),
    Cause(REBOOTS, BY_RUNTIME, also_if_run=True),
    Cause(REBOOTS, (NO_PLUGIN, REFUSED, EVICTED, *BY_RUNTIME), (DEVICE_PLUGIN,),
          also_if_run=True, also_if_may_restart=True),
)


def is_stranded(pod):
    """kubelet makes no second sandbox for a pod that may not restart. If the first dies when some
    container has been created and another has not, the pod stays Pending for ever."""
    return (pod["status"]["phase"] == "Pending" and not pod_facts.may_restart(pod)
            and pod_facts.condition(pod, "PodReadyToStartContainers") == "False"
            and any("terminated" in status["state"] or "containerID" in status
                    for status in pod_facts.statuses(pod)))


def symptom_of_rejection(reason, message):
    if reason != "UnexpectedAdmissionError" and not reason.startswith("OutOfamd.com/"):
        return OTHER
    return NO_PLUGIN if NO_PLUGIN_WORDS.search(message) else REFUSED


def symptom_of_exit(end):
    reason, message = end.get("reason"), end.get("message", "")
    if reason == "StartError":
        return NO_FILES if FILE_WORDS.search(message) else NOT_STARTED
    if reason in ("Unknown", "ContainerStatusUnknown"):
        return FORGOTTEN
    if (reason, end["exitCode"]) == ("Error", 3):  # of tests/clients/tenant.c
        return NO_FILES if HOOK_WORDS.search(message) else NO_GPU
    return KILLED if (reason, end["exitCode"]) == ("Error", 137) else OTHER


def how_it_failed(pod):
    """(symptom, what kubelet said, the containers that it concerns) for a pod in phase Failed."""
    status = pod["status"]
    if reason := status.get("reason"):
        message = status.get("message", "")
        return (symptom_of_rejection(reason, message), f"{reason}: {message}",
                [item["name"] for item in pod_facts.containers(pod)])
    for container in pod_facts.statuses(pod):
        end = container["state"].get("terminated", {})
        if end.get("exitCode"):
            return (symptom_of_exit(end),
                    f"{end.get('reason')} {end['exitCode']}: {end.get('message', '')}",
                    [container["name"]])
    return OTHER, "", []


def harm_in(old, new):
    """As how_it_failed, or None. `new` is None for a pod that a fresh list no longer has.

    What befalls a pod after its deletion is no failure: the soak deletes pods, and so does
    pre-emption. But the coordinator deletes rejected pods, so after a gap in the watch one change
    may show both the rejection and the deletion.
    """
    if old and (pod_facts.is_deleted(old) or pod_facts.has_ended(old)):
        return None
    if new is None:
        return (VANISHED, "", []) if pod_facts.node(old) else None
    is_deleted = pod_facts.is_deleted(new)
    if new["status"]["phase"] == "Failed" and (not is_deleted or new["status"].get("reason")):
        return how_it_failed(new)
    if is_deleted:
        return (EVICTED, "a steady pod was deleted", []) if pod_facts.is_steady(new) else None
    return (NOT_STARTED, "its sandbox has died", []) if is_stranded(new) else None


class Recorder:
    """Takes the changes of pods in order."""

    def __init__(self):
        self.bound = {}  # by UID, when
        self.failed = set()

    def note(self, time, old, new, ran):
        """Returns a Failure, at most once for a pod. `ran` has (pod, container) of those seen on
        their GPUs."""
        pod = new or old
        uid = pod["metadata"]["uid"]
        if pod_facts.node(pod):
            self.bound.setdefault(uid, time)
        if uid in self.failed or not (harm := harm_in(old, new)):
            return None
        self.failed.add(uid)
        symptom, said, containers = harm
        return Failure(pod_facts.name(pod), pod_facts.node(pod), symptom, " ".join(said.split()),
                       self.bound.get(uid, time), time,
                       any((uid, container) in ran for container in containers),
                       pod_facts.may_restart(pod))


def meets(fault, failure):
    """Whether the pod was where the fault was, while it lasted."""
    return (fault.node in (None, failure.node) and fault.start <= failure.seen
            and (fault.end is None or (failure.bound <= fault.end + ADMISSION_SECONDS
                                       and failure.seen <= fault.end + REPORT_SECONDS)))


def allows(cause, fault, failure, delivery):
    return (fault.kind in cause.faults and failure.symptom in cause.symptoms
            and delivery in cause.deliveries and (cause.also_if_run or not failure.had_run)
            and (cause.also_if_may_restart or not failure.may_restart))


@dataclasses.dataclass
class Verdict:
    failure: Failure
    fault: Fault | None  # None if no fault explains it
    is_ours: bool


def explain(failure, faults, delivery):
    """Of several faults that fit, it names the node's latest. An unexplained failure is ours."""
    fitting = [Verdict(failure, fault, cause.is_ours)
               for fault in faults if meets(fault, failure)
               for cause in CAUSES if allows(cause, fault, failure, delivery)]
    return max(fitting, key=lambda verdict: (verdict.fault.node is not None, verdict.fault.start),
               default=Verdict(failure, None, True))


def describe(verdict):
    failure, fault = verdict.failure, verdict.fault
    return (f"{failure.pod} on {failure.node}, bound at {failure.bound:.0f} s, "
            f"{'ran and then ' * failure.had_run}failed at {failure.seen:.0f} s "
            + (f"after {fault.kind} at {fault.start:.0f} s" if fault else "with no fault that fits")
            + f": {failure.symptom}. {failure.said}")
