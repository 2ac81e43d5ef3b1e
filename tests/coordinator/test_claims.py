"""Allocating ResourceClaims, other drivers' claims, and the guards on both."""
import json
import subprocess

import pytest

import api
import replicas
import scene
from claims import CLAIMS, DRIVER, GATE, REQUESTS, claim, claim_names, device_class, naming
from claims import parameters, request, resource_slice, template, using
from objects import ALLOCATED, node, pod
from observing import eventually
from paths import AMVGPUD
from proxy import answer
from scene import bound, create, run, stop, waits

SETTINGS = ("delivery=dra",)
NICS = "nic.example.com"
NIC = claim("nic", request("port", device_class=NICS))


@pytest.fixture(scope="module")
def claim_controller(installed):
    """It makes claims from templates, and frees those whose pods have gone."""
    process = replicas.start_controllers("resourceclaim-controller")
    yield
    replicas.stop(process)


@pytest.fixture(autouse=True)
def no_claims_afterwards(amvgpu, claim_controller):
    yield
    amvgpu.proxy.heal()
    scene.assert_no_card_is_overbooked()
    scene.clear()
    eventually(lambda: api.delete(CLAIMS) or not api.get(CLAIMS)["items"], "the claims to go")


@pytest.fixture
def nics(add_nodes):
    """Another driver, with one device, on the second of two nodes."""
    add_nodes(node("n1"), node("n2"))
    create(device_class(NICS, NICS), resource_slice("n2", NICS, [{"name": "port-0"}]), NIC)


def user(name, *sources, **spec):
    return using(pod(name, gpu=0, **spec), *sources)


def claims_of(name):
    return {key: api.get(f"{CLAIMS}/{it}") for key, it in claim_names(scene.get(name)).items()}


def results(stored_claim):
    return stored_claim["status"].get("allocation", {}).get("devices", {}).get("results", [])


def dry_run(item):
    return api.post(scene.collection(item) + "?dryRun=All", item)


def refusal(item):
    """Waits, since the coordinator or the API server may not have seen the latest objects."""
    def check():
        try:
            dry_run(item)
        except api.Refused as refused:
            return str(refused)
        return None
    return eventually(check, "a refusal", 20)


def test_limits_become_a_claim_that_is_allocated_before_the_binding(add_nodes, proxy):
    add_nodes(node("n1", 2))
    run(pod("p", 1024, 25, gpu=2))
    stored = scene.get("p")
    uid = stored["metadata"]["uid"]
    limits = stored["spec"]["containers"][0]["resources"]["limits"]
    assert limits["amvgpu.io/gpu"] == "2" and "amd.com/gpu" not in limits
    assert scene.annotation("p", ALLOCATED).count(",1024,") == 2

    made, = claims_of("p").values()
    assert [it["uid"] for it in made["metadata"]["ownerReferences"]] == [uid]
    assert made["status"]["reservedFor"] == [{"resource": "pods", "name": "p", "uid": uid}]
    assert [(it["request"], it["driver"], it["pool"]) for it in results(made)] == [
        ("gpu", DRIVER, "n1")] * 2
    assert made["status"]["allocation"]["nodeSelector"] == {"nodeSelectorTerms": [
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}]}
    assert proxy.saw("(POST|PUT|PATCH) .*/(resourceclaims|binding)")[-1].split("?")[0].endswith(
        "/pods/p/binding")


def test_each_request_of_a_template_gets_its_results_and_its_booking(add_nodes):
    add_nodes(node("n1", 3))
    source = template("gpus", request("one", 1000, 8), request("two", 2000, 16, count=2))
    create(source)
    run(user("p", source))
    made = claims_of("p")["gpus"]
    assert sorted(it["request"] for it in results(made)) == ["one", "two", "two"]
    assert "resource.kubernetes.io/delete-protection" in made["metadata"]["finalizers"]
    booking = scene.annotation("p", ALLOCATED)
    assert (booking.count(",1000,8:"), booking.count(",2000,16:")) == (1, 2)


def test_parameters_are_read_however_their_json_is_laid_out(add_nodes):
    """The API server keeps their spaces and order, and calls any other layout a changed spec."""
    add_nodes(node("n1"))
    source = claim("sized", config=parameters(4096, 25))
    create(source)
    run(user("p", source))
    assert ",4096," in scene.annotation("p", ALLOCATED) and results(claims_of("p")["sized"])


@pytest.mark.parametrize("sources", [(), (claim("own"),)], ids=["limits", "claim"])
def test_after_a_failed_binding_the_claim_is_allocated_again(add_nodes, proxy, sources):
    add_nodes(node("n1"))
    proxy.inject("POST .*/binding", answer(403))
    create(*sources, user("p", *sources) if sources else pod("p"))
    eventually(lambda: proxy.saw("POST .*/binding"), "the first try")
    api.patch("/api/v1/nodes/n1", {"spec": {"unschedulable": True}})
    scene.await_event("p", "FailedScheduling")
    add_nodes(node("n2"))
    proxy.heal()
    assert bound("p") == "n2"
    made, = claims_of("p").values()
    assert [it["pool"] for it in results(made)] == ["n2"]
    assert [it["name"] for it in made["status"]["reservedFor"]] == ["p"]


