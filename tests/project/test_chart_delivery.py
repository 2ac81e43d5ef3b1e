"""What the chart renders for each delivery. tests/dra installs it."""
import pytest
import yaml

from paths import CHART
from rendering import containers, helm, render, render_all, rights

DRA = "delivery=dra"
DELIVERIES = ["delivery=device-plugin", DRA]


def names(*settings, **options):
    return {(it["kind"], it["metadata"]["name"]) for it in render_all(*settings, **options)}


def host_paths(*settings):
    """For each path in the plugin's container: the node's path, and whether it is writable."""
    spec = render(*settings)["DaemonSet"]["spec"]["template"]["spec"]
    volumes = {it["name"]: it["hostPath"]["path"] for it in spec["volumes"]}
    return {it["mountPath"]: (volumes[it["name"]], not it.get("readOnly"))
            for it in spec["containers"][0]["volumeMounts"]}


def plugin_flags(*settings):
    return containers(render(*settings)["DaemonSet"])[0]["args"]


@pytest.mark.parametrize("settings, options, delivery", [
    ((), {}, "device-plugin"), (("delivery=null",), {}, "device-plugin"), ((DRA,), {}, "dra"),
    ((), {"flags": ("-f", CHART / "values-recommended.yaml")}, "device-plugin")])
def test_the_delivery_reaches_the_coordinator_and_the_plugin(settings, options, delivery):
    objects = render(*settings, **options)
    for kind in ("Deployment", "DaemonSet"):
        assert f"--delivery={delivery}" in containers(objects[kind])[0]["args"]


@pytest.mark.parametrize("settings, version, advice", [
    ((DRA, "mode=hami"), "1.34.3", "set mode=coordinator"),
    ((DRA,), "v1.33.5-gke.1", "needs Kubernetes 1.34 or later"),
    (("delivery=cdi",), "1.34.3", "delivery")])
def test_a_delivery_that_cannot_work_fails_with_the_fix(settings, version, advice):
    done = helm(*settings, version=version)
    assert done.returncode != 0 and advice in done.stderr


def test_dra_adds_only_what_new_claims_need():
    assert names() < names(DRA) and names(DRA) - names() == {
        ("DeviceClass", "gpu.amd.com"),
        *((kind, name) for name in ("amvgpu-allocations", "amvgpu-profile")
          for kind in ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"))}
    assert "DeviceClass" not in render(DRA, "deviceClass.create=false")
    assert "DeviceClass" in render(DRA, "deviceClass=null")
    for account in ("amvgpu-coordinator", "amvgpu-plugin", "amvgpu-cleanup"):
        assert rights(account) == rights(account, DRA)
    assert host_paths(DRA) == {**host_paths(), "/host/runtime": ("/run/containerd", False)}


def test_the_plugin_may_publish_slices_but_not_touch_claims():
    def resources(*settings):
        return {it[1] for it in rights("amvgpu-plugin", *settings) if it[0] == "resource.k8s.io"}
    assert resources() == {"resourceslices"} and resources("mode=hami") == set()


def test_the_drivers_folders_are_writable_only_in_coordinator_mode():
    registry = "/var/lib/kubelet/plugins_registry"
    assert host_paths()[registry] == (registry, True)
    assert host_paths()["/var/run/cdi"] == ("/var/run/cdi", True)
    assert host_paths("mode=hami")[registry] == (registry, False)
    assert "/var/run/cdi" not in host_paths("mode=hami")


def test_the_runtimes_socket_is_found_in_its_mounted_folder():
    moved = (DRA, "dp.runtimeSocket=/run/k0s/runtime.sock")
    assert host_paths(*moved)["/host/runtime"][0] == "/run/k0s"
    assert "--runtime-socket=/host/runtime/runtime.sock" in plugin_flags(*moved)
    assert "--runtime-socket=/host/runtime/containerd.sock" in plugin_flags(
        DRA, "dp.runtimeSocket=null")
    for settings in ((), (DRA, "dp.runtimeSocket=")):
        assert "/host/runtime" not in host_paths(*settings)
        assert "--runtime-socket=" in plugin_flags(*settings)


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_there_are_two_profiles_and_under_dra_only_the_second_allocates_claims(delivery):
    config = yaml.safe_load(render(delivery, "coordinator.schedulerName=gpus")["ConfigMap"]["data"][
        "config.yaml"])
    main, second = config["profiles"]
    assert main["plugins"].pop("multiPoint", None) == (
        {"disabled": [{"name": "DynamicResources"}]} if delivery == DRA else None)
    assert second == {**main, "schedulerName": "gpus-claims"}
    for name in ("amvgpu.io/gpu", "amvgpu.io/claims"):
        assert {"name": name, "ignoredByScheduler": True} in config["extenders"][0][
            "managedResources"]


def test_the_webhook_sees_claims_only_under_dra():
    def paths(*settings):
        return [webhook["clientConfig"]["service"]["path"] for item in render_all(*settings)
                if (item["kind"], item["metadata"]["name"]) == (
                    "MutatingWebhookConfiguration", "amvgpu-webhook")
                for webhook in item["webhooks"]]
    assert paths(DRA) == [*paths(), "/claims"]


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_uninstalling_is_checked_wherever_pods_by_claim_may_run(delivery):
    def is_checked(*settings, **options):
        return ("Job", "amvgpu-removal-check") in names(*settings, flags=(), **options)
    assert is_checked(delivery) and is_checked(delivery, "cleanup.enabled=false")
    assert not is_checked(delivery, "cleanup.checkClaims=false")
    assert not is_checked("mode=hami") and not is_checked(version="1.33.5")


def test_feature_gates_reach_our_kube_scheduler():
    _, scheduler = containers(render(
        "coordinator.kubeScheduler.featureGates.DRAConsumableCapacity=true")["Deployment"])
    assert scheduler["args"] == ["--feature-gates=DRAConsumableCapacity=true"]
