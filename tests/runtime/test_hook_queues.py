"""CU masks and priority, as the driver receives them."""
import json

import pytest

from observing import results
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


def test_a_mask_of_as_many_cus_as_hip_reports_is_the_whole_slice():
    assert masks("probe stream mask=3", cus="32-95")[-1] == "32-95"


def test_a_compute_die_that_masks_in_pairs_gets_a_pair():
    in_pairs = {"version_2_fields": "group=2"}
    assert masks("probe stream mask=1", cus="28-67 xccs=8", **in_pairs)[-1] == "28-35"
    assert masks("probe stream mask=1", cus="30-67 xccs=3", **in_pairs)[-1] == "30-33"


@pytest.mark.parametrize("model, cus, environment, count", [
    ("mi300x", "32-103", "", 72), ("mi300x", None, "", 304), ("mi210", "24-47", "", 24),
    ("mi300x", "32-103", "HSA_COOP_CU_COUNT=1 HSA_CU_MASK=0:32-103", 72),
    ("rx7900xtx", "24-47", "", 12), ("rx7900xtx", None, "", 48)])
def test_hip_reports_the_slices_cus_or_on_rdna_their_pairs(model, cus, environment, count):
    assert results(hooked(f"{environment} probe cus", cus=cus, gpus=[model]).stdout) == [str(count)]


TWO_CARDS = """
    echo 'gpu id=1001 render=129 memory=1073741824 cus=144-303 xccs=8' >>/run/amvgpu/limits
    export HSA_CU_MASK='0:0-151;1:144-303'
"""


def test_each_card_has_its_own_count():
    done = hooked(TWO_CARDS + "probe cus device=1 cus; ROCR_VISIBLE_DEVICES=1,0 probe cus",
                  cus="0-151", gpus=["mi300x:2"])
    assert results(done.stdout) == ["152", "ok", "160", "160"]


@pytest.mark.parametrize("launcher, expected", [
    ("ROCR_VISIBLE_DEVICES=1", "144-303"), ("ROCR_VISIBLE_DEVICES=1,0", "144-303"),
    ("HIP_VISIBLE_DEVICES=1", "144-303"), ("CUDA_VISIBLE_DEVICES=1,0", "144-303"),
    ("ROCR_VISIBLE_DEVICES=1,0 HIP_VISIBLE_DEVICES=1", "0-151"),
    ("ROCR_VISIBLE_DEVICES=1 HSA_CU_MASK=0:160-191", "160-191")])
def test_a_worker_keeps_its_cus_however_a_launcher_picks_its_card(launcher, expected):
    assert set(masks(f"{TWO_CARDS} {launcher} probe stream", cus="0-151",
                     gpus=["mi300x:2"])) == {expected}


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