def test_no_pod_is_bound_while_its_claim_cannot_be_allocated(add_nodes, proxy):
    add_nodes(node("n1"))
    status = "(PUT|PATCH) .*/resourceclaims/.*/status"
    proxy.inject(status, answer(403))
    create(pod("p"))
    eventually(lambda: len(proxy.saw(status)) >= 2, "a second try")
    assert not proxy.saw("POST .*/binding")
    proxy.heal()
    assert bound("p") == "n1"


def test_a_shared_claim_counts_once_and_until_its_last_pod_has_gone(amvgpu, add_nodes):
    add_nodes(node("n1"), node("n2"))
    shared = claim("shared")
    create(shared)
    run(user("first", shared), user("second", shared), pod("other"))
    assert bound("first") == bound("second") != bound("other")
    assert scene.annotation("first", ALLOCATED) == scene.annotation("second", ALLOCATED)
    assert {it["name"] for it in scene.stored(shared)["status"]["reservedFor"]} == {
        "first", "second"}
    stop("first")
    amvgpu.restart()
    create(pod("waiter"))
    waits("waiter", "WaitingForCard")
    run(user("third", shared))
    place = bound("third")
    stop("second", "third")
    assert bound("waiter") == place


def test_a_node_that_cannot_deliver_gets_no_pod_by_claim(add_nodes):
    def status(serves):
        return {"amvgpu.io/node-status": json.dumps(
            {"version": 1, "mode": "coordinator", "servesClaims": serves})}
    lacking = node("n1")
    lacking["metadata"]["annotations"].update(status(False))
    add_nodes(lacking)
    create(pod("p"))
    assert "cannot deliver GPUs through DRA" in waits("p", "NoCardFits")
    api.patch("/api/v1/nodes/n1", {"metadata": {"annotations": status(True)}})
    assert bound("p") == "n1"


def test_a_copy_of_an_admitted_pod_gets_a_claim_of_its_own(add_nodes):
    add_nodes(node("n1"))
    run(pod("p", 1024, 10))
    copy = scene.get("p")
    del copy["spec"]["nodeName"], copy["status"]
    copy["metadata"] = {"name": "copy", "namespace": "default",
                        "annotations": copy["metadata"]["annotations"]}
    run(copy)
    own, = claims_of("copy").values()
    assert [it["name"] for it in own["status"]["reservedFor"]] == ["copy"]


def two_containers(*uses):
    item = pod("p", gpu=0)
    first = item["spec"]["containers"][0]
    item["spec"]["containers"] = [naming({**first, "name": name}, *named)
                                  for name, named in zip(("left", "right"), uses)]
    return item


@pytest.mark.parametrize("requests, item, named", [
    ([{"name": "gpu", "firstAvailable": [{"name": "any", "deviceClassName": DRIVER}]}],
     pod("p", gpu=0), "firstAvailable"),
    ([request(allocationMode="All")], pod("p", gpu=0), "allocationMode"),
    ([request(adminAccess=True)], pod("p", gpu=0), "adminAccess"),
    ([request(where=['device.attributes["gpu.amd.com"].productName.split(" ").size() > 2'])],
     pod("p", gpu=0), "split"),
    ([request(), request("port", device_class=NICS)], pod("p", gpu=0), "driver"),
    ([request("a"), request("b")], two_containers(["odd"], ["odd/b"]), "right"),
    ([request()], two_containers([], []), "odd"),
    ([request()], pod("p", 1024, 10), "main")],
    ids=["first-available", "all", "admin", "cel", "two-drivers", "overlap", "unused", "limits"])
def test_an_unsupported_form_is_refused_by_name(requests, item, named):
    api.patch("/api/v1/namespaces/default",
              {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}})
    source = claim("odd", *requests)
    create(device_class(NICS, NICS), source)
    assert named in refusal(using(item, source)).partition("denied the request")[2]


def test_an_unsupported_claim_that_comes_late_is_named_in_an_event(add_nodes):
    add_nodes(node("n1"))
    source = claim("late", request(allocationMode="All"))
    create(user("p", source))
    scene.await_event("p", "GPUClaimMissing")
    create(source)
    assert "allocationMode" in scene.await_event("p", "GPUClaimUnsupported")
    assert "allocation" not in scene.stored(source)["status"]


