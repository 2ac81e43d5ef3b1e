"""amvgpu-sim, under the real HIP runtime."""
import json
import os
import re

import pytest

from observing import OOM, results
from simulation import run, simulate


@pytest.mark.parametrize("model, mib", [("mi210", 65520), ("mi300x", 196592), ("mi355x", 294896),
                                        ("rx7900xtx", 24560), ("rx9070xt", 16304),
                                        ("strix-halo", 110592)])
def test_hip_runs_on_every_model(model, mib):
    # HIP 6.3 is older than the MI355X.
    override = "HSA_OVERRIDE_GFX_VERSION=9.4.2" if model == "mi355x" else ""
    done = simulate(f"{override} probe count total stream malloc=1000", [f"{model}:2"])
    assert results(done.stdout) == ["2", str(mib), "ok", "ok"]


def test_processes_share_a_cards_memory_and_give_it_back_when_killed():
    done = simulate("""
        probe malloc=150000 hold >/run/out & held /run/out
        probe malloc=150000
        kill -9 $!; wait
        probe malloc=150000""")
    assert results(done.stdout) == [OOM, "ok"]


def test_status_shows_the_mask_that_the_driver_got():
    done = simulate("HSA_CU_MASK=0:8-15,32 probe stream hold >/run/out & held /run/out; "
                    "amvgpu-sim status")
    process, = json.loads(done.stdout)["processes"]
    assert {queue["cus"] for queue in process["computeQueues"]} == {"8-15,32-32"}


def test_faults_change_what_one_card_reports():
    done = simulate("""
        amvgpu-sim fault 0000:02:00.0 lost; probe count
        amvgpu-sim fault 0000:02:00.0 clear; probe count
        amvgpu-sim fault 0000:01:00.0 ecc; grep -h ue /sys/bus/pci/devices/*/ras/umc_err_count
        amvgpu-sim fault 0000:01:00.0 reset; probe gem=1 2>/dev/null""", ["mi300x:2"])
    assert results(done.stdout) == ["1", "2", "1", "0", "EBADF"]


@pytest.mark.skipif(not os.access("/dev/fuse", os.R_OK | os.W_OK), reason="needs FUSE")
def test_a_mode_is_switched_as_the_kernel_does():
    done = simulate("""
        mode=/sys/bus/pci/devices/0000:01:00.0/current_compute_partition
        ! echo TPX >$mode
        probe count hold >/run/out & held /run/out
        ! echo DPX >$mode
        echo SPX >$mode
        kill -9 $!; wait
        echo DPX >$mode; cat $mode
        awk '/drm_render_minor/ { print $2 }' /sys/class/kfd/kfd/topology/nodes/*/properties
        probe count total""", ["mi300x:2"])
    assert re.findall("write error: (.*)", done.stderr) == ["Invalid argument",
                                                            "Device or resource busy"]
    assert done.stdout.split() == ["DPX", "129", "128", "130", "count:", "3", "total:", "196592"]


def test_the_commands_status_is_returned_and_the_machine_is_left_alone():
    before = [sorted(os.listdir(folder)) for folder in ("/dev", "/sys", "/sys/class")]
    assert run("amvgpu-sim", "run", "--", "sh", "-c", "touch /dev/left; exit 7").returncode == 7
    assert [sorted(os.listdir(folder)) for folder in ("/dev", "/sys", "/sys/class")] == before


def test_no_node_has_a_real_drivers_number():
    done = simulate("stat -c %Hr /dev/kfd /dev/dri/* | sort -u")
    assert done.stdout.split() in (["4000", "4001"], ["0"])  # plain files without root


@pytest.mark.parametrize("arguments, advice", [
    ("run --gpu h100 -- true", "use one of mi210, mi300x"),
    ("run --gpu mi300x:0 -- true", "must be 1 to 16"),
    ("run --gpu mi210:1:cpx -- true", "mi210 has no partitions"),
    ("run --gpu mi300x:9:cpx -- true", "at most 16 cards and 64 partitions"),
    ("run -- amvgpu-sim run -- true", "simulators do not nest"),
    ("run -- amvgpu-sim fault 0000:09:00.0 lost", "the cards are 0000:01:00.0"),
    ("fault 0000:01:00.0 lost", "works only inside")])
def test_mistakes_get_advice(arguments, advice):
    done = run("amvgpu-sim", *arguments.split())
    assert done.returncode == 125 and advice in done.stderr
