"""Users' own claims. `make test-long` runs these with the gate DRAConsumableCapacity on too."""
import json
import os

import pytest

import cluster
import driver
import environment
from claims import DRIVER, GATE, claim, claim_names, device_class, naming, parameters, request
from claims import template, using
from cluster import ALLOCATED, await_event, container, create, get, held, kubectl, on_card, pod
from cluster import within
from observing import OOM, eventually, results
from paths import ROOT

EXAMPLES = ROOT / "examples/dra"
GATE_IS_ON = "DRAConsumableCapacity=true" in os.environ.get("CLUSTER_FEATURE_GATES", "")
BUS_ID = "resource.kubernetes.io/pciBusID"


def user(name, *sources, steps="total stream hold", **spec):
    return using(pod(name, container(gpu=0, steps=steps), **spec), *sources)


def at_address(position):
    address = f"0000:0{position + 1}:00.0"
    return f'device.attributes["resource.kubernetes.io"].pciBusID == "{address}"'


def cards_of(name):
    """Their positions."""
    booking = cluster.annotations("pod", name)[ALLOCATED]
    return [position for position, card in enumerate(cluster.cards()) if card["id"] in booking]


def cu_counts():
    return sorted(len(cus) for masks in cluster.masks_in_the_driver() for cus in masks.values())


def test_the_slices_have_amds_names():
    first = next(it for it in driver.devices() if it["name"] == "gpu-0-128")
    assert len(driver.devices()) == 4 and len(driver.devices(driver.OTHER_NODE)) == 1
    assert {(it["spec"]["driver"], it["spec"]["pool"]["name"]) for it in driver.slices()} == {
        (DRIVER, cluster.NODE)}
    assert first["attributes"]["type"] == {"string": "amdgpu"}
    assert first["attributes"][BUS_ID] == {"string": "0000:01:00.0"}
    assert {"productName", "deviceID", "partitionProfile", "numaNode", "uuid"} <= set(
        first["attributes"])
    assert [first["capacity"][key]["value"] for key in ("memory", "computeUnits")] == [
        "196592Mi", "304"]


def test_a_size_holds_whether_or_not_the_api_server_stores_it():
    kubectl("apply", "-f", EXAMPLES / "slice.yaml")
    assert held("slice") == ["16384", "ok", "ok", OOM] and cu_counts() == [72]
    stored = get("resourceclaim", claim_names(get("pod", "slice"))["gpu"])
    assert ("capacity" in stored["spec"]["devices"]["requests"][0]["exactly"]) == GATE_IS_ON
    result, = stored["status"]["allocation"]["devices"]["results"]
    assert result["device"] in [it["name"] for it in driver.devices()]


def test_amds_forms_choose_whole_cards():
    by_address = template("by-address", request(where=[at_address(2)]))
    by_capacity = claim("by-capacity", request(where=[
        'device.attributes["gpu.amd.com"].type == "amdgpu"',
        'cel.bind(gpu, device.capacity["gpu.amd.com"], '
        'has(gpu.memory) && gpu.memory.compareTo(quantity("128Gi")) >= 0)']))
    too_large = claim("too-large", request(where=[
        'device.capacity["gpu.amd.com"].memory.compareTo(quantity("1Ti")) >= 0']))
    create(by_address, user("third", by_address))
    assert held("third") == ["196592", "ok"] and cards_of("third") == [2]
    create(too_large, user("waits", too_large), by_capacity, user("large", by_capacity))
    kubectl("apply", "-f", EXAMPLES / "two-gpus.yaml")
    assert held("large") == ["196592", "ok"] and held("two-gpus") == ["2", "196592"]
    assert sorted(cards_of("large") + cards_of("two-gpus")) == [0, 1, 3]
    assert "nodeName" not in get("pod", "waits")["spec"]


def test_hamis_form_a_class_and_limits_share_one_card_with_disjoint_cus():
    uuid, = (it["attributes"]["uuid"]["string"] for it in driver.devices()
             if it["attributes"][BUS_ID]["string"] == "0000:02:00.0")
    hamis = claim("hamis", request(mib=4096, cus=32, allocationMode="ExactCount", count=1, where=[
        f'device.attributes["gpu.amd.com"].uuid == "{uuid}"']))
    of_class = template("of-class", request(device_class="quarter"))
    create(device_class("quarter", DRIVER, at_address(1), config=parameters(8192, 25)))
    try:
        create(hamis, of_class, user("hamis", hamis), user("of-class", of_class),
               pod("limits", container(mib=2048, percent=50), annotations=on_card(1)))
        for name, mib in {"hamis": "4096", "of-class": "8192", "limits": "2048"}.items():
            assert held(name) == [mib, "ok"] and cards_of(name) == [1]
    finally:
        kubectl("delete", "deviceclass", "quarter")
    cluster.assert_disjoint(cluster.masks_in_the_driver())
    assert cu_counts() == [32, 72, 152]


