"""amvgpu-sim, under the real HIP runtime and under the driver's own requests."""
import json
import os
import re
import sys
import textwrap

import pytest

import simulation
from observing import OOM, results
from simulation import run, simulate

needs_fuse = pytest.mark.skipif(not os.access("/dev/fuse", os.R_OK | os.W_OK), reason="needs FUSE")

HELPERS = """
import json, signal, subprocess, threading, time
from ioctls import *

def number(path):
    return int(open(path).read())

def used():
    return number("/sys/class/drm/card0/device/mem_info_vram_used") >> 20

def counted(context=""):
    return number(f"/sys/class/kfd/kfd/proc/{os.getpid()}/{context}/vram_{GPU_ID}") >> 20

def fdinfo(fd):
    text = subprocess.check_output(["cat", f"/proc/{os.getpid()}/fdinfo/{fd}"], text=True)
    return dict(map(str.strip, line.split(":", 1)) for line in text.splitlines())

def error_of(call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        return error.strerror

def address(array):
    return ctypes.addressof(array)
"""


def python(script, gpus=("mi300x",), kernel="7.3"):
    """Runs a script that makes its own assertions."""
    support = os.path.dirname(simulation.__file__)
    options = [word for gpu in gpus for word in ("--gpu", gpu)]
    done = run("amvgpu-sim", "run", *options, "--kernel", kernel, "--", "env",
               f"PYTHONPATH={support}", sys.executable, "-Bc", HELPERS + textwrap.dedent(script))
    assert done.returncode == 0, done.stderr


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


def test_a_buffer_lives_until_its_last_handle_and_descriptor_are_gone():
    python("""
        other, drm = Importer(), open_drm()
        handle = kfd_allocate(800)
        first, second = kfd_export(handle), kfd_export(handle)
        assert os.path.sameopenfile(first, second) and os.lseek(first, 0, os.SEEK_END) == 800 << 20
        assert not os.path.sameopenfile(first, kfd_export(kfd_allocate(1)))
        assert (used(), counted()) == (801, 801)
        kfd_free(handle)
        assert (used(), counted()) == (801, 1)

        gem = gem_import(drm, first)
        assert gem_import(drm, second) == gem
        os.close(first), os.close(second)
        again = gem_export(drm, gem)
        imported = kfd_import(again)
        assert (used(), counted()) == (801, 1)
        gem_close(drm, gem), kfd_free(imported)
        in_flight = socket.socketpair()
        socket.send_fds(in_flight[0], [b"."], [again])
        os.close(again)
        assert used() == 801
        last, = socket.recv_fds(in_flight[1], 1, 1)[1]
        other.send(last)
        os.close(last)
        assert used() == 801
        other.kill()
        assert used() == 1""")


def test_duplicates_of_a_drm_descriptor_are_one_file_and_two_opens_are_two():
    python("""
        drm, separate = open_drm(), open_drm()
        copy = LIBC.dup(drm)
        fcntl.fcntl(drm, fcntl.F_SETSIG, 40)
        assert [fcntl.fcntl(fd, fcntl.F_GETSIG) for fd in (copy, separate)] == [40, 0]
        assert os.fstat(copy).st_rdev == os.fstat(drm).st_rdev != 0
        first, _ = gem_allocate(drm, 100), gem_allocate(drm, 20)
        os.close(drm)
        assert used() == 120
        assert error_of(gem_close, separate, first) == "Invalid argument"
        gem_close(copy, first)
        assert used() == 20
        os.close(copy)
        assert used() == 0""")


def test_only_kfd_holds_a_partition_to_its_size_and_drm_reports_the_whole_card():
    python("""
        drm, neighbour = open_drm(), os.open("/dev/dri/renderD129", os.O_RDWR)
        assert error_of(kfd_allocate, 30000) == "Cannot allocate memory"
        gem_allocate(drm, 150000)
        assert query(neighbour, 0x10, 1) == query(neighbour, 0x17, 1) == [150000]
        gem_allocate(drm, 100000)
        assert used() == 150000 and query(drm, 0x11, 1) == [100000]  # it went to GTT
        assert query(drm, 0x19, 12)[::4] == [196592, 196592, 262144]""", ["mi300x:1:cpx"])


@needs_fuse
def test_a_render_node_is_held_to_its_memory_region_and_a_card_node_is_not():
    done = simulate("""
        card=/sys/class/drm/card0/device
        echo NPS4 >$card/current_memory_partition; amvgpu-sim reload
        for node in renderD128 card0; do
          DRM_NODE=/dev/dri/$node probe gem=40000 gem=40000 hold >/run/$node & held /run/$node
          echo $(($(<$card/mem_info_vis_vram_used) >> 20)); kill -9 $!; wait
        done""")
    assert done.stdout.split() == ["40000", "80000"]


