"""Every parser takes its seed, and refuses what is too large within a cap on memory and CPU."""
import json
import resource
import subprocess

import pytest

import objects
from paths import BUILD
from seeds import SEEDS, as_bytes, pod

REPLAY = BUILD / "tests/bin/replay"
MIB = 1 << 20
LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 8)}]\n" for level in range(1, 30))


@pytest.fixture
def replay(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10,) * 2)

    def run(target, content):
        (tmp_path / "input").write_bytes(as_bytes(content))
        done = subprocess.run([REPLAY, target, tmp_path / "input"], preexec_fn=cap, text=True,
                              errors="replace", capture_output=True, timeout=300)
        (tmp_path / "input").unlink()
        assert done.returncode in (0, 1), done.stderr
        assert len(done.stdout) < 1000, "the refusal repeats the input"
        return done.stdout.strip()
    return run


def review(item):
    return {"request": {"namespace": "default", "object": item}}


def test_every_target_has_a_seed():
    assert subprocess.check_output(REPLAY, text=True).split() == sorted(SEEDS)


@pytest.mark.parametrize("target", SEEDS)
def test_the_seed_is_sound(replay, target):
    assert replay(target, SEEDS[target]) == "ok"


@pytest.mark.parametrize("target", SEEDS)
def test_no_repetition_exhausts_a_parser(replay, target):
    """At the most that Kubernetes lets an object's annotations have."""
    seed = as_bytes(SEEDS[target])
    for piece in (b"[", b'{"a":', b"9", b",", b":;", b"- ", b"\n", b"\0", seed, seed + b","):
        for count in (1, 256 * 1024 // len(piece)):
            replay(target, piece * count)


@pytest.mark.parametrize("target, make, refusal", [
    *[(target, lambda: "[" * 129 + "]" * 129 + "\n", "too deep")
      for target in ("admission", "extender", "grant", "registration", "watch")],
    ("admission", lambda: review(pod(annotations={"amd.com/use-gpu-uuid": "a," * 1025})),
     "more than 1024 entries"),
    ("admission", lambda: review(pod(initContainers=pod()["spec"]["containers"] * 128)),
     "more than 128 containers"),
    ("checkpoint", lambda: " " * (32 * MIB + 1), "longer than"),
    ("config", lambda: "#" * (64 * 1024 + 1), "longer than"),
    ("config", lambda: LAUGHS, "line"),
    ("config", lambda: '{"pulse": 1},\n', "stray character"),
    ("cu_list", lambda: "0-4000000000", "1024"),
    ("extender", lambda: {"Pod": pod(), "NodeNames": ["n"] * 50001}, "at most 50000 nodes"),
    ("limits", lambda: "amvgpu-limits 1\n" + "".join(
        f"gpu id={number} render=128 memory=1048576\n" for number in range(1, 66)), "refuses"),
    ("manifests", lambda: '{"kind": "Pod"},\n', "stray character"),
    ("manifests", lambda: LAUGHS, "alias"),
    ("manifests", lambda: "[" * 129 + "]" * 129, "128"),
    ("partition", lambda: " " * 4097 + "cpx", "4096"),
    ("quantity", lambda: "1e2000000000", "from 0 to 2^63"),
    ("registration", lambda: json.dumps([objects.card(str(n)) for n in range(1025)]), "1024"),
    ("selector", lambda: " " * 10241, "longer than"),
    ("selector", lambda: "(" * 10000, "nested more than 32"),
    ("selector", lambda: "cel.bind(x, has(device.capacity['gpu.amd.com'].memory), "
     + "cel.bind(x, x && x && x, " * 30, "more than 1024 terms"),
    ("sysfs", lambda: "a 1\n" * 20000, "longer than"),
    ("watch", lambda: " " * (16 * MIB + 1), "longer than"),
])
def test_what_passes_a_limit_is_refused(replay, target, make, refusal):
    assert refusal in replay(target, make())
