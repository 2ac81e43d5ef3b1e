"""The three layers in real pods, on a node that has dmem."""
import os
import signal
from pathlib import Path

import cluster
from cluster import await_event, await_layers, container, create, held, pod, within
from observing import OOM, eventually, results

CGROUPS = Path("/sys/fs/dmem-cgroup")
HEADROOM = 256


def on_first_card():
    return {"amd.com/use-gpu-uuid": cluster.cards()[0]["id"]}


def dmem_max(name):
    uid = cluster.get("pod", name)["metadata"]["uid"]
    return next(CGROUPS.glob(f"kubepods/**/pod{uid}")) / "dmem.max"


def caps_in_mib(name):
    lines = [line.split() for line in dmem_max(name).read_text().splitlines()]
    return {region.split("/")[1]: int(cap) >> 20 for region, cap in lines if cap != "max"}


def test_the_limit_belongs_to_the_container_whatever_the_environment_or_user():
    asking = container(mib=4096, percent=10, steps="malloc=3000 hold", env=[
        {"name": "LD_PRELOAD", "value": ""}, {"name": "HIP_DEVICE_MEMORY_LIMIT_0", "value": "99g"}])
    create(pod("p", asking, container("other", mib=4096, percent=10, steps="malloc=3000 hold")))
    assert held("p") == held("p", "other") == ["ok"]
    assert results(within("p", "env -i /bin/probe malloc=6000 malloc=2000 malloc=1000")) == [
        OOM, OOM, "ok"]
    within("p", "echo guest:x:1000:1000::/tmp:/bin/sh >>/etc/passwd")
    assert results(within("p", "su - guest -c '/bin/probe malloc=2000 malloc=1000'")) == [OOM, "ok"]
    assert "Read-only" in within("p", "echo 2>&1 >/run/amvgpu/limits; true")
    await_layers("p", "hook,dmem,watch")


def test_a_musl_program_is_limited_by_the_hook():
    create(pod("p", cluster.client("kfd_client_musl", 600, 600), annotations=on_first_card()))
    assert held("p") == ["ok", "ENOMEM", "1024"]


def test_the_cap_is_there_from_the_start_in_every_qos_class():
    """A static program never loads the hook, and allocates in its first millisecond."""
    sizes = {"cpu": "100m", "memory": "64Mi"}
    for name in ("BestEffort", "Burstable", "Guaranteed"):
        asking = cluster.client("kfd_client_static", 1200, 100)
        if name != "BestEffort":
            asking["resources"]["requests" if name == "Burstable" else "limits"] = {
                **sizes, **asking["resources"]["limits"]}
        create(pod(name.lower(), asking, annotations=on_first_card()))
    for name in ("BestEffort", "Burstable", "Guaranteed"):
        assert held(name.lower())[:2] == ["ok", "ENOMEM"]
        assert cluster.get("pod", name.lower())["status"]["qosClass"] == name
        assert caps_in_mib(name.lower()) == {"0000:01:00.0": 1024 + HEADROOM}
    assert "The dmem cap still holds" in await_event("GPUHookMissing", "burstable")
    assert "holds 1200 MiB" in await_event("GPUMemoryExceeded", "burstable")
    await_layers("burstable", "dmem,watch")


def test_the_cap_is_the_sum_for_each_card_and_a_whole_gpu_has_none():
    two_cards = {"amd.com/use-gpu-uuid": ",".join(card["id"] for card in cluster.cards()[:2])}
    create(pod("p", container(gpu=2, mib=1000, percent=10), container("b", mib=500, percent=10),
               annotations=two_cards))
    held("p", "b")
    assert sorted(caps_in_mib("p").values()) == [1000 + HEADROOM, 1500 + HEADROOM]
    create(pod("whole", container()))
    held("whole")
    assert caps_in_mib("whole") == {}
    await_layers("whole", "whole-gpu")


def test_caps_come_back_after_a_restart_even_if_the_controller_was_turned_off():
    create(pod("p", container(mib=1024, percent=10), annotations=on_first_card()))
    held("p")
    path = dmem_max("p")
    cluster.freeze_plugin()
    (path.parent.parent / "cgroup.subtree_control").write_text("-dmem")
    assert not path.exists()
    cluster.kill_plugin()
    eventually(lambda: path.exists() and caps_in_mib("p") == {"0000:01:00.0": 1024 + HEADROOM},
               "the cap")


def test_a_cap_that_the_kernel_does_not_take_is_reported():
    create(pod("p", container(mib=1024, percent=10, steps="hold"), annotations=on_first_card()))
    held("p")
    cluster.freeze_plugin()
    try:
        dmem_max("p").write_text("drm/0000:01:00.0/vram max")
        within("p", "HOLD=1 kfd_client_static 5000 >/tmp/out 2>&1 & "
                    "until grep -q hold /tmp/out; do sleep .1; done")
    finally:
        os.kill(cluster.plugin_pid(), signal.SIGCONT)
    assert "did not take the cap of 1280 MiB" in await_event("GPUCapNotApplied", "p")
    await_layers("p", "watch")
    within("p", "killall kfd_client_static")
    await_layers("p", "hook,dmem,watch")


def test_a_wrecked_ledger_harms_only_its_container_and_only_until_it_restarts():
    create(*(pod(name, container(mib=1024, percent=10)) for name in ("vandal", "neighbour")))
    held("vandal")
    held("neighbour")
    within("vandal", "dd if=/dev/urandom of=/run/amvgpu/ledger bs=1M count=8 conv=notrunc 2>&1")
    assert results(within("vandal", "probe count 2>/dev/null")) == ["hipErrorNoDevice"]
    assert results(within("neighbour", "probe malloc=600 malloc=600")) == ["ok", OOM]
    ledger, = (path for folder in (cluster.STATE, cluster.CLAIM_FILES)
               for path in folder.glob(f"pods/{cluster.UIDS['vandal']}/main.ledger"))
    eventually(lambda: ledger.stat().st_size < 1 << 20, "the ledger to be cut back")
    within("vandal", "kill 1")
    assert held("vandal", restart=1) == ["1024", "ok"]


def test_a_pod_can_keep_its_images_preload_file():
    create(pod("p", container(mib=1024, percent=10),
               annotations={"amvgpu.io/ld-so-preload": "false"}))
    assert held("p") == ["1024", "ok"]
    assert within("p", "ls /etc/ld.so.preload 2>/dev/null; true") == ""
