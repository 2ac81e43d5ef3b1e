"""Slices that follow the work: resizes, bursts, idleness and moves."""
import json

import cluster
import elasticity
import objects
from cluster import container, create, held, pod
from commands import amvgpu, view
from elasticity import slice_of
from observing import eventually

GUARDS = ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt")


def test_a_running_program_grows_and_shrinks():
    elasticity.a_running_program_grows_and_shrinks()


def test_a_resize_outlasts_the_plugin_and_frees_nothing_before_it_is_confirmed():
    elasticity.a_resize_outlasts_the_plugin_and_frees_nothing_before_it_is_confirmed()


def test_a_burster_gives_way_to_a_booking_or_is_evicted():
    elasticity.a_burster_gives_way_to_a_booking_or_is_evicted()


def test_a_stopped_process_keeps_its_cus():
    elasticity.a_stopped_process_keeps_its_cus()


def test_scattered_slices_are_moved_together():
    elasticity.scattered_slices_are_moved_together()


def test_nobody_else_may_say_what_a_pod_has_or_does():
    create(pod("p", container()))
    elasticity.running("p")
    assert "has all of its GPU" in amvgpu("resize", "p", "--gpumem", 1024, status=1)
    for key in ("resize-status", "resize-applied", "burst-limit", "burst-overdue", "idle-since"):
        done = cluster.attempt("kubectl", "annotate", "--overwrite", "pod/p", f"amvgpu.io/{key}=1")
        assert "only amvgpu may write" in done.stderr


def test_a_slice_that_holds_memory_and_computes_nothing_is_idle_and_goes_first():
    project = objects.with_spec(objects.project("default", 1), idleTimeoutSeconds=12)
    create(project)
    try:
        create(pod("idle", container(mib=100000, percent=10, steps="stream malloc=9000 free "
                                     "malloc=2000 hold"), annotations=cluster.on_card(0)),
               pod("busy", container(mib=10000, percent=10, steps="stream malloc=9000 hold"),
                   annotations=cluster.on_card(0)))
        held("idle"), held("busy")
        eventually(lambda: slice_of("idle")["busyCus"] == 24 and all(
            slice_of(name)["peakMiB"] > 2000 for name in ("idle", "busy")), "a sample")
        cluster.run("amvgpu-sim", "pause", str(elasticity.process_of("idle")["pid"]))
        create(pod("next", container(mib=150000, percent=10), annotations=cluster.on_card(0)))
        advice = {it["pod"]: it for it in view("advise")["slices"]}
        assert 2000 < advice["idle"]["peakMiB"] < advice["idle"]["suggestedMiB"] < 15000
        assert advice["busy"]["followsLimit"] and "vLLM" in amvgpu("advise")

        assert "idleTimeoutSeconds" in cluster.await_event("GPUIdle", "idle")
        assert "IdleTimeout" in cluster.await_event("Preempted", "idle")
        held("next")
        assert (slice_of("busy")["state"], slice_of("busy")["idleSeconds"]) == ("Running", 0)
        assert "on 24 CUs" in amvgpu("top")
    finally:
        cluster.kubectl("delete", "-f", "-", text=json.dumps(project))


def test_autoscalers_are_told_to_keep_the_node_while_it_has_slices():
    def guards():
        return [cluster.annotations("node", cluster.NODE).get(key) for key in GUARDS]
    eventually(lambda: guards() == [None, None], "an unprotected node")
    create(pod("p", container(mib=1024, percent=5)))
    eventually(lambda: guards() == ["true", "true"], "a protected node")
