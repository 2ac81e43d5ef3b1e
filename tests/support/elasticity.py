"""Stories of slices that change, which must hold under both deliveries."""
import json
import os
import signal
from pathlib import Path

import cluster
import objects
from cluster import container, create, held, pod, within
from commands import amvgpu, view
from observing import OOM, eventually, results

CGROUPS = Path("/sys/fs/dmem-cgroup")
HEADROOM = 256


def running(name):
    """kubelet reports the phase a moment after the program has started."""
    held(name)
    cluster.status_when(name, phase="Running")


def awaiting(name, number):
    """Waits until the pod's probe is at this `await`, and returns its results so far."""
    eventually(lambda: f"awaiting {number}" in cluster.log_file(name, "main"),
               f"{name} to reach await={number}")
    return results_of(name)


def results_of(name):
    lines = cluster.log_file(name, "main").splitlines()
    return results("\n".join(line for line in lines if not line.startswith("await")))


def go(name, number):
    within(name, f"touch /tmp/go-{number}")


def process_of(name):
    uid = cluster.get("pod", name)["metadata"]["uid"]
    return next(it for it in cluster.driver_status()["processes"] if uid in it["cgroups"])


def caps_in_mib(name):
    """Of the pod's cgroup, and of its containers' if they have one."""
    uid = cluster.get("pod", name)["metadata"]["uid"]
    files = next(CGROUPS.glob(f"kubepods/**/pod{uid}")).glob("**/dmem.max")
    return {int(line.split()[1]) >> 20 for file in files for line in file.read_text().splitlines()
            if not line.endswith("max")}


def slice_of(name):
    return next(holder for card in view("top")["cards"] for holder in card["holders"]
                if holder["pod"] == name)


def cu_counts():
    masks = cluster.masks_in_the_driver()
    cluster.assert_disjoint(masks)
    return sorted(len(cus) for process in masks for cus in process.values())


def a_running_program_grows_and_shrinks():
    steps = "stream info malloc=8000 await=1 info malloc=8000 await=2 free await=3 malloc=3000 hold"
    create(pod("p", container(mib=4096, percent=10, steps=steps),
               annotations={**cluster.on_card(0), "amvgpu.io/max-gpumem": "65536"}),
           pod("other", container(mib=150000, percent=50), annotations=cluster.on_card(0)))
    _, before, refused = awaiting("p", 1)
    held("other")
    cluster.status_when("p", phase="Running")
    free, total = map(int, before.split("/"))
    assert (total, refused) == (65536, OOM) and 4096 - 256 < free < 4096  # HIP itself takes some

    assert "12288 MiB and 76 CUs" in amvgpu("resize", "p", "--gpumem", 12288, "--gpucores", 25)
    assert cu_counts() == [72, 152]
    assert caps_in_mib("p") == {12288 + HEADROOM}
    go("p", 1)
    assert awaiting("p", 2)[3:] == [f"{free + 8192}/65536", "ok"]
    # A new process must not be held to the mask that is still in the container's environment.
    assert results(within("p", "probe cus")) == ["72"]

    annotations = cluster.annotations("pod", "p")
    for size, reason in ((("--gpumem", 2048), "it uses 81"), (("--gpumem", 70000), "at most 65536"),
                         (("--gpumem", 60000), "no room"), (("--gpucores", 60), "no room")):
        assert reason in amvgpu("resize", "p", *size, status=1)
    for key in ("amvgpu.io/resize", cluster.ALLOCATED):
        assert cluster.annotations("pod", "p")[key] == annotations[key]

    go("p", 2)
    awaiting("p", 3)
    amvgpu("resize", "p", "--gpumem", 2048, "--gpucores", 5)
    assert cu_counts() == [8, 152]
    assert caps_in_mib("p") == {2048 + HEADROOM}
    go("p", 3)
    held("p")
    assert results_of("p")[-1] == OOM
    create(pod("heir", container(mib=44000, percent=45), annotations=cluster.on_card(0)))
    held("heir")
    assert cu_counts() == [8, 136, 152]
    assert cluster.get("pod", "p")["status"]["containerStatuses"][0]["restartCount"] == 0


