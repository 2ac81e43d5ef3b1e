"""Sums up a run, and holds it against the bounds on failed pods. It does no I/O."""
import collections

import failures
from pod_facts import DRA

OURS = "failed by amvgpu's absence, restart or state files"
SHARE_UNDER_DEVICE_PLUGIN = 0.005
FULL_RUN = 5000  # pods


def most_allowed(delivery, pods):
    """A short run has too few pods, and too many faults for each, to measure a share so small. It
    fails once it has lost what would fail a full run."""
    if delivery == DRA:
        return 0
    return (max(pods, FULL_RUN) - 1) // round(1 / SHARE_UNDER_DEVICE_PLUGIN)


def broken_bounds(delivery, pods, verdicts):
    """Yields (kind, sentence)."""
    for verdict in verdicts:
        if not verdict.fault:
            yield "unexplained", failures.describe(verdict)
    ours, allowed = sum(verdict.is_ours for verdict in verdicts), most_allowed(delivery, pods)
    if ours > allowed:
        yield "too many failed", f"{ours} of {pods} pods {OURS}, and {delivery} allows {allowed}"


def summary(delivery, pods, faults, verdicts, outlived):
    """`outlived` counts, by the kind of reboot, the steady pods that ran again after one."""
    causes = collections.Counter(
        (verdict.fault.kind if verdict.fault else "unexplained", verdict.failure.symptom,
         verdict.is_ours) for verdict in verdicts)
    return {"delivery": delivery, "pods": pods,
            "faults": dict(collections.Counter(fault.kind for fault in faults).most_common()),
            "failures": [{"fault": kind, "symptom": symptom, "pods": count, "byAmvgpu": is_ours}
                         for (kind, symptom, is_ours), count in sorted(causes.items())],
            "failedByAmvgpu": sum(verdict.is_ours for verdict in verdicts),
            "mostAllowed": most_allowed(delivery, pods),
            "steadyPodsThatOutlived": {kind: outlived[kind] for kind in failures.REBOOTS}}


def lines(run):
    """For people, from what `summary` returns."""
    def listed(counts):
        return ", ".join(f"{kind} {count}" for kind, count in counts.items()) or "none"
    yield (f"Delivery {run['delivery']}: {run['pods']} pods, {sum(run['faults'].values())} faults, "
           f"{sum(row['pods'] for row in run['failures'])} failed pods")
    yield f"Faults: {listed(run['faults'])}"
    for row in run["failures"]:
        yield (f"{row['pods']:6}  {row['fault']:18}  {row['symptom']}"
               + " (counted below)" * row["byAmvgpu"])
    yield f"Steady pods that outlived a reboot: {listed(run['steadyPodsThatOutlived'])}"
    yield (f"Pods {OURS}: {run['failedByAmvgpu']} "
           f"({100 * run['failedByAmvgpu'] / max(run['pods'], 1):.2f} %); "
           f"at most {run['mostAllowed']} may")
