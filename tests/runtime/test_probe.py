"""What amvgpu-probe measures with each layer and without it. tests/unit has the verdicts."""
import os

import pytest

from paths import BUILD
from simulation import hooked, run, simulate
from test_simulated_dmem import FIRST, IN_A_NEW_CGROUP

PROBE = f"LD_LIBRARY_PATH={BUILD}/tools/hip/lib amvgpu-probe slice 1024"
ALLOCATORS = ("async", "vmm", "gem", "export", "managed")
CARD_MIB = 196592
NO_RESULT = "the kernel ended without writing its result"
LIMITS = """
mkdir /run/amvgpu
printf 'amvgpu-limits 1\\ngpu id=1000 render=128 memory=1073741824\\n' >/run/amvgpu/limits
"""


def read(log):
    parts = {}
    for line in log.splitlines():
        name, _, value = line.partition(" ")
        if name == "part":
            part = parts[value] = {"queues": set()}
        elif name == "queue":
            part["queues"].add(int(value))
        else:
            part[name] = int(value) if value.isdigit() else value
    return parts


def probe(parts="", before="", cus="24-95", gpu="mi300x"):
    return read(hooked(f"{before}\n{PROBE} 0 {parts}", cus=cus, gpus=[gpu]).stdout)


def readings(part, prefix):
    return {value for name, value in part.items() if name.startswith(prefix)}


@pytest.fixture(scope="module")
def with_hook():
    return probe()


@pytest.fixture(scope="module")
def without_hook():
    return probe(f"slice drm sysfs grid {' '.join(ALLOCATORS)}", before="unset LD_PRELOAD")


def test_it_describes_the_machine_and_the_runtime(with_hook):
    machine, runtime = with_hook["machine"], with_hook["slice"]
    assert (machine["kernel"], machine["gfx"]) == (os.uname().release, 90402)
    assert machine["kfd"].startswith("1.") and machine["drm"].startswith("3.")
    assert runtime["hip"] == "6.3" and runtime["rocr"][0].isdigit()


def test_hip_malloc_and_the_masks(with_hook, without_hook):
    def seen(part):
        return part["total"], part["within"], part["beyond"], part["queues"]
    assert seen(with_hook["slice"]) == (1024, "granted", "refused", {72})
    assert seen(without_hook["slice"]) == (CARD_MIB, "granted", "granted", {0})


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_an_allocator_stops_at_the_limit_or_else_one_step_over(with_hook, without_hook, allocator):
    assert 512 <= with_hook[allocator]["granted"] <= 1024 < with_hook[allocator]["free"]
    assert without_hook[allocator]["granted"] == 1024 + 64


@pytest.mark.parametrize("part, sizes, uses", [("drm", 6, 4), ("sysfs", 6, 3)])
def test_each_way_to_ask_shows_the_slice_or_else_the_card(with_hook, without_hook, part, sizes,
                                                          uses):
    kinds = [name.partition("-")[0] for name in with_hook[part]]
    assert (kinds.count("size"), kinds.count("use")) == (sizes, uses)
    assert (readings(with_hook[part], "size-"), readings(with_hook[part], "use-")) == ({1024}, {64})
    assert min(readings(without_hook[part], "size-")) > 1024
    assert readings(without_hook[part], "use-") == {64 + 128}


def test_only_a_mount_shows_the_slice_to_raw_system_calls(with_hook):
    assert with_hook["mount"]["size-total"] == CARD_MIB
    assert probe("mount", before="""
        echo 1073741824 >/run/total
        mount -n --bind /run/total /sys/bus/pci/devices/0000:01:00.0/mem_info_vram_total""")[
        "mount"]["size-total"] == 1024


def grid_of(parts):
    return tuple(parts["grid"][name] for name in ("multiprocessors", "fitting", "oversized"))


def test_hip_counts_the_slices_cus_and_refuses_a_grid_that_is_too_large(with_hook, without_hook):
    assert grid_of(with_hook) == (72, 576, "refused")
    assert grid_of(without_hook) == (304, 576, "accepted")


def test_on_rdna_it_counts_wgps_and_halves_the_mask_in_pairs():
    parts = probe("grid narrow", cus="0-5,10-25", gpu="rx7900xtx")
    assert grid_of(parts) == (11, 88, "refused")
    assert parts["narrow"]["queues"] == {10}


def test_a_kernel_that_has_not_run_gives_no_time_and_no_occupancy(with_hook):
    assert with_hook["timing"] == {"queues": set(), "error": NO_RESULT}
    assert with_hook["narrow"] == {"queues": {32}, "traced": "yes", "error": NO_RESULT}


def test_where_the_node_has_no_dmem_it_takes_nothing_past_the_hook(with_hook):
    assert with_hook["cap"] == {"queues": set(), "error": "the node has no dmem caps"}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_only_the_dmem_cap_refuses_raw_system_calls():
    trial = f"LD_PRELOAD=$HOOK {PROBE} 1344 cap"
    capped = simulate(f"""{IN_A_NEW_CGROUP}{LIMITS}: >/run/amvgpu/ledger
        enable; echo {FIRST} {1280 << 20} >$HERE/dmem.max
        (echo 0 >$REAL/cgroup.procs; {trial})""", dmem=True)
    for done, beyond in ((capped, "refused"), (hooked(trial), "granted")):
        cap = read(done.stdout)["cap"]
        assert (cap["within"], cap["beyond"], cap["free"] > 1344) == ("granted", beyond, True)


def test_outside_a_slice_it_says_what_is_missing():
    assert read(simulate(f"{PROBE} 0 gem").stdout)["gem"]["error"] == (
        "/run/amvgpu/limits names no GPU")


@pytest.mark.parametrize("words", ["", "slice 1024", "slice 1g 0", "slice 1024 0 other"])
def test_bad_usage_lists_the_parts(words):
    done = run("amvgpu-probe", *words.split())
    assert done.returncode == 2 and "parts: machine slice" in done.stderr
