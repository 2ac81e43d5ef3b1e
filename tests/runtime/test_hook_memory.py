"""The memory limit, under the real HIP runtime. A slice of 1024 MiB has 960 for programs."""
import json

import pytest

from observing import OOM, results
from simulation import hooked


def probe(steps, **options):
    return results(hooked(f"probe {steps}", **options).stdout)


@pytest.mark.parametrize("step, refusal", [
    ("malloc", OOM), ("fine", OOM), ("pitch", OOM), ("3d", OOM), ("async", OOM), ("pool", OOM),
    ("vmm", OOM), ("hsa", "OUT_OF_RESOURCES"), ("gem", "ENOMEM")])
def test_every_allocator_is_refused_past_the_limit_and_goes_on(step, refusal):
    assert probe(f"{step}=600 {step}=600 {step}=300") == ["ok", refusal, "ok"]


def test_an_array_past_the_limit_takes_no_vram():
    """HIP itself moves a refused array to host memory."""
    first, second, info = probe("array=600 array=600 info", gpus=["mi210"])
    assert (first, second) == ("ok", "ok") and 340 <= int(info.split("/")[0]) <= 360


def test_one_line_gives_the_limit_the_use_and_the_request():
    line, = hooked("probe malloc=600 malloc=500").stderr.splitlines()
    assert "500 MiB asked, 600 MiB in use, limit 1024 MiB" in line
    assert hooked("LIBHIP_LOG_LEVEL=1 probe malloc=600 malloc=500").stderr == ""


def test_the_charge_is_exact_and_host_memory_is_free():
    assert probe("total info malloc=600 info free info host=2000 malloc=960 malloc=1") == [
        "1024", "960/1024", "ok", "360/1024", "ok", "960/1024", "ok", "ok", OOM]


def test_each_card_has_its_own_limit_in_whatever_order_they_are_seen():
    done = hooked("""
        echo 'gpu id=1001 render=129 memory=2147483648' >>/run/amvgpu/limits
        probe malloc=900 device=1 total malloc=1900 malloc=100
        ROCR_VISIBLE_DEVICES=1,0 probe total""", gpus=["mi300x:2"])
    assert results(done.stdout) == ["ok", "ok", "2048", "ok", OOM, "2048"]


def test_a_gpu_that_is_not_in_the_file_is_refused():
    done = hooked("GPU_ID=1001 kfd_client 1; DRM_NODE=/dev/dri/renderD129 probe gem=1",
                  gpus=["mi300x:2"])
    assert results(done.stdout) == ["EPERM", "1024", "EPERM"]


@pytest.mark.parametrize("mib", [128, 512, 1024, 2176, 16384])
def test_a_framework_that_takes_ninety_percent_of_the_total_works(mib):
    assert probe("stream total percent=90", mib=mib) == ["ok", str(mib), "ok"]


@pytest.mark.parametrize("mib", [64, 1536, 2048])
def test_ninety_percent_taken_first_still_leaves_room_for_a_stream(mib):
    assert probe("percent=90 stream", mib=mib) == ["ok", "ok"]


def test_libdrm_and_rocm_smi_show_the_slice():
    done = hooked("""
        probe malloc=600 hold >/run/out & held /run/out
        probe gem-heap
        /usr/bin/python3 $ROCM_SMI/bin/rocm-smi --showmeminfo vram --json""")
    heap, smi = done.stdout.split("\n", 1)
    assert heap == "gem-heap: 600/1024"
    assert json.loads(smi)["card0"] == {"VRAM Total Memory (B)": str(1024 << 20),
                                        "VRAM Total Used Memory (B)": str(600 << 20)}


def test_of_eight_racing_threads_exactly_three_fit():
    assert probe("race=300") == ["3/8"]


def test_of_three_racing_processes_exactly_two_fit_and_their_exit_frees_it():
    done = hooked("""
        for i in 1 2 3; do probe malloc=1536 hold >/run/out$i & done
        for i in 1 2 3; do held /run/out$i; done
        cat /run/out?; kill $(jobs -p); wait
        probe info malloc=1024 info""", mib=4096)
    got = results(done.stdout)
    assert sorted(got[:3]) == [OOM, "ok", "ok"] and got[3:] == ["4032/4096", "ok", "3008/4096"]


def test_kill_frees_the_charge_though_a_forked_child_lives_on():
    done = hooked("""
        probe malloc=600 fork hold >/run/out & held /run/out
        probe malloc=600
        kill -9 $!; wait
        probe malloc=600
        kill -9 $(sed -n 's/^fork: //p' /run/out)""")
    assert results(done.stdout) == [OOM, "ok"]


def test_children_forked_among_allocating_threads_are_limited_and_never_hang():
    assert results(hooked("forker").stdout) == ["200"]


def test_kills_at_random_points_of_start_up_block_nobody_and_leak_nothing():
    done = hooked("""
        RANDOM=1
        for i in $(seq 30); do
          probe malloc=200 free malloc=300 stream fill=2 hold >/dev/null 2>&1 &
          sleep 0.$(printf %03d $((RANDOM % 250))); kill -9 $!
        done
        wait; probe info malloc=960 malloc=2""")
    assert results(done.stdout) == ["960/1024", "ok", OOM]


