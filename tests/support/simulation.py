"""Runs shell scripts on simulated GPUs."""
import os
import subprocess

from paths import BUILD, HOOK, ROCM_SMI

ENVIRONMENT = {
    "PATH": f"{BUILD}/bin:{BUILD}/tests/bin:{os.environ['PATH']}:/usr/sbin:/sbin",
    "HOOK": str(HOOK),
    "ROCM_SMI": str(ROCM_SMI),
    "TESTS": str(BUILD / "tests"),
    "TSAN_OPTIONS": os.environ.get("TSAN_OPTIONS", ""),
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


def simulate(script, gpus=("mi300x",), dmem=False):
    """Returns the finished process, which must have succeeded."""
    options = [word for gpu in gpus for word in ("--gpu", gpu)] + ["--dmem"] * dmem
    done = run("amvgpu-sim", "run", *options, "--", "bash", "-c", PRELUDE + script)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def hooked(script, mib=1024, cus=None, gpus=("mi300x",), version_2_fields=None):
    """Runs the script as in a container that has a slice of the first GPU."""
    fields = (f" cus={cus}" if cus else "") + (f" {version_2_fields}" if version_2_fields else "")
    return simulate(f"""
        mkdir /run/amvgpu; : >/run/amvgpu/ledger
        echo 'amvgpu-limits {2 if version_2_fields else 1}' >/run/amvgpu/limits
        echo 'gpu id=1000 render=128 memory={mib << 20}{fields}' >>/run/amvgpu/limits
        export LD_PRELOAD=$HOOK
        {script}""", gpus)
