"""Pods with amd.com/gpu limits, served through DRA. `make test-long` reruns tests/cluster so."""
import pytest

import cluster
import driver
import environment
import objects
from claims import claim_names, request, template, using
from cluster import NODE, await_event, container, create, get, held, kubectl, on_card, pod, within
from commands import amvgpu, explained, findings
from metrics import series
from observing import OOM, eventually, results
from paths import ROOT

EXAMPLES = ROOT / "examples"


def test_the_examples_get_their_limits_through_claims_that_end_with_them():
    expected = {"slice": ["16320/16384", "ok", "ok", OOM], "non-root": ["1", "4096", "ok"],
                "whole-gpu": ["1", "196592"]}
    kubectl("apply", *(f"--filename={EXAMPLES / name}.yaml" for name in expected))
    for name, outcome in expected.items():
        assert held(name) == outcome and driver.is_by_claim(name)
    assert {it["metadata"]["name"] for it in get("resourceclaims")["items"]} == {
        it for name in expected for it in claim_names(get("pod", name)).values()}
    kubectl("delete", "pod", *expected)
    eventually(lambda: not get("resourceclaims")["items"], "the claims to go")


def test_init_containers_sidecars_and_several_gpu_containers_each_get_their_own():
    create(pod("p", container("cpu", gpu=0, steps="count hold"),
               container("one", mib=3000, percent=20),
               container("two", gpu=2, mib=4000, percent=30, steps="count total stream hold"),
               initContainers=[container("first", gpu=2, mib=1000, percent=90, steps="count total"),
                               container("sidecar", mib=2000, percent=10, restartPolicy="Always")]))
    assert held("p", "cpu") == ["hipErrorNoDevice"]
    assert held("p", "sidecar") == ["2000", "ok"]
    assert held("p", "one") == ["3000", "ok"]
    assert held("p", "two") == ["2", "4000", "ok"]
    assert results(cluster.log_file("p", "first")) == ["2", "1000"]
    cluster.assert_disjoint(cluster.masks_in_the_driver())
    assert driver.is_by_claim("p")


def test_each_container_has_a_dmem_cap_of_its_own():
    """A static program never loads the hook. The pod's cap alone would allow it 2304 MiB."""
    create(pod("p", cluster.client("kfd_client_static", 1200, 100),
               container("other", mib=1024, percent=10, steps="malloc=900 hold"),
               annotations=on_card(0)))
    assert held("p")[:2] == ["ok", "ENOMEM"]
    assert held("p", "other") == ["ok"]


def test_a_pods_preload_runs_beside_the_hook_and_static_programs_see_the_slice():
    environment.check_preloads_and_totals()


def test_a_pod_can_do_without_the_visible_devices():
    environment.check_pods_without_visible_devices()


@pytest.mark.slow
def test_with_the_recommended_values_four_quarters_can_fill_a_card(configure):
    configure(*environment.RECOMMENDED)
    eventually(lambda: cluster.cards()[0]["devmem"] < 196592, "the new registration")
    environment.check_recommended_values()


def test_the_commands_and_metrics_know_pods_by_claim():
    create(pod("runs", container(mib=4096, percent=10, steps="malloc=1024 hold")))
    held("runs")
    create(pod("waits", container(gpu=4)))
    eventually(lambda: series(cluster.fetch_from_plugin("/metrics"), "hami_vgpu_memory_used_bytes",
                              "pod", container="main") == {"runs": 1 << 30}, "its use")
    cluster.await_layers("runs", "hook,dmem,watch")
    assert "runs" in amvgpu("top")
    assert "CardInsufficientMemory" in await_event("FailedScheduling", "waits")
    assert explained("waits", "")["state"] != explained("runs", "")["state"] == "Running"
    assert not {"rivals", "dra"} & findings().keys()


def test_a_resource_quota_on_gpus_still_counts():
    quota = objects.resource_quota()
    quota["spec"]["hard"] = {"requests.amd.com/gpu": 2}
    create(quota)
    eventually(lambda: get("resourcequota", "gpus")["status"].get("hard"), "the quota")
    create(pod("first", container(gpu=2, mib=1024, percent=10)))
    held("first")
    second = pod("second", container(mib=1024, percent=10))
    assert "exceeded quota" in driver.refusal(second)
    kubectl("delete", "pod", "first")
    eventually(lambda: not cluster.try_to_create(second).returncode, "the quota to have room")
    assert held("second") == ["1024", "ok"]


@pytest.fixture
def owner():
    """A namespace whose Project is ensured one card. The default namespace only borrows."""
    kubectl("create", "namespace", "owner")
    create(objects.project("owner", 1), objects.project("default"))
    kubectl("wait", "projects", "--all", "--for", "condition=Ready")
    eventually(lambda: get("serviceaccounts", "-n", "owner")["items"], "its service account")
    yield
    kubectl("delete", "pods", "--all", "-n", "owner")
    kubectl("delete", "projects/owner", "projects/default", "namespace/owner", "--wait=false")


def test_a_projects_claim_preempts_a_borrower_and_gets_its_memory(owner):
    create(pod("borrower", container(gpu=4, mib=150000, percent=10, steps="malloc=140000 hold")))
    assert held("borrower") == ["ok"]
    whole = template("whole", request())
    work = using(pod("work", container(gpu=0, steps="malloc=140000 hold")), whole)
    for item in (whole, work):
        item["metadata"]["namespace"] = "owner"
    create(whole, work)
    assert "of namespace owner:" in await_event("Preempted", "borrower")
    eventually(lambda: "hold: ok" in cluster.attempt("kubectl", "logs", "work", "-n",
                                                     "owner").stdout, "the owner's pod")
    assert results(kubectl("logs", "work", "-n", "owner")) == ["ok"]


def test_partitions_are_published_and_serve_limits_and_claims():
    def declare(mode, devices):
        kubectl("annotate", "--overwrite", "node", NODE, f"amvgpu.io/partition=0000:04:00.0={mode}")
        eventually(lambda: len(driver.devices()) == devices and [
            card["health"] for card in cluster.cards()] == [True] * devices, f"the mode {mode}")
    part = template("part", request(where=[
        'device.attributes["gpu.amd.com"].type == "amdgpu-partition"']))
    declare("cpx", 3 + 8)
    try:
        kubectl("apply", "-f", EXAMPLES / "partition.yaml")
        create(part, using(pod("claimed", container(gpu=0, steps="count total hold")), part))
        assert held("partition") == held("claimed") == ["1", "24574"]
        assert within("partition", "ls /dev/dri/r*") != within("claimed", "ls /dev/dri/r*")
        for name in ("partition", "claimed"):
            of_pod = environment.assert_partition_is_confined(name, "0000:04:00.0", 24574)
            assert of_pod.read_text() in [it.read_text() for it in of_pod.parent.glob("*/dmem.max")]
    finally:
        cluster.remove_all_pods()
        declare("spx", 4)
        kubectl("annotate", "node", NODE, "amvgpu.io/partition-")
