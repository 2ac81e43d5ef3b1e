"""Churns pods, Jobs and quotas under faults, while the checker judges every look at the nodes and
every pod that fails.

The seed fixes the workloads and the order of faults, but not their nodes or how they meet in time.
"""
import argparse
import contextlib
import json
import sys
import time
from random import Random

import api
import checker
import cluster
import failures
import faults
import looks
import pod_facts
import recovery
import report
import workloads
from mirror import OUTAGE, now, patiently

IN_FLIGHT = 45
PODS_BETWEEN_RESTS = 1000
# A step has one look at each node. Its new pods are limited so that they arrive as a stream, and a
# fault meets about as many at the start of a round as later.
STEP_SECONDS = 0.7
PODS_IN_A_STEP = 5


class Broken(Exception):
    pass


def raise_if_any(problems):
    if lines := [f"{kind}: {text}" for kind, text in problems]:
        raise Broken("\n".join(lines))


def is_bare(pod):
    return pod["metadata"]["labels"]["soak"] == "pod"


class Soak:
    def __init__(self, delivery, seed):
        self.delivery, self.seed = delivery, seed
        self.draws, self.whims = Random(f"{seed} draws"), Random(f"{seed} whims")
        self.view = looks.View(delivery)
        self.checkers = {node: checker.Checker(delivery) for node in self.view.nodes}
        self.injector = faults.Injector(self.view)
        self.recorder = failures.Recorder()
        self.verdicts = []
        self.created = 0
        self.stepped = now()
        self.logs = api.folder() / "log"

    def say(self, text):
        print(f"{now():6.0f} s {self.created:6} pods  {text}", flush=True)

    def observe(self):
        """Judges one look at each node, removes the pods that have ended, and returns the rest."""
        time.sleep(max(0, self.stepped + STEP_SECONDS - now()))
        self.stepped = now()
        self.record_failures()
        raise_if_any(problem for node, judge in self.checkers.items()
                     for problem in judge.judge(node.look()))
        self.injector.collect()
        pods = [pod for pod in self.view.pods.objects.values() if not pod_facts.is_steady(pod)]
        for pod in pods:
            if not pod_facts.is_deleted(pod) and (
                    failures.is_stranded(pod) or is_bare(pod) and pod_facts.has_ended(pod)):
                workloads.delete(pod)
        return pods

    def record_failures(self):
        """An unexplained one fails the run only at its end, so that one run shows them all."""
        ran = set().union(*(judge.ran for judge in self.checkers.values()))
        while self.view.changes:
            if failure := self.recorder.note(*self.view.changes.popleft(), ran):
                verdict = failures.explain(failure, self.injector.history, self.delivery)
                self.verdicts.append(verdict)
                with open(self.logs / "failed-pods.log", "a") as log:
                    print(failures.describe(verdict), file=log)
                if not verdict.fault:
                    self.say(failures.describe(verdict))

    def until(self, kind, problems):
        """Goes on judging until `problems`, given the pods in flight, has no more to say."""
        deadline = now() + checker.PATIENCE
        while found := list(problems(self.observe())):
            if now() > deadline:
                raise_if_any((kind, text) for text in found)

    def try_to_inject(self, kind):
        random = Random(f"{self.seed} {len(self.injector.history)}")
        if fault := self.injector.try_to_start(kind, random):
            self.say(f"fault: {kind}" + (f" on {fault.node}" if fault.node else ""))
        return fault

    def churn(self, pods, planned):
        """Spreads the planned faults evenly over the making of so many pods."""
        first, count, moved = self.created, len(planned), now()
        while self.created < first + pods or planned or self.injector.running:
            flying = self.observe()
            due = first + pods * (count - len(planned) + 1) // (count + 1)
            if planned and self.created >= due and self.try_to_inject(planned[0]):
                planned, moved = planned[1:], now()
            goal = min(self.created + min(PODS_IN_A_STEP, IN_FLIGHT - len(flying)),
                       due + IN_FLIGHT, first + pods)
            while self.created < goal:
                item, width = workloads.draw(self.draws, self.created, self.delivery)
                workloads.create(item)
                self.created, moved = self.created + width, now()
            if now() - moved > checker.PATIENCE and not self.injector.running:
                raise Broken("stuck: no pod ends")
            self.meddle(flying)

    def meddle(self, flying):
        if self.whims.random() < 0.1:
            workloads.change_quota(self.whims)
        bare = list(filter(is_bare, flying))
        if bare and self.whims.random() < 0.2:
            workloads.delete(self.whims.choice(bare), self.whims.choice((None, None, 0)))

    def drain(self, kind):
        def remaining(flying):
            items = flying or (patiently(api.get, "/api/v1/pods?labelSelector=soak%3Dpod")["items"]
                               + patiently(api.get, "/apis/batch/v1/jobs")["items"])
            return [f"{pod_facts.name(item)} has not ended" for item in items]
        self.until(kind, remaining)

    def troubles(self, _):
        yield from recovery.control_plane_troubles(self.view)
        for node in self.view.nodes:
            yield from recovery.node_troubles(node)

    def divided_cards(self, _):
        return [f"{node.name} still has partitions" for node in self.view.nodes
                if len(node.cards()) != len(recovery.CARDS)]

    def leftovers(self, _):
        for node in self.view.nodes:
            for text in checker.leftovers(node.last_look, *node.files()):
                yield f"on {node.name}, {text}"
        if self.delivery == pod_facts.DRA:
            claims = patiently(api.get, "/apis/resource.k8s.io/v1/resourceclaims")["items"]
            yield from checker.claims_without_pods(claims, self.view.pods.objects)

    def rest(self):
        """With no more faults, all must end and leave nothing."""
        self.drain("stuck")
        for node in self.view.nodes:
            faults.make_whole(node)
        self.until("stuck", lambda flying: self.divided_cards(flying) or self.troubles(flying))
        for node in self.view.nodes:
            look = node.look()
            for filler in workloads.fillers(node.name, look, checker.booked(look)):
                workloads.create(filler)
        self.drain("a booking is left over")
        self.until("left over", self.leftovers)
        self.say("at rest, and nothing is left over")

    def run(self, pods, planned):
        workloads.prepare(self.delivery, {
            node.name: card["id"] for node in self.view.nodes for card in node.cards().values()
            if card["custominfo"]["pciBDF"] == recovery.CARDS[0]})
        self.until("stuck", self.troubles)
        rounds = max(1, pods // PODS_BETWEEN_RESTS)
        for number in range(rounds):
            self.churn(pods // rounds, planned[len(planned) * number // rounds:
                                               len(planned) * (number + 1) // rounds])
            self.rest()
        # Faults restart our programs, so leaks show only in calm.
        footprints = []
        for _ in range(2):
            self.churn(max(30, pods // 50), [])
            self.drain("stuck")
            footprints.append(looks.footprints())
        self.say(f"descriptors and KiB in calm: {footprints[0]}, then {footprints[1]}")
        raise_if_any(("left over", text) for text in checker.growth(*footprints))

    def conclude(self, problems):
        """Prints and keeps the report. Returns `problems`, and those that failed pods add."""
        self.record_failures()
        problems = problems + [f"{kind}: {text}" for kind, text in report.broken_bounds(
            self.delivery, self.created, self.verdicts)]
        summary = report.summary(self.delivery, self.created, self.injector.history, self.verdicts,
                                 self.injector.outlived)
        seen = sum(len(judge.ran) for judge in self.checkers.values())
        grown = sum(len(judge.grown) for judge in self.checkers.values())
        self.say(f"{seen} containers were seen on their GPUs, {grown} of them resized or bursting")
        print(*report.lines(summary), sep="\n", flush=True)
        (self.logs / "report.json").write_text(json.dumps(
            {**summary, "seed": self.seed, "seconds": round(now()), "problems": problems},
            indent=1))
        return problems

    def keep_evidence(self):
        def keep(name, value):
            (self.logs / name).write_text(json.dumps(
                value, indent=1, default=lambda it: sorted(it) if type(it) is set else vars(it)))
        keep("faults.json", self.injector.history)
        for node in self.view.nodes:
            keep(f"look-{node.name}.json", node.last_look)
            cluster.attempt("cp", "-r", *node.root.glob("var/log/pods/amvgpu-system_*"), self.logs)
        with contextlib.suppress(*OUTAGE):
            (self.logs / "events.json").write_text(api.send("GET", "/api/v1/events"))


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--delivery", choices=pod_facts.DELIVERIES, required=True)
    parser.add_argument("--pods", type=int, default=150)
    parser.add_argument("--faults", type=int, help="by default, one of each kind")
    parser.add_argument("--only", action="append", choices=faults.FAULTS, help="a kind of fault")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    kinds = options.only or faults.kinds_under(options.delivery)
    planned = faults.schedule(Random(f"{options.seed} faults"), kinds,
                              len(kinds) if options.faults is None else options.faults)
    soak = Soak(options.delivery, options.seed)
    problems = ["the run was cut short"]
    try:
        soak.run(options.pods, planned)
        problems = []
    except Broken as error:
        problems = str(error).splitlines()
    except recovery.NotRecovered as error:
        problems = [f"stuck: {error}"]
    finally:
        soak.injector.stop()
        soak.keep_evidence()
        problems = soak.conclude(problems)
    if problems:
        sys.exit("\n".join([f"The soak with seed {options.seed} failed.", *problems]))
    soak.say("The soak has passed")


if __name__ == "__main__":
    main()
