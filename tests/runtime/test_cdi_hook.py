"""amvgpu-cdi-hook caps a container's cgroup, and never keeps the container from starting."""
import json
import os
import subprocess

import pytest

from paths import BUILD
from simulation import run, simulate
from test_simulated_dmem import FIRST, IN_A_NEW_CGROUP, SECOND

PROGRAM = BUILD / "lib/amvgpu-cdi-hook"
ID = "c0ffee" * 10
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

# A container that waits for the hook before it runs `kfd_client_static 600 600`.
WITH_A_CONTAINER = f"""
mkdir $REAL/runtime-{ID}.scope; mkfifo /run/go
trap 'kill -9 $(jobs -p) 2>/dev/null || true; wait; rmdir $REAL/runtime-* $REAL' EXIT
(read </run/go; HOLD=1 exec kfd_client_static 600 600) >/run/out &
pid=$!; echo $pid >$REAL/runtime-{ID}.scope/cgroup.procs
hook() {{ {PROGRAM} /sys/fs/dmem-cgroup "$@" 2>&1; }}
"""


def with_a_container(script):
    return simulate(IN_A_NEW_CGROUP + WITH_A_CONTAINER + script, ["mi300x:2"],
                    dmem=True).stdout.splitlines()


def state(container_id=ID):
    """A shell word. The annotations imitate the members that the hook looks for."""
    text = json.dumps({"annotations": {"pid": "1", "id": "x", "a": '\\"}, "pid": 1'},
                       "status": "pid", "id": container_id, "pid": "PID"})
    return "'" + text.replace('"PID"', "'$pid'") + "'"


@needs_root
def test_it_enables_the_controller_and_caps_the_container_on_each_card():
    assert with_a_container(f"""
        hook '{FIRST} {1024 << 20}' '{SECOND} 4096' <<<{state()}
        cat $HERE/runtime-{ID}.scope/dmem.max $HERE/dmem.max
        echo >/run/go; held /run/out; head -n 2 /run/out""") == [
        f"{FIRST} {1024 << 20}", f"{SECOND} 4096", f"{FIRST} max", f"{SECOND} max", "600: ok",
        "600: ENOMEM"]


@needs_root
def test_a_refused_cap_is_reported_and_costs_no_other():
    problem, *caps = with_a_container(f"""
        hook 'drm/other/vram 1' '{SECOND} 4096' <<<{state()}
        cat $HERE/runtime-{ID}.scope/dmem.max""")
    assert "drm/other/vram 1" in problem and "Invalid argument" in problem
    assert caps == [f"{FIRST} max", f"{SECOND} 4096"]


@needs_root
def test_a_cgroup_that_is_not_the_containers_is_left_alone():
    problem, = with_a_container(f"""
        hook '{FIRST} 4096' <<<{state("decade" * 10)}; test ! -e $HERE/dmem.max""")
    assert "is not in a cgroup of container decade" in problem


@pytest.mark.parametrize("text, saying", [
    ("", "no container's pid"), ('{"pid": 1, "id": "', "no container's pid"),
    ('{"pid": "\\', "no container's pid"), (f'{{"pid": "self", "id": "{ID}"}}', "no container's"),
    (f'{{"pid": 99999999, "id": "{ID}"}}', "no process 99999999")])
def test_bad_input_is_reported_with_status_0(tmp_path, text, saying):
    done = run(PROGRAM, tmp_path, f"{FIRST} 1", input=text)
    assert done.returncode == 0 and saying in done.stderr


def test_missing_arguments_are_reported_with_status_0():
    done = run(PROGRAM, input="")
    assert done.returncode == 0 and "usage" in done.stderr


def test_it_gives_up_on_work_that_never_ends(tmp_path):
    reading, writing = os.pipe()
    try:
        done = run(PROGRAM, tmp_path, f"{FIRST} 1", stdin=reading)
    finally:
        os.close(reading)
        os.close(writing)
    assert done.returncode == 0 and "the time ran out" in done.stderr


def test_it_needs_no_library():
    headers = subprocess.check_output(["objdump", "-p", PROGRAM], text=True)
    assert "LOAD" in headers and "INTERP" not in headers and "NEEDED" not in headers
