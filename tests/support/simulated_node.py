"""The chart's plugin as a plain process on simulated GPUs, with the API server and no kubelet."""
import json
import socket
import subprocess
import urllib.request
import uuid

import api
import replicas
from objects import ALLOCATED, REGISTRATION, pod
from observing import eventually
from paths import AMVGPUD, ROCM_SMI
from simulation import ENVIRONMENT

A, B = "0000:01:00.0", "0000:02:00.0"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class SimulatedNode:
    def __init__(self, folder, gpus, simulator=()):
        self.name = f"node-{uuid.uuid4().hex[:8]}"
        self.path = f"/api/v1/nodes/{self.name}"
        self.folder = folder
        self.port = free_port()
        self.plugin = None
        (folder / "device-plugins").mkdir()
        api.post("/api/v1/nodes", {"metadata": {"name": self.name}})
        (folder / "token").write_text(replicas.run(
            "kubectl", "create", "token", "amvgpu-plugin", "-n", replicas.SYSTEM,
            "--bound-object-kind=Node", f"--bound-object-name={self.name}"))
        self.kubeconfig = replicas.write_kubeconfig(
            folder / "kubeconfig", f"https://{api.ADDRESS}", folder / "token")
        options = [word for gpu in gpus for word in ("--gpu", gpu)]
        self.shell = subprocess.Popen(["amvgpu-sim", "run", *options, *simulator, "--", "bash"],
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                      env=ENVIRONMENT, cwd=folder)

    def attempt(self, command):
        """Runs it inside the simulation, and returns its status and output."""
        print(f"{{ {command}\n}} 2>&1 </dev/null; echo $'\\n'@@$?", file=self.shell.stdin,
              flush=True)
        output = ""
        while not (line := self.shell.stdout.readline()).startswith("@@"):
            assert line, "the simulator has ended"
            output += line
        return int(line[2:]), output.strip()

    def run(self, command):
        status, output = self.attempt(command)
        assert status == 0, output
        return output

    def spawn(self, command, log):
        return int(self.run(f": >>{log}; {command} >>{log} 2>&1 & disown; echo $!"))

    def start(self, *flags):
        self.flags = flags
        self.plugin = self.spawn(" ".join([
            f"AMVGPU_SMI_LIBRARY={ROCM_SMI}/lib/librocm_smi64.so.1 {AMVGPUD} plugin --pulse 1",
            f"--node-name {self.name} --kubeconfig {self.kubeconfig}",
            f"--kubelet-dir $PWD --state-dir $PWD/state --probe-address 127.0.0.1:{self.port}",
            "--exporter-socket $PWD/exporter", *flags]), "plugin.log")
        eventually(self.metrics, "the plugin")
        eventually(self.cards, "its registration")
        return self

    def end(self, pid):
        self.run(f"kill -9 {pid}; while [ -e /proc/{pid}/exe ]; do sleep 0.02; done")

    def restart(self):
        self.end(self.plugin)
        self.start(*self.flags)

    def close(self):
        if self.plugin:
            self.attempt(f"kill -9 {self.plugin}")
            print(self.log())
        self.shell.communicate("exit\n")

    def log(self):
        return (self.folder / "plugin.log").read_text()

    def fault(self, address, kind):
        self.run(f"amvgpu-sim fault {address} {kind}")

    def mode(self, address):
        return self.run(f"cat /sys/bus/pci/devices/{address}/current_compute_partition")

    def metrics(self):
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{self.port}/metrics").read().decode()
        except OSError:
            return ""

    def annotate(self, key, value):
        api.patch(self.path, {"metadata": {"annotations": {key: value}}})

    def annotations(self):
        return api.get(self.path)["metadata"].get("annotations", {})

    def labels(self):
        return api.get(self.path)["metadata"].get("labels", {})

    def cards(self, address=None):
        cards = json.loads(self.annotations().get(REGISTRATION, "[]"))
        return [card for card in cards if address in (None, card["custominfo"]["pciBDF"])]

    def await_health(self, *health):
        eventually(lambda: tuple(card["health"] for card in self.cards()) == health, f"{health}")

    def status(self, address=None):
        status = json.loads(self.annotations()["amvgpu.io/node-status"])
        return {card["address"]: card for card in status["cards"]}[address] if address else status

    def await_phase(self, address, phase, saying=""):
        def check():
            card = self.status(address)
            return card.get("phase") == phase and saying in card.get("message", "") and card
        return eventually(check, f"{address} to be {phase} {saying}", 60)

    def events(self, reason, name=None):
        selector = f"reason={reason},involvedObject.name={name or self.name}"
        return [event["message"]
                for event in api.get(f"/api/v1/events?fieldSelector={selector}")["items"]]

    def await_event(self, reason, name=None):
        return eventually(lambda: self.events(reason, name), f"the event {reason}", 60)[0]

    def book(self, card):
        """A pod that a scheduler has bound to the card. Returns its name."""
        name = f"pod-{uuid.uuid4().hex[:8]}"
        api.post("/api/v1/namespaces/default/pods", pod(
            name, 1024, 10, nodeName=self.name, labels={"app": name},
            annotations={ALLOCATED: f"{card['id']},AMD,1024,3:;"}))
        return name