def a_resize_outlasts_the_plugin_and_frees_nothing_before_it_is_confirmed():
    create(pod("p", container(mib=150000, percent=80), annotations=cluster.on_card(0)))
    running("p")
    cluster.freeze_plugin()
    try:
        size = json.dumps({"main": {"gpumem": 8192, "gpucores": 10}})
        cluster.kubectl("annotate", "pod", "p", f"amvgpu.io/resize={size}")
        eventually(lambda: '"Resizing"' in cluster.annotations("pod", "p").get(
            "amvgpu.io/resize-status", ""), "the coordinator to take up the resize")
        create(pod("next", container(mib=100000, percent=50), annotations=cluster.on_card(0)))
        cluster.await_event("FailedScheduling", "next")
        assert ",150000," in cluster.annotations("pod", "p")[cluster.ALLOCATED]
    finally:
        cluster.kill_plugin(signal.SIGKILL)
    held("next")
    assert cu_counts() == [24, 152]


def a_burster_gives_way_to_a_booking_or_is_evicted():
    bursting = {**cluster.on_card(0), "amvgpu.io/burst": "true"}
    steps = "await=1 malloc=150000 await=2 free await=3 malloc=150000 malloc=80000 hold"
    create(pod("burster", container(mib=4096, percent=10, steps=steps), annotations=bursting))
    awaiting("burster", 1)
    eventually(lambda: slice_of("burster")["burstMiB"] > 190000, "the unbooked memory")
    go("burster", 1)
    assert awaiting("burster", 2) == ["ok"]

    create(pod("first", container(mib=100000, percent=10, steps="malloc=99000 hold"),
               annotations=cluster.on_card(0)))
    assert "within 10 seconds" in cluster.await_event("GPUBurstReclaimed", "burster")
    go("burster", 2)
    assert held("first") == ["ok"]
    go("burster", 3)
    held("burster")
    assert results_of("burster")[-2:] == [OOM, "ok"]

    create(pod("second", container(mib=90000, percent=10, steps="malloc=89000 hold"),
               annotations=cluster.on_card(0)))
    cluster.await_event("GPUBurstEviction", "burster")
    assert held("second") == ["ok"]


def a_stopped_process_keeps_its_cus():
    create(pod("p", container(mib=4096, percent=50)))
    running("p")
    pid = process_of("p")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert "it may be stopped" in amvgpu("resize", "p", "--gpucores", 10, status=1)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert cu_counts() == [152]
    assert ",152:" in cluster.annotations("pod", "p")[cluster.ALLOCATED]


def running_pods():
    pods = [item["metadata"] for item in cluster.get("pods")["items"]
            if item["status"]["phase"] == "Running"]
    return {it["name"]: it["annotations"][cluster.ALLOCATED].split(",")[0]
            for it in pods if "deletionTimestamp" not in it}


def scattered_slices_are_moved_together():
    template = pod("web", container(mib=8192, percent=10))
    template["metadata"]["namespace"] = "default"
    deployment = objects.deployment(template, 4)
    deployment["metadata"]["annotations"] = {"amvgpu.io/movable": "true"}
    create(deployment)
    try:
        eventually(lambda: len(set(running_pods().values())) == 4, "a slice on each card")
        first = running_pods()
        create(pod("whole", container()))
        held("whole")
        eventually(lambda: len(running_pods()) == 5, "the replacement")
        assert len(first.keys() - running_pods().keys()) == 1
        assert "to make room for default/whole" in cluster.await_event(
            "GPUMoved", min(first.keys() - running_pods().keys()))

        before = running_pods()
        plan = view("defrag", "--dry-run")
        assert (len(plan["moves"]), plan["freedCards"]) == (2, 2)
        assert running_pods() == before
        assert "Cards that come free: 2" in amvgpu("defrag")
        eventually(lambda: len(running_pods()) == 5, "the replacements")
        assert len(set(running_pods().values())) == 2
    finally:
        cluster.kubectl("delete", "deployment", "web")
