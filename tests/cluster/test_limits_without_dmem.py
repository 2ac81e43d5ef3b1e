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
