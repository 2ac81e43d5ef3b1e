"""CDI names in place of device nodes, which containerd resolves; and the recommended values."""
import base64
import json
from pathlib import Path

import cluster
import environment
from cluster import container, create, held, on_card, pod

SETTINGS = ("dp.cdi.enabled=true", *environment.RECOMMENDED)


def test_a_slice_gets_only_its_own_card_through_cdi_and_its_limit_holds():
    create(pod("p", container(mib=1024, percent=10, steps="count total malloc=2048 hold"),
               annotations=on_card(2)))
    assert held("p") == ["1", "1024", "hipErrorOutOfMemory"]
    assert cluster.within("p", "ls /dev/kfd /dev/dri/*").split() == [
        "/dev/dri/card2", "/dev/dri/renderD130", "/dev/kfd"]
    checkpoint = Path("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint").read_text()
    answer, = (base64.b64decode(entry["AllocResp"])
               for entry in json.loads(checkpoint)["Data"]["PodDeviceEntries"]
               if entry["PodUID"] == cluster.UIDS["p"])
    assert b"amd.com/gpu=card2" in answer and b"/dev/" not in answer


def test_several_whole_cards_arrive_through_cdi():
    create(pod("p", container(gpu=3, steps="count stream hold")))
    assert held("p") == ["3", "ok"]


def test_with_the_recommended_values_four_quarters_can_fill_a_card():
    environment.check_recommended_values()
