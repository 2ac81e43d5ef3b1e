"""exclusive mode, under the default scheduler."""
import cluster
import environment
from cluster import await_event, container, create, held, pod
from observing import eventually

SETTINGS = ("mode=exclusive",)


def test_each_gpu_has_one_holder_and_no_hook():
    assert cluster.allocatable() == 4
    create(pod("three", container(gpu=3, steps="count total hold")), pod("one", container()))
    assert held("three") == ["3", "196592"]
    assert held("one") == ["196592", "ok"]
    nodes = [cluster.within(name, "ls /dev/dri").split() for name in ("three", "one")]
    assert sorted(sum(nodes, [])) == [f"card{i}" for i in range(4)] + [
        f"renderD{128 + i}" for i in range(4)]
    assert cluster.within("one", "echo $LD_PRELOAD") == "\n"
    assert cluster.get("pod", "one")["spec"]["schedulerName"] == "default-scheduler"

    create(pod("fifth", container()))
    assert "Insufficient amd.com/gpu" in await_event("FailedScheduling", "fifth")
    cluster.kubectl("delete", "pod", "one")
    assert held("fifth") == ["196592", "ok"]


def test_a_cordoned_card_is_kept_from_kubelet():
    cluster.kubectl("annotate", "node", cluster.NODE, "hami.io/device-cordon=01:00.0")
    try:
        eventually(lambda: cluster.allocatable() == 3, "the card to be withheld")
        create(pod("three", container(gpu=3, steps="count hold")))
        held("three")
        assert "renderD128" not in cluster.within("three", "ls /dev/dri")
    finally:
        cluster.kubectl("annotate", "node", cluster.NODE, "hami.io/device-cordon-")


def test_allocate_needs_no_api_server():
    cluster.kubectl("delete", "clusterrolebinding", "amvgpu-plugin")
    try:
        cluster.replace_plugin()
        cluster.await_plugin()
        create(pod("p", container()))
        assert held("p") == ["196592", "ok"]
    finally:
        cluster.configure(*SETTINGS)


def test_under_mixed_naming_each_profile_is_a_resource(partition):
    def asking(profile):
        return container(gpu=None, more_limits={f"amd.com/{profile}": 1})
    cluster.configure(*SETTINGS, "dp.resourceNamingStrategy=mixed")
    try:
        create(*(pod(f"whole{i}", asking("spx_nps1")) for i in range(4)))
        assert [held(f"whole{i}")[0] for i in range(4)] == ["196592"] * 4
        holder, = (f"whole{i}" for i in range(4)
                   if "renderD129" in cluster.within(f"whole{i}", "ls /dev/dri"))
        partition("0000:02:00.0=qpx")
        await_event("GPUPartitionWaiting", holder)
        eventually(lambda: cluster.allocatable("amd.com/spx_nps1") == 3, "the card to be withheld")
        create(pod("quarter", asking("qpx_nps1")))
        cluster.kubectl("delete", "pod", holder)
        assert held("quarter") == ["49148", "ok"]
        environment.assert_partition_is_confined("quarter", "0000:02:00.0", 49148)
        assert [cluster.allocatable(f"amd.com/{name}") for name in ("gpu", "qpx_nps1")] == [0, 4]
    finally:
        cluster.configure(*SETTINGS)
