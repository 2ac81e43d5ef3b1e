"""Debian's newest HIP keeps to a slice."""
import pytest

from container import HIP_CLIENT, MI210, MI300X, RX7900XTX, RX9070XT, Container, results

each_card = pytest.mark.parametrize("share", [MI210, MI300X, RX7900XTX, RX9070XT], ids=str)
OUT_OF_MEMORY = "hipErrorOutOfMemory"


@pytest.mark.parametrize("share", [MI300X], ids=str)
def test_the_release_is_at_least_6_4(container):
    version, = container.hip("version")
    assert int(version) >= 6_04_00000


@each_card
def test_the_total_and_the_free_memory_are_the_slices(container, share):
    total, before, granted, after = container.hip("total info malloc=600 info")
    free_before, free_after = (int(info.removesuffix(f"/{share.mib}")) for info in (before, after))
    assert (int(total), granted) == (share.mib, "ok")
    assert share.mib - 128 <= free_before <= share.mib and free_before - free_after == 600


@each_card
@pytest.mark.parametrize("allocator", ["malloc", "async", "vmm"])
def test_an_allocator_stops_at_the_limit(container, share, allocator):
    watched = container.watch(f"{HIP_CLIENT} {allocator}=600 {allocator}=600 hold")
    assert results(watched.output) == ["ok", OUT_OF_MEMORY, "ok"]
    assert 600 <= watched.vram_mib()[-1] <= share.mib


@pytest.mark.parametrize("share", [MI210, MI300X], ids=str)
def test_managed_memory_moves_to_the_card_only_within_the_limit(container):
    watched = container.watch(f"{HIP_CLIENT} managed=600 managed=600 malloc=600 hold")
    assert results(watched.output) == ["ok", "ok", OUT_OF_MEMORY, "ok"]
    moved = sum(process["prefetchedBytes"] for process in watched.statuses[-1]["processes"])
    assert moved == 600 << 20


@each_card
def test_a_cooperative_launch_must_fit_the_slice(container, share):
    count, blocks_each = map(int, container.hip("multiprocessors compile"))
    assert count == share.multiprocessors
    most = count * blocks_each
    watched = container.watch(
        f"{HIP_CLIENT} compile cooperative={most + 1} cooperative={most} hold")
    assert results(watched.output)[1:] == ["hipErrorCooperativeLaunchTooLarge", "ok", "ok"]
    assert {queue["cus"] for queue in watched.queues()} == {share.mask}


@each_card
def test_every_queue_has_the_slices_mask(container, share):
    masks = [queue["cus"] for queue in container.watch(f"{HIP_CLIENT} stream stream hold").queues()]
    assert len(masks) >= 2 and set(masks) == {share.mask}


def test_each_of_two_cards_has_its_own_slice(tmp_path):
    watched = Container(tmp_path, RX7900XTX, MI300X).watch(
        f"{HIP_CLIENT} multiprocessors stream device=1 multiprocessors stream hold")
    assert watched.output.splitlines() == [
        f"multiprocessors: {RX7900XTX.multiprocessors}", "stream: ok", "device=1: ok",
        f"multiprocessors: {MI300X.multiprocessors}", "stream: ok", "hold: ok"]
    assert {(queue["gpu"], queue["cus"]) for queue in watched.queues()} == {
        (1000, RX7900XTX.mask), (1001, MI300X.mask)}


def test_a_worker_that_sees_only_the_second_card_keeps_its_cus(tmp_path):
    watched = Container(tmp_path, RX7900XTX, MI300X).watch(
        f"ROCR_VISIBLE_DEVICES=1 {HIP_CLIENT} multiprocessors stream hold")
    assert f"multiprocessors: {MI300X.multiprocessors}\n" in watched.output
    assert {(queue["gpu"], queue["cus"]) for queue in watched.queues()} == {(1001, MI300X.mask)}
