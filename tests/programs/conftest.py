import pytest

from container import Container
from paths import BUILD

# The programs under test, and the libraries through which they reach the driver.
REPORTED = ("amd-smi", "clinfo", "libamd", "libdrm-amdgpu", "libggml0-backend", "libhiprtc",
            "libhsa-runtime64", "llama.cpp", "mesa", "rocm")


def pytest_report_header():
    versions = (BUILD / "tools/newer-root/.versions").read_text().expandtabs(1).splitlines()
    return [line for line in versions if line.startswith(REPORTED)]


@pytest.fixture
def container(tmp_path, share):
    """With the slice that the test's parameter `share` names."""
    return Container(tmp_path, share)
