"""The simulator's dmem files behave as the kernel's do."""
import os

import pytest

from simulation import simulate

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

FIRST, SECOND = "drm/0000:01:00.0/vram", "drm/0000:02:00.0/vram"

# A child of our own cgroup, which $HERE names in the simulated tree.
IN_A_NEW_CGROUP = r"""
real=/sys/fs/cgroup; own=$(sed -n 's/^0:://p' /proc/self/cgroup)
if [[ -d $real/memory ]]; then real+=/memory own=$(sed -n 's/.*:memory://p' /proc/self/cgroup); fi
path=${own%/}/amvgpu-test-$$; REAL=$real$path HERE=/sys/fs/dmem-cgroup$path
mkdir $REAL; trap 'kill -9 $(jobs -p) 2>/dev/null || true; wait; rmdir $REAL' EXIT
enable() {
  local at=/sys/fs/dmem-cgroup
  for step in ${path//\// }; do echo +dmem >$at/cgroup.subtree_control; at+=/$step; done
}
refused() { ! error=$(/bin/echo -e "$1" 2>&1 >$2) && echo ${error##*: }; }
"""


def lines(script):
    return simulate(IN_A_NEW_CGROUP + script, ["mi300x:2"], dmem=True).stdout.splitlines()


def test_the_files_appear_only_once_every_ancestor_passes_the_controller_on():
    assert lines("""
        cat /sys/fs/dmem-cgroup/dmem.capacity; test ! -e $HERE/dmem.max
        refused +dmem $HERE/cgroup.subtree_control
        enable; cat $HERE/dmem.max; test ! -e /sys/fs/dmem-cgroup/dmem.max""") == [
        f"{FIRST} {196592 << 20}", f"{SECOND} {196592 << 20}", "No such file or directory",
        f"{FIRST} max", f"{SECOND} max"]


def test_a_write_changes_one_known_region():
    assert lines(rf"""
        enable; echo {FIRST} 4096 >$HERE/dmem.max; echo {SECOND} 8192 >$HERE/dmem.max
        for bad in 'drm/other/vram 1' '{FIRST} 1x' '{FIRST} 1\n{SECOND} 2'; do
          refused "$bad" $HERE/dmem.max
        done
        cat $HERE/dmem.max""") == ["Invalid argument"] * 3 + [f"{FIRST} 4096", f"{SECOND} 8192"]


def test_the_cap_refuses_allocations_and_cannot_be_lowered_below_the_use():
    assert lines(f"""
        enable; echo {FIRST} {1024 << 20} >$HERE/dmem.max
        (echo 0 >$REAL/cgroup.procs; HOLD=1 exec kfd_client_static 600 600) >/run/out &
        held /run/out; head -n 2 /run/out
        echo {FIRST} 4096 >$HERE/dmem.max; head -qn 1 $HERE/dmem.max $HERE/dmem.current""") == [
        "600: ok", "600: ENOMEM", f"{FIRST} {1024 << 20}", f"{FIRST} {600 << 20}"]


def test_a_removed_cgroup_takes_its_settings_with_it():
    assert lines("""
        enable; echo +dmem >$HERE/cgroup.subtree_control; mkdir $REAL/pod
        echo +dmem >$HERE/pod/cgroup.subtree_control
        refused -dmem $HERE/cgroup.subtree_control
        rmdir $REAL/pod; echo -dmem >$HERE/cgroup.subtree_control""") == ["Device or resource busy"]


def test_a_path_that_was_just_used_is_gone_with_its_cgroup():
    assert lines("""
        mkdir $REAL/pod; cat $HERE/pod/cgroup.procs; rmdir $REAL/pod
        for use in '-e pod' '-r pod/cgroup.procs'; do (cd $HERE; test $use) || echo gone; done
        ! error=$(cat $HERE/pod/cgroup.procs 2>&1) && echo ${error##*: }""") == [
        "gone", "gone", "No such file or directory"]


def test_only_root_may_write():
    assert lines(f"""
        enable; nobody='setpriv --reuid 65534'; $nobody head -n 1 $HERE/dmem.max
        ! error=$($nobody tee $HERE/dmem.max 2>&1 >/dev/null <<<'{FIRST} 1') && echo ${{error##*: }}
        """) == [f"{FIRST} max", "Permission denied"]
