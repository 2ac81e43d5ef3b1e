"""The reference names every flag, value and event, and links lead somewhere."""
import re

import pytest
import yaml

from paths import CHART, ROOT
from simulation import run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def missing_from(page, names):
    assert names
    text = (ROOT / "docs" / page).read_text()
    return sorted(name for name in names if f"`{name}" not in text)


@pytest.mark.parametrize("command", ["plugin", "inspect", "coordinator", "cleanup", "cleanup-node",
                                     "label-namespace"])
def test_every_flag_is_in_the_reference(command):
    flags = re.findall(r"^  (--[a-z-]+)", run("amvgpud", command, "--help").stdout, re.MULTILINE)
    assert missing_from("reference.md", flags) == []


def test_every_metric_is_documented():
    source = "".join((ROOT / path).read_text() for path in [
        "coordinator/metrics/metrics.cc", "kube/cache_metrics.h",
        "daemon/reporting/node_metrics.cc", "daemon/deviceplugin/allocation_meter.cc"])
    names = re.findall(r'"((?:hami|amvgpu)_\w+)"', source)
    source = (ROOT / "coordinator/metrics/quota_metrics.cc").read_text()
    names += [f"amvgpu_project_{it}" for it in re.findall(r'(?:Name|Balances)\("(\w+)"', source)]
    assert missing_from("monitoring.md", names) == []


def test_every_helm_value_is_in_the_reference():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    nested = ["dp", "coordinator", "monitor"]
    names = [f"{group}.{key}" for group in nested for key in values[group]]
    assert missing_from("reference.md", names + [key for key in values if key not in nested]) == []


def test_every_annotation_and_event_is_documented():
    names = re.findall(r'"([a-z.]+/[^"]+)";', (ROOT / "api/names.h").read_text())
    assert missing_from("reference.md", names) == []
    sources = "".join(path.read_text() for folder in ("daemon", "coordinator", "partition")
                      for path in (ROOT / folder).rglob("*.cc"))
    reasons = re.findall(r'(?:Warn|Tell)(?:Pod|Node)\([^"]*"(\w+)"', sources)
    reasons += re.findall(r'= "(\w+)";', (ROOT / "api/reasons.h").read_text())
    assert missing_from("troubleshooting.md", reasons) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
