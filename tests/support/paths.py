"""Where the checkout and its build products are."""
import os
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
RELEASED = BUILD / "released"  # scripts/build-released makes it
AMVGPUD = os.environ.get("AMVGPUD", BUILD / "bin/amvgpud")  # scripts/sanitize has its own
CHART = ROOT / "deploy/helm/amvgpu"
HELM = BUILD / "tools/kubernetes/bin/helm"
HOOK = BUILD / "lib/libamvgpu.so"
ROCM_SMI = BUILD / "tools/rocm-smi"
PROMTOOL = BUILD / "tools/prometheus/usr/bin/promtool"
VERSION = yaml.safe_load((CHART / "Chart.yaml").read_text())["version"]
