"""CU masks and priority, as the driver receives them."""
import json

import pytest

from simulation import hooked


def queues(command, **options):
    done = hooked(f"{command} hold >/run/out & held /run/out; amvgpu-sim status", **options)
    process, = json.loads(done.stdout)["processes"]
    assert process["computeQueues"]
    return process["computeQueues"]


def masks(command, cus="32-103", **options):
    return [queue["cus"] for queue in queues(command, cus=cus, **options)]


@pytest.mark.parametrize("environment", ["", "HSA_CU_MASK=0:0-303", "HSA_CU_MASK=junk",
                                         "HSA_CU_MASK=0:32-103 HSA_CU_MASK_SKIP_INIT=1",
                                         "HSA_CU_MASK=0:200-207"])
def test_every_compute_queue_gets_the_slices_mask_whatever_the_environment(environment):
    assert set(masks(f"{environment} probe stream urgent scratch=16")) == {"32-103"}


def test_a_programs_own_mask_is_intersected_and_never_left_empty():
    # The probe's mask has a bit for each 32 CUs.
    assert masks("probe stream mask=12 mask=512 mask=1023")[-3:] == ["64-103", "32-103", "32-103"]


def test_an_intersection_leaves_no_compute_die_empty():
    assert masks("probe stream mask=1", cus="28-67 xccs=8")[-1] == "28-35"


def test_rdna_pairs_are_kept():
    assert set(masks("probe stream", cus="2-25", gpus=["rx7900xtx"])) == {"2-25"}


def test_a_queue_that_cannot_be_masked_is_refused():
    done = hooked("probe scratch=16 || true; amvgpu-sim status", cus="1-2", gpus=["rx7900xtx"])
    assert "cannot confine a queue" in done.stderr and "scratch=16: ok" not in done.stdout


def test_a_slice_without_cus_of_its_own_is_not_masked():
    assert not any(queue["masked"] for queue in queues("probe stream"))


@pytest.mark.parametrize("setting, priorities", [("", {7, 11}), ("AMD_TASK_PRIORITY=0", {11}),
                                                 ("AMD_TASK_PRIORITY=2", {3})])
def test_the_task_priority_sets_every_queues(setting, priorities):
    assert {queue["priority"] for queue in queues(f"{setting} probe stream urgent")} == priorities
