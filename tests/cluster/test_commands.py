"""kubectl amvgpu, as an administrator and as a member of one project."""
import json
import os
import pty
import subprocess

import pytest
import yaml

import cluster
from cluster import NODE, SYSTEM, container, create, held, kubectl, on_card, pod
from commands import amvgpu, explained, findings, fixes, kubeconfig_of, running, view
from observing import eventually
from paths import VERSION
from proxy import Proxy
from replicas import write_kubeconfig

FIRST, SECOND = "0000:01:00.0", "0000:02:00.0"


def first_card():
    return view("gpus")["cards"][0]


def test_gpus_and_top_show_booked_used_idle_and_outsiders():
    # Without a stream it would soon be idle too. With the stream's 142 MiB, it holds 4096.
    create(pod("busy", container(mib=8192, percent=25, steps="stream malloc=3954 hold"),
               annotations=on_card(0)),
           pod("idle", container(mib=2048, percent=10, command=["sleep", "999"]),
               annotations=on_card(0)))
    with subprocess.Popen([cluster.PROBE, "malloc=1024", "hold"]) as outsider:
        try:
            card = eventually(lambda: (
                (it := first_card())["usedMiB"], it["outsideMiB"],
                [(holder["state"], holder["usedMiB"]) for holder in it["holders"]]
            ) == (5120, 1024, [("Running", 4096), ("Idle", 0)]) and it, "their use")
            row = amvgpu("gpus").splitlines()[1]
            top = amvgpu("top", "-A", "--no-headers")
        finally:
            outsider.kill()
    assert (card["bookedMiB"], card["bookedCus"]) == (10240, 106)
    assert " ".join(row.split()).startswith(f"{NODE} {FIRST} MI300X spx_nps1 #......... 5Gi/10Gi/")
    assert row.endswith("1 idle; 1Gi held outside pods")
    assert "#####===== 4Gi/8Gi" in top and "(outside any pod)" in top and "NAMESPACE" not in top
    assert amvgpu("top", "-n", "kube-system") == ""
    assert yaml.safe_load(amvgpu("zones", "-o", "yaml")) == view("zones")

    answer = explained("busy", "It runs")
    assert [(it["usedMiB"], it["enforcedBy"]) for it in answer["slices"]] == [
        (4096, ["hook", "dmem", "watch"])]
    assert "dmem cgroup" in amvgpu("explain", "busy")


def test_watch_shows_a_change_and_only_a_terminal_gets_colour():
    with running("top", "-w", "--interval=200ms") as watch:
        create(pod("late", container(mib=1024, percent=10)))
        assert any("late" in line and "Running" in line for line in watch.stdout)
    assert "\033" not in amvgpu("gpus")
    ours, terminal = pty.openpty()
    subprocess.run(["kubectl", "amvgpu", "gpus"], stdout=terminal, check=True,
                   env={**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": ""})
    shown = os.read(ours, 1 << 16).decode()
    assert "\033[32mReady" in shown and "·" in shown


def test_a_cordon_and_a_fault_are_explained_and_undone_by_the_commands_it_gives(fault):
    amvgpu("cordon", NODE, "01:00.0")
    assert first_card()["state"] == "Cordoned"
    create(pod("p", container(mib=1024, percent=10), annotations=on_card(0)))
    amvgpu(*fixes(explained("p", "is cordoned"))[0].split()[2:])
    held("p")
    assert "hami.io/device-cordon" not in cluster.annotations("node", NODE)

    fault(FIRST, "ecc")
    explained("p", "uncorrectable")
    create(pod("q", container(mib=1024, percent=10), annotations=on_card(0)))
    fix = fixes(explained("q", "uncorrectable"))[0]
    amvgpu("explain", "q", status=3)
    assert fix in findings()["cards"]["fix"]
    amvgpu("doctor", status=3)
    amvgpu(*fix.split()[2:])
    held("q")
    assert "has no card" in amvgpu("cordon", NODE, "99:00.0", status=1)


def test_admission_errors_and_refused_templates_are_explained():
    cluster.create_bound("forged", container(mib=1024, percent=10), booking="none,AMD,1024,8:;")
    assert "offers no GPU" in explained("forged", "refused its booking")["details"][0]
    create(pod("skips", container(mib=1024), labels={"hami.io/webhook": "ignore"}),
           pod("crashes", container(mib=1024, percent=10, command=["false"]),
               restartPolicy="Never"))
    explained("skips", "knows only whole GPUs")
    assert "exit status 1" in explained("crashes", "has failed")["details"][0]
    template = pod("bad", container(mib="16Gi"), labels={"app": "bad"})
    create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "bad"}, "spec": {
        "selector": {"matchLabels": {"app": "bad"}},
        "template": {key: template[key] for key in ("metadata", "spec")}}})
    try:
        assert "write 16384" in explained("deploy/bad", "are refused")["details"][0]
    finally:
        kubectl("delete", "deployment", "bad")


