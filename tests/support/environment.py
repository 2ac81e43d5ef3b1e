"""Checks of what a container starts with, which must hold under both deliveries."""
import json
from pathlib import Path

import yaml

import cluster
from cluster import container, create, held, on_card, pod, within
from observing import eventually, results
from paths import ROOT

HOOK = "/usr/local/vgpu/libamvgpu.so"
LIBRARY = "libm.so.6"  # the image has it, and its shell does not need it
RECOMMENDED = ("dp.reservedMemory=auto", "dp.queueSaveAreas=vram", "dp.visibleDevicesEnv=false")
NO_VARIABLES = {"amvgpu.io/visible-devices-env": "false"}


def variables(name, container_name="main"):
    return dict(line.split("=", 1) for line in within(name, "env", container_name).splitlines())


def preloading(**entry):
    return [{"name": "NAME", "value": LIBRARY}, {"name": "LD_PRELOAD", **entry}]


def assert_both_are_preloaded(name, container_name="main"):
    """musl reads no /etc/ld.so.preload, so only the variable can limit it."""
    assert variables(name, container_name)["LD_PRELOAD"] == f"{HOOK}:{LIBRARY}"
    assert results(within(name, "kfd_client_musl 600 600", container_name)) == [
        "ok", "ENOMEM", "1024"]


def sysfs_total_in_mib(name, card, container_name="main", figure="total"):
    """Read without the hook, as by a Go program: busybox is static."""
    path = f"/sys/class/drm/card{card}/device/mem_info_vram_{figure}"
    return int(within(name, f"cat {path}", container_name)) >> 20


def check_preloads_and_totals():
    size = {"mib": 1024, "percent": 10}
    source = {"fieldRef": {"fieldPath": "metadata.annotations['library']"}}
    manifest = json.dumps(
        pod("p", container(**size, env=preloading(value="$(NAME)")),
            initContainers=[container("sidecar", **size, restartPolicy="Always",
                                      env=preloading(valueFrom=source))],
            annotations={**on_card(0), "library": LIBRARY}))
    for _ in range(2):  # the second finds the pod as the webhook has changed it
        cluster.kubectl("apply", "-f", "-", text=manifest)
    changed = cluster.attempt("kubectl", "apply", "-f", "-", text=manifest.replace("$(NAME)", "x"))
    assert "pod updates may not change" in changed.stderr
    create(pod("whole", container(mib=196592, percent=100, env=preloading(value=LIBRARY)),
               annotations=on_card(1)))
    for name in ("main", "sidecar"):
        assert held("p", name) == ["1024", "ok"]
        assert_both_are_preloaded("p", name)
        assert sysfs_total_in_mib("p", 0, name) == 1024
    assert "Read-only" in within(
        "p", "echo 2>&1 >/sys/class/drm/card0/device/mem_info_vram_total; true")
    assert held("whole") == ["196592", "ok"]
    assert "ld.so" not in cluster.log_file("whole", "main")
    assert "mem_info" not in within("whole", "cat /proc/mounts")


def check_pods_without_visible_devices():
    create(pod("slices", container(gpu=2, mib=1024, percent=10, steps="count total stream hold"),
               annotations=NO_VARIABLES),
           pod("cards", container(gpu=2, steps="count hold"), annotations=NO_VARIABLES))
    assert held("slices") == ["2", "1024", "ok"] and held("cards") == ["2"]
    assert {len(cus) for masks in cluster.masks_in_the_driver() for cus in masks.values()} == {24}
    for name in ("slices", "cards"):
        assert not [it for it in variables(name) if "VISIBLE" in it]
    assert results(within("cards", "CUDA_VISIBLE_DEVICES=1 probe count")) == ["1"]


def check_recommended_values():
    """Four of the model server's slices fill the first card. A static program has no hook, so
    each takes all that it has booked, and only the driver can refuse."""
    example = yaml.safe_load((ROOT / "examples/vllm.yaml").read_text())
    limits = example["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]
    card = cluster.cards()[0]
    assert card["devmem"] + card["custominfo"]["reservedMiB"] == 196592 > card["devmem"] > 195_000
    quarter = card["devmem"] // 4
    filling = {**cluster.client("kfd_client_static", quarter), "resources": {
        "limits": {key: value for key, value in limits.items() if key.startswith("amd.com/")}}}
    gpu_id, = (gpu["id"] for gpu in cluster.driver_status()["gpus"]  # a reboot can change it
               if gpu["address"] == card["custominfo"]["pciBDF"])
    filling["env"].append({"name": "GPU_ID", "value": str(gpu_id)})
    create(*(pod(f"p{i}", filling, annotations=on_card(0)) for i in range(4)))
    assert [held(f"p{i}")[0] for i in range(4)] == ["ok"] * 4
    number = int(within("p0", "ls /dev/dri/card*").removeprefix("/dev/dri/card"))
    assert sysfs_total_in_mib("p0", number) == quarter
    eventually(lambda: sysfs_total_in_mib("p0", number, figure="used") == quarter, "its use", 30)
    assert not [it for it in variables("p0") if "VISIBLE" in it]
    version, *_, gpu = within("p0", "cat /run/amvgpu/limits").splitlines()
    assert version == "amvgpu-limits 2" and gpu.endswith(" save-areas=vram")


def assert_partition_is_confined(name, address, mib):
    """For a pod that has one whole partition."""
    node, = within(name, "ls /dev/dri").split()
    assert node.startswith("renderD")
    uid = cluster.get("pod", name)["metadata"]["uid"]
    cap, = Path("/sys/fs/dmem-cgroup").glob(f"**/pod{uid}/dmem.max")
    assert f"drm/{address}/vram {(mib + 256) << 20}" in cap.read_text().splitlines()
    return cap
