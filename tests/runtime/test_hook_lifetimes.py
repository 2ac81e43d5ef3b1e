"""A buffer is charged for as long as it lives. Each `yield` reads the hook's count in MiB."""
import textwrap

import pytest

from paths import ROOT
from simulation import hooked


def counts(steps):
    body = textwrap.indent(textwrap.dedent(steps), "    ")
    done = hooked(f"""PYTHONPATH={ROOT}/tests/support /usr/bin/python3 -B - <<'END'
from ioctls import *
drm = open_drm()
def steps():
{body}
print(*[charged() for _ in steps()])
END""")
    return [int(word) for word in done.stdout.split()]


FROM_KFD = "handle = kfd_allocate(600); dmabuf = kfd_export(handle); kfd_free(handle)"
FROM_DRM = ("handle = gem_allocate(drm, 600); dmabuf = gem_export(drm, handle); "
            "gem_close(drm, handle)")


@pytest.mark.parametrize("export", [FROM_KFD, FROM_DRM], ids=["kfd", "drm"])
@pytest.mark.parametrize("keep, let_go", [
    ("kept = gem_import(drm, dmabuf)", "gem_close(drm, kept)"),
    ("gem_import(drm, dmabuf); kept = gem_import(drm, dmabuf)", "gem_close(drm, kept)"),
    ("other = open_drm(); gem_import(other, dmabuf)", "os.close(other)"),
    ("kept = kfd_import(dmabuf)", "kfd_free(kept)"),
    ("kept = os.dup(dmabuf)", "os.close(kept)"),
    ("kept = LIBC.dup(dmabuf)", "os.dup2(0, kept)"),
    ("os.dup2(dmabuf, 50)", "os.dup2(0, 50, inheritable=False)")])
def test_the_last_reference_ends_the_charge(export, keep, let_go):
    assert counts(f"""
        {export}; yield
        {keep}; yield
        os.close(dmabuf); yield
        {let_go}; yield""") == [600, 600, 600, 0]


def test_an_exported_buffer_whose_first_handle_is_freed_still_blocks_the_next():
    assert counts(f"""
        {FROM_KFD}; gem_import(drm, dmabuf); os.close(dmabuf)
        try:
            kfd_allocate(600)
        except OSError:
            kfd_allocate(300); yield""") == [900]


def test_a_closed_descriptor_alone_does_not_end_the_charge():
    assert counts("""
        handle = kfd_allocate(600); os.close(kfd_export(handle)); yield
        dmabuf = kfd_export(handle); kfd_free(handle); yield
        os.close(dmabuf); yield""") == [600, 600, 0]


def test_a_descriptor_that_is_closed_past_libc_makes_room_for_the_next_buffer():
    assert counts(f"""
        {FROM_KFD}; LIBC.close_range(dmabuf, dmabuf, 0)
        kfd_allocate(700); yield""") == [700]


def test_a_drm_file_lives_until_its_last_duplicate_closes():
    assert counts("""
        early = os.dup(drm); unrelated = open_drm()
        first = gem_allocate(drm, 200); gem_allocate(early, 400); yield
        os.close(drm); yield
        gem_close(early, first); yield
        os.close(early); yield""") == [600, 600, 400, 0]


@pytest.mark.parametrize("end", ["let_go", "kill"])
def test_a_buffer_that_several_processes_hold_counts_once_until_the_last_has_done(end):
    assert counts(f"""
        first, second = Importer(), Importer()
        handle = kfd_allocate(600); dmabuf = kfd_export(handle)
        first.send(dmabuf); second.send(dmabuf); os.close(dmabuf); yield
        kfd_free(handle); yield
        try:
            kfd_allocate(600)
        except OSError:
            first.{end}(); yield
        second.{end}(); kfd_allocate(900); yield""") == [600, 600, 600, 900]


def test_a_buffer_outlives_its_exporter():
    assert counts(f"""
        here, there = socket.socketpair()
        if os.fork() == 0:
            import ioctls; ioctls.kfd = os.open("/dev/kfd", os.O_RDWR)
            {FROM_KFD}; socket.send_fds(there, [b"."], [dmabuf]); os._exit(0)
        os.wait()
        dmabuf, = socket.recv_fds(here, 1, 1)[1]
        kept = gem_import(drm, dmabuf); os.close(dmabuf); yield
        gem_close(drm, kept); yield""") == [600, 0]


def test_a_buffer_that_is_shared_by_a_token_outlives_its_exporter():
    assert counts("""
        here, there = socket.socketpair()
        if os.fork() == 0:
            import ioctls; ioctls.kfd = os.open("/dev/kfd", os.O_RDWR)
            there.send(ipc_export(kfd_allocate(600))); there.recv(1); os._exit(0)
        kept = ipc_import(here.recv(16)); yield
        here.send(b"."); os.wait(); yield
        kfd_free(kept); yield""") == [600, 600, 0]


def test_imported_host_memory_is_free():
    assert counts("""
        gem_import(open_drm(), gem_export(drm, gem_allocate(drm, 600, domain=2))); yield""") == [0]
