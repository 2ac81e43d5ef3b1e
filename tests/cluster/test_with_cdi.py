"""CDI names in place of device nodes. Debian 12's containerd ignores them, so these tests stop
at what the runtime would be given."""
import base64
import json
from pathlib import Path

import cluster
from cluster import container, create, held, pod

SETTINGS = ("dp.cdi.enabled=true",)


def test_kubelet_gets_a_name_that_the_spec_resolves_to_the_booked_card():
    create(pod("p", container(mib=1024, percent=10, steps="hold"),
               annotations={"amd.com/use-gpu-uuid": cluster.cards()[2]["id"]}))
    held("p")
    checkpoint = Path("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint").read_text()
    answer, = (base64.b64decode(entry["AllocResp"])
               for entry in json.loads(checkpoint)["Data"]["PodDeviceEntries"]
               if entry["PodUID"] == cluster.UIDS["p"])
    assert b"amd.com/gpu=card2" in answer and b"/dev/" not in answer
    spec = json.loads(Path("/var/run/cdi/amd.com-gpu.json").read_text())
    device, = (device for device in spec["devices"] if device["name"] == "card2")
    assert [node["path"] for node in device["containerEdits"]["deviceNodes"]] == [
        "/dev/dri/card2", "/dev/dri/renderD130"]
