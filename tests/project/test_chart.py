"""What the chart renders. The cluster tests install it."""
import subprocess

import pytest
import yaml

from paths import CHART, HELM


def helm(*settings):
    options = [word for setting in settings for word in ("--set", setting)]
    return subprocess.run([HELM, "template", "amvgpu", CHART, "--kube-version", "v1.34.3-eks-1",
                           "--no-hooks", *options], text=True, capture_output=True)


def render(*settings):
    done = helm(*settings)
    assert done.returncode == 0, done.stderr
    return {item["kind"]: item for item in yaml.safe_load_all(done.stdout) if item}


def containers(workload):
    return workload["spec"]["template"]["spec"]["containers"]


@pytest.mark.parametrize("setting, named", [("dp.excludeGpus=card1", "excludeGpus"),
                                            ("mode=shared", "mode"),
                                            ("dp.reservedMemory=1Gi", "reservedMemory")])
def test_a_misspelt_or_malformed_value_is_refused_by_name(setting, named):
    done = helm(setting)
    assert done.returncode != 0 and named in done.stderr


@pytest.mark.parametrize("mode", ["hami", "exclusive"])
def test_only_the_default_mode_has_a_coordinator(mode):
    assert set(render(f"mode={mode}", "coordinator.kueue.enabled=true")) == {
        "DaemonSet", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "NetworkPolicy",
        "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}


@pytest.mark.parametrize("value", ["{card1,apu}", "card1\\,apu"])
def test_exclusions_are_a_list_or_one_string(value):
    plugin, = containers(render(f"dp.excludeGPUs={value}")["DaemonSet"])
    assert {"name": "AMVGPU_EXCLUDE_GPUS", "value": "card1,apu"} in plugin["env"]


def test_the_scheduler_has_the_clusters_version():
    assert containers(render()["Deployment"])[1]["image"].endswith("/kube-scheduler:v1.34.3")


def test_cert_managers_certificate_is_the_one_served_and_trusted():
    objects = render("coordinator.certManager.enabled=true")
    certificate = objects["Certificate"]
    service = objects["MutatingWebhookConfiguration"]["webhooks"][0]["clientConfig"]["service"]
    assert certificate["spec"]["dnsNames"] == ["{name}.{namespace}.svc".format(**service)]
    assert objects["MutatingWebhookConfiguration"]["metadata"]["annotations"] == {
        "cert-manager.io/inject-ca-from": "{namespace}/{name}".format(**certificate["metadata"])}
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
