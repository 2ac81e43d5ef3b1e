"""What needs no cluster: usage, help and completion."""
import os
import re
import subprocess

import pytest

from paths import BUILD, HELM, ROOT

PATH = f"{BUILD}/bin:{HELM.parent}:/usr/bin:/bin"


def run(*command, **environment):
    return subprocess.run(command, env={"PATH": PATH, "KUBECONFIG": os.devnull, **environment},
                          text=True, capture_output=True, timeout=60)


def completions(*words):
    return run("kubectl", "__complete", "amvgpu", *words).stdout.split()[:-1]


def commands():
    manual = run("kubectl-amvgpu", "manual").stdout.replace("\\-", "-")
    return [name.strip() for name in re.findall(r"^\.SS ([a-z -]+)", manual, re.MULTILINE)]


@pytest.mark.parametrize("arguments, saying", [
    ("explain", "POD is missing"),
    ("explain a b", 'unexpected "b"'),
    ("cordon node1", "CARD... is missing"),
    ("gpus -o table", "not one of wide, json, yaml"),
    ("top --interval soon", "such as 30s"),
    ("project create a --model MI300X", "MI300X=2"),
    ("project kubeconfig a --client-id x", "--issuer is required"),
    ("dashboard --port 70000", "not a port"),
    ("top --watch=abc", "not true or false"),
    ("explain a/b/c", "job/NAME"),
    ("partition node1 eighths --dry-run=client", "eighths"),
    ("project set-quota a", "nothing to change"),
    ("doctor --probe", "need --node"),
    ("zones assign  node1", "operand is empty"),
    ("nonsense", "nonsense")])
def test_bad_usage_is_named_before_any_cluster_is_asked(arguments, saying):
    done = run("kubectl-amvgpu", *arguments.split(" "))
    assert (done.returncode, done.stdout) == (2, "") and saying in done.stderr


def test_each_way_of_having_no_cluster_has_its_own_message(tmp_path):
    assert "no cluster is chosen" in run("kubectl-amvgpu", "gpus").stderr
    assert "kubectl is not on PATH" in run("kubectl-amvgpu", "gpus", PATH=f"{BUILD}/bin").stderr
    assert "elsewhere" in run("kubectl-amvgpu", "gpus", "--context=elsewhere").stderr
    (tmp_path / "config").write_text("clusters: [")
    done = run("kubectl-amvgpu", "dashboard", "--kubeconfig", tmp_path / "config")
    assert done.returncode == 1 and str(tmp_path) in done.stderr


def test_every_command_has_help_and_is_in_the_docs():
    page = (ROOT / "docs/cli.md").read_text()
    assert len(commands()) > 20
    for command in commands():
        assert f"kubectl amvgpu {command}" in run("kubectl-amvgpu", *command.split(), "-h").stdout
        assert f"`{command}" in page


def test_kubectl_completes_commands_flags_and_choices():
    assert completions("ex") == ["explain"]
    assert completions("project", "add-") == ["add-member", "add-secret", "add-bucket"]
    assert completions("-n", "x", "top", "--w") == ["--watch"]
    assert completions("gpus", "-o", "") == ["wide", "json", "yaml"]
    assert completions("partition", "node1", "c") == ["cpx"]


def test_the_bash_script_completes():
    script = ('source <(kubectl-amvgpu completion bash); COMP_LINE="kubectl-amvgpu zones a"; '
              'COMP_POINT=99; _kubectl_amvgpu; echo "${COMPREPLY[@]}"')
    assert run("bash", "-c", script).stdout == "assign\n"
