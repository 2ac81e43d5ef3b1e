"""What pods meet when the state folder or its disk fails."""
import contextlib
import shutil

import cluster
from cluster import STATE, container, create, held, kubectl, pod
from commands import view
from observing import eventually


@contextlib.contextmanager
def read_only_disk():
    """Remounting fails while a file is open for writing."""
    eventually(lambda: not cluster.attempt("mount", "-o", "remount,ro", STATE).returncode,
               "a read-only disk")
    try:
        yield
    finally:
        cluster.run("mount", "-o", "remount,rw", STATE)


def await_withdrawal():
    eventually(lambda: not any(card["health"] for card in cluster.cards()), "the cards to go")


def phases():
    return sorted(item["status"]["phase"] for item in cluster.get("pods")["items"])


def test_a_deployment_loses_at_most_one_pod_to_a_read_only_disk_and_recovers():
    labels = {"app": "web"}
    try:
        with read_only_disk():
            create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
                    "spec": {"selector": {"matchLabels": labels}, "template": {
                        "metadata": {"labels": labels},
                        "spec": pod("", container(mib=1024, percent=10))["spec"]}}})
            await_withdrawal()
            named = [it for it in view("doctor")["checks"] if "Read-only file system" in str(it)]
            assert "Problem" in [it["result"] for it in named]
            assert "Running" not in phases()
        eventually(lambda: "Running" in phases(), "the pod to run")
        assert phases() in (["Running"], ["Failed", "Running"])
    finally:
        kubectl("delete", "deployment", "web", "--ignore-not-found")


def test_a_running_pod_outlives_a_restart_of_kubelet_while_the_cards_are_withdrawn():
    create(pod("p", container()))
    held("p")
    with read_only_disk():
        await_withdrawal()
        with cluster.kubelet_down():
            pass
        # kubelet admits the pods that it had before it admits a new one.
        create(pod("later", {"name": "main", "image": "localhost/busybox:1"}))
        cluster.status_when("later", phase="Running")
        eventually(cluster.allocatable, "the slots to stay with kubelet")
    cluster.await_plugin()
    status = cluster.get("pod", "p")["status"]
    assert status["phase"] == "Running" and status["containerStatuses"][0]["restartCount"] == 0


def test_an_emptied_state_folder_is_written_back_and_newcomers_get_other_cus():
    create(pod("first", container(mib=1024, percent=10), annotations=cluster.on_card(0)))
    held("first")
    files = [*STATE.glob("pods/*/*"), *STATE.glob("hooks/libamvgpu-*"), STATE / "ld.so.preload"]
    before = {path: path.read_bytes() for path in files if path.suffix != ".ledger"}
    for name in ("version", "lock", "ld.so.preload"):
        (STATE / name).unlink()
    for name in ("pods", "hooks"):
        shutil.rmtree((STATE / name).rename(STATE / "deleted"), ignore_errors=True)
    eventually(lambda: all(path.exists() for path in files), "the files")
    assert {path: path.read_bytes() for path in before} == before
    create(pod("second", container(mib=2048, percent=10), annotations=cluster.on_card(0)))
    assert held("second") == ["2048", "ok"]
    cluster.assert_disjoint(cluster.masks_in_the_driver())
