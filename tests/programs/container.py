"""Runs programs of Debian unstable as in a container with slices, beside another pod."""
import json
import re
import shlex
from dataclasses import dataclass

from paths import ROOT
from simulation import simulate

NEIGHBOUR_MIB = 12000  # on the first card
HIP_CLIENT = "python3 /project/tests/programs/hip_client.py"


@dataclass
class Slice:
    model: str
    card_cus: int
    mib: int
    first_cu: int
    cus: int
    xccs: int = 1
    cus_per_multiprocessor: int = 1  # on RDNA, HIP and OpenCL count workgroup processors

    @property
    def mask(self):
        return f"{self.first_cu}-{self.first_cu + self.cus - 1}"

    @property
    def multiprocessors(self):
        return self.cus // self.cus_per_multiprocessor

    def __str__(self):
        return self.model


MI210 = Slice("mi210", 104, mib=1024, first_cu=24, cus=24)
MI300X = Slice("mi300x", 304, mib=1024, first_cu=32, cus=72, xccs=8)
RX7900XTX = Slice("rx7900xtx", 96, mib=1024, first_cu=24, cus=24, cus_per_multiprocessor=2)
RX9070XT = Slice("rx9070xt", 64, mib=1024, first_cu=8, cus=16, cus_per_multiprocessor=2)


def results(output):
    """Those of hip_client.py's steps, without the messages of the hook and the runtime."""
    return re.findall(r"^(?!amvgpu:)[a-z]+(?:=\d+)?: (.*)", output, re.MULTILINE)


@dataclass
class Watched:
    output: str
    statuses: list  # of the simulator, from the program's start until it was ready or had ended

    def vram_mib(self):
        """What the container held of the first card at each of those times, by the driver."""
        return [status["gpus"][0]["usedBytes"] / 2**20 - NEIGHBOUR_MIB for status in self.statuses]

    def queues(self):
        return [queue for process in self.statuses[-1]["processes"]
                for queue in process["computeQueues"]]


class Container:
    """Has the limits file and the variables that the plugin would give it."""

    def __init__(self, folder, *slices):
        self.folder, self.slices = folder, slices

    def limits(self):
        return "amvgpu-limits 1\n" + "".join(
            f"gpu id={1000 + index} render={128 + index} memory={share.mib << 20}"
            f" cus={share.mask} xccs={share.xccs}\n" for index, share in enumerate(self.slices))

    def variables(self):
        masks = ";".join(f"{index}:{share.mask}" for index, share in enumerate(self.slices))
        return shlex.join(["LD_PRELOAD=/project/build/lib/libamvgpu.so", f"HSA_CU_MASK={masks}", *(
            f"HIP_DEVICE_MEMORY_LIMIT_{index}={share.mib}m"
            for index, share in enumerate(self.slices))])

    def shell(self, script):
        """In the script, `inside COMMAND` becomes a process of the container."""
        return simulate(f"""
            cd {shlex.quote(str(self.folder))}
            mkdir /run/amvgpu; : >/run/amvgpu/ledger; printf '{self.limits()}' >/run/amvgpu/limits
            inside() {{ exec {ROOT}/scripts/in-newer-root {self.variables()} "$@"; }}
            HOLD=1 kfd_client {NEIGHBOUR_MIB} >/run/neighbour & held /run/neighbour
            grep -qx '{NEIGHBOUR_MIB}: ok' /run/neighbour
            {script}""", [share.model for share in self.slices]).stdout

    def run(self, command, holding=0):
        """Its output. With `holding`, another process of the container has that many MiB."""
        other = f"inside HOLD=1 /project/build/tests/bin/kfd_client {holding} >/run/other &"
        return self.shell((f"{other} held /run/other; " if holding else "") + f"(inside {command})")

    def hip(self, steps):
        return results(self.run(f"{HIP_CLIENT} {steps}"))

    def watch(self, command, ready="^hold"):
        """Follows a program until a line of its output matches `ready`, or until it ends."""
        statuses = self.shell(f"""
            inside {command} >output 2>&1 & pid=$!
            while [ -e /proc/$pid ] && ! grep -qs '{ready}' output; do
                amvgpu-sim status; sleep 0.1
            done
            amvgpu-sim status""")
        return Watched((self.folder / "output").read_text(errors="replace"),
                       [json.loads(line) for line in statuses.splitlines()])
