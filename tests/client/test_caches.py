"""The coordinator's caches behave as client-go's do, whatever stands before the API server."""
import itertools
import json
import time

import api
import replicas
import scene
from metrics import series
from objects import ALLOCATED, CARD_MIB, kueue, pod, project
from observing import eventually
from proxy import answer

PAGE = r"GET /api/v1/pods\?limit"
FIRST_PAGE = PAGE + r"=\d+&continue=$"
WATCH = r"GET /api/v1/pods\?watch"


def cache(replica, metric, kind="Pod"):
    return series(replica.fetch("/metrics"), f"amvgpu_cache_{metric}", "kind").get(kind)


def book_card(name):
    scene.create(pod(name, nodeName="n1", labels={"hami.io/webhook": "ignore"},
                     annotations={ALLOCATED: f"n1-0,AMD,{CARD_MIB},304:;"}))


def holders(replica):
    return set(series(replica.fetch("/metrics"), "hami_vgpu_memory_allocated_bytes", "pod"))


def every(nth, fault):
    count = itertools.count(1)
    return lambda forward: forward() if next(count) % nth else fault(forward)


def test_a_list_goes_on_after_throttled_failed_and_slow_pages(start, proxy):
    def slow(forward):
        time.sleep(6)
        return forward()
    faults = iter([answer(429, retry_after=2), answer(503), slow, answer(429), answer(404),
                   lambda forward: (200, b"{}")])
    proxy.inject(PAGE, every(20, lambda forward: next(faults)(forward)))
    book_card("zz-last")
    replica = start()
    replica.await_lead()
    assert holders(replica) == {"zz-last"}
    assert len(proxy.saw(FIRST_PAGE)) == 1 and cache(replica, "failures_total") == 5
    times = proxy.times_of(PAGE)
    assert times[20] - times[19] >= 2


def test_a_list_that_outlasts_its_version_starts_again_with_larger_pages(start, proxy):
    proxy.inject(PAGE + "=250&continue=.", answer(410))
    start().await_lead()
    assert [line.split("?")[1] for line in proxy.saw(FIRST_PAGE)] == [
        "limit=250&continue=", "limit=1000&continue="]


def test_watches_resume_and_never_list_again(start, proxy):
    replica = start()
    replica.await_lead()
    throttled = {"type": "ERROR", "object": {"code": 429, "details": {"retryAfterSeconds": 2}}}
    for name, fault, pause in [
            ("a", answer(429, retry_after=3), 3), ("b", answer(500), 0), ("c", answer(404), 0),
            ("d", lambda forward: (200, json.dumps(throttled).encode() + b"\n"), 2)]:
        proxy.heal()
        proxy.inject(WATCH, fault)
        proxy.cut_watches()
        eventually(lambda: len(proxy.saw(WATCH)) >= 3, "three tries")
        book_card(name)
        proxy.faults.clear()
        eventually(lambda: name in holders(replica), f"{name}, which came in the gap")
        times = proxy.times_of(WATCH)
        assert times[2] - times[1] >= pause and not proxy.saw(PAGE)
    assert cache(replica, "lists_total") == 1


def test_a_404_empties_no_cache_and_a_stale_one_shows(start, proxy):
    replica = start()
    replica.await_lead()
    book_card("holder")
    eventually(lambda: "ok" in replica.readiness() and holders(replica), "the booking")
    scene.create(project("team"))
    eventually(lambda: 'project="team"' in replica.fetch("/metrics"), "the Project")

    proxy.heal()
    # An expired watch forces the lists, and then a proxy knows no path at all.
    proxy.inject(r"GET .*/(pods|projects)\?watch", answer(410))
    proxy.inject("GET", lambda forward: (404, b"404 page not found"))
    proxy.cut_watches()
    eventually(lambda: cache(replica, "stale") == 1, "a stale cache")
    assert "is stale" in replica.readiness() and "404" in replica.readiness()
    assert holders(replica) == {"holder"} and 'project="team"' in replica.fetch("/metrics")
    times = proxy.times_of(PAGE)
    assert 2 <= len(times) < 10 and times[-1] - times[-2] > times[1] - times[0]

    proxy.heal()
    eventually(lambda: cache(replica, "stale") == 0 and "ok" in replica.readiness(), "recovery")
    api.delete(scene.CREATED.pop())


def test_silent_watches_are_replaced_and_the_lead_is_kept(start, proxy):
    replica = start(with_scheduler=True)
    replica.await_lead()
    eventually(lambda: any("/api/v1/pods" in line for line in list(proxy.watches.values())), "it")
    lists = cache(replica, "lists_total")
    proxy.silence_watches(r"GET .*/(pods|leases)\?")
    book_card("unseen")
    renewals = set()

    def has_outlasted_the_lease():
        assert replica.leads()
        renewals.add(api.get(replicas.LEASE)["spec"]["renewTime"])
        return len(renewals) > 8
    eventually(has_outlasted_the_lease, "16 seconds of renewals")
    assert holders(replica) == {"unseen"} and cache(replica, "lists_total") == lists


def local_queues(conversion):
    """As Kueue defines them: stored as v1beta2, and converted to v1beta1."""
    versions = [{"name": name, "served": True, "storage": name == "v1beta2", "schema": {
        "openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object"}}}}}
        for name in ("v1beta1", "v1beta2")]
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "localqueues.kueue.x-k8s.io"},
            "spec": {"group": "kueue.x-k8s.io", "scope": "Namespaced", "versions": versions,
                     "names": {"kind": "LocalQueue", "plural": "localqueues"},
                     "conversion": conversion}}


def test_optional_kinds_that_cannot_be_read_block_nothing(start, proxy):
    scene.create(local_queues({"strategy": "Webhook", "webhook": {
        "conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"}}}))
    replicas.run("kubectl", "wait", "--for=condition=Established", "crd/localqueues.kueue.x-k8s.io")
    scene.create(kueue("LocalQueue", "q", {}, "default"))

    def hang(forward):
        time.sleep(600)
    proxy.inject("GET /apis/ray.io", answer(500))
    proxy.inject("GET /apis/jobset", hang)
    replica = start()
    replica.await_lead()
    eventually(lambda: "ok" in replica.readiness(), "readiness")
    assert cache(replica, "failures_total", "RayJob") > 0
    assert cache(replica, "lists_total", "LocalQueue") == 1 and not proxy.saw(".*/v1beta1/")


def test_a_list_that_never_ends_is_stale_and_a_late_watch_is_not(start, proxy):
    replica = start()
    replica.await_lead()

    def admit_late(forward):
        time.sleep(4)
        return forward()
    proxy.heal()
    proxy.inject(r"GET /api/v1/nodes\?watch", admit_late)
    proxy.inject(WATCH, answer(410))
    proxy.inject(PAGE + r"=\d+&continue=.", answer(410))
    proxy.cut_watches()
    eventually(lambda: cache(replica, "stale") == 1, "a stale cache")
    assert len(proxy.saw(FIRST_PAGE)) < 15 and cache(replica, "stale", "Node") == 0
