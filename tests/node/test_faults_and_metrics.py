"""Verdicts, metrics and labels, with the real ROCm SMI."""
import concurrent.futures
import re
import subprocess
import time

import grpc
import pytest

import api
from metrics import series
from observing import eventually
from paths import PROMTOOL
from simulated_node import A, B

CLEAR = "amvgpu.io/clear-fault"


def await_smi(node):
    eventually(lambda: series(node.metrics(), "amvgpu_smi_up", "node") == {node.name: 1}, "SMI")


@pytest.mark.parametrize("kind, reason, saying", [("reset", "AMDGPUUnhealthy", "has reset it"),
                                                  ("hot", "AMDGPUUnhealthy", "temperature"),
                                                  ("lost", "AMDGPUMissing", "no longer lists")])
def test_a_passing_fault_takes_all_partitions_of_one_card_and_recovers(machine, kind, reason,
                                                                       saying):
    node = machine("mi300x", "mi300x:1:dpx").start()
    bystander, _, holder = map(node.book, node.cards())
    await_smi(node)
    node.fault(B, kind)
    node.await_health(True, False, False)
    message = node.await_event(reason)
    assert message.startswith(f"GPU 1 ({B}, GPU-") and saying in message
    assert saying in node.await_event("AMDGPUUnhealthy", holder)
    node.fault(B, "clear")
    node.await_health(True, True, True)
    node.await_event("AMDGPURecovered")
    assert len(node.events(reason)) == 1 and not node.events("AMDGPUUnhealthy", bystander)


def test_a_reset_too_short_for_any_probe_is_still_reported(machine):
    node = machine("mi300x").start()
    await_smi(node)
    node.run(f"amvgpu-sim fault {A} reset; amvgpu-sim fault {A} clear")
    assert "has reset it" in node.await_event("AMDGPUUnhealthy")
    assert series(node.metrics(), "amvgpu_card_events_total", "event")["reset"] == 1


@pytest.mark.parametrize("kind, flags", [("ecc", ()), ("bad-page", ()),
                                         ("ecc", ("--smi-library=",))],
                         ids=["ecc", "bad-page", "ecc-by-sysfs"])
def test_a_lasting_fault_outlives_restart_and_reload_until_it_is_cleared(machine, kind, flags):
    node = machine("mi300x:2").start(*flags)
    node.fault(A, "corrected")
    node.fault(B, kind)
    node.await_health(True, False)
    assert node.status(B)["lasting"]
    node.end(node.plugin)
    eventually(lambda: node.attempt("amvgpu-sim reload")[0] == 0, "the counters to start again")
    node.start(*flags)
    assert series(node.metrics(), "amvgpu_card_healthy", "address") == {A: 1, B: 0}

    node.annotate(CLEAR, f"{B}, 0000:09:00.0")
    node.await_health(True, True)
    assert CLEAR not in node.annotations()
    assert "0000:09:00.0" in node.await_event("GPUFaultNotCleared")
    node.restart()
    assert series(node.metrics(), "amvgpu_card_healthy", "address") == {A: 1, B: 1}
    node.fault(B, kind)
    node.await_health(True, False)


class Exporter:
    """Speaks the wire format by hand, so that it shares nothing with our .proto file."""

    def __init__(self, path, **health):
        self.health = health
        self.calls = 0
        self.server = grpc.server(concurrent.futures.ThreadPoolExecutor(1), handlers=[
            grpc.method_handlers_generic_handler("metricssvc.MetricsService", {
                "List": grpc.unary_unary_rpc_method_handler(self.answer)})])
        self.server.add_insecure_port(f"unix:{path}")
        self.server.start()

    def answer(self, *_):
        def field(number, data):
            return bytes([number << 3 | 2, len(data)]) + data
        self.calls += 1
        return b"".join(field(1, field(1, b"0") + field(3, word.encode()) + field(5, it.encode()))
                        for it, word in self.health.items())

    def say(self, **health):
        self.health, calls = health, self.calls
        eventually(lambda: self.calls > calls + 2, "the plugin to have asked")


def test_the_exporters_verdict_counts_and_its_silence_changes_nothing(machine):
    node = machine("mi300x:2").start()
    exporter = Exporter(node.folder / "exporter", **{A: "healthy", B: "unhealthy"})
    node.await_health(True, False)
    exporter.say(**{A: "healthy", B: "healthy"})
    node.await_health(True, True)
    exporter.say(**{A: "unhealthy"})
    node.await_health(False, True)
    exporter.server.stop(0)
    time.sleep(7)  # longer than a recovery takes
    assert [card["health"] for card in node.cards()] == [False, True]
    warning, = node.events("GPUExporterSilent")
    assert f"says nothing of {B}" in warning
    node.annotate(CLEAR, A)
    node.await_health(True, True)


