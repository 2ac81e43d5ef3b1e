"""A pod's claim cannot change, so its booking is the truth."""
import elasticity


def test_a_running_program_grows_and_shrinks():
    elasticity.a_running_program_grows_and_shrinks()


def test_a_burster_gives_way_to_a_booking_or_is_evicted():
    elasticity.a_burster_gives_way_to_a_booking_or_is_evicted()


def test_scattered_slices_are_moved_together():
    elasticity.scattered_slices_are_moved_together()
