"""The coordinator as the chart runs it. tests/coordinator has the finer cases."""
import cluster
from cluster import SYSTEM, container, create, held, pod
from observing import eventually


def leader():
    lease = cluster.get("lease", "amvgpu-coordinator", "-n", SYSTEM)
    return lease["spec"].get("holderIdentity", "").partition("_")[0]


def test_a_preemptor_gets_the_memory_that_its_victim_really_held():
    cluster.kubectl("create", "priorityclass", "urgent", "--value", "100")
    full = {"gpu": 4, "mib": 150000, "percent": 10, "steps": "malloc=140000 hold"}
    create(pod("victim", container(**full)))
    held("victim")
    create(pod("urgent", container(**full), priorityClassName="urgent"))
    assert held("urgent") == ["ok"]
    assert "Pre-empted by default/urgent" in cluster.await_event("Preempted", "victim")
    cluster.kubectl("delete", "priorityclass", "urgent")


def test_the_other_replica_takes_over():
    create(pod("holder", container(gpu=4)), pod("waiter", container(mib=1024, percent=10)))
    held("holder")
    old = leader()
    cluster.kubectl("delete", "pod", "-n", SYSTEM, old)
    eventually(lambda: leader() not in ("", old), "a new leader")
    cluster.kubectl("delete", "pod", "holder")
    assert held("waiter") == ["1024", "ok"]