def test_a_stopped_process_keeps_its_charge_and_blocks_nobody():
    done = hooked("probe malloc=600 hold >/run/out & held /run/out; kill -STOP $!; "
                  "probe malloc=600 malloc=300")
    assert results(done.stdout) == [OOM, "ok"]


@pytest.mark.parametrize("steps", ["malloc=600 exec", "malloc=600 reset info",
                                   "gem=600 gem-free info", "vmm=600 release info"])
def test_memory_comes_back(steps):
    assert probe(steps)[-1] == "960/1024"


def test_a_closed_render_node_frees_its_buffers_for_other_processes():
    done = hooked("""
        DRM_NODE=/dev/dri/card0 probe gem=600 hold >/run/kept & held /run/kept
        probe info; kill $!; wait
        probe gem=600 gem-close hold >/run/closed & held /run/closed
        probe info""")
    assert results(done.stdout) == ["360/1024", "960/1024"]


def test_mapped_virtual_memory_counts_until_it_is_unmapped():
    assert probe("vmm=600 map=600 release malloc=600 unmap=600 malloc=600")[3:] == [OOM, "ok", "ok"]


def test_closing_descriptors_drops_neither_the_charge_nor_the_limit():
    done = hooked("""
        probe malloc=600 close-others malloc=600 hold >/run/out & held /run/out
        cat /run/out; probe malloc=600""")
    assert results(done.stdout) == ["ok", "ok", OOM, OOM]


@pytest.mark.parametrize("model", ["mi300x", "mi210", "rx7900xtx"])
def test_a_full_slice_can_still_create_streams(model):
    assert probe("fill=1 stream urgent mask=1", gpus=[model]) == ["960", "ok", "ok", "ok"]


def test_scratch_is_charged_may_use_the_reserve_and_never_passes_the_limit():
    assert probe("malloc=960 scratch=128") == ["ok", "ok"]
    done = hooked("probe malloc=800 scratch=1024 hold >/run/out & held /run/out; "
                  "probe gem-heap; amvgpu-sim status")
    heap, status = done.stdout.split("\n", 1)
    in_driver = json.loads(status)["gpus"][0]["usedBytes"] >> 20
    assert 800 < in_driver <= 1024 and heap == f"gem-heap: {in_driver}/1024"


def prefetched(steps, **options):
    """The steps' results, and the MiB that the driver was asked to move to the GPU."""
    done = hooked(f"probe stream {steps} hold >/run/out & held /run/out; "
                  "amvgpu-sim status; cat /run/out", **options)
    status, output = done.stdout.split("\n", 1)
    return results(output)[1:], json.loads(status)["processes"][0]["prefetchedBytes"] >> 20


def test_queue_save_areas_stay_in_host_memory():
    assert prefetched("") == ([], 0)


@pytest.mark.parametrize("mib, in_vram", [(8192, 354), (256, 177), (128, 0)])
def test_on_request_save_areas_are_in_the_slice_where_they_fit(mib, in_vram):
    (with_areas,), moved = prefetched("info", mib=mib, version_2_fields="save-areas=vram")
    assert moved == in_vram
    (without,), _ = prefetched("info", mib=mib)
    assert int(without.split("/")[0]) - int(with_areas.split("/")[0]) in range(in_vram, in_vram + 3)


def test_managed_memory_within_the_limit_goes_to_the_gpu_and_is_charged_once():
    assert prefetched("managed=600 prefetch=600 prefetch=600 malloc=600 malloc=300") == (
        ["ok", "ok", "ok", OOM, "ok"], 600)


def test_managed_memory_past_the_limit_stays_on_the_host():
    assert prefetched("managed=1500 prefetch=1500 malloc=900") == (["ok", "ok", "ok"], 0)


@pytest.mark.parametrize("leave", ["evict=600", "free"])
def test_managed_memory_that_leaves_the_gpu_is_refunded(leave):
    assert probe(f"managed=600 prefetch=600 {leave} malloc=900") == ["ok"] * 4


@pytest.mark.parametrize("steps, pinned", [("managed=600", 600), ("managed=600 prefetch=600", None),
                                           ("managed=1500 prefetch=1500", 1500)])
def test_with_xnack_what_is_not_charged_is_pinned_to_the_host(steps, pinned):
    done = hooked(f"HSA_XNACK=1 probe {steps} hold >/run/out & held /run/out; amvgpu-sim status")
    ranges = [size >> 20 for size in json.loads(done.stdout)["processes"][0]["hostRangeBytes"]]
    assert [mib for mib in ranges if mib >= 600] == ([pinned] if pinned else [])


def test_prefetched_heap_memory_is_refunded_after_libc_frees_it():
    done = hooked("HSA_XNACK=1 probe heap=600 prefetch=600 info heap-free info")
    before, after = (int(info.split("/")[0]) for info in results(done.stdout)[2::2])
    assert after - before == 600


def test_a_partition_is_limited_like_a_card():
    assert probe("info malloc=600 malloc=600", gpus=["mi300x:1:cpx"]) == ["960/1024", "ok", OOM]
