"""The docs name every flag, value and event, agree with the source, and have no broken link."""
import re
import tomllib
from collections import Counter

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
                                     "label-namespace", "check-removal"])
def test_every_flag_is_in_the_reference(command):
    flags = re.findall(r"^  (--[a-z-]+)", run("amvgpud", command, "--help").stdout, re.MULTILINE)
    assert missing_from("reference.md", flags) == []


def test_every_metric_is_documented():
    source = "".join((ROOT / path).read_text() for path in [
        "coordinator/metrics/metrics.cc", "coordinator/usage/usage_meter.cc",
        "kube/cache_metrics.h", "daemon/reporting/node_metrics.cc",
        "daemon/allocation/allocation_meter.cc"])
    names = re.findall(r'"((?:hami|amvgpu)_\w+)"', source)
    source = (ROOT / "coordinator/metrics/quota_metrics.cc").read_text()
    names += [f"amvgpu_project_{it}" for it in re.findall(r'(?:Name|Balances)\("(\w+)"', source)]
    assert missing_from("monitoring.md", names) == []


def test_every_alert_is_documented():
    names = re.findall(r"- alert: (\w+)", (CHART / "files/alerts.yaml").read_text())
    assert missing_from("monitoring.md", names) == []


def test_every_webhook_is_in_troubleshooting():
    sources = [ROOT / "api/names.h", *(CHART / "templates").glob("*webhook.yaml")]
    names = {name for path in sources
             for name in re.findall(r'"[a-z-]+\.amvgpu\.io"', path.read_text())}
    text = (ROOT / "docs/troubleshooting.md").read_text()
    assert names and sorted(name for name in names if name not in text) == []


def test_every_make_target_is_documented():
    targets = re.search(r"^\.PHONY: (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
    assert missing_from("contributing.md", [f"make {it}`" for it in targets.split()]) == []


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
    reasons = re.findall(r'(?:Warn|Tell)(?:Pod|Node)\([^";]*"(\w+)"', sources)
    reasons += re.findall(r'= "(\w+)";', (ROOT / "api/reasons.h").read_text())
    assert missing_from("troubleshooting.md", reasons) == []


def prose(page):
    """The page without its code blocks, in which "#" starts no heading and "](" no link."""
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """By GitHub's rules: punctuation goes, spaces become dashes, and repeats are numbered."""
    seen = Counter()
    for heading in re.findall(r"^#{1,6} +(.*?) *$", prose(page), re.MULTILINE):
        text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def broken_links(page):
    def is_broken(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (
            anchor != "" and target.suffix == ".md" and anchor not in anchors(target))
    return list(filter(is_broken, re.findall(r"\]\(([^):]+)\)", prose(page))))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_the_link_check_finds_missing_files_and_anchors(tmp_path):
    (tmp_path / "other.md").write_text(
        "# The hook's `dmem.max`, k3s & co_op\n## Twice\n## Twice\n## A [link](page.md)\n"
        "```sh\n# comment\n```\n")
    sound = ["other.md", "other.md#the-hooks-dmemmax-k3s--co_op", "other.md#twice",
             "other.md#twice-1", "other.md#a-link", "#here", "https://example.com/#top"]
    broken = ["gone.md", "gone.md#here", "other.md#here", "other.md#twice-2", "other.md#comment",
              "#twice"]
    page = tmp_path / "page.md"
    page.write_text("# Here\n" + "".join(f"[text]({link})\n" for link in sound + broken))
    assert broken_links(page) == broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_source_paths_exist(page):
    folders = {path.name for path in ROOT.iterdir() if path.is_dir()} - {"build"}
    paths = re.findall(r"(?<![\w./-])([\w.]+/[\w./-]*[\w/])", page.read_text())
    paths = [path for path in paths if path.split("/")[0] in folders]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_state_diagram_has_exactly_the_moves_of_the_source():
    source = (ROOT / "scheduler/cache/pod_state.h").read_text()
    cases = re.findall(r"case k(\w+):\s+(?:return is_one_of\(\{(.*?)\}\)|break);", source)
    assert [state for state, _ in cases] == re.findall(r"^  k(\w+),", source, re.MULTILINE)
    moves = [(state, to) for state, targets in cases for to in re.findall(r"k(\w+)", targets)]
    page = (ROOT / "docs/concepts.md").read_text()
    diagram = re.search(r"stateDiagram-v2\n(.*?)```", page, re.DOTALL).group(1)
    assert moves and sorted(re.findall(r"(\w+) *--> *(\w+)", diagram)) == sorted(moves)


def test_the_documented_bounds_are_the_benchmarks():
    benchmarks = tomllib.loads((ROOT / "bench/bounds.toml").read_text())
    bounds = [(f"{name}.{key}", *(("≤", row["most"]) if "most" in row else ("≥", row["least"])))
              for name, rows in benchmarks.items() for key, row in rows.items()
              if "most" in row or "least" in row]
    rows = re.findall(r"^\| `([\w.]+)` \|.*\| ([≤≥]) ([\d,.]+)[^|]*\|$",
                      (ROOT / "docs/performance.md").read_text(), re.MULTILINE)
    assert sorted((name, sign, float(number.replace(",", "")))
                  for name, sign, number in rows) == sorted(bounds)