def test_partition_previews_refuses_evicts_and_follows(partition):
    create(pod("holder", container(mib=1024, percent=10), annotations=on_card(1)))
    held("holder")
    assert "after default/holder" in amvgpu("partition", NODE, "cpx", "--card", SECOND, "--dry-run")
    assert "nothing was changed" in amvgpu("partition", NODE, "tpx", status=1)
    assert "amvgpu.io/partition" not in cluster.annotations("node", NODE)

    done = cluster.attempt("kubectl", "amvgpu", "partition", NODE, "qpx", "--card", SECOND,
                           "--evict")
    assert done.returncode == 0 and "evicted default/holder" in done.stderr
    assert done.stderr.endswith(f"{SECOND}: Applied\n")
    eventually(lambda: len(view("gpus")["cards"]) == 7, "the partitions")
    amvgpu("cordon", NODE, SECOND)
    amvgpu("uncordon", NODE, f"{SECOND}/1")
    assert [card["state"] == "Ready" for card in view("gpus")["cards"][1:5]] == [0, 1, 0, 0]
    amvgpu("uncordon", NODE, SECOND)
    amvgpu("partition", NODE, "none")
    assert "amvgpu.io/partition" not in cluster.annotations("node", NODE)


def set_webhook_port(port):
    kubectl("patch", "mutatingwebhookconfiguration", "amvgpu-webhook", "--type=json", "-p",
            json.dumps([{"op": "replace", "path": "/webhooks/0/clientConfig/service/port",
                         "value": port}]))


def test_the_doctor_finds_a_rival_a_stale_lock_a_mixed_release_and_a_dead_webhook():
    assert not findings() and "went to scheduler amvgpu" in amvgpu("doctor")
    assert not findings("--node", NODE, "--inspect", cluster.IMAGE).get("driver")

    plugin = cluster.plugin_pods()[0]["metadata"]
    rival = pod("rival", container(gpu=None, image="rocm/k8s-device-plugin"),
                labels={"app": "rival"})
    create({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "rival"}, "spec": {
        "selector": {"matchLabels": {"app": "rival"}},
        "template": {key: rival[key] for key in ("metadata", "spec")}}})
    kubectl("annotate", "node", NODE, "hami.io/mutex.lock=2020-01-01T00:00:00Z,default,gone")
    label = ("label", "--overwrite", "-n", SYSTEM, "pod", plugin["name"])
    kubectl(*label, "app.kubernetes.io/version=9.9.9")
    set_webhook_port(444)
    try:
        found = eventually(lambda: {"webhook", "rivals"} <= (it := findings()).keys() and it, "it")
        assert {name: item["result"] for name, item in found.items()} == {
            "rivals": "Problem", "lock": "Warning", "release": "Problem", "webhook": "Problem"}
        cluster.run(*found["lock"]["fix"].split())
    finally:
        kubectl("delete", "daemonset", "rival")
        kubectl(*label, f"app.kubernetes.io/version={VERSION}")
        set_webhook_port(443)
    eventually(lambda: not findings(), "a sound cluster")


@pytest.fixture
def vision():
    amvgpu("project", "create", "vision", "--gpus", "1.5", "--description", "Images \033[31m")
    yield
    kubectl("delete", "--raw", "/api/v1/namespaces/vision/pods")
    kubectl("delete", "project", "vision", "--ignore-not-found")
    kubectl("delete", "namespace", "vision", "--wait=false")


