"""llama.cpp keeps to a slice. Debian builds its HIP back end for neither MI300X nor RDNA 4."""
import re

import pytest

from container import MI210, RX7900XTX
from models import write_model

HIP = [pytest.param(MI210, "ROCm0", id="hip-mi210"),
       pytest.param(RX7900XTX, "ROCm0", id="hip-rx7900xtx")]
VULKAN = [pytest.param(RX7900XTX, "Vulkan0", id="vulkan-rx7900xtx")]
LOADED = "model loaded"


def serve(container, device, mib):
    """Has llama-server put a whole model of that size on the device."""
    write_model(container.folder / "model.gguf", mib)
    # The simulator has no copy engines.
    return container.watch(
        f"HSA_ENABLE_SDMA=0 llama-server --model model.gguf --device {device} --gpu-layers 99"
        " --fit off --ctx-size 256 --no-warmup --offline --host /run/llama.sock", ready=LOADED)


@pytest.mark.parametrize("share, device", HIP + VULKAN)
def test_it_lists_the_slices_size_and_free_memory(container, share, device):
    listing = container.run("llama-bench --list-devices", holding=300)
    sizes = re.search(rf"{device}: .*\((\d+) MiB, (\d+) MiB free\)", listing)
    assert sizes, listing
    total, free = map(int, sizes.groups())
    assert total == share.mib and share.mib - 300 - 128 <= free <= share.mib - 300


@pytest.mark.parametrize("share, device", HIP + VULKAN)
def test_a_model_that_fits_is_loaded_into_vram(container, share, device):
    server = serve(container, device, 256)
    assert LOADED in server.output, server.output
    assert server.vram_mib()[-1] >= 256 and max(server.vram_mib()) <= share.mib


@pytest.mark.parametrize("share, device", HIP + VULKAN)
def test_a_model_that_does_not_fit_is_refused(container, share, device):
    server = serve(container, device, share.mib + 256)
    assert f"unable to allocate {device} buffer" in server.output and LOADED not in server.output
    assert max(server.vram_mib()) <= share.mib
