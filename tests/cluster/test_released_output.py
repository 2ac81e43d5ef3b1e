"""A program written against the last release keeps working. tests/project has the other half."""
import interface
from observing import eventually
from paths import ROOT


def test_no_metric_json_key_annotation_or_variable_is_lost():
    def nothing_is_lost():
        lost = interface.lost_from(interface.in_a_cluster(ROOT))
        print(lost)
        return not lost
    with interface.something_to_show():
        eventually(nothing_is_lost, "every name to show", 40)
