"""The cross-compiled image, under QEMU: make test-long SUITES=arm64"""
import io
import json
import subprocess
import tarfile

import pytest

from paths import BUILD, ROOT, VERSION
from simulation import simulate


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    with tarfile.open(BUILD / "images/amvgpu-arm64.tar") as image:
        manifest, = json.load(image.extractfile("manifest.json"))
        assert json.load(image.extractfile(manifest["Config"]))["architecture"] == "arm64"
        layer = io.BytesIO(image.extractfile(manifest["Layers"][0]).read())
    with tarfile.open(fileobj=layer) as files:
        files.extractall(folder)
    return folder


def emulated(root, program, *arguments):
    return ["qemu-aarch64-static", "-L", str(root), str(root / program), *map(str, arguments)]


@pytest.mark.parametrize("program", ["usr/bin/amvgpud", "usr/bin/kubectl-amvgpu",
                                     "usr/lib/amvgpu-coordinator"])
def test_each_program_runs_with_the_images_own_libraries(root, program):
    assert subprocess.check_output(emulated(root, program, "--version"), text=True).split() == [
        VERSION]


def test_a_plan_is_the_same_as_on_this_machine(root):
    files = ROOT / "examples/plan"
    arguments = ["plan", "-f", files / "cluster.yaml", "-f", files / "urgent.yaml", "-o", "json"]
    native = subprocess.check_output([BUILD / "bin/kubectl-amvgpu", *arguments])
    assert b"Running" in native
    assert subprocess.check_output(emulated(root, "usr/bin/kubectl-amvgpu", *arguments)) == native


def test_the_plugin_finds_a_card(root):
    done = simulate(" ".join(emulated(root, "usr/bin/amvgpud", "inspect", "-o", "json")))
    card, = json.loads(done.stdout)
    assert (card["devmem"], card["devcore"]) == (196592, 304)


def test_the_hook_loads(root):
    command = emulated(root, "usr/bin/amvgpud", "--version")
    command[1:1] = ["-E", "LD_PRELOAD=/usr/lib/libamvgpu.so"]
    done = subprocess.run(command, text=True, capture_output=True)
    assert (done.stdout, done.stderr) == (f"{VERSION}\n", "")
