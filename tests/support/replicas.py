"""Runs the chart's coordinator pods as plain processes, with the chart's rights and settings."""
import json
import os
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from typing import NamedTuple

import yaml

import api
from observing import eventually
from paths import AMVGPUD, CHART, RELEASED

SYSTEM = "amvgpu-system"
WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
WEBHOOK = f"{WEBHOOKS}/amvgpu-webhook"
LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{SYSTEM}/leases/amvgpu-coordinator"
POLICY_BINDINGS = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings"
WEBHOOK_PATHS = {"projects.amvgpu.io": "quotas", "claims.amvgpu.io": "claims",
                 "updated-pods.amvgpu.io": "updates"}


class Release(NamedTuple):
    chart: Path
    program: Path


CURRENT = Release(CHART, AMVGPUD)
LAST = Release(RELEASED / "deploy/helm/amvgpu", RELEASED / "build/bin/amvgpud")


def run(*command, text=None):
    done = subprocess.run(command, input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def apply(*objects):
    listing = {"apiVersion": "v1", "kind": "List", "items": objects}
    run("kubectl", "apply", "-f", "-", text=json.dumps(listing))


def render(*settings, release=CURRENT):
    options = [word for setting in settings for word in ("--set", setting)]
    text = run("helm", "template", "amvgpu", release.chart, "-n", SYSTEM, "--no-hooks",
               "--kube-version", "1.34.3", *options)
    return [item for item in yaml.safe_load_all(text) if item]


def install(*settings, release=CURRENT):
    """Everything but the workloads. Replica.take_webhook() adds the webhooks."""
    apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SYSTEM}},
          *(item for item in render(*settings, release=release)
            if item["kind"] not in ("Deployment", "DaemonSet", "MutatingWebhookConfiguration")))
    token = run("kubectl", "create", "token", "amvgpu-coordinator", "-n", SYSTEM, "--duration=24h")
    (api.folder() / "token").write_text(token)


def remove_kueues_crds():
    for name in run("kubectl", "get", "crd", "-o", "name").split():
        if name.endswith(".kueue.x-k8s.io"):
            run("kubectl", "delete", "--ignore-not-found", name)


def kubeconfig_of(cluster, **user):
    return json.dumps({
        "apiVersion": "v1", "kind": "Config", "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": cluster}], "users": [{"name": "it", "user": user}]})


def write_kubeconfig(path, server, token="token"):
    cluster = {"server": server, "certificate-authority": str(api.folder() / "pki/ca.crt")}
    path.write_text(kubeconfig_of(cluster, tokenFile=str(api.folder() / token)))
    return str(path)


def start(name, *command):
    with open(api.folder() / f"log/{name}.log", "a") as log:
        return subprocess.Popen(command, stdout=log, stderr=log)


def feature_gates():
    """The API server's, as flags for another part of Kubernetes."""
    gates = os.environ.get("CLUSTER_FEATURE_GATES")
    return [f"--feature-gates={gates}"] if gates else []


def start_controllers(*names):
    return start("controllers", "kube-controller-manager", f"--controllers={','.join(names)}",
                 "--leader-elect=false", "--secure-port=0", *feature_gates(),
                 f"--kubeconfig={api.folder()}/admin.kubeconfig")


def stop(process):
    if process:
        process.kill()
        process.wait()


class Replica:
    """One pod of the Deployment. Its number gives it a host name and ports of its own."""

    def __init__(self, number=0, settings=(), flags=(), via=None, edit_config=None,
                 release=CURRENT):
        self.program = release.program
        self.name = f"replica-{number}"
        self.extender, self.webhook, self.probes = (9000 + 10 * number + i for i in range(3))
        self.coordinator = self.scheduler = None
        rendered = render(*settings, release=release)
        self.objects = {item["kind"]: item for item in rendered}
        self.webhook_configs = {f"{WEBHOOKS}/{item['metadata']['name']}": item for item in rendered
                                if item["kind"] == "MutatingWebhookConfiguration"}
        direct = write_kubeconfig(api.folder() / "direct.kubeconfig", f"https://{api.ADDRESS}")
        own = write_kubeconfig(api.folder() / f"{self.name}.kubeconfig", via) if via else direct

        self.arguments = self.objects["Deployment"]["spec"]["template"]["spec"]["containers"][0][
            "args"] + [f"--kubeconfig={own}", f"--identity={self.name}",
                       f"--extender-address=127.0.0.1:{self.extender}",
                       f"--webhook-address=127.0.0.1:{self.webhook}",
                       f"--probe-address=127.0.0.1:{self.probes}", *flags]
        config = yaml.safe_load(self.objects["ConfigMap"]["data"]["config.yaml"])
        config["clientConnection"]["kubeconfig"] = direct
        config["extenders"][0]["urlPrefix"] = f"http://127.0.0.1:{self.extender}"
        if edit_config:
            edit_config(config)
        self.config = api.folder() / f"{self.name}.yaml"
        self.config.write_text(json.dumps(config))

    def take_webhook(self):
        """Stands in for the Service."""
        def url(webhook):
            path = WEBHOOK_PATHS.get(webhook["name"], "webhook")
            return {"url": f"https://127.0.0.1:{self.webhook}/{path}"}
        for path, config in self.webhook_configs.items():
            try:
                webhooks = api.get(path)["webhooks"]
            except api.Refused:
                for webhook in config["webhooks"]:
                    webhook["clientConfig"] = url(webhook)
                api.post(WEBHOOKS, config)
                continue
            changes = [{"name": item["name"], "clientConfig": url(item)} for item in webhooks]
            api.patch(path, {"webhooks": changes}, "strategic")

    def start_coordinator(self, beside_new_scheduler=False):
        self.coordinator = start(self.name, self.program, *self.arguments)
        if beside_new_scheduler:
            self.start_scheduler()
        eventually(lambda: self.fetch("/readyz"), f"{self.name} to be ready")

    def start_scheduler(self):
        self.scheduler = start(f"{self.name}-scheduler", "unshare", "--uts", "sh", "-c",
                               'hostname "$0" && exec "$@"', self.name,
                               "kube-scheduler", f"--config={self.config}", "--secure-port=0",
                               *feature_gates())

    def fetch(self, path):
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{self.probes}{path}").read().decode()
        except OSError:
            return ""

    def readiness(self):
        """The body of /readyz, which gives the reason if it fails."""
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{self.probes}/readyz").read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.read().decode()
        except OSError:
            return ""

    def leads(self):
        return "amvgpu_coordinator_leader 1" in self.fetch("/metrics").splitlines()

    def await_lead(self):
        eventually(self.leads, f"{self.name} to lead")

    def ask(self, verb, arguments):
        request = urllib.request.Request(f"http://127.0.0.1:{self.extender}/{verb}",
                                         json.dumps(arguments).encode())
        return json.load(urllib.request.urlopen(request))

    def stop(self):
        stop(self.scheduler)
        stop(self.coordinator)


def forget_lease():
    """Spares the next replica the wait for a predecessor that is known to be dead."""
    try:
        api.delete(LEASE)
    except api.Refused:
        pass
