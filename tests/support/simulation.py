"""Runs shell scripts on simulated GPUs."""
import os
import subprocess

from paths import BUILD, HOOK, ROCM_SMI

ENVIRONMENT = {
    "PATH": f"{BUILD}/bin:{BUILD}/tests/bin:{os.environ['PATH']}:/usr/sbin:/sbin",
    "HOOK": str(HOOK),
    "ROCM_SMI": str(ROCM_SMI),
    "TESTS": str(BUILD / "tests"),
}

# /run is the simulation's own. `held FILE` waits until a probe that prints there holds its memory.
PRELUDE = """
set -e
mount -n -t tmpfs tmpfs /run
trap 'kill -9 $(jobs -p) 2>/dev/null || true' EXIT
held() { until grep -qs '^hold' "$1"; do sleep 0.02; done; }
"""


def run(*command, **options):
    return subprocess.run(command, env=ENVIRONMENT, text=True, capture_output=True, timeout=300,
                          **options)


def simulate(script, gpus=("mi300x",)):
    """Returns the finished process, which must have succeeded."""
    options = [word for gpu in gpus for word in ("--gpu", gpu)]
    done = run("amvgpu-sim", "run", *options, "--", "bash", "-c", PRELUDE + script)
    assert done.returncode == 0, done.stdout + done.stderr
    return done