def test_a_submission_ends_the_wait_for_its_point_on_a_timeline():
    python("""
        drm = open_drm()
        timeline = ctypes.c_uint32(request(drm, "d", 0xbf, "2I", 0, 0)[0])
        point = ctypes.c_uint64(7)
        def wait(deadline):
            request(drm, "d", 0xca, "2Qq4I", address(timeline), address(point), deadline,
                    1, 2, 0, 0)
        assert error_of(wait, time.monotonic_ns() + 10**7) == "Timer expired"

        def packed(layout, *fields):
            return ctypes.create_string_buffer(struct.pack(layout, *fields))
        signalled = packed("2IQ", timeline.value, 0, 7)
        chunk = packed("2IQ", 9, 4, address(signalled))
        chunks = ctypes.c_uint64(address(chunk))
        context = request(drm, "d", 0x42, "4I", 1, 0, 0, 0)[0]
        threading.Timer(0.05, request, (drm, "d", 0x44, "4IQ", context, 0, 1, 0,
                                        address(chunks))).start()
        wait(2**63 - 1)""", ["rx7900xtx"])


def test_fdinfo_counts_each_buffer_of_the_files_address_space_once():
    python("""
        drm, idle = open_drm(), open_drm()
        assert os.readlink(f"/proc/self/fd/{drm}") == "/dev/dri/renderD128"
        assert os.minor(os.stat(f"/proc/{os.getpid()}/fd/{drm}").st_rdev) == 128
        def vram():
            info = fdinfo(drm)
            return [info[f"drm-{key}-vram"] for key in ("memory", "total", "shared", "resident")]
        assert vram() == ["0 KiB", "0", "0", "0"]
        gem_allocate(drm, 100), gem_allocate(drm, 7, domain=2)
        request(kfd, "K", 0x15, "2I", drm, GPU_ID)
        handle = kfd_allocate(20)
        assert vram() == ["102400 KiB", "100 MiB", "0", "100 MiB"]
        gpus = ctypes.c_uint32(GPU_ID)
        request(kfd, "K", 0x18, "2Q2I", handle, address(gpus), 1, 0)
        assert vram() == ["122880 KiB", "120 MiB", "0", "120 MiB"]
        gem_import(drm, kfd_export(handle))
        assert vram() == ["122880 KiB", "120 MiB", "20 MiB", "120 MiB"]

        info = fdinfo(drm)
        assert [info[f"drm-{key}"] for key in ("driver", "pdev", "memory-gtt")] == [
            "amdgpu", "0000:01:00.0", "7168 KiB"]
        assert fdinfo(os.dup(drm))["drm-client-id"] == info["drm-client-id"]
        assert fdinfo(idle)["drm-client-id"] != info["drm-client-id"]
        served = os.open("/sys/class/drm/card0/device/current_compute_partition", os.O_RDONLY)
        assert "drm-driver" not in fdinfo(kfd) | fdinfo(served)
        folder = os.open("/proc/self/fdinfo", os.O_DIRECTORY)
        assert b"amdgpu" in os.read(os.open(str(drm), os.O_RDONLY, dir_fd=folder), 4096)""")


def test_a_secondary_context_has_its_own_counters_and_ends_with_its_file():
    python("""
        kfd_allocate(10)
        second = os.open("/dev/kfd", os.O_RDWR)
        fcntl.ioctl(second, ord("K") << 8 | 0x27)
        request(second, "K", 0x16, "4Q2I", 0, 300 << 20, 0, 0, GPU_ID, 0x80000001)
        assert (counted(), counted("context_0"), used()) == (10, 300, 310)
        os.close(second)
        assert used() == 10 and error_of(counted, "context_0") == "No such file or directory" """)


def memory_after(steps, before=""):
    """The MiB in KFD's counter, in the card's, in save areas on the host, and in the RSS."""
    done = simulate(f"""
        {before} probe stream {steps} hold >/run/out & held /run/out
        cat /sys/class/kfd/kfd/proc/$!/vram_1000 /sys/class/drm/card0/device/mem_info_vram_used
        amvgpu-sim status | grep -Po 'hostSaveAreaBytes":\\K\\d+'
        awk '/RssAnon/ {{ printf "%d", $2 * 1024 }}' /proc/$!/status""", ["rx7900xtx"])
    return [int(word) >> 20 for word in done.stdout.split()]


@pytest.mark.parametrize("steps, more", [("prefetch=600", 600), ("prefetch=600 evict=200", 400),
                                         ("prefetch=600 free", 0)])
def test_managed_memory_takes_vram_while_it_is_prefetched(steps, more):
    counted, used, *_ = memory_after("managed=600")
    assert memory_after(f"managed=600 {steps}")[:2] == [counted + more, used + more]