def test_a_project_from_creation_to_deletion_and_what_its_member_may_see(vision):
    assert "exists already" in amvgpu("project", "create", "vision", status=1)
    assert "Ready nodes have 4" in amvgpu("project", "set-quota", "vision", "--gpus", "5", status=1)
    assert "number of GPUs" in amvgpu("project", "set-quota", "vision", "--gpus", "two", status=1)
    amvgpu("project", "set-quota", "vision", "--gpus", "2", "--model", "MI300X=1")
    amvgpu("project", "add-member", "vision", "member", "--role", "view")
    amvgpu("project", "add-member", "vision", "member")
    kubectl("create", "secret", "generic", "keys", "--from-literal=AWS_ACCESS_KEY_ID=hush1",
            "--from-literal=AWS_SECRET_ACCESS_KEY=hush2")
    amvgpu("project", "add-secret", "vision", "default/keys")
    amvgpu("project", "add-bucket", "vision", "data", "--credentials", "default/keys",
           "--endpoint", "https://s3.example.com")
    assert "remove it first" in amvgpu("project", "add-bucket", "vision", "data", status=1)
    kubectl("delete", "secret", "keys")
    described = view("project", "describe", "vision")
    assert described["members"] == [{"kind": "User", "name": "member", "role": "edit"}]
    assert [it["name"] for it in described["secrets"]] == ["keys", "s3-data"]
    text = amvgpu("project", "describe", "vision") + json.dumps(described)
    assert "hush" not in text and "aHVzaD" not in text and "Images ?[31m" in text

    member = {"kubeconfig": kubeconfig_of("member", "vision")}
    create(pod("foreign", container(), annotations=on_card(0)))
    reader = container(mib=4096, percent=10, envFrom=[{"secretRef": {"name": "s3-data"}}])
    eventually(lambda: not cluster.attempt(
        "kubectl", "create", "--kubeconfig", member["kubeconfig"], "-f", "-",
        text=json.dumps(pod("own", reader))).returncode, "the namespace")
    kubectl("create", "-n", "vision", "-f", "-", text=json.dumps(pod("large", container(gpu=4))))
    explained("own", "It runs", **member)
    assert kubectl("exec", "-n", "vision", "own", "--", "sh", "-c",
                   "echo $S3_BUCKET $AWS_SECRET_ACCESS_KEY") == "data hush2\n"
    waiting = explained("large", "waiting for quota", **member)
    cards = view("gpus", **member)
    assert [it["pod"] for card in cards["cards"] for it in card["holders"]] == ["own"]
    assert "only the pods of namespace vision" in cards["notes"][0]
    assert "foreign" not in json.dumps([waiting, cards, view("top", "-A", **member)])
    assert [it["name"] for it in view("project", "list", **member)["projects"]] == ["vision"]
    assert len(view("project", "describe", "vision", **member)["workloads"]) == 2
    assert findings(**member).keys() == {"nodes"}
    # The coordinator's report has what only the plugin and the node know.
    eventually(lambda: any(card["holders"][0]["usedMiB"] and card["name"].startswith("0000:")
                           and card["state"] == "Ready"
                           for card in view("top", **member)["cards"]), "its use")
    for refused in (["cordon", NODE, FIRST], ["top", "-n", "default"],
                    ["plan", "--live"], ["project", "set-quota", "vision", "--gpus", "4"]):
        assert any(word in amvgpu(*refused, status=1, **member) for word in ("forbidden", "right"))

    config = amvgpu("project", "kubeconfig", "vision", "--issuer", "https://login.example.com",
                    "--client-id", "cluster")
    user, = yaml.safe_load(config)["users"]
    assert user["user"].keys() == {"exec"} and "client-key" not in config
    assert "--oidc-issuer-url=https://login.example.com" in user["user"]["exec"]["args"]

    amvgpu("project", "delete", "vision")
    eventually(lambda: cluster.attempt("kubectl", "auth", "can-i", "list", "pods", "--kubeconfig",
                                       member["kubeconfig"]).returncode, "its rights to end")
    assert len(cluster.get("pods", "-n", "vision")["items"]) == 2


def test_a_members_kubeconfig_logs_in_through_its_plugin(tmp_path, monkeypatch):
    amvgpu("project", "create", "default")
    try:
        (tmp_path / "config").write_text(amvgpu(
            "project", "kubeconfig", "default", "--issuer=https://login.example.com",
            "--client-id=c"))
        amvgpu("project", "add-member", "default", "system:serviceaccount:default:default")
        credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
                      "status": {"token": kubectl("create", "token", "default").strip()}}
        (tmp_path / "kubectl-oidc_login").write_text(f"#!/bin/sh\necho '{json.dumps(credential)}'")
        (tmp_path / "kubectl-oidc_login").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        listed = view("project", "list", "--kubeconfig", tmp_path / "config")
        assert len(listed["projects"]) == len(listed["notes"]) == 1
    finally:
        amvgpu("project", "delete", "default")


def test_the_kubeconfigs_of_two_clusters_merge(tmp_path):
    amvgpu("project", "create", "default")
    try:
        for site in ("east", "west"):
            (tmp_path / site).write_text(amvgpu(
                "project", "kubeconfig", "default", f"--issuer=https://login.{site}.example.com",
                "--client-id=c", f"--server=https://{site}.example.com"))
    finally:
        amvgpu("project", "delete", "default")
    for site in ("east", "west"):
        merged = json.loads(cluster.run(
            "env", f"KUBECONFIG={tmp_path}/east:{tmp_path}/west", "kubectl", "config", "view",
            "--minify", "-o", "json", f"--context=default@{site}.example.com"))
        assert merged["clusters"][0]["cluster"]["server"] == f"https://{site}.example.com"
        assert f"login.{site}." in json.dumps(merged["users"])


def test_a_path_in_the_servers_address_is_honoured(tmp_path):
    """Rancher tells its clusters apart by it."""
    proxy = Proxy()
    proxy.prefix = "/k8s/clusters/c-m-abc"
    kubectl("create", "clusterrolebinding", "rancher", "--clusterrole=cluster-admin",
            "--serviceaccount=default:default")
    try:
        proxy.login = {"Authorization": "Bearer " + kubectl("create", "token", "default").strip()}
        config = write_kubeconfig(tmp_path / "config", proxy.url + proxy.prefix, os.devnull)
        assert len(view("gpus", kubeconfig=config)["cards"]) == 4
        config = write_kubeconfig(tmp_path / "config", proxy.url, os.devnull)
        assert "cannot list nodes" in amvgpu("gpus", kubeconfig=config, status=1)
    finally:
        kubectl("delete", "clusterrolebinding", "rancher")
        proxy.shutdown()
