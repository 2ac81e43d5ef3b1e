"""Runs kubectl-amvgpu plan."""
import json
import subprocess
import tempfile
from pathlib import Path

import yaml

from paths import BUILD


def attempt(*steps, flags=("-o", "json")):
    """A step is a list of objects, or a file's text or bytes."""
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for number, step in enumerate(steps, 1):
            text = step if isinstance(step, (str, bytes)) else yaml.safe_dump_all(step)
            files += ["-f", f"step{number}.yaml"]
            Path(folder, files[-1]).write_bytes(text.encode() if isinstance(text, str) else text)
        return subprocess.run([BUILD / "bin/kubectl-amvgpu", "plan", *files, *flags], cwd=folder,
                              text=True, capture_output=True, timeout=60)


def plan(*steps, flags=()):
    """The pods by name."""
    done = attempt(*steps, flags=("-o", "json", *flags))
    assert done.returncode == 0, done.stderr
    return {item["name"]: item for item in json.loads(done.stdout)["pods"]}


def having(pods, state):
    return {name for name, item in pods.items() if item["state"] == state}


def preempted(pods):
    return {name for name, item in pods.items() if item["preemptions"]}


def ended(name, namespace="default", phase="Succeeded"):
    return {"kind": "Pod", "metadata": {"name": name, "namespace": namespace},
            "status": {"phase": phase}}
