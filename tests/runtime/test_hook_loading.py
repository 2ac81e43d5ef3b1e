"""The hook loads anywhere, stays out of the way, and takes its limits from the right place."""
import json
import os
import re

import pytest

from observing import OOM, results
from paths import HOOK
from simulation import hooked, run, simulate

LIMITED = ["ok", "ENOMEM", "1024"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

# The file instead of the variable, in an /etc of the simulation's own.
PRELOAD_FILE = """
mkdir /run/etc; echo $HOOK >/run/etc/ld.so.preload; unset LD_PRELOAD
mount -n --bind /run/etc /etc
"""


def test_it_exports_only_its_list_and_needs_no_library_or_symbol_version():
    symbols = [line.split()[-2:] for line in run("nm", "-D", HOOK).stdout.splitlines()]
    assert {name for kind, name in symbols if kind == "T"} == {
        "ioctl", "munmap", "close", "dup", "dup2", "dup3", "fcntl", "fcntl64", "fopen", "fopen64",
        "open", "open64", "openat", "openat64", "__open_2", "__open64_2", "__openat_2",
        "__openat64_2", "dlopen", "__asan_default_options", "getenv", "hsa_agent_get_info"}
    assert {name for kind, name in symbols if kind != "T"} == {
        "__errno_location", "environ", "_r_debug", "_dl_debug_addr"}
    assert not re.search("NEEDED|VERNEED|INIT|TLS", run("readelf", "-dl", HOOK).stdout)


@pytest.mark.parametrize("client, libc", [("kfd_client", "libc.so.6"),
                                          ("kfd_client_asan", "libasan"),
                                          ("kfd_client_musl", "musl"),
                                          ("kfd_client_glibc_2_17", "libc-2.17.so")])
def test_one_file_limits_every_libc(client, libc):
    done = hooked(f"HOLD=1 {client} 600 600 >/run/out & held /run/out; "
                  f"grep -q {libc} /proc/$!/maps; cat /run/out")
    assert results(done.stdout) == LIMITED


@pytest.mark.parametrize("client", ["kfd_client", "kfd_client_glibc_2_17"])
def test_the_preload_file_survives_a_cleaned_environment(client):
    assert results(hooked(f"{PRELOAD_FILE} env -i $TESTS/bin/{client} 600 600").stdout) == LIMITED


def test_it_chains_to_other_preloads_on_either_side():
    other = "$TESTS/lib/libother_preload.so"
    done = hooked(f'LD_PRELOAD="$HOOK {other}" kfd_client 600 600; '
                  f'LD_PRELOAD="{other} $HOOK" kfd_client 600 600')
    assert results(done.stdout) == ["saw it", *LIMITED, "saw it", "ok", "saw it", *LIMITED[1:]]


@pytest.mark.parametrize("library", ["libamdhip64.so", "$TESTS/lib/libplug_in.so"])
@pytest.mark.parametrize("binding", ["plain", "deep"])
def test_a_runtime_that_is_opened_at_run_time_is_limited(library, binding):
    assert results(hooked(f"loader {library} {binding}").stdout) == ["hipSuccess", OOM]


def test_an_unused_second_copy_of_the_runtime_does_no_harm():
    done = hooked("""
        export LD_LIBRARY_PATH=$TESTS/../tools/hip/lib; cd $LD_LIBRARY_PATH
        sed s/libhsa-runtime64.so/libhsa-runtime65.so/ libhsa-runtime64.so >/run/copy.so
        /usr/bin/python3 - <<END
from ctypes import *
CDLL("/run/copy.so")
count = c_int()
print(CDLL("libamdhip64.so").hipDeviceGetAttribute(byref(count), 63, 0), count.value)
END""", cus="32-103")
    assert done.stdout == "0 72\n"


def test_it_does_nothing_in_a_process_that_uses_no_gpu():
    script = "import json, ssl, subprocess; subprocess.run(['ls', '/']); open('/proc/self/maps')"
    done = hooked(f"""
        echo junk >/run/amvgpu/limits; rm /run/amvgpu/ledger
        /usr/bin/python3 -c "{script}" >/dev/null; stty -F /dev/null 2>&1 || ls /run/amvgpu""")
    assert done.stderr == "" and done.stdout.endswith("Inappropriate ioctl for device\nlimits\n")


def test_the_limits_file_beats_the_environment():
    assert results(hooked("HIP_DEVICE_MEMORY_LIMIT_0=64g kfd_client 600 600").stdout) == LIMITED


def test_a_limits_file_saved_on_windows_reads_the_same():
    done = hooked(r"sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' /run/amvgpu/limits; kfd_client 600 600")
    assert results(done.stdout) == LIMITED


@pytest.mark.parametrize("damage, said", [
    ("sed -i s/memory=1/memory=x/ limits", "memory=x"),
    ("sed -i s/memory=/memory=99999999999/ limits", "memory=99999999999"),
    ("sed -i 's/ memory=[0-9]*//' limits", "but has: gpu id=1000"),
    ("sed -i '2s/$/ cus=9-1/' limits", "cus=9-1"),
    ("sed -i '1s/1/3/' limits", 'does not start with "amvgpu-limits 1"'),
    (": >limits", "empty"),
    ("truncate --size -2 limits", "cut short"),
    ("echo junk >ledger", "not a version 1 ledger"),
    ("rm ledger; mkdir ledger", "cannot open the ledger")])
def test_damaged_files_are_refused_loudly_and_never_read_as_unlimited(damage, said):
    done = hooked(f"cd /run/amvgpu; {damage}; kfd_client 1; probe count")
    assert results(done.stdout)[::2] == ["EPERM", "hipErrorNoDevice"] and said in done.stderr


# As the plugin mounts it. /run/written is the plugin's way to the same file.
MOUNTED = """
cd /run/amvgpu; ln limits ../written; mount -n --bind -o ro limits limits
"""


def test_a_program_waits_for_the_plugin_to_restore_its_limits():
    done = hooked(MOUNTED + """
        cp limits ../whole; truncate --size 5 ../written
        kfd_client 600 600 2>../errors &
        until grep -q 'cut short; waiting' ../errors; do sleep 0.02; done
        cat ../whole >../written; wait $!""")
    assert results(done.stdout) == LIMITED


def test_the_plugins_ledger_is_renewed_if_it_is_damaged_but_only_once_nobody_counts_in_it():
    done = hooked(MOUNTED + """
        HOLD=1 kfd_client 600 >../out & held ../out
        echo 'some junk' | dd of=ledger conv=notrunc status=none
        kfd_client 600; kill -9 $!; wait; kfd_client 600 600""")
    assert results(done.stdout)[0] == "EPERM" and results(done.stdout)[-3:] == LIMITED


def under_docker(script, gpus=("mi300x:2",)):
    """With no limits file, as under plain Docker."""
    return simulate("export LD_PRELOAD=$HOOK\n" + script, gpus)


@pytest.mark.parametrize("size", ["1024m", "1G", "1048576k", "1073741824"])
def test_without_a_file_hamis_variables_work(size):
    done = under_docker(f"HIP_DEVICE_MEMORY_LIMIT={size} kfd_client 600 600")
    assert results(done.stdout) == LIMITED


@pytest.mark.parametrize("visible", ["1,0", "GPU-52a0c0ffee000001,GPU-51"])
def test_their_index_follows_the_visible_devices(visible):
    done = under_docker(f"""
        export HIP_DEVICE_MEMORY_LIMIT=4g HIP_DEVICE_MEMORY_LIMIT_0=2g
        export ROCR_VISIBLE_DEVICES={visible} HSA_CU_MASK=0:0xff00 HSA_CU_MASK_SKIP_INIT=1
        probe total stream device=1 total hold >/run/out & held /run/out
        amvgpu-sim status; cat /run/out""")
    status, output = done.stdout.split("\n", 1)
    assert results(output) == ["2048", "ok", "ok", "4096"]
    assert {(queue["gpu"], queue["cus"]) for queue in
            json.loads(status)["processes"][0]["computeQueues"]} == {(1001, "8-15")}


@pytest.mark.parametrize("setting", ["HIP_DEVICE_MEMORY_LIMIT=16Gi", "HIP_DEVICE_MEMORY_LIMIT_1=",
                                     "HIP_DEVICE_MEMORY_LIMIT=0", "HIP_DEVICE_MEMORY_LIMIT=-1g",
                                     "HIP_DEVICE_MEMORY_LIMIT=99999999999t", "HSA_CU_MASK=0:9-1"])
def test_a_malformed_variable_is_refused_by_name(setting):
    done = under_docker(f"{setting} probe count")
    assert results(done.stdout) == ["hipErrorNoDevice"] and setting.split("=")[0] in done.stderr


def test_with_no_limit_at_all_nothing_changes():
    done = under_docker("probe total malloc=100000; ls /dev/shm")
    assert done.stdout == "total: 196592\nmalloc=100000: ok\n"


@needs_root
def test_a_ledger_on_overlayfs_is_shared_too():
    done = under_docker("""
        cd /run; mkdir lower upper work merged
        mount -n -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work merged
        export HIP_DEVICE_MEMORY_LIMIT=1g HIP_DEVICE_MEMORY_SHARED_CACHE=/run/merged/ledger
        HOLD=1 kfd_client 600 >out & held out
        kfd_client 600; kill -9 $!; wait; kfd_client 600; test -e upper/ledger""")
    assert results(done.stdout)[::2] == ["ENOMEM", "ok"]


@needs_root
def test_users_share_one_ledger_whatever_the_first_ones_umask():
    done = under_docker("""
        chmod 777 /run; cp $HOOK $TESTS/bin/kfd_client /run; umask 077
        export LD_PRELOAD=/run/libamvgpu.so HIP_DEVICE_MEMORY_LIMIT=1g
        HOLD=1 setpriv --reuid 1000 /run/kfd_client 600 >/run/out & held /run/out
        setpriv --reuid 2000 /run/kfd_client 600 300""")
    assert results(done.stdout) == ["ENOMEM", "ok", "1024"]
