"""A node whose kernel has no dmem, with the kill turned on."""
import cluster
from cluster import await_event, await_layers, container, create, held, pod

SETTINGS = ("dp.cgroupRoot=/sys/fs/cgroup", "dp.muslFailClosed.enabled=true")


def test_a_process_over_the_limit_is_killed_and_nobody_else():
    first = {"amd.com/use-gpu-uuid": cluster.cards()[0]["id"]}
    create(pod("greedy", cluster.client("kfd_client_static", 5000), restartPolicy="Never",
               annotations=first),
           pod("modest", cluster.client("kfd_client_static", 1024), annotations=first),
           pod("full", container(mib=1024, percent=10, steps="fill=1 stream scratch=128 hold"),
               annotations=first))
    assert held("full") == ["960", "ok", "ok"]
    message = await_event("GPUMemoryExceeded", "greedy")
    assert "holds 5000 MiB" in message and "its limit is 1024 MiB; killed process" in message
    ended = cluster.status_when("greedy", phase="Failed")["containerStatuses"][0]["state"]
    assert ended["terminated"]["exitCode"] == 137

    assert "Nothing stops it at its limit" in await_event("GPUHookMissing", "modest")
    await_layers("modest", "watch")
    await_layers("full", "hook,watch")
    for name in ("modest", "full"):
        assert cluster.get("pod", name)["status"]["containerStatuses"][0]["restartCount"] == 0
        assert cluster.events("GPUMemoryExceeded", name) == []


def test_buffers_from_libdrm_count_in_a_process_that_never_opens_kfd():
    # The card is named by its address, without the domain.
    first = {"amd.com/use-gpu-uuid": cluster.cards()[0]["custominfo"]["pciBDF"][5:],
             "amvgpu.io/ld-so-preload": "false"}

    def unhooked(mib):
        return container(mib=1024, percent=10,
                         command=["env", "-u", "LD_PRELOAD", "probe", f"gem={mib}", "hold"])
    create(pod("drm-modest", unhooked(1024), annotations=first),
           pod("drm-greedy", unhooked(5000), restartPolicy="Never", annotations=first))
    assert held("drm-modest") == ["ok"]
    message = await_event("GPUMemoryExceeded", "drm-greedy")
    # Less what the driver's page tables and own buffers can take.
    assert "holds 4974 MiB" in message and "its limit is 1024 MiB; killed process" in message
    cluster.status_when("drm-greedy", phase="Failed")

    await_event("GPUHookMissing", "drm-modest")
    assert cluster.get("pod", "drm-modest")["status"]["containerStatuses"][0]["restartCount"] == 0
    assert cluster.events("GPUMemoryExceeded", "drm-modest") == []
