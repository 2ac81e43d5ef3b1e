"""Every way to ask for a card's size or use gives the slice, beside a neighbour that holds more."""
import pytest

from paths import ROOT
from simulation import hooked

DEVICE = "/sys/class/drm/renderD128/device"
BESIDE_A_NEIGHBOUR = """
LD_PRELOAD= HOLD=1 kfd_client 12000 >/run/theirs & held /run/theirs
HOLD=1 kfd_client 600 >/run/ours & held /run/ours
"""


def python(expression):
    return (f"PYTHONPATH={ROOT}/tests/support /usr/bin/python3 -B -c "
            f"\"from ioctls import *; print({expression})\"")


def test_the_queries_of_libdrm():
    usage, visible_usage, sizes, heaps, first_heap = (
        "query(drm := open_drm(), 0x10, 1)", "query(drm, 0x17, 1)", "query(drm, 0x14, 3)[:2]",
        "query(drm, 0x19, 12)[:8]", "query(drm, 0x19, 3)")
    done = hooked(BESIDE_A_NEIGHBOUR + python(
        f"*{usage}, *{visible_usage}, *{sizes}, *{heaps}, *{first_heap}"), gpus=["rx7900xtx"])
    heap = "1024 1024 600 1024"
    assert done.stdout == f"600 600 1024 1024 {heap} {heap} 1024 1024 600\n"


def test_on_an_apu_the_two_heaps_add_up_to_the_slice():
    done = hooked("HOLD=1 kfd_client 600 >/run/ours & held /run/ours; " + python(
        "*query(drm := open_drm(), 0x14, 3)[::2], *query(drm, 0x10, 1), *query(drm, 0x11, 1)"),
        gpus=["strix-halo"])
    vram, gtt, vram_used, gtt_used = map(int, done.stdout.split())
    assert 0 < vram <= 512 and (vram + gtt, vram_used + gtt_used) == (1024, 600)


@pytest.mark.parametrize("reader", [
    f"cat {DEVICE}/$name", f"cd {DEVICE}; cat $name", f"cat <{DEVICE}/$name",
    f"sed -n p /{DEVICE}/./$name", f"ln -sfn {DEVICE} /run/card; cat /run/card/$name",
    python(f"open(os.open('$name', 0, dir_fd=os.open('{DEVICE}', 0))).read().strip()")])
def test_sysfs_however_it_is_opened(reader):
    done = hooked(BESIDE_A_NEIGHBOUR + f"""
        for name in mem_info_{{vram,vis_vram}}_{{total,used}}; do
          name=$name bash <<'END'
{reader}
END
        done""")
    assert [int(line) >> 20 for line in done.stdout.split()] == [1024, 600, 1024, 600]


def test_the_memory_bank_of_kfd():
    done = hooked("cd /sys/class/kfd/kfd/topology/nodes/1/mem_banks/0; grep size_in properties")
    assert done.stdout == f"size_in_bytes {1024 << 20}\n"


def test_other_files_of_these_names_are_left_alone():
    done = hooked("""bash -c 'cd /run; umask 027; echo 7 >mem_info_vram_total; echo 8 >properties
        cat mem_info_vram_total properties; stat -c %a properties'""")
    assert done.stdout == "7\n8\n640\n"
