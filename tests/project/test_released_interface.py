"""A program written against the last release keeps working. tests/cluster has the other half."""
import interface
from paths import ROOT


def test_no_flag_value_or_key_of_a_plan_is_lost():
    assert interface.lost_from(interface.without_a_cluster(ROOT)) == []