@pytest.mark.parametrize("misdeed, said", [("abort()", "crashed with signal 6"),
                                           ("pause()", "did not answer in time")])
def test_a_broken_smi_library_costs_only_its_readings(machine, misdeed, said):
    node = machine("mi300x:2")
    source = f"""
        #include <fcntl.h>
        #include <stdlib.h>
        #include <unistd.h>
        void rsmi_dev_memory_partition_capabilities_get() {{}}
        int rsmi_init() {{ return 0; }}
        int rsmi_num_monitor_devices(int* count) {{ *count = 1; return 0; }}
        int rsmi_dev_drm_render_minor_get(int i, int* minor) {{ *minor = 128; return 0; }}
        int rsmi_dev_power_get() {{
            write(open("polls", O_WRONLY | O_CREAT | O_APPEND, 0600), ".", 1);
                                    {misdeed}; }}""".replace("\n        ", "\n")
    subprocess.run(["gcc", "-w", "-shared", "-xc", "-", "-o", node.folder / "libsmi.so"],
                   input=source.encode(), check=True)
    started = time.monotonic()
    node.start("--smi-library $PWD/libsmi.so")
    node.fault(B, "ecc")
    node.await_health(True, False)
    assert list(series(node.metrics(), "hami_host_gpu_power_usage_watts", "device_index").values(
        )) == [140, 140]
    polls = node.folder / "polls"
    eventually(lambda: said in node.log() and polls.stat().st_size >= 2 + (misdeed == "abort()"),
               "further tries")
    assert 2 ** (polls.stat().st_size - 1) - 1 <= time.monotonic() - started  # the pauses double
    assert node.log().count(said) == 1 and not list(node.folder.glob("core*"))
    assert int(node.attempt(f"pgrep --count --parent {node.plugin}")[1]) <= 1


def test_the_metrics_are_well_formed_and_the_same_through_smi_and_sysfs(machine):
    pages = []
    for flags in ((), ("--smi-library=",)):
        node = machine("mi300x:1:dpx", "rx7900xtx")
        node.fault(A, "corrected")
        outsider = node.spawn("probe malloc=1024 hold", "probe.log")
        eventually(lambda: "hold" in (node.folder / "probe.log").read_text(), "the outsider")
        node.start(*flags)
        if not flags:
            await_smi(node)
        eventually(lambda: any(series(node.metrics(), "amvgpu_unbooked_memory_bytes",
                                      "device_index").values()), "its memory")
        eventually(lambda: f'collect_success{{node="{node.name}"}} 1' in node.metrics(), "its pods")
        pages.append(re.sub(r"(?m)^(amvgpu_cache_age_seconds.*) \S+$", r"\1 0",
                            node.metrics().replace(node.name, "n")))
        node.end(outsider)
    assert [line for line, other in zip(*map(str.splitlines, pages)) if line != other] == [
        'amvgpu_smi_up{node="n"} 1']
    lint = subprocess.run([PROMTOOL, "check", "metrics"], input=pages[0], text=True,
                          capture_output=True)
    assert lint.returncode == 0, lint.stderr

    def by_index(name):
        return series(pages[0], name, "device_index")
    assert by_index("hami_host_gpu_memory_used_bytes") == {"0": 1 << 30, "2": 0, "1": 0}
    assert by_index("hami_host_gpu_memory_total_bytes")["2"] == 98296 << 20
    assert by_index("hami_host_gpu_temperature_celsius") == {"0": 45, "1": 45}
    assert series(pages[0], "amvgpu_card_errors_total", "kind", block="umc") == {
        "uncorrectable": 0, "correctable": 1, "deferred": 0}


def test_the_labellers_labels_are_kept_and_go_when_switched_off(machine):
    node = machine("mi300x:2").start()
    labels = node.labels()
    assert labels.items() >= {
        "amd.com/gpu.vram": "192G", "beta.amd.com/gpu.vram.192G": "2",
        "amd.com/gpu.simd-count": "1216", "amd.com/gpu.device-id": "74a1",
        "amd.com/gpu.family": "AI", "amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM",
        "amd.com/gpu.driver-version": "6.14.14", "amd.com/gpu.compute-memory-partition": "spx_nps1",
        "amd.com/gpu.compute-partitioning-supported": "true",
        "beta.amd.com/gpu.firmware.MEC.fw.149": "2"}.items()
    api.patch(node.path, {"metadata": {"labels": {"amd.com/gpu.vram": None,
                                                  "amd.com/gpu.rack": "7"}}})
    eventually(lambda: node.labels() == {**labels, "amd.com/gpu.rack": "7"}, "the label")
    node.end(node.plugin)
    node.start("--node-labels=false")
    eventually(lambda: node.labels() == {"amd.com/gpu.rack": "7"}, "only the foreign label")
