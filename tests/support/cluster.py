"""Drives the cluster that scripts/cluster has started, as a user would: with kubectl and Helm."""
import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from observing import cu_set, eventually, results
from paths import BUILD, CHART, VERSION

NODE = "node1"
SYSTEM = "amvgpu-system"
STATE = Path("/var/lib/amvgpu")
CLAIM_FILES = Path("/var/lib/kubelet/plugins/amvgpu")
REGISTRATION = "hami.io/node-amd-register"
ALLOCATED = "hami.io/amd-devices-allocated"
PROBE = BUILD / "tests/bin/probe"
IMAGE = "localhost/amvgpu:" + VERSION
UIDS = {}  # of this test's pods, by name


def attempt(*command, text=None):
    return subprocess.run(command, input=text, text=True, capture_output=True, timeout=300)


def run(*command, text=None):
    done = attempt(*command, text=text)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def kubectl(*arguments, text=None):
    return run("kubectl", *arguments, text=text)


def get(*what):
    return json.loads(kubectl("get", *what, "-o", "json"))


def within(name, script, container_name="main"):
    return kubectl("exec", name, "-c", container_name, "--", "sh", "-c", script)


def container(name="main", gpu=1, mib=None, percent=None, steps="total stream hold",
              more_limits=(), **fields):
    limits = {"amd.com/gpu": gpu, "amd.com/gpumem": mib, "amd.com/gpucores": percent,
              **dict(more_limits)}
    return {"name": name, "image": "localhost/hip-probe:1", "command": ["probe", *steps.split()],
            "resources": {"limits": {key: value for key, value in limits.items() if value}},
            **fields}


def client(program, *sizes):
    """A slice of 1024 MiB that runs a build of tests/clients/kfd_client.c on the first card."""
    return container(mib=1024, percent=10, command=[program, *map(str, sizes)],
                     env=[{"name": "HOLD", "value": "1"}])


def pod(name, *containers, annotations=None, labels=None, **spec):
    return {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": name, "annotations": annotations, "labels": labels},
            "spec": {"containers": containers, "terminationGracePeriodSeconds": 1, **spec}}


def try_to_create(*objects):
    listing = {"apiVersion": "v1", "kind": "List", "items": objects}
    return attempt("kubectl", "create", "-f", "-", text=json.dumps(listing))


def create(*objects):
    done = try_to_create(*objects)
    assert done.returncode == 0, done.stderr


def create_bound(name, *containers, booking, **spec):
    """A pod that skips the webhook and every scheduler, with the booking that its author wrote."""
    create(pod(name, *containers, annotations=booking and {ALLOCATED: booking},
               labels={"hami.io/webhook": "ignore"}, nodeName=NODE, **spec))


def log_file(name, container_name, restart=0):
    """Straight from the node: forty calls of `kubectl logs` would take longer than the test."""
    if name not in UIDS:
        UIDS.update({item["metadata"]["name"]: item["metadata"]["uid"]
                     for item in get("pods")["items"]})
    path = Path(f"/var/log/pods/default_{name}_{UIDS[name]}/{container_name}/{restart}.log")
    lines = path.read_text().splitlines() if path.exists() else []
    return "\n".join(line.split(" ", 3)[-1] for line in lines)


def held(name, container_name="main", restart=0):
    """Waits until the container's probe holds, and returns its results."""
    eventually(lambda: "hold: ok" in log_file(name, container_name, restart),
               f"{name}/{container_name} to hold its slice")
    return results(log_file(name, container_name, restart))


def status_when(name, **wanted):
    def check():
        status = get("pod", name)["status"]
        return wanted.items() <= status.items() and status
    return eventually(check, f"{name} to have {wanted}")


def annotations(*what):
    return get(*what)["metadata"].get("annotations", {})


def events(reason, name, *options):
    found = get("events", "--field-selector", f"reason={reason},involvedObject.name={name}",
                *options)
    return [event["message"] for event in found["items"]]


def await_event(reason, name, *options):
    return eventually(lambda: events(reason, name, *options), f"{reason} on {name}")[-1]


def await_layers(name, layers):
    eventually(lambda: annotations("pod", name).get("amvgpu.io/enforced-by") == layers,
               f"{name} to be held by {layers}")


def cards():
    return json.loads(annotations("node", NODE).get(REGISTRATION, "[]"))


def on_card(position):
    return {"amd.com/use-gpu-uuid": cards()[position]["id"]}


def allocatable(resource=None):
    """Of amd.com/gpu and its mixed names together, or of one."""
    return sum(int(count) for name, count in get("node", NODE)["status"]["allocatable"].items()
               if name == resource or not resource and name.startswith("amd.com/"))


def driver_status():
    """Without the plugin's own listener for resets."""
    def is_listener(process):
        with contextlib.suppress(OSError):
            return b"smi-helper" in Path(f"/proc/{process['pid']}/cmdline").read_bytes()
    status = json.loads(run("amvgpu-sim", "status"))
    return {**status, "processes": [it for it in status["processes"] if not is_listener(it)]}


def masks_in_the_driver():
    """For each GPU process, its compute queues' CUs by KFD's GPU id. All must have one mask."""
    found = []
    for process in driver_status()["processes"]:
        masks = {}
        for queue in process["computeQueues"]:
            assert masks.setdefault(queue["gpu"], cu_set(queue["cus"])) == cu_set(queue["cus"])
        found.append(masks)
    return found


