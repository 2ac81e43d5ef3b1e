"""What the chart renders. The cluster tests install it."""
import re

import pytest
import yaml

from paths import CHART, ROOT
from rendering import containers, helm, render, render_all, rights


@pytest.mark.parametrize("setting, named", [("dp.excludeGpus=card1", "excludeGpus"),
                                            ("mode=shared", "mode"),
                                            ("dp.queueSaveAreas=gtt", "queueSaveAreas"),
                                            ("dp.visibleDevicesEnv=no", "visibleDevicesEnv"),
                                            ("dp.reservedMemory=1Gi", "reservedMemory")])
def test_a_misspelt_or_malformed_value_is_refused_by_name(setting, named):
    done = helm(setting)
    assert done.returncode != 0 and named in done.stderr


@pytest.mark.parametrize("mode", ["hami", "exclusive"])
def test_only_the_default_mode_has_a_coordinator(mode):
    assert set(render(f"mode={mode}", "coordinator.kueue.enabled=true")) == {
        "DaemonSet", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "NetworkPolicy",
        "ResourceQuota",
        "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}


@pytest.mark.parametrize("value", ["{card1,apu}", "card1\\,apu"])
def test_exclusions_are_a_list_or_one_string(value):
    plugin, = containers(render(f"dp.excludeGPUs={value}")["DaemonSet"])
    assert {"name": "AMVGPU_EXCLUDE_GPUS", "value": "card1,apu"} in plugin["env"]


@pytest.mark.parametrize("version, tag", [
    ("v1.34.3-eks-1", "v1.34.3"), ("1.31.2+k3s1", "v1.31.2"), ("v1.33.5-gke.1080000", "v1.33.5"),
    ("1.32", "v1.32.0"), ("v1.30", "v1.30.0")])
def test_the_scheduler_has_the_clusters_version(version, tag):
    coordinator, scheduler = containers(render(version=version)["Deployment"])
    assert scheduler["image"].endswith(f"/kube-scheduler:{tag}")
    assert ("--correct-scheduler-image" in coordinator["args"]) == tag.endswith(".0")


def test_a_version_that_gives_no_tag_fails_with_the_fix():
    assert "coordinator.kubeScheduler.image.tag" in helm(version="2.0.0").stderr


@pytest.mark.parametrize("part, kind", [("dp", "DaemonSet"), ("coordinator", "Deployment"),
                                        ("cleanup", "Job")])
def test_each_part_takes_the_usual_placement_values(part, kind):
    template = render(*(f"{part}.{it}" for it in (
        "tolerations[0].key=pool", "nodeSelector.pool=7", "nodeSelector.kubernetes\\.io/arch=",
        "affinity.nodeAffinity.x=1", "priorityClassName=own", "podAnnotations.note=true",
        "podLabels.team=ml", "podLabels.app\\.kubernetes\\.io/name=other")),
        flags=())[kind]["spec"]["template"]
    spec, labels = template["spec"], template["metadata"]["labels"]
    assert spec["tolerations"] == [{"key": "pool"}] and spec["priorityClassName"] == "own"
    assert spec["nodeSelector"] == {"pool": "7", "kubernetes.io/os": "linux"}
    assert spec["affinity"]["nodeAffinity"] == {"x": 1}
    assert template["metadata"]["annotations"]["note"] == "true"
    assert (labels["team"], labels["app.kubernetes.io/name"]) == ("ml", "amvgpu")


def test_on_openshift_each_part_may_use_the_constraints_that_it_needs():
    def constraints(*settings, flags=()):
        return {item["metadata"]["name"]: rule["resourceNames"][0]
                for item in render_all(*settings, flags=flags) for rule in item.get("rules", [])
                if rule["verbs"] == ["use"]}
    detected = ("--api-versions=security.openshift.io/v1",)
    assert constraints() == constraints("openshift.enabled=false", flags=detected) == {}
    assert constraints(flags=detected) == constraints("openshift.enabled=true") == {
        "amvgpu-plugin": "privileged", "amvgpu-cleanup": "privileged",
        "amvgpu-coordinator": "nonroot-v2"}
    assert constraints("coordinator.hostNetwork=true", flags=detected)[
        "amvgpu-coordinator"] == "hostnetwork-v2"


def test_cert_managers_certificate_is_the_one_served_and_trusted():
    objects = render("coordinator.certManager.enabled=true")
    certificate = objects["Certificate"]
    service = objects["MutatingWebhookConfiguration"]["webhooks"][0]["clientConfig"]["service"]
    assert certificate["spec"]["dnsNames"] == ["{name}.{namespace}.svc".format(**service)]
    assert [it["metadata"]["annotations"]["cert-manager.io/inject-ca-from"] for it in render_all(
        "coordinator.certManager.enabled=true") if it["kind"] == "MutatingWebhookConfiguration"
    ] == ["{namespace}/{name}".format(**certificate["metadata"])] * 2
    assert {"name": "certificate", "secret": {"secretName": certificate["spec"]["secretName"]}} in (
        objects["Deployment"]["spec"]["template"]["spec"]["volumes"])


def test_the_values_of_an_older_release_still_render():
    newer = set(yaml.safe_load((CHART / "values.yaml").read_text())["coordinator"]) - {
        "schedulerName", "resources", "kubeScheduler"}
    objects = render(*(f"coordinator.{key}=null" for key in newer))
    assert objects["Deployment"]["spec"]["replicas"] == 2
    assert not [word for word in containers(objects["Deployment"])[0]["args"] if word.endswith("=")]


def test_partition_modes_are_checked_by_helm_and_reach_the_plugin():
    assert "computePartition" in helm("dp.computePartition=cpx8").stderr
    plugin, = containers(render("dp.computePartition=SPX\\,83:00.0=cpx_nps4",
                                "dp.nodePartitions.gpu-7=dpx")["DaemonSet"])
    assert {"--compute-partition=SPX,83:00.0=cpx_nps4", "--node-partitions=gpu-7:dpx"} <= set(
        plugin["args"])


def test_the_service_monitor_leads_to_the_plugins_port():
    objects = render("mode=hami", "monitor.labels.release=kps", *(
        f"monitor.{part}.enabled=true" for part in ("serviceMonitor", "alerts", "dashboard")))
    service, monitor = objects["Service"], objects["ServiceMonitor"]
    assert monitor["spec"]["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert service["spec"]["selector"] == objects["DaemonSet"]["spec"]["selector"]["matchLabels"]
    assert service["spec"]["ports"][0]["targetPort"] == containers(objects["DaemonSet"])[0][
        "ports"][0]["name"]
    assert objects["PrometheusRule"]["spec"]["groups"][0]["rules"]
    assert objects["PrometheusRule"]["metadata"]["labels"]["release"] == "kps"
    assert yaml.safe_load(objects["ConfigMap"]["data"]["amvgpu.json"])["panels"]


def test_only_the_plugin_inherits_a_toleration_of_dead_nodes():
    def tolerations(*settings):
        objects = render("tolerations[0].operator=Exists", *settings, flags=(
            "--set-json=coordinator.tolerations=[]",) if settings else ())
        return [objects[kind]["spec"]["template"]["spec"]["tolerations"]
                for kind in ("DaemonSet", "Deployment", "Job")]
    narrowed = [{"operator": "Exists", "effect": "NoSchedule"}]
    assert tolerations() == [[{"operator": "Exists"}], narrowed, narrowed]
    assert tolerations("mode=coordinator")[1] == []


def coordinator_flags(*settings, flags=()):
    return set(containers(render(*settings, flags=("--no-hooks", *flags))["Deployment"])[0]["args"])


def test_fair_sharing_is_recommended_and_large_numbers_stay_whole():
    assert {"--fair-sharing=false", "--fair-sharing-half-life=0",
            "--reserve-after=300"} <= coordinator_flags()
    assert {"--fair-sharing=true", "--fair-sharing-half-life=86400"} <= coordinator_flags(
        flags=("-f", CHART / "values-recommended.yaml"))
    assert {"--fair-sharing-half-life=2592000", "--reserve-after=1000000"} <= coordinator_flags(
        flags=("--set-json=coordinator.fairSharing.halfLifeSeconds=2592000",
               "--set-json=coordinator.reserveAfterSeconds=1000000"))


@pytest.mark.parametrize("flags, reserved, areas, variables", [
    ((), "0", "host", "true"),
    (("--set-json=dp.reservedMemory=999999",), "999999", "host", "true"),
    (("--set=dp.queueSaveAreas=null,dp.visibleDevicesEnv=null",), "0", "host", "true"),
    (("-f", CHART / "values-recommended.yaml"), "auto", "vram", "false")])
def test_what_containers_get_changes_only_with_the_recommended_values(flags, reserved, areas,
                                                                      variables):
    plugin, = containers(render(flags=("--no-hooks", *flags))["DaemonSet"])
    assert {"name": "AMVGPU_RESERVED_MEMORY", "value": reserved} in plugin["env"]
    assert {f"--queue-save-areas={areas}", f"--visible-devices-env={variables}"} <= set(
        plugin["args"])


def test_the_coordinator_and_the_cleanup_may_handle_each_kind_of_owner_in_the_source():
    rows = re.findall(r'\{"(\w+)", "([^/"]+)/\w+", k(\w+)(?:, k(\w+))?\}',
                      (ROOT / "model/owner_kinds.h").read_text())
    kinds = {kind: {"group": group, "pods": pods or "Gang", "suspend": suspend != "Never"}
             for kind, group, suspend, pods in rows}
    assert kinds == yaml.safe_load((CHART / "files/owner-kinds.yaml").read_text())
    plain, cleanup = rights("amvgpu-coordinator"), rights("amvgpu-cleanup")
    with_kueue = rights("amvgpu-coordinator", "coordinator.kueue.enabled=true")
    for kind, it in kinds.items():
        def verbs(granted):
            return {right[2] for right in granted if right[:2] == (it["group"], kind.lower() + "s")}
        needed = {"list", "watch"} | ({"get", "patch"} if it["suspend"] else set())
        assert verbs(with_kueue) == needed
        assert verbs(plain) == (set() if it["pods"] == "Indirect" else needed)
        assert verbs(cleanup) == ({"get", "list", "patch"} if it["suspend"] else set())


def test_further_owner_kinds_reach_the_coordinator_with_just_the_rights_to_read_them():
    settings = [f"coordinator.ownerKinds{it}" for it in (
        "[0]=a.io/v1/Octopus/octopi", "[1]=a.io/v1beta1/Policy", "[2]=JAXJob",
        "[3].apiVersion=b.io/v1", "[3].kind=Batch",
        "[4].apiVersion=b.io/v1", "[4].kind=Goose", "[4].resource=geese")]
    assert ("--owner-kinds=a.io/v1/Octopus/octopi,a.io/v1beta1/Policy/policies,"
            "b.io/v1/Batch/batches,b.io/v1/Goose/geese") in coordinator_flags(*settings)
    assert rights("amvgpu-coordinator", *settings) - rights("amvgpu-coordinator") == {
        (*kind, verb) for verb in ("list", "watch") for kind in [
            ("a.io", "octopi"), ("a.io", "policies"), ("b.io", "batches"), ("b.io", "geese")]}


@pytest.mark.parametrize("entry", ["=Workflow", "=*/v1/Thing", "=a.io/v1/Thing/*", "=v1/Secret",
                                   ".kind=Workflow", "=7"])
def test_an_owner_kind_that_cannot_be_understood_fails_with_the_fix(entry):
    assert "Write GROUP/VERSION/KIND" in helm(f"coordinator.ownerKinds[0]{entry}").stderr


def test_kueues_crds_can_be_left_to_another_installer():
    def count(*settings):
        return sum(item["metadata"]["name"].endswith(".kueue.x-k8s.io")
                   for item in render_all("coordinator.kueue.enabled=true", *settings))
    assert count() == count("coordinator.kueue.installCRDs=null") == 5
    assert count("coordinator.kueue.installCRDs=false") == 0
