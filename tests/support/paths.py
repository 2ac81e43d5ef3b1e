"""Where the checkout and its build products are."""
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CHART = ROOT / "deploy/helm/amvgpu"
HELM = BUILD / "tools/kubernetes/bin/helm"
HOOK = BUILD / "lib/libamvgpu.so"
ROCM_SMI = BUILD / "tools/rocm-smi"
PROMTOOL = BUILD / "tools/prometheus/usr/bin/promtool"
VERSION = yaml.safe_load((CHART / "Chart.yaml").read_text())["version"]
