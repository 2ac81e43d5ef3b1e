"""What a container starts with: its variables, its preloads and its view of sysfs."""
import cluster
import environment
import objects
from cluster import container, create, held, kubectl, pod
from environment import NO_VARIABLES
from observing import eventually


def test_a_pods_preload_runs_beside_the_hook_and_static_programs_see_the_slice():
    environment.check_preloads_and_totals()


def test_a_pod_can_do_without_the_visible_devices():
    environment.check_pods_without_visible_devices()
    refused = cluster.try_to_create(pod("bad", container(), annotations={
        "amvgpu.io/visible-devices-env": "no"}))
    assert 'visible-devices-env must be "true" or "false"' in refused.stderr


def test_a_job_can_say_so_for_its_pods():
    worker = pod("job", container(mib=1024, percent=10), labels={})
    worker["metadata"]["namespace"] = "default"
    job = objects.job(worker, 1)
    job["metadata"]["annotations"] = NO_VARIABLES
    create(job)
    try:
        name = eventually(lambda: cluster.get("pods")["items"], "its pod")[0]["metadata"]["name"]
        assert held(name) == ["1024", "ok"]
        assert not [it for it in environment.variables(name) if "VISIBLE" in it]
    finally:
        kubectl("delete", "job", "job")