def assert_disjoint(processes):
    taken = set()
    for masks in processes:
        own = {(gpu, cu) for gpu, cus in masks.items() for cu in cus}
        assert own and not own & taken
        taken |= own


def plugin_pods(node=None):
    on_node = [f"--field-selector=spec.nodeName={node}"] if node else []
    return get("pods", "-n", SYSTEM, "-l", "app.kubernetes.io/component=plugin", *on_node)["items"]


def fetch_from_plugin(path):
    """The body of the answer, or None while nothing answers."""
    try:
        connection = http.client.HTTPConnection(plugin_pods(NODE)[0]["status"]["podIP"], 9394, 10)
        connection.request("GET", path)
        return connection.getresponse().read().decode().strip()
    except (OSError, LookupError):
        return None


def plugin_readiness():
    return fetch_from_plugin("/readyz")


def await_plugin():
    eventually(lambda: plugin_readiness() == "ok", "the plugin to be ready")
    try:
        eventually(lambda: allocatable() == sum(it["count"] for it in cards() if it["health"]) > 0,
                   "every slot")
    except AssertionError as error:
        error.add_note(describe_node())
        raise


def describe_node():
    node = get("node", NODE)
    log = attempt("kubectl", "logs", "-n", SYSTEM, "daemonset/amvgpu-plugin", "--tail=20").stdout
    return f"{node['status']['allocatable']}\n{node['metadata'].get('annotations')}\n{log}"


def plugin_pid(node=NODE):
    """The cluster has a pid namespace of its own, so this can only be one of its plugins."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if path.read_bytes().startswith(b"amvgpud\0plugin\0") and not re.search(
                    rf"\bNODE_NAME=(?!{node}\b)".encode(), path.with_name("environ").read_bytes()):
                return int(path.parent.name)
        except OSError:
            continue
    return None


def supervisor_of(plugin):
    """Its pid, or None."""
    parent = int(re.search(r"PPid:\s*(\d+)", Path(f"/proc/{plugin}/status").read_text())[1])
    is_one = Path(f"/proc/{parent}/cmdline").read_bytes().startswith(b"amvgpu-supervisor\0")
    return parent if is_one else None


def reset_plugins_backoff():
    """With a fresh pod, so that kubelet restarts its container at once."""
    if plugin_pods(NODE)[0]["status"]["containerStatuses"][0]["restartCount"]:
        replace_plugin()
        await_plugin()


def freeze_plugin():
    reset_plugins_backoff()
    os.kill(plugin_pid(), signal.SIGSTOP)


def kill_plugin(number=signal.SIGKILL):
    """Ends its container, and waits for kubelet to start that again."""
    old = plugin_pid()
    os.kill(supervisor_of(old) or old, number)
    eventually(lambda: plugin_pid() not in (None, old), "a new plugin process")


def replace_plugin():
    """A new pod, which also resets kubelet's restart back-off."""
    kubectl("delete", "pod", "-n", SYSTEM, plugin_pods(NODE)[0]["metadata"]["name"])
    eventually(plugin_pid, "a new plugin")


def helm_options():
    """Those with which scripts/cluster installs the chart."""
    return Path(os.environ["CLUSTER_DIR"], "helm-options").read_text().splitlines()


def configure(*settings):
    """Upgrades the release to what scripts/cluster installs, with these settings."""
    options = [word for setting in settings for word in ("--set", setting)]
    run("helm", "upgrade", "amvgpu", CHART, "-n", SYSTEM, "--reset-values", *helm_options(),
        *options)
    await_new_plugin()
    await_webhook()


def await_new_plugin():
    kubectl("rollout", "status", "-n", SYSTEM, "daemonset/amvgpu-plugin")
    eventually(lambda: len(pods := plugin_pods()) == len({
        item["spec"].get("nodeName") for item in pods}) > 0, "the old plugins to go")
    await_plugin()


def await_new_coordinator():
    kubectl("rollout", "status", "-n", SYSTEM, "deployment/amvgpu-coordinator")
    eventually(lambda: not any("deletionTimestamp" in item["metadata"] for item in get(
        "pods", "-n", SYSTEM)["items"]), "the old leader to go")
    await_webhook()


def await_webhook():
    check = json.dumps(pod("webhook-check", container()))
    eventually(lambda: not attempt("kubectl", "create", "--dry-run=server", "-f", "-",
                                   text=check).returncode, "the webhook")


def remove_all_pods():
    kubectl("delete", "--raw", "/api/v1/namespaces/default/pods")
    eventually(lambda: not get("pods")["items"], "the pods to go")
    kubectl("delete", "--raw", "/api/v1/namespaces/default/events")
    UIDS.clear()


def kubelet_pid():
    return int(Path(os.environ["CLUSTER_DIR"], "kubelet.pid").read_text())


@contextlib.contextmanager
def kubelet_down():
    """Freezes kubelet, and at the end replaces it with a new one."""
    os.kill(kubelet_pid(), signal.SIGSTOP)
    try:
        yield
    finally:
        run("cluster-restart", "kubelet")