def test_save_areas_take_vram_or_else_host_memory():
    in_vram, _, none, rss = memory_after("")
    # With this variable, the runtime allocates them in host memory.
    rest, _, on_host, populated = memory_after(
        "", "amvgpu-sim populate-save-areas; HSA_USE_SVM=0")
    assert none == 0 and on_host > 80
    assert in_vram - rest == pytest.approx(on_host, rel=0.05)
    assert populated - rss == pytest.approx(on_host, rel=0.2)


def test_cu_occupancy_is_the_width_of_a_processs_masks():
    done = simulate("HSA_CU_MASK=0:8-47 probe stream hold >/run/out & held /run/out; "
                    "cat /sys/class/kfd/kfd/proc/$!/stats_1000/cu_occupancy")
    assert done.stdout == "40\n"


@pytest.mark.parametrize("gpu, mib, kept", [
    ("rx7900xtx", 24560, 38), ("mi300x", 196592, 64), ("mi300x:8", 196592, 148),
    ("mi300x:8:cpx", 24574, 148), ("strix-halo", 110592, 0)])
def test_kfd_keeps_memory_back_on_each_partition(gpu, mib, kept):
    python(f"""
        assert request(kfd, "K", 0x23, "Q2I", 0, GPU_ID, 0)[0] >> 20 == {mib - kept}
        assert error_of(kfd_allocate, {mib - kept + 1}) == "Cannot allocate memory"
        kfd_allocate({mib - kept})""", [gpu])


@pytest.mark.parametrize("gpu, refusal", [("mi300x", None), ("rx7900xtx", "Invalid argument"),
                                          ("mi455x:1:dpx", "Invalid argument")])
def test_from_gfx10_on_a_mask_cannot_have_half_a_pair(gpu, refusal):
    python(f"""
        queue = request(kfd, "K", 2, "4Q6I", 0, 0, 0, 0, 4096, GPU_ID, 2, 100, 7, 0)[-1]
        def set_mask(bits):
            mask = ctypes.c_uint32(bits)
            request(kfd, "K", 0x1a, "2IQ", queue, 32, address(mask))
        set_mask(0b1100)
        assert error_of(set_mask, 0b0110) == {refusal!r}""", [gpu])


@needs_fuse
@pytest.mark.parametrize("kernel, reading, wake_ups", [("7.3", "Device or resource busy", 0),
                                                       ("6.12", None, 1)])
def test_an_idle_radeon_sleeps_and_only_an_old_kernel_wakes_it_for_a_sensor(kernel, reading,
                                                                            wake_ups):
    python(f"""
        card = "/sys/class/drm/card0/device/"
        def set_power(name, value):
            with open(card + "power/" + name, "w") as file:
                file.write(value)
        def await_sleep():
            signal.alarm(60)
            while open(card + "power/runtime_status").read() != "suspended\\n":
                time.sleep(0.01)
        def wake_ups():
            return json.load(os.popen("amvgpu-sim status"))["gpus"][0]["wakeUps"]
        set_power("autosuspend_delay_ms", "0"), await_sleep()
        assert error_of(number, card + "hwmon/hwmon0/temp1_input") == {reading!r}
        assert wake_ups() == {wake_ups}
        await_sleep(), set_power("control", "on")
        assert number(card + "hwmon/hwmon0/temp1_input") == 45000
        set_power("control", "auto"), await_sleep()
        kfd_allocate(1), time.sleep(0.2)  # its user keeps it awake
        assert number(card + "gpu_busy_percent") == 0 and wake_ups() == {wake_ups + 2}
        """, ["rx7900xtx"], kernel)


def test_drm_devices_after_the_64th_get_minors_from_192():
    done = simulate("""
        awk '/drm_render_minor/ { print $2 }' /sys/class/kfd/kfd/topology/nodes/*/properties |
          sort -n | tail -n 2
        ls /sys/class/drm/renderD192/device/drm
        DRM_NODE=/dev/dri/renderD192 probe gem=1""", ["rx7900xtx", "mi300x:7", "mi300x:1:cpx"])
    assert done.stdout.split() == ["191", "192", "card193", "renderD192", "gem=1:", "ok"]


def test_faults_change_what_one_card_reports():
    done = simulate("""
        amvgpu-sim fault 0000:02:00.0 lost; probe count
        amvgpu-sim fault 0000:02:00.0 clear; probe count
        amvgpu-sim fault 0000:01:00.0 ecc; grep -h ue /sys/bus/pci/devices/*/ras/umc_err_count
        amvgpu-sim fault 0000:01:00.0 reset; probe gem=1 2>/dev/null""", ["mi300x:2"])
    assert results(done.stdout) == ["1", "2", "1", "0", "EBADF"]


@needs_fuse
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
