"""The kernel that `scripts/setup kernel` has built, under QEMU, with a shell on its serial port."""
import os
import re
import select
import shutil
import subprocess
from pathlib import Path

from paths import BUILD

LINUX = BUILD / "tools/linux"
PROGRAMS = [BUILD / "tools/busybox/bin/busybox", BUILD / "tests/bin/dmem_writer",
            BUILD / "lib/amvgpu-cdi-hook"]
PATIENCE = 300  # seconds for any answer: QEMU emulates the processor

# With no terminal as its input, the shell prints no prompt. busybox's cat cannot feed it: that
# splices, and so keeps the pipe locked while it waits.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /dev /proc /sys /tmp
mount -t devtmpfs none /dev; mount -t proc none /proc; mount -t sysfs none /sys
mount -t cgroup2 none /sys/fs/cgroup
stty -echo -onlcr
echo @@0
while read -r line; do echo "$line"; done | sh
"""


def libraries_of(program):
    listing = subprocess.run(["ldd", program], text=True, capture_output=True).stdout
    return [Path(path) for path in re.findall(r"(/\S+) \(0x", listing)]


def pack_initramfs(folder):
    root = folder / "root"
    (root / "bin").mkdir(parents=True)
    for program in PROGRAMS:
        shutil.copy(program, root / "bin")
        for library in libraries_of(program):
            copy = root / library.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, copy)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio --quiet --create --format=newc >../initramfs", shell=True,
                   cwd=root, check=True)
    return folder / "initramfs"


class VirtualMachine:
    def __init__(self, initramfs):
        self.qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg", "-m", "256", "-nodefaults", "-no-reboot",
             "-display", "none", "-serial", "stdio", "-kernel", LINUX / "bzImage",
             "-initrd", initramfs, "-append", "console=ttyS0 quiet panic=-1"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def await_answer(self):
        """Returns the status and output of the last command, or at first of the boot."""
        output = ""
        while not (end := re.search(r"@@(\d+)\n", output)):
            assert select.select([self.qemu.stdout], [], [], PATIENCE)[0], f"stuck after: {output}"
            more = os.read(self.qemu.stdout.fileno(), 4096)
            assert more, f"QEMU has ended after: {output}"
            output += more.decode(errors="replace")
        return int(end[1]), output[:end.start()].strip()

    def attempt(self, command):
        self.qemu.stdin.write(f"{{ {command}\n}} 2>&1 </dev/null; echo @@$?\n".encode())
        return self.await_answer()

    def run(self, command):
        status, output = self.attempt(command)
        assert status == 0, output
        return output

    def close(self):
        self.qemu.kill()
        self.qemu.communicate()
