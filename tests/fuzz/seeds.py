"""A sound input for each fuzz target. Run alone, it writes them into FOLDER/TARGET/seed."""
import base64
import json
import struct
import sys
from pathlib import Path

import objects
from paths import ROOT


def pod(name="p", **fields):
    item = objects.pod(name, 1024, 10, cpu="500m", schedulerName="amvgpu", **fields)
    item["metadata"].update(uid=name, resourceVersion="1")
    return item


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


PREFERENCES = {"hami.io/gpu-scheduler-policy": "binpack,numa", "amd.com/use-gputype": "MI210",
               "hami.io/node-scheduler-policy": "spread", "amd.com/nouse-gpu-uuid": "b"}
WATCHED = [objects.node("m", 2), objects.project("default", "1.5", models={"MI210": 1}, cpu=8),
           objects.cluster_queue("q", {"amd.com/gpu": 2}), objects.resource_quota(gpumem="16k"),
           pod("bound", nodeName="n", annotations={objects.ALLOCATED: "a,AMD,1024,10:;"}),
           pod(annotations=PREFERENCES, schedulingGates=[{"name": "amvgpu.io/gate"}])]
ANSWER = field(1, field(1, b"HSA_CU_MASK") + field(2, b"0:0-7")) + field(2, field(1, b"/run/x"))

SEEDS = {
    "admission": {"request": {"uid": "u", "namespace": "default",
                              "object": pod(annotations=PREFERENCES)}},
    "booking": "a,AMD MI210,1024,10:b,AMD MI210,0,0:;;",
    "checkpoint": {"Data": {"PodDeviceEntries": [{
        "PodUID": "p", "ContainerName": "main", "ResourceName": "amd.com/gpu",
        "DeviceIDs": {"0": ["a::1"]}, "AllocResp": base64.b64encode(ANSWER).decode()}]}},
    "config": "split-count: &n 4\nexclude-gpus: [a, *n]\n",
    "cu_list": "0-7,16,300-303",
    "extender": {"Pod": pod(annotations=PREFERENCES), "NodeNames": ["n", "m"],
                 "NodeNameToMetaVictims": {"n": {"Pods": [{"UID": "v"}], "NumPDBViolations": 1}}},
    "grant": {"version": 1, "uid": "p", "namespace": "team", "name": "p", "sequence": 7,
              "hook": "h.so", "containers": [{"name": "main", "role": "sidecar", "cards": [
                  {"id": "a", "memoryMiB": 1024, "bookedCUs": 30, "cus": "8-31"}]}]},
    "hold": {"version": 1, "node": "n", "allocated": "a,AMD,1,1:;", "victims": ["v"]},
    "ledger": b"amvgpu\1\0" + struct.pack("=68Q", 2, 1000, *[0] * 63, 1 << 40 | 1 << 30 | 9, 0, 9),
    "limits": "amvgpu-limits 1\ngpu id=1000 render=128 memory=1048576 cus=0-71 xccs=8\n",
    "manifests": "".join(path.read_text() + "\n---\n" for path in (
        ROOT / "examples/slice.yaml", ROOT / "examples/project.yaml")) + "&a {kind: X, b: [1]}\n",
    "node_lock": "2026-01-02T03:04:05Z,team,p",
    "node_status": {"version": 1, "release": "1.0.0", "mode": "cu", "groups": [44], "cards": [{
        "address": "0000:01:00.0", "profile": "spx_nps1", "computeModes": ["spx", "cpx"],
        "wanted": "cpx", "phase": "Draining", "fault": "hot", "missingPartitions": 1}]},
    "partition": "spx, 0000:83:00.0=cpx_nps4",
    "quantity": "1.5Gi",
    "registration": [objects.card("a", mode="cpx", numa=1, custominfo={
        "cuUnit": 8, "pciBDF": "0000:01:00.0", "xgmiPeers": ["0000:02:00.0"],
        "facts": [1, 129, 0, 4, "0x74a1", "AI", "pci0000:00", "nps4", "MI300X", "6.10.5", "F0"]})],
    "selector": """cel.bind(a, device.attributes["gpu.amd.com"], // a comment
        has(a.uuid) && !(a.numaNode in [-1, 0x2]) && a.?brand.orValue('').lowerAscii() != "x" &&
        ("family" in a ? a["driverVersion"].isGreaterThan(semver("6.1.0-rc.1")) : false) ||
        device.capacity["gpu.amd.com"].memory.compareTo(quantity("16Gi")) >= 0)""",
    "sysfs": "|".join([
        "simd_count 1216\nsimd_per_cu 4\narray_count 32\nsimd_arrays_per_engine 1\nnum_xcc 8\n"
        "gfx_target_version 90402\ndevice_id 29857\nlocation_id 256\ndrm_render_minor 128\n"
        "unique_id 77\ndomain 0\nhive_id 5\n", "1000", "heap_type 1\nsize_in_bytes 68719476736\n",
        "type 11\nnode_to 1\n", "0", "SPX", "SPX, CPX", "NPS1", "4096", "ue: 1\nce: 2\nde: 0\n",
        "0x00000001 : 0x00001000 : R\n", "junction", "45000"]),
    "watch": "".join(json.dumps({"type": "ADDED", "object": item}) + "\n" for item in WATCHED),
}


def as_bytes(seed):
    text = seed if isinstance(seed, (str, bytes)) else json.dumps(seed, separators=",:")
    return text.encode() if isinstance(text, str) else text


if __name__ == "__main__":
    for target, seed in SEEDS.items():
        Path(sys.argv[1], target).mkdir(parents=True, exist_ok=True)
        Path(sys.argv[1], target, "seed").write_bytes(as_bytes(seed))