@pytest.mark.skipif(not GATE_IS_ON, reason="distinctAttribute needs DRAConsumableCapacity")
def test_a_distinct_attribute_puts_two_requests_on_two_cards():
    pair = claim("pair", request("a", 1024, 8), request("b", 1024, 8),
                 constraints=[{"distinctAttribute": BUS_ID}])
    create(pair, using(pod("p", naming(container(gpu=0), "pair/a"),
                           naming(container("b", gpu=0), "pair/b"),
                           annotations={"hami.io/gpu-scheduler-policy": "binpack"}), pair))
    assert held("p") == held("p", "b") == ["1024", "ok"] and len(cards_of("p")) == 2


def test_an_unsupported_form_is_refused_by_name():
    """tests/coordinator has the other forms."""
    everything = template("everything", request(allocationMode="All"))
    create(everything)
    assert "allocationMode" in driver.refusal(user("p", everything))


def test_two_claims_in_one_container_each_keep_their_limit():
    small = template("small", request(mib=1000, cus=8))
    large = claim("large", request(mib=2000, cus=16))
    create(small, large,
           user("p", small, large, steps="count total stream device=1 total stream hold"))
    count, first, _, _, second, _ = held("p")
    assert (count, sorted([first, second]), cu_counts()) == ("2", ["1000", "2000"], [8, 16])


def test_containers_share_the_request_that_they_both_name_and_no_other():
    both = template("both", request("shared", 4096, 16), request("own", 2048, 8))
    create(both, using(pod(
        "p", naming(container(gpu=0, steps="malloc=3000 hold"), "both/shared"),
        naming(container("sharer", gpu=0, steps="total hold"), "both/shared"),
        naming(container("apart", gpu=0, steps="count total malloc=1500 hold"), "both/own")), both))
    assert held("p") == ["ok"] and held("p", "sharer") == ["4096"]
    assert held("p", "apart") == ["1", "2048", "ok"]
    assert results(within("p", "probe malloc=3000 malloc=500", "sharer")) == [OOM, "ok"]


def test_containers_that_share_a_claim_each_keep_their_own_preload():
    first = template("first", request(mib=1024, cus=24, where=[at_address(0)]))
    own = container(gpu=0, env=environment.preloading(value=environment.LIBRARY))
    create(first, using(pod("p", naming(own, "first"),
                            naming(container("plain", gpu=0, steps="total hold"), "first"),
                            annotations=environment.NO_VARIABLES), first))
    assert held("p") == ["1024", "ok"] and held("p", "plain") == ["1024"]
    environment.assert_both_are_preloaded("p")
    plain = environment.variables("p", "plain")
    assert plain["LD_PRELOAD"] == environment.HOOK and "HIP_VISIBLE_DEVICES" not in plain
    assert environment.sysfs_total_in_mib("p", 0, "plain") == 1024


def test_pods_share_a_claim_also_after_the_first_has_ended():
    kubectl("apply", "-f", EXAMPLES / "shared-claim.yaml")
    assert held("first") == held("second") == ["8192", "ok", "ok"]
    one, other = cluster.masks_in_the_driver()
    assert one == other
    assert results(within("second", "probe malloc=3000 malloc=1000")) == [OOM, "ok"]

    card, = cards_of("second")
    kubectl("delete", "pod", "first")
    create(pod("rest", container(mib=1024, percent=75), annotations=on_card(card)))
    held("rest")
    assert driver.restart_container("second") == ["8192", "ok", "ok"]
    assert one in cluster.masks_in_the_driver()
    cluster.assert_disjoint(cluster.masks_in_the_driver())
    create(user("third", claim("shared"), steps="malloc=6000 malloc=3000 hold"))
    assert held("third") == [OOM, "ok"]


def test_a_pod_waits_for_its_template():
    late = template("late", request(mib=1024, cus=8))
    create(user("p", late))
    assert "late" in await_event("GPUClaimMissing", "p")
    assert GATE in get("pod", "p")["spec"]["schedulingGates"]
    create(late)
    assert held("p") == ["1024", "ok"]


def test_another_allocator_is_refused_by_the_api_server_and_then_by_the_node():
    whole = claim("whole")
    create(whole, user("p", whole, labels={"hami.io/webhook": "ignore"}))
    eventually(lambda: "only amvgpu may allocate" in "".join(
        cluster.events("FailedScheduling", "p")), "the default scheduler to be refused")
    assert "allocation" not in get("resourceclaim", "whole")["status"]

    binding = get("validatingadmissionpolicybinding", "amvgpu-allocations")
    kubectl("delete", "-f", "-", text=json.dumps(binding))
    try:
        assert "no GPU is booked" in await_event("FailedPrepareDynamicResources", "p")
    finally:
        del binding["metadata"]["resourceVersion"]
        create(binding)
    assert get("pod", "p")["status"]["phase"] == "Pending"
    assert not list((cluster.STATE / "pods").iterdir())
