"""Churns pods, Jobs and quotas under faults, while the checker judges every look at the node.

The seed fixes the workloads and the order of faults, but not how they meet in time.
"""
import argparse
import collections
import contextlib
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import api
import checker
import cluster
import faults
import looks
import workloads

IN_FLIGHT = 45
PODS_BETWEEN_RESTS = 1000


class Broken(Exception):
    pass


class Soak:
    def __init__(self, seed):
        self.seed = seed
        self.draws, self.whims = Random(f"{seed} draws"), Random(f"{seed} whims")
        self.checker = checker.Checker()
        self.started = time.monotonic()
        self.created = 0
        self.faults = collections.Counter()
        self.outcomes = {}  # by UID
        self.look = None

    def say(self, text):
        print(f"{time.monotonic() - self.started:6.0f} s {self.created:6} pods  {text}", flush=True)

    def observe(self):
        """Judges one look, removes the pods that have ended, and returns those that have not."""
        time.sleep(0.7)
        self.look = looks.look()
        if problems := [f"{kind}: {text}" for kind, text in self.checker.judge(self.look)]:
            raise Broken("\n".join(problems))
        for uid, pod in self.look.pods.items():
            if checker.has_ended(pod) and not checker.is_deleted(pod):
                self.record_end(uid, pod)
                if pod["metadata"]["labels"]["soak"] == "pod":
                    workloads.delete(pod)
        return [pod for pod in self.look.pods.values() if pod["metadata"]["namespace"] != "steady"]

    def record_end(self, uid, pod):
        word, cause = checker.outcome(pod)
        if uid not in self.outcomes and word != "Succeeded":
            with open(api.folder() / "log" / "failed-pods.log", "a") as log:
                print(f"{time.monotonic() - self.started:.0f} s {checker.name(pod)} {word}:",
                      *cause.split(), file=log)
        self.outcomes[uid] = word

    def until(self, kind, problems):
        """Goes on judging until `problems`, given the pods in flight, has no more to say."""
        deadline = time.monotonic() + checker.PATIENCE
        while found := list(problems(self.observe())):
            if time.monotonic() > deadline:
                raise Broken("\n".join(f"{kind}: {text}" for text in found))

    def inject(self, name):
        self.say(f"fault: {name}")
        faults.FAULTS[name][0](Random(f"{self.seed} {self.faults.total()}"))
        self.faults[name] += 1

    def churn(self, pods, planned):
        """Spreads the planned faults evenly over the making of so many pods."""
        first, count, fault, moved = self.created, len(planned), None, time.monotonic()
        with ThreadPoolExecutor(1) as saboteur:
            while self.created < first + pods or planned or fault:
                flying = self.observe()
                if fault and fault.done():
                    fault = fault.result()
                due = first + pods * (count - len(planned) + 1) // (count + 1)
                if planned and not fault and self.created >= due:
                    fault = saboteur.submit(self.inject, planned.pop(0))
                goal = min(self.created + IN_FLIGHT - len(flying), due + IN_FLIGHT, first + pods)
                while self.created < goal:
                    item, width = workloads.draw(self.draws, self.created)
                    workloads.create(item)
                    self.created, moved = self.created + width, time.monotonic()
                if time.monotonic() - moved > checker.PATIENCE:
                    raise Broken("stuck: no pod ends")
                self.meddle(flying)

    def meddle(self, flying):
        if self.whims.random() < 0.1:
            workloads.change_quota(self.whims)
        bare = [pod for pod in flying if pod["metadata"]["labels"]["soak"] == "pod"]
        if bare and self.whims.random() < 0.2:
            workloads.delete(self.whims.choice(bare), self.whims.choice((None, None, 0)))

    def drain(self, kind):
        def remaining(flying):
            jobs = looks.patiently(api.get, "/apis/batch/v1/jobs")["items"]
            return [f"{checker.name(item)} has not ended" for item in flying + jobs]
        self.until(kind, remaining)

    def rest(self):
        """With no more faults, all must end and leave nothing."""
        def unhealthy(_):
            if [card["health"] for card in self.look.cards.values()] != [True] * len(faults.CARDS):
                faults.heal()
                yield "the cards are not whole and healthy again"
        faults.heal()
        self.until("stuck", unhealthy)
        self.drain("stuck")
        for filler in workloads.fillers(self.look, checker.booked(self.look)):
            workloads.create(filler)
        self.drain("a booking is left over")
        self.until("left over", lambda _: checker.leftovers(self.look, *looks.files()))
        self.say("at rest, and nothing is left over")

    def run(self, pods, fault_count):
        workloads.prepare(list(looks.cards())[:2])
        self.until("stuck", lambda _: ["no steady pods"] * (len(self.checker.steady) < 2))
        planned = faults.schedule(Random(f"{self.seed} faults"), fault_count)
        rounds = max(1, pods // PODS_BETWEEN_RESTS)
        for number in range(rounds):
            self.churn(pods // rounds, planned[len(planned) * number // rounds:
                                               len(planned) * (number + 1) // rounds])
            self.rest()
        # Faults restart our programs, so leaks show only in calm.
        footprints = []
        for _ in range(2):
            self.churn(max(15, pods // 50), [])
            self.drain("stuck")
            footprints.append(looks.footprints())
        self.say(f"descriptors and KiB in calm: {footprints[0]}, then {footprints[1]}")
        if problems := [f"left over: {text}" for text in checker.growth(*footprints)]:
            raise Broken("\n".join(problems))

    def keep_evidence(self):
        folder = api.folder() / "log"
        (folder / "look.json").write_text(json.dumps(
            self.look and vars(self.look), indent=1,
            default=lambda item: sorted(item) if isinstance(item, set) else vars(item)))
        cluster.attempt("cp", "-r", *Path("/var/log/pods").glob("amvgpu-system_*"), folder)
        with contextlib.suppress(*looks.OUTAGE):
            (folder / "events.json").write_text(api.send("GET", "/api/v1/events"))


def shorten_back_off():
    """Else kubelet would soon wait five minutes before it restarts what we kill."""
    with open(api.folder() / "kubelet.yaml", "a") as config:
        config.write("featureGates: {KubeletCrashLoopBackOffMax: true}\n"
                     "crashLoopBackOff: {maxContainerRestartPeriod: 1s}\n")
    cluster.run("cluster-restart", "kubelet")
    time.sleep(2)
    cluster.await_plugin()


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--pods", type=int, default=150)
    parser.add_argument("--faults", type=int, default=len(faults.FAULTS))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    shorten_back_off()
    soak = Soak(options.seed)
    try:
        soak.run(options.pods, options.faults)
    except Broken as error:
        sys.exit(f"The soak with seed {options.seed} failed.\n{error}")
    finally:
        soak.keep_evidence()
        soak.say(f"{soak.faults.total()} faults: {dict(soak.faults)}")
        soak.say(f"{len(soak.checker.ran)} containers were seen on their GPUs; the pods that "
                 f"nobody deleted: {dict(collections.Counter(soak.outcomes.values()))}")
    soak.say("The soak has passed")


if __name__ == "__main__":
    main()
