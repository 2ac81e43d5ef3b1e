"""What the soak does to the cluster. Each fault returns once its cause is gone."""
import contextlib
import os
import signal
import time
from pathlib import Path

import api
import cluster
import looks
from observing import eventually
from replicas import LEASE

CARDS = [f"0000:0{number}:00.0" for number in range(1, 5)]
DIVIDED = CARDS[-1]  # no steady pod runs there


def kill(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def annotate(key, value):
    looks.patiently(api.patch, looks.NODE, {"metadata": {"annotations": {key: value}}})


def plugin(random):
    kill(eventually(lambda: looks.pids("amvgpud", "plugin"), "a plugin to kill"))


def leader(random):
    """Its coordinator, and half the time its kube-scheduler too."""
    def find():
        holder = looks.patiently(api.get, LEASE)["spec"]["holderIdentity"].partition("_")[0]
        with contextlib.suppress(OSError):
            return [pid for words in programs for pid in looks.pids(*words)
                    if f"HOSTNAME={holder}\0" in Path(f"/proc/{pid}/environ").read_text()]
    programs = [("amvgpud", "coordinator"), ("kube-scheduler",)][:random.randint(1, 2)]
    kill(eventually(find, "a leader to kill"))


def service(name):
    return lambda random: cluster.run("cluster-restart", name)


def full_disk(random):
    ballast = cluster.STATE / "ballast"
    with open(ballast, "wb", buffering=0) as file:
        for _ in range(random.randint(10, 40)):  # again and again, as pods end and free space
            with contextlib.suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            time.sleep(0.1)
    ballast.unlink()


def truncation(random):
    """A power cut's work, so half the time the plugin starts anew."""
    patterns = ("version", "lock", "*.json", "pods/*/grant.json", "pods/*/*.limits")
    for pattern in patterns:
        for path in sorted(cluster.STATE.glob(pattern)):
            if random.random() < 0.4:
                with contextlib.suppress(FileNotFoundError):
                    os.truncate(path, int(path.stat().st_size * random.random()))
    if random.random() < 0.5:
        plugin(random)


def broken_card(random):
    address = random.choice(CARDS)
    cluster.run("amvgpu-sim", "fault", address, random.choice(("lost", "reset", "hot", "ecc")))
    time.sleep(random.uniform(2, 6))
    cluster.run("amvgpu-sim", "fault", address, "clear")
    clear_faults()


def clear_faults():
    annotate("amvgpu.io/clear-fault", ",".join(CARDS))


def repartition(random):
    parts = sum(card["custominfo"]["pciBDF"] == DIVIDED for card in looks.cards().values())
    mode = random.choice(("dpx", "qpx", "cpx")) if parts == 1 else "spx"
    annotate("amvgpu.io/partition", f"{DIVIDED}={mode}")


def heal():
    annotate("amvgpu.io/partition", f"{DIVIDED}=spx")
    clear_faults()


# With their weights. Those that stop all scheduling for long are rarer.
FAULTS = {"plugin": (plugin, 4), "leader": (leader, 2), "kubelet": (service("kubelet"), 2),
          "containerd": (service("containerd"), 2), "API server": (service("apiserver"), 1),
          "full disk": (full_disk, 3), "truncation": (truncation, 4),
          "broken card": (broken_card, 4), "repartition": (repartition, 3)}


def schedule(random, count):
    """Names in a random order, with every kind before any comes twice."""
    first = random.sample(list(FAULTS), len(FAULTS))
    weights = [weight for _, weight in FAULTS.values()]
    return (first + random.choices(list(FAULTS), weights, k=count))[:count]