@pytest.mark.parametrize("ours", [(), (claim("gpu"),)], ids=["limits", "claim"])
def test_a_gpu_pod_goes_where_its_other_drivers_device_is(nics, ours):
    create(*ours)
    run(using(pod("p", gpu=0 if ours else 1), NIC, *ours))
    assert bound("p") == "n2" and scene.get("p")["spec"]["schedulerName"] == "amvgpu-claims"
    assert scene.annotation("p", ALLOCATED).lstrip(";").startswith("n2-0,")
    stored = claims_of("p").values()
    assert sorted(it["driver"] for made in stored for it in results(made)) == [DRIVER, NICS]
    assert [[it["name"] for it in made["status"]["reservedFor"]] for made in stored] == [["p"]] * 2


def test_a_pod_with_only_other_drivers_claims_is_left_as_it_is(nics):
    eventually(lambda: "schedulingGates" not in dry_run(user("p", NIC))["spec"], "the claim")
    assert dry_run(user("p", NIC))["spec"]["schedulerName"] == "default-scheduler"


def test_a_pod_without_gpus_that_names_our_scheduler_never_skips_the_allocator(nics):
    run(user("p", NIC, schedulerName="amvgpu"))
    assert bound("p") == "n2" and results(scene.stored(NIC))
    exempt = user("p", NIC, schedulerName="amvgpu", namespace="kube-system")
    assert "amvgpu-claims" in refusal(exempt)


def test_under_the_device_plugin_other_drivers_claims_are_allocated_too(amvgpu, nics):
    amvgpu.reinstall(())
    amvgpu.restart()
    run(using(pod("gpu"), NIC))
    assert bound("gpu") == "n2"
    assert list(claims_of("gpu")) == ["nic"] and results(scene.stored(NIC))


def test_only_the_coordinator_changes_requests_and_lifts_the_claims_gate(add_nodes):
    add_nodes(node("n1"))
    source = claim("gpu", request(mib=1024, cus=8))
    create(source, user("waiter", template("absent")))
    run(user("holder", source))
    assert GATE in scene.get("waiter")["spec"]["schedulingGates"]
    for target, change, message in [
            ("holder", {"metadata": {"annotations": {REQUESTS: None}}}, REQUESTS),
            ("holder/status", {"metadata": {"annotations": {REQUESTS: "{}"}}}, REQUESTS),
            ("waiter", {"metadata": {"annotations": {REQUESTS: "{}"}}}, REQUESTS),
            ("waiter", {"spec": {"schedulingGates": None}}, "only amvgpu may lift the gate")]:
        with pytest.raises(api.Refused, match=message):
            api.patch(f"/api/v1/namespaces/default/pods/{target}", change)
    with pytest.raises(api.Refused, match="lift the gate amvgpu.io/claims"):
        api.patch(scene.path("waiter"),
                  {"spec": {"schedulingGates": [{**GATE, "$patch": "delete"}]}}, "strategic")


def test_only_the_coordinator_allocates_our_driver():
    def allocate(driver):
        return api.patch(f"{CLAIMS}/gpu/status?dryRun=All", {"status": {"allocation": {"devices": {
            "results": [{"request": "gpu", "driver": driver, "pool": "n1", "device": "d"}]}}}})
    create(claim("gpu"))
    assert results(allocate(NICS))
    with pytest.raises(api.Refused, match="only amvgpu may allocate"):
        allocate(DRIVER)


def test_the_plugin_publishes_only_its_own_nodes_slices(add_nodes):
    def as_plugin(verb, item):
        return subprocess.run(["kubectl", "--kubeconfig", kubeconfig, verb, "-f", "-"],
                              input=json.dumps(item), text=True, capture_output=True).stderr
    add_nodes(node("n1"), node("n2"))
    (api.folder() / "plugin-token").write_text(replicas.run(
        "kubectl", "create", "token", "amvgpu-plugin", "-n", replicas.SYSTEM,
        "--bound-object-kind=Node", "--bound-object-name=n1"))
    kubeconfig = replicas.write_kubeconfig(api.folder() / "plugin.kubeconfig",
                                           f"https://{api.ADDRESS}", "plugin-token")
    own, *others = (resource_slice(name, driver, [{"name": "d"}])
                    for name, driver in [("n1", DRIVER), ("n2", DRIVER), ("n1", NICS)])
    assert as_plugin("create", own) == as_plugin("delete", own) == ""
    for item in others:
        assert "only its own node's" in as_plugin("create", item)
        create(item)
        assert "only its own node's" in as_plugin("delete", item)


def test_the_check_before_uninstalling_names_only_pods_that_need_the_driver(add_nodes):
    def check():
        return subprocess.run(
            [AMVGPUD, "check-removal", f"--kubeconfig={api.folder()}/direct.kubeconfig"],
            text=True, capture_output=True)
    add_nodes(node("n1", 2))
    run(pod("runs"), pod("done"))
    scene.set_status("done", phase="Succeeded")
    create(pod("waits", gpu=4), pod("cpu", gpu=0, nodeName="n1"))
    refused = check()
    assert refused.returncode == 1 and refused.stderr.count("default/") == 1
    assert "default/runs" in refused.stderr
    stop("runs")
    assert check().returncode == 0
