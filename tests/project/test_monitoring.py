"""The alert rules and the Grafana dashboard, under promtool."""
import json
import re
import subprocess

import pytest
import yaml

from paths import CHART, PROMTOOL, ROOT

ALERTS = CHART / "files/alerts.yaml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
QUERIES = [target["expr"] for panel in json.loads((CHART / "files/grafana.json").read_text())[
    "panels"] for target in panel.get("targets", [])]
CARD = 'node="n",address="a"'

# A series, the values at which the alert must stay quiet and fire, and what else must be there.
CASES = {
    "AmdGpuUnhealthy": (f"amvgpu_card_healthy{{{CARD}}}", "1+0", "0+0"),
    "AmdGpuCorrectableErrors": (f'amvgpu_card_errors_total{{{CARD},kind="correctable"}}',
                                "500+1", "0+3"),
    "AmdGpuThrottling": (f'amvgpu_card_events_total{{{CARD},event="thermal_throttle"}}',
                         "4+0", "0+1"),
    "AmdGpuPartitionStuck": (f'amvgpu_card_partition_phase{{{CARD},phase="Busy"}}', "_", "1+0",
                             f'amvgpu_card_partition_phase{{{CARD},phase="Applied"}}'),
    "AmdGpuPartitionsMissing": (f"amvgpu_card_missing_partitions{{{CARD}}}", "0+0", "1+0"),
    "AmdGpuUnbookedUse": ("amvgpu_unbooked_memory_bytes", "1000000+0", "2000000000+0"),
    "AmdGpuContainerOverLimit": ('hami_vgpu_memory_used_bytes{pod="p"}', "1+0", "2+0",
                                 'hami_vgpu_memory_limit_bytes{pod="p"}'),
    "AmvgpuAllocateFailing": ("amvgpu_allocate_failures_total", "3+0", "0+1"),
    "AmvgpuPluginNotReady": ('amvgpu_plugin_ready{node="n"}', "1+0", "0+0",
                             'amvgpu_gpu_info{node="n"}'),
    "AmvgpuNoLeader": ("amvgpu_coordinator_leader", "1+0", "0+0"),
    "AmvgpuCacheStale": ('amvgpu_cache_stale{kind="Pod"}', "0+0", "1+0"),
    "AmvgpuProjectStarved": ('amvgpu_project_starved{project="a"}', "0+0", "1+0"),
    "AmvgpuDown": ('up{job="amvgpu-plugin-metrics"}', "1+0", "0+0"),
}


def promtool(*arguments):
    done = subprocess.run([PROMTOOL, *arguments], text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("alert", [rule["alert"] for rule in RULES])
def test_an_alert_fires_for_its_fault_and_only_then(tmp_path, alert):
    series, quiet, firing, *others = CASES[alert]
    count = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}}) or vector(0)'
    tests = [{"interval": "1m",
              "input_series": [{"series": series, "values": f"{values}x80"},
                               *({"series": other, "values": "1+0x80"} for other in others)],
              "promql_expr_test": [{"expr": count, "eval_time": "70m",
                                    "exp_samples": [{"labels": "{}", "value": fires}]}]}
             for fires, values in enumerate((quiet, firing))]
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    promtool("test", "rules", tmp_path / "test.yaml")


def test_the_rules_and_the_dashboards_queries_parse(tmp_path):
    rules = [{"record": f"query{i}", "expr": query.replace("$__rate_interval", "5m")}
             for i, query in enumerate(QUERIES)]
    (tmp_path / "queries.yaml").write_text(json.dumps({"groups": [{"name": "g", "rules": rules}]}))
    promtool("check", "rules", ALERTS, tmp_path / "queries.yaml")


def test_they_name_only_documented_metrics():
    text = " ".join(QUERIES + [rule["expr"] for rule in RULES])
    names = {name.removesuffix("_bucket") for name in re.findall(r"\b(?:hami|amvgpu)_\w+", text)}
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert names and [name for name in names if f"`{name}`" not in manual] == []
