"""plan reads files as people and tools save them, and names what is wrong."""
import json

import pytest
import yaml

from objects import MI300X, node, pod
from planning import attempt, plan

NODE = yaml.safe_dump(node("n1"))
CLEAN = NODE + """---
apiVersion: v1
kind: Pod
metadata: {name: p}  # größe
spec:
  containers:
    - name: main
      resources:
        limits: {amd.com/gpu: 1, amd.com/gpumem: 4000, amd.com/gpucores: 25}
"""
OBJECTS = list(yaml.safe_load_all(CLEAN))
MERGED = NODE + """---
kind: Pod
x-sizes: [&small {amd.com/gpumem: 1, amd.com/gpucores: 25}, &other {amd.com/gpucores: 99}]
metadata: {name: p}
spec:
  containers:
    - resources:
        limits:
          amd.com/gpumem: 4000
          <<: [*small, *other]
"""
FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "quoted": CLEAN.replace("4000", '"4000"').replace("cores: 25", "cores: '25'"),
    "4k": CLEAN.replace("4000", "4k"),
    "exponent": CLEAN.replace("4000", "4e3"),
    "merge keys": MERGED,
    "helm": "---\n# Source: a.yaml\n---\nkind: Service\nspec: {}\n---\n" + CLEAN + "---\n",
    "list": yaml.safe_dump({"kind": "List", "items": OBJECTS}),
    "json": json.dumps({"kind": "List", "items": OBJECTS}, indent="\t"),
    "json with a bom": "\ufeff" + json.dumps({"kind": "List", "items": OBJECTS}),
    "json objects in a row": "\n".join(json.dumps(item, indent=2) for item in OBJECTS)}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(form):
    assert plan(FORMS[form])["p"]["allocated"] == f"n1-0,{MI300X},4000,76:;"


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 8)}]\n" for i in range(1, 20))


@pytest.mark.parametrize("text, message", [
    (CLEAN.replace("4000", "16 GB"), 'Pod "p": spec.containers[0].resources.limits.amd.com/gpumem '
     'must be a quantity such as 2, 500m or 16Gi, not "16 GB"'),
    (CLEAN.replace("- name", "  name"), 'Pod "p": spec.containers must be a list, not a map'),
    (CLEAN + "  priority: high\n", 'spec.priority must be a whole number, not "high"'),
    ("kind: Deployment\nmetadata: {name: d}\nspec: {replicas: -1}",
     'line 1: Deployment "d": spec.replicas must be a whole number from 0 up'),
    ("kind: Deployment\nmetadata: {name: d}\nspec: {}", "spec.containers must list at least one"),
    ("kind: Pod\nspec: {}", "metadata.name must have"),
    ("metadata: {name: p}", "the object has no kind"),
    ("kind: NODE", "kind must be Node, not NODE"),
    ("kind: Pod\nspec:\n\ta: b", "indent with spaces"),
    ("hello", "expected a Kubernetes object"),
    ("kind: Pod\n  metadata: [", "line 2, column"),
    ("kind: Pod\nmetadata:\n  name: {{ .Release.Name }}", "render it first"),
    ("a: &a [*a]", "inside its own anchor"),
    ("[" * 100000, "levels deep"),
    (BOMB, "aliases expand to more than 64 MiB")], ids=lambda value: value[-30:])
def test_an_error_names_the_file_the_object_and_the_field(text, message):
    done = attempt(NODE, text)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("error: step2.yaml: ") and message in done.stderr


@pytest.mark.parametrize("old, new, warning", [
    ("limits:", "limit:", 'resources has an unknown field "limit"'),
    ("gpumem", "gpumemory", "no node has amd.com/gpumemory"),
    (", amd.com/gpucores: 25", "", "books all of the card's CUs"),
    ("amd.com/gpu: 1", "rdma/hca: 1", "plan does not judge rdma/hca"),
    ("kind: Pod", "kind: CronJob", "plan does not know this kind")])
def test_a_likely_mistake_draws_a_warning(old, new, warning):
    done = attempt(CLEAN.replace(old, new))
    assert done.returncode == 0 and warning in done.stderr


def test_what_the_api_server_would_refuse_is_refused():
    only_requests = CLEAN.replace("limits", "requests")
    assert "must be under resources.limits" in plan(only_requests)["p"]["reason"]
    assert 'no PriorityClass "gold"' in plan([pod("p", priority="gold")])["p"]["reason"]


def test_no_name_steers_the_terminal():
    assert "\x1b" not in attempt([pod("a\x1b[2Jb")], flags=()).stdout
