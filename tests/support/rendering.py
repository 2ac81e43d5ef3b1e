"""Renders the chart without a cluster."""
import subprocess

import yaml

from paths import CHART, HELM


def helm(*settings, version="v1.34.3-eks-1", flags=("--no-hooks",)):
    options = [word for setting in settings for word in ("--set", setting)]
    return subprocess.run([HELM, "template", "amvgpu", CHART, "--kube-version", version,
                           *flags, *options], text=True, capture_output=True)


def render_all(*settings, **options):
    done = helm(*settings, **options)
    assert done.returncode == 0, done.stderr
    return [item for item in yaml.safe_load_all(done.stdout) if item]


def render(*settings, **options):
    return {item["kind"]: item for item in render_all(*settings, **options)}


def containers(workload):
    return workload["spec"]["template"]["spec"]["containers"]


def rights(name, *settings):
    return {(group, resource, verb) for item in render_all(*settings, flags=())
            if (item["kind"], item["metadata"]["name"]) == ("ClusterRole", name)
            for rule in item["rules"] for group in rule["apiGroups"]
            for resource in rule["resources"] for verb in rule["verbs"]}
