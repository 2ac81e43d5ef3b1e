"""The programs that describe a GPU give the slice's memory."""
import json
import re

import pytest

from container import MI300X, RX7900XTX

pytestmark = pytest.mark.parametrize("share", [MI300X, RX7900XTX], ids=str)


def test_rocminfo_shows_the_slices_memory_and_the_cards_cus(container, share):
    gpu, = [agent for agent in re.split(r"^Agent \d+", container.run("rocminfo"), flags=re.M)
            if re.search(r"Device Type: +GPU", agent)]
    pools = re.findall(r"Segment: +GLOBAL.*\n +Size: +(\d+)\S* KB", gpu)
    assert set(pools) == {str(share.mib << 10)}
    assert re.findall(r"Compute Unit: +(\d+)", gpu) == [str(share.card_cus)]


def test_amd_smi_shows_the_slices_total_and_the_containers_use(container, share):
    gpu, = json.loads(container.run("amd-smi metric --mem-usage --json", holding=300))["gpu_data"]
    for kind in ("vram", "visible_vram"):
        sizes = [gpu["mem_usage"][f"{name}_{kind}"]["value"] for name in ("total", "used", "free")]
        assert sizes == [share.mib, 300, share.mib - 300], kind


def test_clinfo_shows_the_slices_memory_and_the_cards_cus(container, share):
    facts = dict(re.findall(r"^\[AMD/0\] +(\S+) +(\S+)", container.run("clinfo --raw"), re.M))
    assert int(facts["CL_DEVICE_GLOBAL_MEM_SIZE"]) == share.mib << 20
    assert share.mib / 2 < int(facts["CL_DEVICE_GLOBAL_FREE_MEMORY_AMD"]) >> 10 <= share.mib
    units = int(facts["CL_DEVICE_MAX_COMPUTE_UNITS"])
    assert units * share.cus_per_multiprocessor == share.card_cus
