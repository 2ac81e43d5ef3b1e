"""What a running process has used."""
import re
import time
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid() gives


def mib(pid: int, key: str) -> float:
    """A size of /proc/PID/status, such as VmRSS."""
    return int(re.findall(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
