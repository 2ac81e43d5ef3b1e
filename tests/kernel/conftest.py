import pytest

from virtual_machine import LINUX, VirtualMachine, pack_initramfs


def pytest_report_header():
    return (LINUX / ".versions").read_text().expandtabs(1).splitlines()


@pytest.fixture(scope="session")
def initramfs(tmp_path_factory):
    return pack_initramfs(tmp_path_factory.mktemp("kernel"))


@pytest.fixture(scope="module")
def booted(initramfs):
    machine = VirtualMachine(initramfs)
    try:
        machine.await_answer()
        yield machine
    finally:
        machine.close()
