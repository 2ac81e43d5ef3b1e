"""Waiting for a condition, and reading what the probe and the simulator print."""
import os
import time

OOM = "hipErrorOutOfMemory"


def eventually(check, what, seconds=120):
    """Returns check()'s first true result."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause := min(2 * pause, 0.25))
    return result


def results(output):
    """The probe's results in order, without the hook's log lines."""
    lines = [line for line in output.splitlines() if not line.startswith("amvgpu: ")]
    return [line.partition(": ")[2] for line in lines if line != "hold: ok"]


def cu_set(text):
    """{0, 1, 2, 5} for "0-2,5"."""
    cus = set()
    for item in filter(None, text.split(",")):
        first, _, last = item.partition("-")
        cus.update(range(int(first), int(last or first) + 1))
    return cus


def is_in_test_cluster():
    """Tests delete pods and kill services, so they must never meet anyone's real cluster."""
    return os.environ.get("KUBECONFIG", "").startswith(os.environ.get("CLUSTER_DIR", "\0"))
