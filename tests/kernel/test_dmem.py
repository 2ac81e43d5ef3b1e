"""The plugin's dmem writer and amvgpu-cdi-hook cap a pod on a real Linux."""
import json

import pytest

ROOT = "/sys/fs/cgroup"
BURSTABLE = f"{ROOT}/kubepods.slice/kubepods-burstable.slice"
POD = f"{BURSTABLE}/kubepods-burstable-pod0a1b2c3d_4e5f_6071_8293_a4b5c6d7e8f9.slice"
NEIGHBOUR = f"{BURSTABLE}/kubepods-burstable-pod99999999_4e5f_6071_8293_a4b5c6d7e8f9.slice"
ID = "c0ffee00" * 8
CONTAINER = f"{POD}/cri-containerd-{ID}.scope"
SIDECAR = f"{POD}/cri-containerd-{'5' * 64}.scope"

# The cards of test_vram.c.
FIRST, SECOND = "0000:03:00.0", "0000:c1:00.0"
DEVICES = {FIRST: "/dev/vram0", SECOND: "/dev/vram1"}


class Node:
    def __init__(self, machine):
        self.run, self.attempt = machine.run, machine.attempt
        self.holders = []

    def cap(self, caps, cgroup=POD):
        self.run(f"dmem_writer {ROOT} {cgroup} "
                 + " ".join(f"{card} {mib}" for card, mib in caps.items()))

    def read(self, name, cgroup=POD):
        """In MiB by card. A card that has no cap is left out."""
        sizes = dict(line.split() for line in self.run(f"cat {cgroup}/{name}").splitlines())
        return {card: int(size) / 2**20 for card in DEVICES
                if (size := sizes[f"drm/{card}/vram"]) != "max"}

    def grants(self, mib, card=FIRST, cgroup=CONTAINER):
        """Whether a new process of the cgroup gets that much, which it then gives back."""
        status, output = self.attempt(
            f"sh -ec 'echo $$ >{cgroup}/cgroup.procs; echo {mib} >{DEVICES[card]}'")
        assert status == 0 or "Cannot allocate memory" in output, output
        return status == 0

    def hold(self, mib, cgroup=CONTAINER):
        """Starts a process that keeps that much of the first card, and returns its id."""
        self.holders.append(int(self.run(
            f"sh -ec 'echo $$ >{cgroup}/cgroup.procs; exec 3>{DEVICES[FIRST]}; echo {mib} >&3;"
            " echo $$; exec sleep 9999 >/dev/null' >/tmp/held & cat /tmp/held")))
        return self.holders[-1]

    def release(self):
        while self.holders:
            self.attempt("kill -9 {0}; wait {0}".format(self.holders.pop()))

    def remove_controller(self):
        self.run(f"for folder in $(find {ROOT} -depth -type d); do"
                 " echo -dmem >$folder/cgroup.subtree_control; done")

    def evictions(self):
        return int(self.run("cat /sys/module/test_vram/parameters/evictions"))


@pytest.fixture
def node(booted):
    """As systemd and kubelet leave it: pids is passed on, and dmem is enabled nowhere."""
    node = Node(booted)
    node.run(f"mkfifo /tmp/held; mkdir -p {CONTAINER} {SIDECAR} {NEIGHBOUR}")
    node.run(f"echo +pids >{ROOT}/cgroup.subtree_control; test ! -e {POD}/dmem.max")
    yield node
    node.release()
    node.remove_controller()
    node.run(f"rm /tmp/held; find {ROOT}/kubepods.slice -depth -type d | xargs rmdir")


def test_the_capacity_of_each_card_is_read(node):
    assert node.run(f"dmem_writer {ROOT}").splitlines() == [f"{FIRST} 262144", f"{SECOND} 24576"]


def test_it_enables_the_controller_and_caps_each_card(node):
    node.cap({FIRST: 1280, SECOND: 512})
    assert node.read("dmem.max") == {FIRST: 1280, SECOND: 512}
    assert node.grants(1280) and not node.grants(1281)
    assert node.grants(512, SECOND) and not node.grants(513, SECOND)


def test_containers_share_the_pods_cap_and_other_pods_do_not(node):
    node.cap({FIRST: 1280})
    node.hold(1000)
    assert node.grants(280, cgroup=SIDECAR) and not node.grants(281, cgroup=SIDECAR)
    assert node.grants(50000, cgroup=NEIGHBOUR)
    node.release()
    assert node.grants(1280, cgroup=SIDECAR)


def test_a_cap_can_be_written_again_and_raised_to_192_gib(node):
    node.cap({FIRST: 1280})
    node.cap({FIRST: 1280})
    assert node.read("dmem.max") == {FIRST: 1280}
    node.cap({FIRST: 192 << 10})
    assert node.grants(192 << 10) and not node.grants((192 << 10) + 1)


def test_a_cap_below_the_use_applies_at_once_and_waits_for_no_eviction(node):
    node.cap({FIRST: 1280})
    node.hold(1000)
    before = node.evictions()
    node.cap({FIRST: 512})
    assert node.read("dmem.max") == {FIRST: 512} and node.read("dmem.current")[FIRST] == 1000
    assert not node.grants(1) and node.evictions() == before
    # An ordinary write does wait, so the driver's counter works.
    node.run(f"echo drm/{FIRST}/vram {512 << 20} >{POD}/dmem.max")
    assert node.evictions() > before


def test_a_restored_cap_counts_only_what_is_allocated_afterwards(node):
    node.cap({FIRST: 1280})
    node.hold(1000)
    node.remove_controller()
    assert node.grants(5000)
    node.cap({FIRST: 1280})
    assert node.read("dmem.current")[FIRST] == 0
    assert node.grants(1280) and not node.grants(1281)


def test_a_card_that_the_kernel_does_not_know_is_an_error(node):
    status, output = node.attempt(f"dmem_writer {ROOT} {POD} 0000:99:00.0 1280")
    assert status == 1 and "drm/0000:99:00.0/vram" in output and "Invalid argument" in output


def test_the_cdi_hook_caps_a_container_below_its_pod(node):
    state = json.dumps({"id": ID, "pid": node.hold(0)})
    assert node.run(f"echo '{state}' | amvgpu-cdi-hook {ROOT} 'drm/{FIRST}/vram {512 << 20}'"
                    f" 'drm/{SECOND}/vram {256 << 20}'") == ""
    node.cap({FIRST: 1280})
    assert node.read("dmem.max", CONTAINER) == {FIRST: 512, SECOND: 256}
    assert node.grants(512) and not node.grants(513)
    assert node.grants(1280, cgroup=SIDECAR)
